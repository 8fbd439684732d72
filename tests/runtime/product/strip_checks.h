// The scalar definition of the products that round their rows to integers.
#pragma once

#include "runtime/product/strips.h"
#include "tests/runtime/product/float_checks.h"

namespace mote::testing {

struct StripCase {
  size_t bits;
  int row_bits;
  size_t rows, depth, columns, block;
  // Every integer is at an end of its range, which gives the largest sums.
  bool is_extreme = false;
};

inline StripWeights random_strips(Trial& trial, const ProductKernels& kernels, const StripCase& sizes) {
  const Runs runs(sizes.depth, sizes.block, longest_run(sizes.row_bits));
  const size_t padded = round_up(sizes.columns, kStripWidth);
  const size_t blocks = ceil_div(sizes.depth, sizes.block);
  const size_t elements = padded * runs.count * runs.length * sizes.bits / 16;
  auto* codes = trial.take<uint16_t>(elements);
  for (size_t i = 0; sizes.is_extreme && i < elements; ++i) {
    constexpr uint16_t kEnds[] = {0x8000, 0x7fff, 0x80ff, 0x8f0f};
    codes[i] = kEnds[i / 2 % 4];
  }
  auto* zero_points = trial.between(0, 1) == 0 ? nullptr : trial.take<uint8_t>(padded * blocks);
  for (size_t i = 0; zero_points != nullptr && i < padded * blocks; ++i) zero_points[i] >>= 8 - sizes.bits;
  float* scales = trial.reals(padded * blocks);
  auto* halves = trial.between(0, 1) == 0 ? nullptr : trial.take<uint16_t>(padded * blocks);
  for (size_t i = 0; halves != nullptr && i < padded * blocks; ++i) halves[i] = bit_cast<uint32_t>(scales[i]) >> 16;
  return {{.kernels = &kernels,
           .data = codes,
           .depth = sizes.depth,
           .bias = trial.between(0, 1) == 0 ? nullptr : trial.reals(sizes.columns),
           .scales = halves != nullptr ? static_cast<void*>(halves) : scales,
           .zero_points = zero_points,
           .blocks = blocks,
           .bfloat16_scales = halves != nullptr,
           .expanded = trial.take<F32x4>(runs.panel_vectors() * kPanelsAtOnce)},
          runs,
          sizes.bits};
}

// A weight's code less its zero point, and its scale, read as strips.h lays them out.
inline int centred_code(const StripWeights& weights, size_t k, size_t column, float& scale) {
  const Runs& runs = weights.runs;
  const size_t in_element = 16 / weights.bits, part = column % kStripWidth / kLanes, place = runs.place_of(k);
  const size_t pair = (column / kStripWidth * runs.count * runs.length + place) / 2;
  const size_t vector = pair * (kStripParts / in_element) + part / in_element;
  const int element = weights.as<uint16_t>()[vector * 8 + column % kLanes * 2 + place % 2] ^ 0x8000;
  const size_t index = (column / kStripWidth * weights.blocks + k / runs.block) * kStripWidth + column % kStripWidth;
  scale = weights.bfloat16_scales ? bit_cast<float>(uint32_t{static_cast<const uint16_t*>(weights.scales)[index]} << 16)
                                  : static_cast<const float*>(weights.scales)[index];
  const auto* zero_points = static_cast<const uint8_t*>(weights.zero_points);
  return (element >> part % in_element * weights.bits & ((1 << weights.bits) - 1)) -
         (zero_points != nullptr ? zero_points[index] : 1 << (weights.bits - 1));
}

inline float rounded_product(const float* x, const StripWeights& weights, size_t column, int row_bits) {
  const auto limit = static_cast<float>((1 << (row_bits - 1)) - 1);
  float result = weights.bias != nullptr ? weights.bias[column] : 0;
  for (size_t first = 0, end = 0; first < weights.depth; first = end) {
    end = min(min(first + weights.runs.length, round_up(first + 1, weights.runs.block)), weights.depth);
    float range = 0, scale = 0;
    for (size_t k = first; k < end; ++k) range = max(range, __builtin_fabsf(x[k]));
    int32_t sum = 0;
    for (size_t k = first; k < end; ++k) {
      sum += static_cast<int32_t>(x[k] * (limit / range) + 0x1.8p23F - 0x1.8p23F) *
             centred_code(weights, k, column, scale);
    }
    result = add_product(static_cast<float>(sum) * scale, range / limit, result);
  }
  return result;
}

inline float float_product(const float* x, const StripWeights& weights, size_t column) {
  float result = 0, scale = 0;
  for (size_t k = 0; k < weights.depth; ++k) {
    const int code = centred_code(weights, k, column, scale);
    result += x[k] * (static_cast<float>(code) * scale);
  }
  return result;
}

// The last row may hold infinities or a NaN.
inline void check_strips(Trial& trial, const ProductKernels& kernels, const StripCase& sizes) {
  const auto [bits, row_bits, rows, depth, columns, block, is_extreme] = sizes;
  const StripWeights weights = random_strips(trial, kernels, sizes);
  StripRows product = {{.rows = trial.take<const void*>(round_up(rows, kTileRows)),
                        .segment_length = depth,
                        .out_stride = columns + 1,
                        .packed = trial.take<F32x4>(weights.runs.packed_vectors() * ceil_div(rows, kTileRows))},
                       weights.runs};
  float* x = trial.reals(rows * depth);
  for (size_t i = 0; is_extreme && i < rows * depth; ++i) x[i] = i / depth % 2 == 0 ? 3 : -3;
  const int specials = is_extreme ? 0 : max(0, trial.between(-5, 2));
  for (int i = 0; i < specials; ++i) {
    constexpr float kSpecials[] = {kInfinity, -kInfinity, kInfinity, __builtin_nanf("")};
    x[(rows - 1) * depth + trial.random() % depth] = kSpecials[trial.between(0, 3)];
  }
  product.set_rows(x, depth, rows);
  const size_t count = rows * product.out_stride - 1;
  float* out = trial.reals(count);
  float* expected = trial.copy(out, count);
  for (size_t i = 0; i < rows * columns; ++i) {
    const size_t row = i / columns, column = i % columns;
    expected[row * product.out_stride + column] = specials != 0 && row == rows - 1
                                                      ? float_product(x + row * depth, weights, column)
                                                      : rounded_product(x + row * depth, weights, column, row_bits);
  }
  kernels.pack_rows(product);
  for (size_t begin = 0; begin < columns; begin += 2 * kStripBlock) {
    const size_t end = min(columns, begin + 2 * kStripBlock);
    multiply(product, weights, begin, end, out + begin);
    mend_infinities(product, weights, begin, end, out + begin);
  }
  trial.expect(out, expected, count);
  trial.finish("strips", rows, depth, columns);
}

inline void check_strips(Trial& trial, const ProductKernels& kernels, size_t bits, int row_bits) {
  for (size_t rows = 1; rows <= 9; ++rows) {
    for (size_t columns = 1; columns <= 2 * kStripWidth + 1; ++columns) {
      const auto depth = static_cast<size_t>(trial.between(1, 40));
      check_strips(trial, kernels, {bits, row_bits, rows, depth, columns, 1 + trial.random() % depth});
    }
  }
  constexpr size_t kRows[] = {1, 7}, kBlocks[] = {32, 48, 128, 141, 300};
  for (const size_t rows : kRows) {
    check_strips(trial, kernels, {bits, row_bits, rows, 9, 2 * kStripBlock + 19, 8});
    for (const size_t block : kBlocks) {
      check_strips(trial, kernels, {bits, row_bits, rows, 300, kStripWidth, block});
      check_strips(trial, kernels, {bits, row_bits, rows, block, kStripBlock, block, true});
    }
  }
}

inline void check(Trial& trial, const W8A16Strips& kernels) { check_strips(trial, kernels, 8, 16); }
inline void check(Trial& trial, const W4A16Strips& kernels) { check_strips(trial, kernels, 4, 16); }
inline void check(Trial& trial, const W4A8Strips& kernels) { check_strips(trial, kernels, 4, 8); }

}  // namespace mote::testing
