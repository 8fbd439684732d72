#include "converter/quantize/rounding.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace mote::convert {
namespace {

constexpr float kLeastScale = std::numeric_limits<float>::min();

float nearest(float weight, float scale, float lowest, float highest) {
  return std::clamp(std::nearbyint(weight / scale), lowest, highest);
}

// To the nearest bfloat16, or with a larger `bias` away from zero.
float shortened(float value, uint32_t bias = 0x8000) {
  return std::bit_cast<float>((std::bit_cast<uint32_t>(value) + bias) & 0xffff0000);
}

float largest_of(std::span<const float> weights) {
  return std::ranges::max(weights, {}, [](float weight) { return std::abs(weight); });
}

// Calls `visit(weights, index of the first, column)` for every run of `block` rows of a column, in the scales' order.
template <class Visit>
void for_each_run(std::span<const float> weights, size_t columns, size_t block, const Visit& visit) {
  const size_t rows = weights.size() / columns;
  const size_t length = block == 0 ? rows : block;
  std::vector<float> run;
  for (size_t first = 0; first < rows; first += length) {
    run.resize(std::min(length, rows - first));
    for (size_t column = 0; column < columns; ++column) {
      for (size_t row = 0; row < run.size(); ++row) run[row] = weights[(first + row) * columns + column];
      visit(run, first * columns + column, column);
    }
  }
}

template <class Choose>
std::vector<float> scales_by(std::span<const float> weights, size_t columns, size_t block, const Choose& choose) {
  std::vector<float> scales;
  for_each_run(weights, columns, block,
               [&](std::span<const float> run, size_t /*first*/, size_t /*column*/) { scales.push_back(choose(run)); });
  return scales;
}

// One step down, lest 127 times the scale round up to infinity.
float int8_scale(std::span<const float> run) {
  return std::max(std::nextafter(std::abs(largest_of(run)) / 127, 0.0F), kLeastScale);
}

// The scale's sign puts the largest weight on the side that has one more level. Of a few scales near that one, the
// least squared error wins: with so few levels, a better fit to the rest is worth clipping the largest a little.
float int4_scale(std::span<const float> run) {
  const float largest = largest_of(run);
  float best = kLeastScale;
  double least_error = std::numeric_limits<double>::infinity();
  for (int quarter = 28; quarter <= 37; ++quarter) {
    const float scale = shortened(largest / (-0.25F * static_cast<float>(quarter)));
    if (scale == 0) continue;
    double error = 0;
    for (const float weight : run) {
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

// Moves levels by one, those that add least error first, until `excess`, in levels, is at most a half.
void balance(std::span<const float> run, float scale, const Scales& scales, std::vector<float>& levels,
             double& excess) {
  const float direction = excess > 0 ? -1 : 1;
  std::vector<std::pair<float, size_t>> calls;
  for (size_t row = 0; row < run.size(); ++row) {
    const float lean = (run[row] / scale - levels[row]) * direction;
    const float moved = levels[row] + direction;
    if (lean > 0.25F && moved >= scales.lowest && moved <= scales.highest) calls.emplace_back(-lean, row);
  }
  std::ranges::sort(calls);
  for (auto call = calls.begin(); call != calls.end() && std::abs(excess) > 0.5; ++call) {
    levels[call->second] += direction;
    excess += direction;
  }
}

}  // namespace

Scales int8_column_scales(std::span<const float> weights, size_t columns) {
  return {.values = scales_by(weights, columns, 0, int8_scale)};
}

Scales int8_block_scales(std::span<const float> weights, size_t columns) {
  return {kScaleBlock, scales_by(weights, columns, kScaleBlock, [](std::span<const float> run) {
            const float scale = shortened(int8_scale(run), 0xffff);
            return std::isinf(scale * 127) ? shortened(int8_scale(run), 0) : scale;
          })};
}

Scales int4_block_scales(std::span<const float> weights, size_t columns) {
  return {kScaleBlock, scales_by(weights, columns, kScaleBlock, int4_scale), -8, 7};
}

std::vector<int8_t> round_weights(std::span<const float> weights, size_t columns, const Scales& scales,
                                  Rounding rounding) {
  std::vector<int8_t> stored(weights.size());
  // What each column's rounded weights so far add up to beyond the true ones.
  std::vector<double> surplus(columns);
  std::vector<float> levels;
  const float* scale = scales.values.data();
  for_each_run(weights, columns, scales.block, [&](std::span<const float> run, size_t first, size_t column) {
    levels.clear();
    double excess = surplus[column] / *scale;
    for (const float weight : run) {
      excess += levels.emplace_back(nearest(weight, *scale, scales.lowest, scales.highest)) - double{weight} / *scale;
    }
    if (rounding == Rounding::kBalanced) balance(run, *scale, scales, levels, excess);
    surplus[column] = excess * *scale++;
    for (size_t row = 0; row < run.size(); ++row) stored[first + row * columns] = static_cast<int8_t>(levels[row]);
  });
  return stored;
}

}  // namespace mote::convert
