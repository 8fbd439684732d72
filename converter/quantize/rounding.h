// Chooses the integers and scales that stand for float weights.
#pragma once

#include "converter/host/array.h"

namespace mote::convert {

// Rows that share an int4 scale.
inline constexpr int64_t kInt4Block = 32;

// A row-major matrix in which each column has scales of its own: weight = stored * scale.
struct RoundedMatrix {
  std::vector<int8_t> stored;
  // [blocks, columns].
  std::vector<float> scales;
};

// From -127 to 127, with one scale for each column, and none below its entry in `least_scales`, if given.
RoundedMatrix round_to_int8(std::span<const float> weights, size_t columns, std::span<const float> least_scales = {});

// From -8 to 7, with a scale that bfloat16 holds for each kInt4Block rows of a column.
RoundedMatrix round_to_int4(std::span<const float> weights, size_t columns);

}  // namespace mote::convert
