// The int8 loops of the wide flavours. Products go along the depth, sixteen at a time.
#include "runtime/product/table.h"

#ifdef MOTE_WIDE

namespace mote::int8::wide {
namespace {

constexpr size_t kStep = 16;
using Bytes = VectorOf<int8_t, kStep>;

#ifdef MOTE_AVX
using Operand = VectorOf<uint32_t, 8>;

MOTE_INLINE Operand operand_of(Bytes x) { return bit_cast<Operand>(_mm256_cvtepi8_epi16(bit_cast<__m128i>(x))); }

// The upper word of each product.
MOTE_INLINE IntsOf<Operand> high_products(IntsOf<Operand> x, IntsOf<Operand> y) {
  const auto a = bit_cast<__m256i>(x), b = bit_cast<__m256i>(y);
  const __m256i even = _mm256_mul_epi32(a, b),
                odd = _mm256_mul_epi32(_mm256_srli_epi64(a, 32), _mm256_srli_epi64(b, 32));
  return bit_cast<IntsOf<Operand>>(_mm256_blend_epi32(_mm256_srli_epi64(even, 32), odd, 0xaa));
}

template <class Use>
MOTE_INLINE void with_best_dot(Use use) {
  use([](Operand sum, Operand x, Operand y) { return PairDot::add(sum, x, y); });
}
#else
using Operand = U32x4;

MOTE_INLINE Operand operand_of(Bytes x) { return bit_cast<Operand>(x); }

MOTE_INLINE I32x4 high_products(I32x4 a, I32x4 b) {
  return vuzp2q_s32(bit_cast<int32x4_t>(vmull_s32(vget_low_s32(a), vget_low_s32(b))),
                    bit_cast<int32x4_t>(vmull_high_s32(a, b)));
}

template <class Use>
MOTE_INLINE void with_best_dot(Use use) {
  if (has_byte_dot_product()) return use([](Operand sum, Operand x, Operand y) { return QuadDot::add(sum, x, y); });
  use([](Operand sum, Operand x, Operand y) {
    const auto a = bit_cast<int8x16_t>(x), b = bit_cast<int8x16_t>(y);
    const int32x4_t low = vpadalq_s16(bit_cast<int32x4_t>(sum), vmull_s8(vget_low_s8(a), vget_low_s8(b)));
    return bit_cast<Operand>(vpadalq_s16(low, vmull_high_s8(a, b)));
  });
}
#endif

MOTE_INLINE Operand read(const int8_t* from) { return operand_of(load<Bytes>(from)); }
MOTE_INLINE Operand read_few(const int8_t* from, size_t count) {
  return operand_of(bit_cast<Bytes>(load_few_bytes(from, count)));
}

// Lane i is the sum of the lanes of totals[i].
MOTE_INLINE U32x4 lane_sums(const Operand (&totals)[4]) {
#ifdef MOTE_AVX
  const auto pairs = [](auto a, auto b) { return _mm256_hadd_epi32(bit_cast<__m256i>(a), bit_cast<__m256i>(b)); };
#else
  const auto pairs = [](auto a, auto b) { return vpaddq_u32(a, b); };
#endif
  const auto sums = bit_cast<Operand>(pairs(pairs(totals[0], totals[1]), pairs(totals[2], totals[3])));
  return fold_to_four(sums, [](auto a, auto b) { return a + b; });
}

// Four rows of weights from `row` on; spare ones repeat the last.
struct FourRows {
  MOTE_INLINE FourRows(const int8_t* weights, size_t depth, size_t row, size_t rows) {
#pragma GCC unroll 4
    for (size_t j = 0; j < 4; ++j) at[j] = weights + min(row + j, rows - 1) * weight_pitch(depth);
  }
  const int8_t* at[4];
};

}  // namespace

void gather_runs(int8_t* to, const int8_t* const* sources, size_t runs, size_t offset, size_t count) {
  for (size_t run = 0; run < runs; ++run, to += count) {
    const int8_t* from = sources[run] + offset;
    for (size_t i = 0; i < count; i += kStep) store(to + i, load<Bytes>(opaque(from + i)));
  }
}

// [ceil(depth / kStep)][pixel] operands.
void pack_patches(const int8_t* const patches[kPixels], size_t depth, void* packed) {
  for (size_t pixel = 0; pixel < kPixels; ++pixel) {
    const int8_t* from = patches[pixel];
    uint8_t* to = static_cast<uint8_t*>(packed) + pixel * sizeof(Operand);
    size_t left = depth;
    for (; left >= kStep; left -= kStep, from += kStep, to += kPixels * sizeof(Operand)) store(to, read(from));
    if (left != 0) store(to, read_few(from, left));
  }
}

// Two pixels at a time, since AVX2 has no registers for more.
void multiply_patches(const void* packed, const int8_t* weights, size_t depth, size_t rows, int32_t* sums) {
  constexpr size_t kTogether = kWideLanes == 8 ? 2 : kPixels;
  with_best_dot([=](auto add) {
    for (size_t row = 0; row < rows; row += 4) {
      const FourRows four(weights, depth, row, rows);
      for (size_t first = 0; first < kPixels; first += kTogether) {
        const uint8_t* x = static_cast<const uint8_t*>(packed) + first * sizeof(Operand);
        Operand totals[kTogether][4] = {};
        for (size_t k = 0; k < depth; k += kStep, x += kPixels * sizeof(Operand)) {
#pragma GCC unroll 16
          for (size_t i = 0; i < 4 * kTogether; ++i) {
            Operand& total = totals[i % kTogether][i / kTogether];
            total = add(total, load<Operand>(x + i % kTogether * sizeof(Operand)), read(four.at[i / kTogether] + k));
          }
        }
#pragma GCC unroll 4
        for (size_t i = 0; i < kTogether; ++i) store(sums + (first + i) * kChannels + row, lane_sums(totals[i]));
      }
    }
  });
}

void multiply_vector(const int8_t* x, const int8_t* weights, size_t depth, size_t rows, int32_t* sums) {
  const size_t whole = depth / kStep * kStep;
  const Operand rest = read_few(x + whole, depth - whole);
  with_best_dot([=](auto add) {
    for (size_t row = 0; row < rows; row += 4) {
      const FourRows four(weights, depth, row, rows);
      Operand totals[4] = {};
      for (size_t k = 0; k < depth; k += kStep) {
        const Operand values = k < whole ? read(x + k) : rest;
#pragma GCC unroll 4
        for (size_t j = 0; j < 4; ++j) totals[j] = add(totals[j], values, read(four.at[j] + k));
      }
      store(sums + row, lane_sums(totals));
    }
  });
}

void multiply_depthwise(const DepthwiseRun& run, int32_t* sums) {
  const DepthwiseRun part = run;
  for (size_t pixel = 0; pixel < part.pixels; ++pixel) {
    const int16_t* weights = part.weights;
    size_t offset = part.offset + pixel * part.step;
    for (size_t group = 0; group < part.groups; ++group, offset += kDepthwiseGroup, sums += kDepthwiseGroup) {
      VectorOf<uint32_t, kDepthwiseGroup> total = {};
      for (size_t tap = 0; tap < part.tap_count; ++tap, weights += kDepthwiseGroup) {
        // A weight less its zero point has nine bits, so the product still fits sixteen.
        total += __builtin_convertvector(load_int8(part.taps[tap] + offset) * load<I16x8>(weights), decltype(total));
      }
      __builtin_memcpy(sums, &total, sizeof total);
    }
  }
}

// Whole vectors of channels. The rest go one at a time.
void requantize_small(const Scaling& given, const Block& whole) {
  const Scaling scaling = given;
  const Block block = whole;
  constexpr size_t kCount = kLanesOf<Operand>;
  using Ints = VectorOf<int32_t, kCount>;
  using Bits = VectorOf<uint32_t, kCount>;
  const Ints low = Ints{} + scaling.range.low, high = Ints{} + scaling.range.high;
  size_t channel = 0;
  for (; channel + kCount <= block.channels; channel += kCount) {
    const size_t index = block.first_channel + channel;
    const Bits bias = scaling.biases != nullptr ? load<Bits>(scaling.biases + index) : Bits{};
    Ints multiplier = Ints{} + scaling.multipliers[0];
    Bits shift = Bits{} + scaling.shifts[0];
    if (scaling.per_channel != 0) {
      multiplier = load<Ints>(scaling.multipliers + index);
      shift = __builtin_convertvector(load<VectorOf<uint8_t, kCount>>(scaling.shifts + index), Bits);
    }
    // The mask makes a corrupt shift harmless.
    shift = (shift - 32) & 31;
    const auto offset = bit_cast<Bits>(
        bit_cast<Ints>((Bits{} + static_cast<uint32_t>(2 * scaling.range.zero_point + 1)) << shift) >> 1);
    for (size_t pixel = 0; pixel < block.pixels; ++pixel) {
      const auto sum = bit_cast<Ints>(load<Bits>(block.sums + pixel * block.sums_pitch + channel) + bias);
      Ints value = bit_cast<Ints>(bit_cast<Bits>(high_products(sum, multiplier)) + offset) >> bit_cast<Ints>(shift);
      value = value < low ? low : value;
      value = value > high ? high : value;
      store(block.out + pixel * block.out_pitch + channel, __builtin_convertvector(value, VectorOf<int8_t, kCount>));
    }
  }
  if (channel == block.channels) return;
  portable::requantize_small(scaling, {block.sums + channel, block.sums_pitch, block.out + channel, block.out_pitch,
                                       block.pixels, block.first_channel + channel, block.channels - channel});
}

void copy_bytes(int8_t* to, const int8_t* from, size_t count) { portable::copy_bytes(to, from, count); }

void weighted_sums(const int8_t* a, const int8_t* b, size_t count, int32_t a_weight, int32_t b_weight, int32_t bias,
                   int32_t* sums) {
  portable::weighted_sums(a, b, count, a_weight, b_weight, bias, sums);
}

void accumulate(const int8_t* x, size_t count, int32_t* sums) { portable::accumulate(x, count, sums); }

}  // namespace mote::int8::wide

#endif
