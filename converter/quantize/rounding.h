// Chooses the integers and scales that stand for float weights.
#pragma once

#include "converter/host/array.h"

namespace mote::convert {

// Rows that share a scale, where not a whole column does.
inline constexpr size_t kScaleBlock = 32;

// Scales for a row-major matrix: weight = stored * scale.
struct Scales {
  // kScaleBlock, or 0 when a column has one scale.
  size_t block = 0;
  // [blocks, columns]. Those of blocks fit bfloat16 exactly.
  std::vector<float> values;
  float lowest = -127;
  float highest = 127;
};

Scales int8_column_scales(std::span<const float> weights, size_t columns);
Scales int8_block_scales(std::span<const float> weights, size_t columns);
Scales int4_block_scales(std::span<const float> weights, size_t columns);

enum class Rounding : uint8_t {
  kNearest,
  // Also turns the closest calls the other way until each column's errors add up to about nothing. Inputs seldom have
  // a mean of zero, and this keeps that mean from shifting the outputs, with no samples to measure it on.
  kBalanced,
};

std::vector<int8_t> round_weights(std::span<const float> weights, size_t columns, const Scales& scales,
                                  Rounding rounding);

}  // namespace mote::convert
