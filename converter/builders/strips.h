// Dense layers that multiply by quantised weights in integer arithmetic.
#pragma once

#include "converter/graph/node.h"

namespace mote::convert {

// A weight is (code - zero point) * scale, with codes and zero points from 0 to 2^bits - 1.
struct CodedMatrix {
  size_t bits = 0;
  size_t depth = 0;
  size_t columns = 0;
  // The rows that share a scale: at most `depth`.
  size_t block = 0;
  // [depth, columns].
  Bytes codes;
  // Each is [blocks, columns], or one for all.
  std::vector<float> scales;
  Bytes zero_points;
};

// What the kConv node computes, which must be dense, with these weights. Empty where floats would be as quick, or where
// integers would misplace a NaN or an infinity.
Value strip_dense(const Node& conv, const CodedMatrix& weights);

}  // namespace mote::convert
