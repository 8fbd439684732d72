#include "converter/quantize/rounding.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace mote::convert {
namespace {

float nearest(float weight, float scale, float lowest, float highest) {
  return std::clamp(std::nearbyint(weight / scale), lowest, highest);
}

float as_bfloat16(float value) { return std::bit_cast<float>((std::bit_cast<uint32_t>(value) + 0x8000) & 0xffff0000); }

// The scale's sign puts the largest weight on the side that has one more level. Of a few scales near that one, the
// least squared error wins: with so few levels, a better fit to the rest is worth clipping the largest a little.
float best_int4_scale(const std::vector<float>& block) {
  const float largest = *std::ranges::max_element(block, {}, [](float weight) { return std::abs(weight); });
  float best = 1;
  double least_error = std::numeric_limits<double>::infinity();
  for (int quarter = 28; quarter <= 37; ++quarter) {
    const float scale = as_bfloat16(largest / (-0.25F * static_cast<float>(quarter)));
    if (scale == 0) continue;
    double error = 0;
    for (const float weight : block) {
      const double difference = nearest(weight, scale, -8, 7) * scale - weight;
      error += difference * difference;
    }
    if (error < least_error) {
      least_error = error;
      best = scale;
    }
  }
  return best;
}

}  // namespace

RoundedMatrix round_to_int8(std::span<const float> weights, size_t columns, std::span<const float> least_scales) {
  RoundedMatrix rounded = {std::vector<int8_t>(weights.size()), std::vector<float>(columns)};
  for (size_t index = 0; index < weights.size(); ++index) {
    float& largest = rounded.scales[index % columns];
    largest = std::max(largest, std::abs(weights[index]));
  }
  for (size_t column = 0; column < columns; ++column) {
    // One step down, lest 127 times the scale round up to infinity.
    const float scale = std::nextafter(rounded.scales[column] / 127, 0.0F);
    const float least = least_scales.empty() ? 0 : least_scales[column];
    rounded.scales[column] = std::max({scale, least, std::numeric_limits<float>::min()});
  }
  for (size_t index = 0; index < weights.size(); ++index) {
    rounded.stored[index] = static_cast<int8_t>(nearest(weights[index], rounded.scales[index % columns], -127, 127));
  }
  return rounded;
}

RoundedMatrix round_to_int4(std::span<const float> weights, size_t columns) {
  RoundedMatrix rounded = {std::vector<int8_t>(weights.size()), {}};
  const size_t rows = weights.size() / columns;
  std::vector<float> block;
  for (size_t first = 0; first < rows; first += kInt4Block) {
    block.resize(std::min<size_t>(kInt4Block, rows - first));
    for (size_t column = 0; column < columns; ++column) {
      for (size_t row = 0; row < block.size(); ++row) block[row] = weights[(first + row) * columns + column];
      const float scale = rounded.scales.emplace_back(best_int4_scale(block));
      for (size_t row = 0; row < block.size(); ++row) {
        rounded.stored[(first + row) * columns + column] = static_cast<int8_t>(nearest(block[row], scale, -8, 7));
      }
    }
  }
  return rounded;
}

}  // namespace mote::convert
