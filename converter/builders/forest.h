// Decision tree ensembles, in one form for the three operators that hold them.
#pragma once

#include "converter/graph/node.h"

namespace mote::convert {

struct Forest {
  // Numbered as TreeEnsemble numbers them.
  enum class Test : uint8_t { kAtMost, kBelow, kAtLeast, kAbove, kEqual, kNotEqual, kMember, kLeaf };
  enum class Aggregate : uint8_t { kMean, kSum, kMin, kMax };

  struct Vote {
    int64_t target;
    double weight;
  };

  struct Vertex {
    Test test = Test::kLeaf;
    int64_t feature = 0;
    // One threshold, or the members of a set.
    std::vector<double> operands;
    bool true_if_missing = false;
    // These index `vertices`.
    int64_t if_true = 0;
    int64_t if_false = 0;
    // Of a leaf.
    std::vector<Vote> votes;
  };

  std::vector<Vertex> vertices;
  Ints roots;
  int64_t targets = 1;
  Aggregate aggregate = Aggregate::kSum;
};

// [N, targets] for float32 or float64 rows [N, features]; zero for a target that gets no vote. Throws when the forest
// has a cycle or an index out of range.
Value predict(const Forest& forest, Value rows);

}  // namespace mote::convert
