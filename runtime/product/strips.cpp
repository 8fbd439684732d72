#include "runtime/product/strip_panels.h"
#include "runtime/product/wide/stored_run.h"

namespace mote {
namespace {

// Weights come from memory quicker in several long streams than in one.
constexpr size_t kStreams = 4;
// Keeps a scale and its inverse normal.
constexpr float kLeastRange = 0x1p-110F;

MOTE_INLINE I32x4 larger(I32x4 a, I32x4 b) { return a > b ? a : b; }

MOTE_INLINE U8x16 low_bytes(U8x16 x) {
#ifdef MOTE_WIDE
  return __builtin_shufflevector(x, x, 0, 4, 2, 6, 8, 12, 10, 14, 0, 0, 0, 0, 0, 0, 0, 0) + kRowByteOffset;
#else
  return __builtin_shufflevector(x, x, 0, 2, 0, 2, 4, 6, 4, 6, 8, 10, 8, 10, 12, 14, 12, 14);
#endif
}

// Writes a vector for each kRunUnit floats, kTileRows vectors apart.
MOTE_NOINLINE void round_run(const float* from, size_t length, float limit, bool as_bytes, I16x8* to, float& scale,
                             int32_t& sum) {
  // As integers, a NaN is larger than an infinity, and that than any number.
  I32x4 sizes = bit_cast<I32x4>(splat(kLeastRange));
  for (size_t k = 0; k < length; k += kRunUnit) {
    sizes = larger(sizes, larger(bit_cast<I32x4>(abs(load(from + k))), bit_cast<I32x4>(abs(load(from + k + kLanes)))));
  }
  sizes = larger(sizes, __builtin_shufflevector(sizes, sizes, 2, 3, 0, 1));
  const auto range = bit_cast<F32x4>(larger(sizes, __builtin_shufflevector(sizes, sizes, 1, 0, 3, 2)));
  scale = range[0] < kInfinity ? range[0] / limit : __builtin_nanf("");
  const F32x4 inverse = limit / range;
  U32x4 total = {};
  for (size_t k = 0; k < length; k += kRunUnit, to += kTileRows) {
    const auto rounded = [&](size_t at) {
      return bit_cast<I32x4>(bits_of(load(from + at) * inverse + kRounder) - bits_of(splat(kRounder)));
    };
    const I16x8 integers = narrow_to_int16(rounded(k), rounded(k + kLanes));
    total += dot_pairs(integers, I16x8{} + 1);
    *to = as_bytes ? bit_cast<I16x8>(low_bytes(bit_cast<U8x16>(integers))) : integers;
  }
  sum = static_cast<int32_t>(total[0] + total[1] + total[2] + total[3]);
}

// Multiplies by each element as it is stored, and by its shifts, with no masks. The sums of the higher codes that each
// total then includes are known, and wrap alike, so they are taken out once a run.
template <int kBits>
MOTE_INLINE void sum_run(const uint16_t* from, size_t length, const uint32_t* a, U32x4 row_sum, U32x4* totals) {
  constexpr size_t kInElement = 16 / kBits;
  const uint16_t* const end = from + length * kBits;
#ifdef MOTE_AVX
  add_stored_run<kBits>(from, end, a, totals);
#else
  do {
#pragma GCC unroll 4
    for (size_t pair = 0; pair < kRunUnit / 2; ++pair) {
      const I16x8 integers = repeated_pair(a + pair);
#pragma GCC unroll 4
      for (size_t part = 0; part < kStripParts; ++part) {
        const auto stored = load<I16x8>(from + pair * 2 * kBits + part / kInElement * 8);
        totals[part] += dot_pairs(integers, stored >> static_cast<int16_t>(part % kInElement * kBits));
      }
    }
    a = opaque(a + kTileRows * kLanes);
    from = opaque(from + kRunUnit * kBits);
  } while (from != end);
#endif
#pragma GCC unroll 4
  for (size_t part = 0; part < kStripParts; ++part) {
    // The highest code is signed, and so is centred already.
    if (part % kInElement != kInElement - 1) totals[part] -= (totals[part + 1] << kBits) + (row_sum << (kBits - 1));
  }
}

// Adds one run of one row to the sums of `count` strips, `spacing` strips apart.
template <int kBits>
MOTE_NOINLINE void stream_run(const StripWeights& weights, const uint16_t* from, size_t index, size_t spacing,
                              size_t count, const uint32_t* header, const uint32_t* a, F32x4* sums) {
  const size_t length = weights.runs.length;
  const size_t from_step = spacing * weights.runs.count * length * kBits;
  const size_t index_step = spacing * weights.blocks * kStripWidth;
  for (const F32x4* end = sums + count * kStripParts; sums != end;
       sums = opaque(sums + kStripParts), from += from_step, index += index_step) {
    U32x4 totals[kStripParts] = {};
    const auto row_sum = bit_cast<U32x4>(repeated_pair(header + kTileRows));
    sum_run<kBits>(from, length, a, row_sum, totals);
    if (weights.zero_points != nullptr) {
      const uint8_t* zero_points = opaque(static_cast<const uint8_t*>(weights.zero_points) + index);
#pragma GCC unroll 4
      for (size_t part = 0; part < kStripParts; ++part)
        totals[part] += bit_cast<U32x4>((1 << (kBits - 1)) - load_as_integers(zero_points + part * kLanes)) * row_sum;
    }
    F32x4 scales[kStripParts];
    weights.read_scales<kStripParts>(index, scales);
    const auto row_scale = bit_cast<F32x4>(repeated_pair(header));
#pragma GCC unroll 4
    for (size_t part = 0; part < kStripParts; ++part) {
      sums[part] = multiply_add(as_floats(totals[part]) * scales[part], row_scale, sums[part]);
    }
  }
}

// Each part has a vector to itself.
template <int kWeightBits>
struct Plain {
  static constexpr int kBits = kWeightBits;
  static constexpr size_t kParts = 2;
  static constexpr bool kCentres = true;
  static constexpr bool kStartsBoth = false;
  static constexpr auto add = add_dot_pairs;

  static MOTE_INLINE void mix(const I16x8* parts, I16x8* to) { __builtin_memcpy(to, parts, 2 * sizeof *to); }
  static MOTE_INLINE U32x4 start(U32x4 /*row_sums*/) { return U32x4{}; }
  static MOTE_INLINE void unmix(const U32x4* totals, U32x4* parts) {
    __builtin_memcpy(parts, totals, 2 * sizeof *parts);
  }
};

// Three parts in two vectors, which saves a third of the products. With sums a, b and c that each fit 16 bits, the
// totals are a + 4096 b and b - 16 c. The first less 4096 times the second is a + 65536 c, which has both in its
// halves.
struct ThreeInTwo {
  static constexpr int kBits = 4;
  static constexpr size_t kParts = 3;
  static constexpr bool kCentres = false;
  static constexpr bool kStartsBoth = false;
  static constexpr auto add = add_dot_pairs;

  // The first part is made unsigned, or -8 in both would not fit. `start` takes that out again.
  static MOTE_INLINE void mix(const I16x8* parts, I16x8* to) {
    to[0] = parts[0] + 8 + parts[1] * 4096;
    to[1] = parts[1] - parts[2] * 16;
  }
  static MOTE_INLINE U32x4 start(U32x4 row_sums) { return 0x8000 - row_sums * 8; }
  static MOTE_INLINE void unmix(const U32x4* totals, U32x4* parts) {
    const U32x4 halves = totals[0] - (totals[1] << 12);
    parts[0] = (halves & 0xffff) - 0x8000;
    parts[2] = bit_cast<U32x4>(bit_cast<I32x4>(halves) >> 16);
    parts[1] = totals[1] + (parts[2] << 4);
  }
};

template <int kLimit>
void pack_rows(const Product& product) {
  pack_strip_rows(product, kLimit, false);
}

}  // namespace

void pack_strip_rows(const Product& product, float limit, bool as_bytes) {
  const Runs& runs = static_cast<const StripRows&>(product).runs;
  const size_t rows = product.row_count <= kFewStripRows ? product.row_count : round_up(product.row_count, kTileRows);
  for (size_t row = 0; row < rows; ++row) {
    I16x8* to = static_cast<I16x8*>(product.packed) + row / kTileRows * runs.packed_vectors();
    const size_t lane = row % kTileRows;
    for (size_t run = 0, k = 0, block_end = 0; run < runs.count; ++run, to += 2 + runs.length / 2) {
      if (k == block_end) block_end = min(k + runs.block, product.segment_length);
      const size_t count = min(runs.length, block_end - k);
      const float* from = product.row<float>(row) + k;
      F32x4 padded[longest_run(16) / kLanes];
      if (count < runs.length) {
        load_columns(from, count, padded, runs.length / kLanes);
        from = reinterpret_cast<const float*>(padded);
      }
      round_run(from, runs.length, limit, as_bytes, to + 2 + lane, reinterpret_cast<float*>(to)[lane],
                reinterpret_cast<int32_t*>(to + 1)[lane]);
      k += count;
    }
  }
}

template <int kBits>
size_t stream_strips(const Product& product, const Weights& given, size_t begin, size_t end, void* out) {
  const auto& weights = static_cast<const StripWeights&>(given);
  const Runs& runs = weights.runs;
  const size_t strips = ceil_div(end - begin, kStripWidth);
  const size_t spacing = ceil_div(strips, kStreams);
  for (size_t first = 0; first < spacing; ++first) {
    const size_t count = ceil_div(strips - first, spacing);
    for (size_t row = 0; row < product.row_count; ++row) {
      F32x4 sums[kStreams * kStripParts];
      for (size_t i = 0, at = begin + first * kStripWidth; i < count; ++i, at += spacing * kStripWidth) {
        load_columns(weights.bias != nullptr ? weights.bias + at : nullptr, end - at, sums + i * kStripParts,
                     kStripParts);
      }
      const I16x8* packed = static_cast<const I16x8*>(product.packed) + row / kTileRows * runs.packed_vectors();
      const uint16_t* from = weights.part_at(begin + first * kStripWidth);
      size_t index = weights.scale_index(0, begin + first * kStripWidth);
      for (size_t run = 0, in_block = 0; run < runs.count;
           ++run, packed += 2 + runs.length / 2, from += runs.length * kBits) {
        stream_run<kBits>(weights, from, index, spacing, count,
                          reinterpret_cast<const uint32_t*>(packed) + row % kTileRows,
                          reinterpret_cast<const uint32_t*>(packed + 2 + row % kTileRows), sums);
        if (++in_block == runs.in_block) {
          in_block = 0;
          index += kStripWidth;
        }
      }
      for (size_t i = 0, at = first * kStripWidth; i < count; ++i, at += spacing * kStripWidth) {
        store_columns(sums + i * kStripParts, min(kStripWidth, end - begin - at),
                      static_cast<float*>(out) + row * product.out_stride + at);
      }
    }
  }
  return end;
}

template size_t stream_strips<4>(const Product&, const Weights&, size_t, size_t, void*);
template size_t stream_strips<8>(const Product&, const Weights&, size_t, size_t, void*);

MOTE_NOINLINE void load_columns(const float* from, size_t count, F32x4* vectors, size_t vector_count) {
  for (size_t i = 0, at = 0; i < vector_count; ++i, at += kLanes) {
    vectors[i] = from == nullptr || at >= count ? splat(0)
                 : at + kLanes <= count         ? load(from + at)
                                                : load_first(from + at, count - at);
  }
}

MOTE_NOINLINE void store_columns(const F32x4* vectors, size_t count, float* to) {
  for (; count >= kLanes; count -= kLanes, to += kLanes) store(to, *vectors++);
  if (count != 0) store_first(to, *vectors, count);
}

float StripWeights::at(size_t k, size_t column) const {
  const size_t place = runs.place_of(k);
  const size_t index = scale_index(k / runs.block, column);
  const int stored = part_at(column)[place / 2 * 2 * bits + column % kLanes * 2 + place % 2] ^ 0x8000;
  const int zero_point = zero_points != nullptr ? static_cast<const uint8_t*>(zero_points)[index] : 1 << (bits - 1);
  F32x4 scales;
  read_scales<1>(index - index % kLanes, &scales);
  return static_cast<float>((stored >> shift_of(column) & ((1 << bits) - 1)) - zero_point) * scales[index % kLanes];
}

// Every product with an infinity is infinite or NaN, so the finite elements of the row no longer matter.
void mend_infinities(const StripRows& product, const StripWeights& weights, size_t begin, size_t end, float* out) {
  for (size_t row = 0; row < product.row_count; ++row, out += product.out_stride) {
    if (!__builtin_isnan(*out)) continue;
    const float* x = product.row<float>(row);
    bool has_begun = false;
    for (size_t k = 0, open = end - begin; k < weights.depth && open != 0; ++k) {
      if (__builtin_isfinite(x[k])) continue;
      open = 0;
      for (size_t column = begin; column < end; ++column) {
        float& sum = out[column - begin];
        if (!has_begun) sum = weights.bias != nullptr ? weights.bias[column] : 0;
        if (!__builtin_isnan(sum)) sum += x[k] * weights.at(k, column);
        open += __builtin_isnan(sum) ? 0 : 1;
      }
      has_begun = true;
    }
  }
}

constinit const W8A16Strips kVectorW8A16Strips = {strip_kernels<Plain<8>>(pack_rows<INT16_MAX>)};
constinit const W4A16Strips kVectorW4A16Strips = {strip_kernels<Plain<4>>(pack_rows<INT16_MAX>)};
constinit const W4A8Strips kVectorW4A8Strips = {strip_kernels<ThreeInTwo>(pack_rows<INT8_MAX>)};

}  // namespace mote
