// WebAssembly SIMD128: operands are widened to 16 bits, for the instruction that adds pairs of their products.
#include "runtime/product/table.h"

#ifdef __wasm_simd128__

namespace mote::int8::wasm {
namespace {

v128_t dot_add(v128_t sum, v128_t a, v128_t b) { return wasm_i32x4_add(sum, wasm_i32x4_dot_i16x8(a, b)); }

// Fewer than eight bytes, widened and followed by zeros.
v128_t load_few(const int8_t* from, size_t count) {
  uint64_t bytes = 0;
  for (size_t i = 0; i < count; ++i) bytes |= uint64_t{static_cast<uint8_t>(from[i])} << (8 * i);
  return wasm_i16x8_extend_low_i8x16(wasm_u64x2_splat(bytes));
}

// Lane i is the sum of the lanes of argument i.
v128_t lane_sums(v128_t a, v128_t b, v128_t c, v128_t d) {
  const v128_t ab = wasm_i32x4_add(wasm_i32x4_shuffle(a, b, 0, 4, 1, 5), wasm_i32x4_shuffle(a, b, 2, 6, 3, 7));
  const v128_t cd = wasm_i32x4_add(wasm_i32x4_shuffle(c, d, 0, 4, 1, 5), wasm_i32x4_shuffle(c, d, 2, 6, 3, 7));
  return wasm_i32x4_add(wasm_i64x2_shuffle(ab, cd, 0, 2), wasm_i64x2_shuffle(ab, cd, 1, 3));
}

}  // namespace

void gather_runs(int8_t* to, const int8_t* const* sources, size_t runs, size_t offset, size_t count) {
  for (size_t run = 0; run < runs; ++run, to += count) {
    const int8_t* from = sources[run] + offset;
    for (size_t i = 0; i < count; i += 16) wasm_v128_store(to + i, wasm_v128_load(from + i));
  }
}

// int16 [ceil(depth / 8)][pixel][8].
void pack_patches(const int8_t* const patches[kPixels], size_t depth, void* packed) {
  for (size_t pixel = 0; pixel < kPixels; ++pixel) {
    const int8_t* from = patches[pixel];
    v128_t* to = static_cast<v128_t*>(packed) + pixel;
    size_t left = depth;
    for (; left >= 8; left -= 8, from += 8, to += kPixels) *to = wasm_i16x8_load8x8(from);
    if (left != 0) *to = load_few(from, left);
  }
}

void multiply_patches(const void* packed, const int8_t* weights, size_t depth, size_t rows, int32_t* sums) {
  const size_t pitch = weight_pitch(depth);
  for (size_t row = 0; row < rows; row += 2) {
    const int8_t* first = weights + row * pitch;
    const int8_t* second = row + 1 < rows ? first + pitch : first;
    const auto* x = static_cast<const v128_t*>(packed);
    v128_t totals[kPixels][2] = {};
    for (size_t i = 0; i < depth; i += 8, x += kPixels) {
      const v128_t w0 = wasm_i16x8_load8x8(first + i);
      const v128_t w1 = wasm_i16x8_load8x8(second + i);
#pragma GCC unroll 4
      for (size_t pixel = 0; pixel < kPixels; ++pixel) {
        totals[pixel][0] = dot_add(totals[pixel][0], x[pixel], w0);
        totals[pixel][1] = dot_add(totals[pixel][1], x[pixel], w1);
      }
    }
#pragma GCC unroll 2
    for (size_t pixel = 0; pixel < kPixels; pixel += 2) {
      const v128_t both = lane_sums(totals[pixel][0], totals[pixel][1], totals[pixel + 1][0], totals[pixel + 1][1]);
      wasm_v128_store64_lane(sums + pixel * kChannels + row, both, 0);
      wasm_v128_store64_lane(sums + (pixel + 1) * kChannels + row, both, 1);
    }
  }
}

void multiply_vector(const int8_t* x, const int8_t* weights, size_t depth, size_t rows, int32_t* sums) {
  const size_t whole = depth & ~size_t{7};
  const v128_t rest = load_few(x + whole, depth - whole);
  for (size_t row = 0; row < rows; row += 4) {
    const int8_t* w[4];
    v128_t totals[4];
#pragma GCC unroll 4
    for (size_t j = 0; j < 4; ++j) {
      w[j] = weights + min(row + j, rows - 1) * weight_pitch(depth);
      totals[j] = wasm_i32x4_dot_i16x8(rest, wasm_i16x8_load8x8(w[j] + whole));
    }
    for (size_t i = 0; i < whole; i += 8) {
      const v128_t values = wasm_i16x8_load8x8(x + i);
#pragma GCC unroll 4
      for (size_t j = 0; j < 4; ++j) totals[j] = dot_add(totals[j], values, wasm_i16x8_load8x8(w[j] + i));
    }
    wasm_v128_store(sums + row, lane_sums(totals[0], totals[1], totals[2], totals[3]));
  }
}

void multiply_depthwise(const DepthwiseRun& run, int32_t* sums) {
  const DepthwiseRun part = run;
  for (size_t pixel = 0; pixel < part.pixels; ++pixel) {
    const int16_t* weights = part.weights;
    size_t offset = part.offset + pixel * part.step;
    for (size_t group = 0; group < part.groups; ++group, offset += kDepthwiseGroup, sums += kDepthwiseGroup) {
      v128_t even = {};
      v128_t odd = {};
      for (size_t tap = 0; tap < part.tap_count; ++tap, weights += kDepthwiseGroup) {
        // A weight less its zero point has nine bits, so the product still fits sixteen.
        const v128_t products = wasm_i16x8_mul(wasm_i16x8_load8x8(part.taps[tap] + offset), wasm_v128_load(weights));
        even = dot_add(even, products, wasm_i32x4_const_splat(1));
        odd = wasm_i32x4_add(odd, wasm_i32x4_shr(products, 16));
      }
      wasm_v128_store(sums, wasm_i32x4_shuffle(even, odd, 0, 4, 1, 5));
      wasm_v128_store(sums + 4, wasm_i32x4_shuffle(even, odd, 2, 6, 3, 7));
    }
  }
}

// There is no shift by a different amount in each lane, so lanes are multiplied up to one common shift. Clamping them
// first, to what already saturates an int8, keeps that from overflowing.
void requantize_small(const Scaling& scaling, const Block& given) {
  constexpr int kCommonShift = kMaxShift - 32;
  const Block block = given;
  const v128_t offset = wasm_i32x4_splat((2 * scaling.range.zero_point + 1) * (1 << (kCommonShift - 1)));
  const v128_t low = wasm_i8x16_splat(scaling.range.low);
  const v128_t high = wasm_i8x16_splat(scaling.range.high);
  const auto power_of_two = [](v128_t exponent) {
    return wasm_i32x4_trunc_sat_f32x4(wasm_i32x4_shl(wasm_i32x4_add(exponent, wasm_i32x4_const_splat(127)), 23));
  };
  for (size_t channel = 0; channel < block.channels; channel += 4) {
    const size_t lanes = min<size_t>(4, block.channels - channel);
    const size_t index = block.first_channel + channel;
    v128_t bias = {};
    v128_t multiplier = wasm_i32x4_splat(scaling.multipliers[0]);
    v128_t shift = wasm_i32x4_splat(scaling.shifts[0]);
    if (lanes < 4) {
      for (size_t lane = 0; lane < lanes; ++lane) {
        if (scaling.biases != nullptr) bias[lane] = scaling.biases[index + lane];
        multiplier[lane] = scaling.multipliers[(index + lane) * scaling.per_channel];
        shift[lane] = scaling.shifts[(index + lane) * scaling.per_channel];
      }
    } else {
      if (scaling.biases != nullptr) bias = wasm_v128_load(scaling.biases + index);
      if (scaling.per_channel != 0) {
        multiplier = wasm_v128_load(scaling.multipliers + index);
        shift = wasm_u32x4_extend_low_u16x8(wasm_u16x8_extend_low_u8x16(wasm_v128_load32_zero(scaling.shifts + index)));
      }
    }
    const v128_t factor = power_of_two(wasm_i32x4_sub(wasm_i32x4_const_splat(kMaxShift), shift));
    const v128_t most = power_of_two(wasm_i32x4_sub(shift, wasm_i32x4_const_splat(32 - 8)));
    const v128_t least = wasm_i32x4_neg(most);
    for (size_t pixel = 0; pixel < block.pixels; ++pixel) {
      const v128_t sum = wasm_i32x4_add(wasm_v128_load(block.sums + pixel * block.sums_pitch + channel), bias);
      v128_t value = wasm_i32x4_shuffle(wasm_i64x2_extmul_low_i32x4(sum, multiplier),
                                        wasm_i64x2_extmul_high_i32x4(sum, multiplier), 1, 3, 5, 7);
      value = wasm_i32x4_mul(wasm_i32x4_min(wasm_i32x4_max(value, least), most), factor);
      value = wasm_i32x4_shr(wasm_i32x4_add(value, offset), kCommonShift);
      value = wasm_i16x8_narrow_i32x4(value, value);
      value = wasm_i8x16_min(wasm_i8x16_max(wasm_i8x16_narrow_i16x8(value, value), low), high);
      int8_t* out = block.out + pixel * block.out_pitch + channel;
      if (lanes == 4) {
        wasm_v128_store32_lane(out, value, 0);
      } else {
        for (size_t lane = 0; lane < lanes; ++lane) out[lane] = static_cast<int8_t>(value[0] >> (8 * lane));
      }
    }
  }
}

void copy_bytes(int8_t* to, const int8_t* from, size_t count) { portable::copy_bytes(to, from, count); }

void weighted_sums(const int8_t* a, const int8_t* b, size_t count, int32_t a_weight, int32_t b_weight, int32_t bias,
                   int32_t* sums) {
  portable::weighted_sums(a, b, count, a_weight, b_weight, bias, sums);
}

void accumulate(const int8_t* x, size_t count, int32_t* sums) { portable::accumulate(x, count, sums); }

}  // namespace mote::int8::wasm

#endif
