// The scalar definition of each kind of integer and float64 microkernel.
#pragma once

#include "runtime/product/byte_matrix.h"
#include "tests/runtime/product/float_checks.h"

namespace mote::testing {

template <class T>
void check_wide(Trial& trial, const ProductKernels& kernels) {
  const auto numbers = [&](size_t count) { return T{1} / 2 != 0 ? trial.reals<T>(count) : trial.take<T>(count); };
  for_every_remainder([&](size_t rows, size_t depth, size_t columns) {
    if (columns > 2 * kTileWidth + 1 || depth > 9) return;
    Product product = {
        .rows = trial.take<const void*>(round_up(rows, kTileRows)), .segment_length = depth, .out_stride = columns + 1};
    product.set_rows(numbers(rows * depth), depth, rows);
    const Weights weights = {.kernels = &kernels,
                             .data = numbers(depth * columns),
                             .depth = depth,
                             .row_stride = columns,
                             .expanded = trial.take<float>(depth * kTileWidth)};
    const size_t count = rows * product.out_stride - 1;
    T* out = numbers(count);
    T* expected = trial.copy(out, count);
    for (size_t i = 0; i < rows * columns; ++i) {
      T sum = 0;
      for (size_t k = 0; k < depth; ++k)
        sum += product.row<T>(i / columns)[k] * weights.as<T>()[k * columns + i % columns];
      expected[i / columns * product.out_stride + i % columns] = sum;
    }
    multiply(product, weights, 0, columns, out);
    trial.expect(out, expected, count);
    trial.finish("wide", rows, depth, columns);
  });
}

inline void check(Trial& trial, const Float64Matrix& kernels) { check_wide<double>(trial, kernels); }
inline void check(Trial& trial, const Int32Matrix& kernels) { check_wide<uint32_t>(trial, kernels); }
inline void check(Trial& trial, const Int64Matrix& kernels) { check_wide<uint64_t>(trial, kernels); }

inline ByteCoding random_coding(Trial& trial, size_t lines) {
  const size_t stride = trial.between(0, 1);
  return {trial.between(0, 3) == 0 ? nullptr : trial.take<uint8_t>(stride == 0 ? 1 : lines), stride,
          static_cast<uint8_t>(trial.between(0, 1) * 0x80)};
}

inline void check(Trial& trial, const ByteMatrix& kernels) {
  for_every_remainder([&](size_t rows, size_t depth, size_t columns) {
    const size_t padded_rows = round_up(rows, kTileRows);
    const size_t padded_depth = round_up(depth, kByteDepth);
    ByteRows a = {{.rows = trial.take<const void*>(padded_rows),
                   .segment_length = depth,
                   .out_stride = round_up(columns, kByteStrip),
                   .packed = trial.take<int16_t>(padded_rows * padded_depth)},
                  random_coding(trial, rows)};
    a.set_rows(trial.take<uint8_t>(rows * depth), depth, rows);
    const ByteWeights b = {{.kernels = &kernels,
                            .data = trial.take<uint8_t>(depth * columns),
                            .depth = depth,
                            .columns = columns,
                            .row_stride = columns,
                            .expanded = trial.take<int16_t>(padded_depth * kByteStrip * kPanelsAtOnce)},
                           random_coding(trial, columns)};
    auto* out = trial.take<int32_t>(padded_rows * a.out_stride);
    kernels.pack_rows(a);
    multiply(a, b, 0, columns, out);
    for (size_t i = 0; i < rows * columns; ++i) {
      const size_t row = i / columns, column = i % columns;
      int32_t sum = 0;
      for (size_t k = 0; k < depth; ++k) {
        sum += ((a.row<uint8_t>(row)[k] ^ a.coding.flip) - a.coding.zero_point(row)) *
               ((b.as<uint8_t>()[k * columns + column] ^ b.coding.flip) - b.coding.zero_point(column));
      }
      trial.expect(out[row * a.out_stride + column], sum);
    }
    trial.finish("bytes", rows, depth, columns);
  });
}

// Whole numbers up to 127 round to themselves, so the sums are exact.
inline void check(Trial& trial, const Int8Rows& kernels) {
  for (size_t depth = 1; depth <= 70; ++depth) {
    const size_t columns = depth + 3, pitch = int8::weight_pitch(depth);
    auto* stored = trial.take<int8_t>(columns * pitch + int8::kWeightSlack);
    for (size_t i = 0; i < columns * pitch + int8::kWeightSlack; ++i) {
      if (i % pitch >= depth || i >= columns * pitch) stored[i] = 0;
    }
    auto *x = trial.take<float>(2 * depth), *out = trial.take<float>(2 * columns);
    auto *scales = trial.take<float>(columns), *bias = trial.take<float>(columns);
    for (size_t i = 0; i < 2 * depth; ++i) x[i] = static_cast<float>(trial.between(-127, 127));
    for (size_t j = 0; j < columns; ++j) scales[j] = 0.25F, bias[j] = static_cast<float>(j);
    x[0] = -127;
    x[depth] = kInfinity;
    Product product = {.rows = trial.take<const void*>(kTileRows), .segment_length = depth, .out_stride = columns};
    product.set_rows(x, depth, 2);
    multiply(product,
             {.kernels = &kernels,
              .data = stored,
              .depth = depth,
              .bias = bias,
              .scales = scales,
              .expanded = trial.take<int32_t>(ceil_div<size_t>(rounded_row_bytes(depth), 4))},
             0, columns, out);
    for (size_t j = 0; j < columns; ++j) {
      int32_t sum = 0;
      for (size_t k = 0; k < depth; ++k) sum += static_cast<int32_t>(x[k]) * stored[j * pitch + k];
      trial.expect(out[j], static_cast<float>(sum) / 4 + bias[j]);
      trial.expect(out[columns + j], kNaN);
    }
    trial.finish("rounded rows", depth);
  }
}

inline void check_copies(Trial& trial, const int8::Loops& loops, size_t count) {
  const int8_t* from = trial.take<int8_t>(count + 1) + 1;
  int8_t* to = trial.take<int8_t>(count + 3) + 3;
  loops.copy_bytes(to, from, count);
  trial.expect(to, from, count);
  trial.finish("copy_bytes", count);

  constexpr size_t kRuns = 3, kOffset = 5;
  const int8_t* sources[kRuns];
  for (const int8_t*& source : sources) source = trial.take<int8_t>(kOffset + count + int8::kSlack);
  to = trial.take<int8_t>(kRuns * count + int8::kSlack);
  loops.gather_runs(to, sources, kRuns, kOffset, count);
  for (size_t run = 0; run < kRuns; ++run) trial.expect(to + run * count, sources[run] + kOffset, count);
  trial.finish("gather_runs", count);
}

inline void check_sums(Trial& trial, const int8::Loops& loops, size_t count) {
  const auto *a = trial.take<int8_t>(count), *b = trial.take<int8_t>(count);
  auto* sums = trial.take<int32_t>(round_up<size_t>(count, 4));
  const int32_t a_weight = trial.between(-(1 << 22), 1 << 22), b_weight = trial.between(-(1 << 22), 1 << 22);
  loops.weighted_sums(a, b, count, a_weight, b_weight, -77, sums);
  loops.accumulate(b, count, sums);
  for (size_t i = 0; i < count; ++i) trial.expect(sums[i], a[i] * a_weight + b[i] * b_weight - 77 + b[i]);
  trial.finish("weighted_sums and accumulate", count);
}

inline void check_rows(Trial& trial, const int8::Loops& loops, size_t depth, size_t rows) {
  const size_t pitch = int8::weight_pitch(depth);
  auto* weights = trial.take<int8_t>(rows * pitch + int8::kWeightSlack);
  for (size_t i = 0; i < rows * pitch + int8::kWeightSlack; ++i) {
    if (i % pitch >= depth || i >= rows * pitch) weights[i] = 0;
  }
  const int8_t* patches[int8::kPixels];
  for (const int8_t*& patch : patches) patch = trial.take<int8_t>(depth + 1) + 1;
  void* packed = trial.take<uint8_t>(int8::packed_bytes(depth));
  auto *sums = trial.take<int32_t>(int8::kSumCount), *single = trial.take<int32_t>(int8::kChannels);
  loops.pack_patches(patches, depth, packed);
  loops.multiply_patches(packed, weights, depth, rows, sums);
  loops.multiply_vector(patches[0], weights, depth, rows, single);
  for (size_t pixel = 0; pixel < loops.tile_pixels; ++pixel) {
    for (size_t row = 0; row < rows; ++row) {
      int32_t sum = 0;
      for (size_t k = 0; k < depth; ++k) sum += patches[pixel][k] * weights[row * pitch + k];
      trial.expect(sums[pixel * int8::kChannels + row], sum);
      if (pixel == 0) trial.expect(single[row], sum);
    }
  }
  trial.finish("multiply_patches and multiply_vector", depth, rows);
}

inline void check_depthwise(Trial& trial, const int8::Loops& loops, size_t taps, size_t pixels, size_t groups) {
  constexpr size_t kGroup = int8::kDepthwiseGroup;
  const size_t channels = groups * kGroup;
  auto* sources = trial.take<const int8_t*>(taps);
  auto* weights = trial.take<int16_t>(channels * taps);
  const int8::DepthwiseRun run = {sources, taps, 3, channels + 1, pixels, weights, groups};
  for (size_t tap = 0; tap < taps; ++tap)
    sources[tap] = trial.take<int8_t>(run.offset + pixels * run.step + int8::kSlack);
  for (size_t i = 0; i < channels * taps; ++i) weights[i] = static_cast<int16_t>(trial.between(-255, 255));
  auto* sums = trial.take<int32_t>(round_up<size_t>(pixels, 2) * channels);
  loops.multiply_depthwise(run, sums);
  for (size_t i = 0; i < pixels * channels; ++i) {
    const size_t c = i % channels;
    int32_t sum = 0;
    for (size_t tap = 0; tap < taps; ++tap) {
      sum += sources[tap][run.offset + i / channels * run.step + c] *
             weights[(c / kGroup * taps + tap) * kGroup + c % kGroup];
    }
    trial.expect(sums[i], sum);
  }
  trial.finish("multiply_depthwise", taps, pixels, groups);
}

inline void check_requantizing(Trial& trial, const int8::Loops& loops, size_t pixels, size_t channels,
                               size_t per_channel) {
  constexpr size_t kFirst = 3;
  const size_t ratios = per_channel != 0 ? kFirst + channels : 1;
  auto* multipliers = trial.take<int32_t>(ratios);
  auto* shifts = trial.take<uint8_t>(ratios);
  for (size_t i = 0; i < ratios; ++i) {
    multipliers[i] = trial.between(1 << 30, INT32_MAX);
    shifts[i] = static_cast<uint8_t>(trial.between(int8::kMinSmallShift, int8::kMaxShift));
  }
  int32_t* biases = per_channel != 0 || trial.between(0, 1) == 0 ? trial.take<int32_t>(kFirst + channels) : nullptr;
  for (size_t i = 0; biases != nullptr && i < kFirst + channels; ++i) biases[i] >>= 24;
  const bool clamps = trial.between(0, 1) == 0;
  const int8::Range range = {static_cast<int8_t>(trial.random()), static_cast<int8_t>(clamps ? -100 : -128),
                             static_cast<int8_t>(clamps ? 90 : 127), 1};
  const size_t pitch = round_up<size_t>(channels, 4), count = pixels * (channels + 1) - 1;
  auto* sums = trial.take<int32_t>(pixels * pitch);
  auto* out = trial.take<int8_t>(count);
  int8_t* expected = trial.copy(out, count);
  for (size_t i = 0; i < pixels * channels; ++i) {
    const size_t pixel = i / channels, c = i % channels, ratio = (kFirst + c) * per_channel;
    // About half of them saturate.
    int32_t& sum = sums[pixel * pitch + c];
    sum >>= max(1, int8::kMaxShift - shifts[ratio]);
    expected[pixel * (channels + 1) + c] = int8::requantize(sum + (biases != nullptr ? biases[kFirst + c] : 0),
                                                            {multipliers[ratio], shifts[ratio]}, range);
  }
  loops.requantize_small({biases, multipliers, shifts, static_cast<uint32_t>(per_channel), range},
                         {sums, pitch, out, channels + 1, pixels, kFirst, channels});
  trial.expect(out, expected, count);
  trial.finish("requantize_small", pixels, channels, per_channel);
}

// For sums of about 2^16, so that some results saturate and most do not.
inline int8::Scaling random_scaling(Trial& trial, size_t channels) {
  const auto per_channel = static_cast<uint32_t>(trial.between(0, 1));
  const size_t ratios = per_channel != 0 ? channels : 1;
  auto *multipliers = trial.take<int32_t>(ratios), *biases = trial.take<int32_t>(channels);
  auto* shifts = trial.take<uint8_t>(ratios);
  for (size_t i = 0; i < channels; ++i) biases[i] >>= 17;
  for (size_t i = 0; i < ratios; ++i) {
    multipliers[i] = trial.between(1 << 30, INT32_MAX);
    const bool is_extreme = trial.between(0, 7) == 0;
    shifts[i] = static_cast<uint8_t>(is_extreme ? trial.between(int8::kMinSmallShift, int8::kMaxShift) : 40);
  }
  const bool clamps = trial.between(0, 1) == 0;
  return {biases,
          multipliers,
          shifts,
          per_channel,
          {static_cast<int8_t>(trial.random()), static_cast<int8_t>(clamps ? -100 : -128),
           static_cast<int8_t>(clamps ? 90 : 127), 1}};
}

inline int8_t scaled(int32_t sum, const int8::Scaling& scaling, size_t channel) {
  const size_t ratio = channel * scaling.per_channel;
  return int8::requantize(sum + scaling.biases[channel], {scaling.multipliers[ratio], scaling.shifts[ratio]},
                          scaling.range);
}

inline void check_tiles(Trial& trial, const int8::Loops& loops, size_t depth, size_t channels, size_t tiles) {
  const size_t pitch = int8::weight_pitch(depth), pixels = tiles * loops.tile_pixels;
  const int8_t* weights = trial.take<int8_t>(channels * pitch);
  const int8_t* x = trial.take<int8_t>(pixels * depth);
  auto* packed = trial.take<uint8_t>(tiles * loops.tile_bytes(depth));
  for (size_t tile = 0; tile < tiles; ++tile) {
    const int8_t* patches[int8::kPixels];
    for (size_t i = 0; i < loops.tile_pixels; ++i) patches[i] = x + (tile * loops.tile_pixels + i) * depth;
    loops.pack_patches(patches, depth, packed + tile * loops.tile_bytes(depth));
  }
  const int8::Scaling scaling = random_scaling(trial, channels);
  auto* out = trial.take<int8_t>(pixels * channels);
  loops.multiply_and_requantize(packed, weights, depth, scaling, {nullptr, 0, out, channels, pixels, 0, channels});
  for (size_t i = 0; i < pixels * channels; ++i) {
    int32_t sum = 0;
    for (size_t k = 0; k < depth; ++k) sum += x[i / channels * depth + k] * weights[i % channels * pitch + k];
    trial.expect(out[i], scaled(sum, scaling, i % channels));
  }
  trial.finish("multiply_and_requantize", depth, channels, tiles);
}

inline void check_3x3(Trial& trial, const int8::Loops& loops, size_t pixels, size_t channels, size_t stride) {
  constexpr size_t kGroup = int8::kDepthwiseGroup;
  const size_t pitch = ((pixels - 1) * stride + 3) * channels, count = round_up(channels, kGroup) * 9;
  // As they lie in a ring of three.
  const int8_t* ring = trial.take<int8_t>(3 * pitch);
  const size_t turn = trial.between(0, 2);
  const int8_t* const rows[] = {ring + turn * pitch, ring + (turn + 1) % 3 * pitch, ring + (turn + 2) % 3 * pitch};
  auto* weights = trial.take<int16_t>(count);
  for (size_t i = 0; i < count; ++i) weights[i] = static_cast<int16_t>(trial.between(-255, 255));
  const int8::Scaling scaling = random_scaling(trial, channels);
  auto* out = trial.take<int8_t>(pixels * channels);
  trial.expect(loops.depthwise_3x3(rows, stride, weights, scaling, {nullptr, 0, out, channels, pixels, 0, channels}),
               stride <= 2);
  for (size_t i = 0; stride <= 2 && i < pixels * channels; ++i) {
    const size_t c = i % channels;
    int32_t sum = 0;
    for (size_t tap = 0; tap < 9; ++tap) {
      sum += rows[tap / 3][(i / channels * stride + tap % 3) * channels + c] *
             weights[(c / kGroup * 9 + tap) * kGroup + c % kGroup];
    }
    trial.expect(out[i], scaled(sum, scaling, c));
  }
  trial.finish("depthwise_3x3", pixels, channels, stride);
}

// Products that share a word must not spill into each other at either end of their range.
inline void check_extremes(Trial& trial, const int8::Loops& loops, int8_t weight) {
  constexpr size_t kDepth = 64;
  auto* weights = trial.take<int8_t>(kDepth + int8::kWeightSlack);
  auto* x = trial.take<int8_t>(2 * kDepth);
  for (size_t i = 0; i < kDepth; ++i) weights[i] = weight, x[i] = -128, x[kDepth + i] = 127;
  const int8_t* const patches[] = {x, x + kDepth, x, x};
  void* packed = trial.take<uint8_t>(int8::packed_bytes(kDepth));
  auto* sums = trial.take<int32_t>(int8::kSumCount);
  loops.pack_patches(patches, kDepth, packed);
  loops.multiply_patches(packed, weights, kDepth, 1, sums);
  for (size_t i = 0; i < loops.tile_pixels; ++i) {
    trial.expect(sums[i * int8::kChannels], static_cast<int32_t>(kDepth) * weight * *patches[i]);
  }
  trial.finish("multiply_patches at the ends of int8", kDepth);
}

inline void check(Trial& trial, const int8::Loops& loops) {
  check_extremes(trial, loops, -128);
  check_extremes(trial, loops, 127);
  for (size_t depth = 1; loops.multiply_and_requantize != nullptr && depth <= 70; ++depth) {
    for (size_t channels = 2; channels <= 7; ++channels) check_tiles(trial, loops, depth, channels, 1 + channels % 3);
  }
  for (size_t pixels = 1; loops.depthwise_3x3 != nullptr && pixels <= 13; ++pixels) {
    for (size_t channels = 1; channels <= 19; ++channels) {
      for (size_t stride = 1; stride <= 3; ++stride) check_3x3(trial, loops, pixels, channels, stride);
    }
  }
  for (size_t count = 1; count <= 70; ++count) {
    check_copies(trial, loops, count);
    check_sums(trial, loops, count);
    for (size_t rows = 1; rows <= 9; ++rows) check_rows(trial, loops, count, rows);
    check_rows(trial, loops, count, int8::kChannels - count % 2);
  }
  for (size_t pixels = 1; pixels <= 9; ++pixels) {
    for (size_t count = 1; count <= 19; ++count) {
      for (size_t groups = 1; groups <= 3; ++groups) check_depthwise(trial, loops, count, pixels, groups);
      for (size_t per_channel = 0; per_channel <= 1; ++per_channel)
        check_requantizing(trial, loops, pixels, count, per_channel);
    }
  }
}

}  // namespace mote::testing
