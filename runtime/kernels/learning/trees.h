// The constant operands of the `trees` kernels, as rows of int32.
#pragma once

#include <stdint.h>

namespace mote {

// A link is the index of a fork or, when negative, the complement of the offset of a leaf's values.
using TreeLink = int32_t;

// Every kind of test is made of forks that ask whether a feature is at most a threshold.
struct Fork {
  // Twice the feature's column, plus one if NaN counts as being at most the threshold.
  int32_t feature;
  // Above the threshold, and at most it. A link to a fork goes to an earlier one, so every walk ends.
  TreeLink next[2];
};

// Each leaf of a tree has a value for each of `width` consecutive targets.
struct Tree {
  TreeLink root;
  int32_t first_target;
  int32_t width;
};

}  // namespace mote
