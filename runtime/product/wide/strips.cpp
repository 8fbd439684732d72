// The products on strips, for the wide flavours. For each run, a panel has the columns' scales; the totals to start
// from, which take out kRowByteOffset; and the codes less their zero points, as the words of a Dot.
#include "runtime/product/strip_panels.h"
#include "runtime/product/wide/dot_tile.h"

#ifdef MOTE_WIDE

namespace mote {
namespace {

static_assert(kStripWidth == kDotStrip && kRunUnit == kUnitDepth);

// As many as the registers, and Weights::expanded, have room for.
template <class Dot>
constexpr size_t kStrips = kWideLanes < 16    ? 1
                           : Dot::kGroup == 2 ? 2
                                              : 3;

// One word of each column of a strip. `centres` has each column's zero point in all of its word's integers.
template <class Dot, int kBits>
MOTE_INLINE void expand_word(const uint16_t* from, const U32x4* centres, uint32_t* to) {
  constexpr size_t kInElement = 16 / kBits;
#pragma GCC unroll 4
  for (size_t part = 0; part < kStripParts; ++part) {
    const auto stored = [&](size_t vector) { return load<U16x8>(from + vector * 8) ^ 0x8000; };
    if constexpr (Dot::kGroup == 2) {
      const U16x8 codes = stored(part / kInElement) >> (part % kInElement * kBits) & ((1 << kBits) - 1);
      store(to + part * kLanes, codes - bit_cast<U16x8>(centres[part]));
    } else {
      // A byte of each of two pairs of rows, which holds two parts.
      const U16x8 bytes = part < 2 ? (stored(0) & 0xff) | stored(1) << 8 : stored(0) >> 8 | (stored(1) & 0xff00);
      store(to + part * kLanes, bit_cast<U8x16>(bytes >> (part % 2 * 4) & 0x0f0f) - bit_cast<U8x16>(centres[part]));
    }
  }
}

template <class Dot>
MOTE_INLINE Words start_of_run(const uint32_t* words, size_t count, size_t pitch) {
  if constexpr (Dot::kGroup == 2 || kRowByteOffset == 0) return Words{};
  using Bytes = VectorOf<uint8_t, sizeof(Words)>;
  Words total = {};
  for (; count != 0; --count, words += pitch) {
    total = Dot::add(total, bit_cast<Words>(Bytes{} + kRowByteOffset), bit_cast<Words>(-load<Bytes>(words)));
  }
  return total;
}

template <class Dot, int kBits>
const void* read_panel(const Weights& given, size_t column, size_t width) {
  constexpr uint32_t kInEachInteger = Dot::kGroup == 2 ? 0x00010001 : 0x01010101;
  const StripWeights weights = static_cast<const StripWeights&>(given);
  const size_t pitch = round_up(width, kStripWidth), count = weights.runs.length / Dot::kGroup;
  for (size_t first = 0; first < pitch; first += kStripWidth) {
    const uint16_t* from = weights.part_at(column + first);
    size_t index = weights.scale_index(0, column + first);
    uint32_t* to = static_cast<uint32_t*>(weights.expanded) + first;
    for (size_t run = 0, in_block = 0; run < weights.runs.count; ++run, to += (2 + count) * pitch) {
      weights.read_scales<kStripParts>(index, reinterpret_cast<F32x4*>(to));
      U32x4 centres[kStripParts];
#pragma GCC unroll 4
      for (size_t part = 0; part < kStripParts; ++part) {
        I32x4 zeros = I32x4{} + (1 << (kBits - 1));
        if (weights.zero_points != nullptr)
          zeros = load_as_integers(static_cast<const uint8_t*>(weights.zero_points) + index + part * kLanes);
        centres[part] = bit_cast<U32x4>(zeros) * kInEachInteger;
      }
      for (size_t word = 0; word < count; ++word, from += Dot::kGroup * kBits) {
        expand_word<Dot, kBits>(from, centres, to + (2 + word) * pitch);
      }
      if (++in_block == weights.runs.in_block) {
        in_block = 0;
        index += kStripWidth;
      }
    }
  }
  auto* to = static_cast<uint32_t*>(weights.expanded);
  for (size_t run = 0; run < weights.runs.count; ++run, to += (2 + count) * pitch) {
    for (size_t j = 0; j < pitch; j += kWideLanes)
      store(to + pitch + j, start_of_run<Dot>(to + 2 * pitch + j, count, pitch));
  }
  return weights.expanded;
}

template <class Dot, size_t kVectors>
MOTE_NOINLINE void add_runs(const I16x8* rows, const uint32_t* panel, const Runs& runs,
                            Floats (&sums)[kTileRows][kVectors]) {
  constexpr size_t kPitch = kVectors * kWideLanes;
  const size_t length = runs.length;
  for (size_t left = runs.count; left != 0;
       --left, rows += 2 + length / 2, panel += (2 + length / Dot::kGroup) * kPitch) {
    Words totals[kTileRows][kVectors];
#pragma GCC unroll 16
    for (size_t i = 0; i < kTileRows * kVectors; ++i)
      totals[i / kVectors][i % kVectors] = load<Words>(panel + kPitch + i % kVectors * kWideLanes);
    add_units<Dot>(totals, rows + 2, panel + 2 * kPitch, length / kUnitDepth);
#pragma GCC unroll 4
    for (size_t row = 0; row < kTileRows; ++row) {
      const Floats row_scale = from_bits(repeated_word(reinterpret_cast<const uint32_t*>(rows) + row));
#pragma GCC unroll 4
      for (size_t i = 0; i < kVectors; ++i) {
        const Floats total = __builtin_convertvector(bit_cast<IntsOf<Floats>>(Dot::finish(totals[row][i])), Floats);
        sums[row][i] = multiply_add(total * load<Floats>(panel + i * kWideLanes), row_scale, sums[row][i]);
      }
    }
  }
}

template <class Dot>
void multiply_panel(const Product& product, const Weights& weights, const void* panel, size_t column, size_t width,
                    void* out) {
  with_vectors_for<kStrips<Dot>>(width, [&]<size_t kVectors>() {
    const Runs& runs = static_cast<const StripWeights&>(weights).runs;
    Floats bias[kVectors] = {};
    for (size_t j = 0; weights.bias != nullptr && j < width; j += kWideLanes) {
      bias[j / kWideLanes] = load_up_to<Floats>(weights.bias + column + j, width - j);
    }
    const auto* rows = static_cast<const I16x8*>(product.packed);
    for (size_t first = 0; first < product.row_count; first += kTileRows, rows += runs.packed_vectors()) {
      Floats sums[kTileRows][kVectors];
      for (auto& row : sums) __builtin_memcpy(row, bias, sizeof bias);
      add_runs<Dot>(rows, static_cast<const uint32_t*>(panel), runs, sums);
      for (size_t row = first; row < min(first + kTileRows, product.row_count); ++row) {
        float* to = static_cast<float*>(out) + row * product.out_stride;
#pragma GCC unroll 4
        for (size_t i = 0, j = 0; i < kVectors; ++i, j += kWideLanes) {
          if (j < width) store_up_to(to + j, sums[row - first][i], width - j);
        }
      }
    }
  });
}

template <class Dot>
void pack_rows(const Product& product) {
  pack_strip_rows(product, Dot::kGroup == 2 ? INT16_MAX : INT8_MAX,
                  Dot::kGroup == 4 && product.row_count > kFewStripRows);
}

template <class Dot, int kBits>
constexpr ProductKernels kKernels = {
    kStrips<Dot> * kStripWidth, sizeof(float),          kFewStripRows,      pack_rows<Dot>,
    stream_strips<kBits>,       read_panel<Dot, kBits>, multiply_panel<Dot>};

}  // namespace

constinit const W8A16Strips kPairW8A16Strips = {kKernels<PairDot, 8>};
constinit const W4A16Strips kPairW4A16Strips = {kKernels<PairDot, 4>};
constinit const W4A8Strips kQuadW4A8Strips = {kKernels<QuadDot, 4>};
constinit const W4A8Strips kSmallQuadW4A8Strips = {kKernels<SmallQuadDot, 4>};

}  // namespace mote

#endif
