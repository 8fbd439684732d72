// ByteMatrix for the wide flavours. Pairs are widened, less their zero points. Quads stay bytes, so the zero points are
// taken out of their sums: with a and b as stored, (a - za)(b - zb) sums to ab - za b - zb (a - za).
#include "runtime/product/byte_piece.h"
#include "runtime/product/wide/dot_tile.h"

#ifdef MOTE_WIDE

namespace mote {
namespace {

static_assert(kByteStrip == kDotStrip && kByteDepth == kUnitDepth);

constexpr size_t kStrips = kWideLanes == 16 ? kMostPanels : 1;
// What makes a uint8 one of QuadDot's.
constexpr uint8_t kRowFlip = 0x80 ^ kRowByteOffset;
constexpr uint8_t kWeightFlip = 0x80;

// In the spare half of a row's first vector.
struct RowTerms {
  uint32_t zero_point;
  uint32_t centred_sum;
};

void pack_pairs(const Product& product) { kVectorByteMatrix.pack_rows(product); }

void pack_quads(const Product& product) {
  const size_t depth = product.segment_length;
  if (product.row_count <= kFewByteRows || depth == 0) return pack_pairs(product);
  const ByteCoding coding = static_cast<const ByteRows&>(product).coding;
  const uint64_t flips = (coding.flip ^ kRowFlip) * 0x0101010101010101U;
  const size_t whole = depth / kUnitDepth, rest = depth % kUnitDepth;
  for (size_t row = 0; row < round_up(product.row_count, kTileRows); ++row) {
    const auto* from = product.row<uint8_t>(row);
    U8x16* to = static_cast<U8x16*>(product.packed) + row / kTileRows * kTileRows * ceil_div(depth, kUnitDepth) +
                row % kTileRows;
    for (size_t unit = 0; unit < whole; ++unit)
      store(to + unit * kTileRows, load<uint64_t>(from + unit * kUnitDepth) ^ flips);
    if (rest != 0) {
      const auto bytes = bit_cast<VectorOf<uint64_t, 2>>(load_few_bytes(from + depth - rest, rest))[0];
      store(to + whole * kTileRows, bytes ^ (flips >> (64 - 8 * rest)));
    }
    uint32_t sum = 0;
    for (size_t k = 0; k < depth; ++k) sum += static_cast<uint8_t>(from[k] ^ coding.flip);
    const auto zero_point = static_cast<uint32_t>(coding.zero_point(min(row, product.row_count - 1)));
    store(reinterpret_cast<uint8_t*>(to) + kUnitDepth,
          RowTerms{zero_point - kRowFlip, sum - zero_point * static_cast<uint32_t>(depth)});
  }
}

// Writes a unit's words, each `pitch` after the last.
template <class Dot>
MOTE_INLINE void interleave_unit(Piece piece, const I16x8* zero_points, uint32_t* to, size_t pitch) {
#pragma GCC unroll 4
  for (size_t k = 0; k < kUnitDepth; k += Dot::kGroup, to += pitch) {
    I16x8 words[4];
    if constexpr (Dot::kGroup == 2) {
      piece.from(k, 0).read_pair(words);
#pragma GCC unroll 4
      for (size_t i = 0; i < 4; ++i) words[i] -= zero_points[i];
    } else {
      const auto line = [&](size_t row) {
        return load<U8x16>(piece.data + (k + row) * piece.stride) ^ static_cast<uint8_t>(piece.flip ^ kWeightFlip);
      };
      const U8x16 pairs[2][2] = {{interleave_low(line(0), line(1)), interleave_low(line(2), line(3))},
                                 {interleave_high(line(0), line(1)), interleave_high(line(2), line(3))}};
#pragma GCC unroll 2
      for (size_t half = 0; half < 2; ++half) {
        const auto upper = bit_cast<I16x8>(pairs[half][0]), lower = bit_cast<I16x8>(pairs[half][1]);
        words[2 * half] = __builtin_shufflevector(upper, lower, 0, 8, 1, 9, 2, 10, 3, 11);
        words[2 * half + 1] = __builtin_shufflevector(upper, lower, 4, 12, 5, 13, 6, 14, 7, 15);
      }
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) store(to + i * kLanes, words[i]);
  }
}

// The same for the whole units of a panel of quads, where one vector spans it. Says how many rows it has done.
size_t interleave_across([[maybe_unused]] const Piece& piece, [[maybe_unused]] uint32_t* to) {
  size_t k = 0;
#ifdef __AVX512F__
  const __m512i flips = _mm512_set1_epi8(static_cast<char>(piece.flip ^ kWeightFlip));
  // Unpacking stays within 128 bits, so each quarter gets four columns of each vector of the result.
  const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  for (const Piece from = piece; k < from.rows / kUnitDepth * kUnitDepth; k += 4) {
    const auto line = [&](size_t row) {
      return _mm512_permutexvar_epi32(order, load<__m512i>(from.data + (k + row) * from.stride)) ^ flips;
    };
    const __m512i a = line(0), b = line(1), c = line(2), d = line(3);
    const __m512i pairs[2][2] = {{_mm512_unpacklo_epi8(a, b), _mm512_unpacklo_epi8(c, d)},
                                 {_mm512_unpackhi_epi8(a, b), _mm512_unpackhi_epi8(c, d)}};
    for (const auto& [upper, lower] : pairs) {
      store(to, _mm512_unpacklo_epi16(upper, lower));
      store(to + kWideLanes, _mm512_unpackhi_epi16(upper, lower));
      to += 2 * kWideLanes;
    }
  }
#endif
  return k;
}

// Each column's sum, and then its zero point, follow the quads.
template <size_t kVectors>
void add_column_terms(const Weights& weights, size_t column, size_t width, uint32_t* words) {
  constexpr size_t kPitch = kVectors * kWideLanes;
  Words sums[2][kVectors] = {};
  for (size_t k = 0; k < weights.depth; k += kUnitDepth, words += 2 * kPitch) {
    const uint64_t ones = 0x0101010101010101U >> (8 * (kUnitDepth - min(kUnitDepth, weights.depth - k)));
#pragma GCC unroll 8
    for (size_t i = 0; i < 2 * kVectors; ++i) {
      Words& sum = sums[i / kVectors][i % kVectors];
      sum = QuadDot::add(sum, Words{} + static_cast<uint32_t>(ones >> (i / kVectors * 32)),
                         load<Words>(words + i * kWideLanes));
    }
  }
#pragma GCC unroll 4
  for (size_t i = 0; i < kVectors; ++i) store(words + i * kWideLanes, sums[0][i] + sums[1][i]);
  for (size_t j = 0; j < kPitch; ++j) {
    words[kPitch + j] = j < width ? coding_of(weights).zero_point(column + j) - kWeightFlip : 0;
  }
}

template <class Dot>
const void* read_panel(const Weights& weights, size_t column, size_t width) {
  auto* words = static_cast<uint32_t*>(weights.expanded);
  const size_t pitch = round_up(width, kByteStrip);
  if (column == 0) fetch_into_cache(piece_of(weights), weights.depth);
  const size_t done =
      Dot::kGroup == 4 && width == sizeof(Words) ? interleave_across(piece_of(weights).from(0, column), words) : 0;
  for (size_t first = 0; first < width; first += kByteStrip) {
    const Piece strip = piece_of(weights).from(0, column + first);
    I16x8 zero_points[4];
    if constexpr (Dot::kGroup == 2)
      read_zero_points(weights, column + first, min(kByteStrip, width - first), zero_points);
    const auto words_at = [&](size_t k) { return words + k / Dot::kGroup * pitch + first; };
    size_t k = done;
    for (; strip.columns >= kByteStrip && k + kUnitDepth <= strip.rows; k += kUnitDepth) {
      interleave_unit<Dot>(strip.from(k, 0), zero_points, words_at(k), pitch);
    }
    for (; k < strip.rows; k += kUnitDepth) {
      uint8_t buffer[kByteDepth * kByteStrip];
      interleave_unit<Dot>(strip.from(k, 0).padded(buffer), zero_points, words_at(k), pitch);
    }
  }
  if (Dot::kGroup == 4 && weights.depth != 0) {
    with_vectors_for<kStrips>(width,
                              [&]<size_t kVectors>() { add_column_terms<kVectors>(weights, column, width, words); });
  }
  return words;
}

template <class Dot, size_t kVectors>
void multiply_rows(const Product& product, const uint32_t* words, uint32_t* out) {
  constexpr size_t kPitch = kVectors * kWideLanes;
  const size_t units = ceil_div(product.segment_length, kUnitDepth), stride = product.out_stride;
  const uint32_t* terms = words + units * kUnitDepth / Dot::kGroup * kPitch;
  const auto* rows = static_cast<const I16x8*>(product.packed);
  for (size_t left = ceil_div(product.row_count, kTileRows); left != 0; --left, rows += units * kTileRows) {
    Words totals[kTileRows][kVectors] = {};
    add_units<Dot>(totals, rows, words, units);
#pragma GCC unroll 4
    for (size_t row = 0; row < kTileRows; ++row, out += stride) {
#pragma GCC unroll 4
      for (size_t j = 0; j < kPitch; j += kWideLanes) {
        Words total = totals[row][j / kWideLanes];
        if (Dot::kGroup == 4 && units != 0) {
          const auto own = load<RowTerms>(reinterpret_cast<const uint8_t*>(rows + row) + kUnitDepth);
          total -= load<Words>(terms + j) * own.zero_point + load<Words>(terms + kPitch + j) * own.centred_sum;
        }
        store(out + j, total);
      }
    }
  }
}

template <class Dot>
void multiply_panel(const Product& product, const Weights& /*weights*/, const void* panel, size_t /*column*/,
                    size_t width, void* out) {
  with_vectors_for<kStrips>(width, [&]<size_t kVectors>() {
    multiply_rows<Dot, kVectors>(product, static_cast<const uint32_t*>(panel), static_cast<uint32_t*>(out));
  });
}

// A few rows wait for memory, not for arithmetic.
size_t stream(const Product& product, const Weights& weights, size_t begin, size_t end, void* out) {
  return kVectorByteMatrix.stream(product, weights, begin, end, out);
}

template <class Dot>
constexpr ProductKernels kernels(decltype(ProductKernels::pack_rows) pack_rows) {
  return {kStrips * kByteStrip, sizeof(int32_t), kFewByteRows, pack_rows, stream, read_panel<Dot>, multiply_panel<Dot>};
}

}  // namespace

constinit const ByteMatrix kPairByteMatrix = {kernels<PairDot>(pack_pairs)};
constinit const ByteMatrix kQuadByteMatrix = {kernels<QuadDot>(pack_quads)};

}  // namespace mote

#endif
