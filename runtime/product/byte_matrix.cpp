#include "runtime/product/byte_matrix.h"

#include "runtime/product/byte_piece.h"
#include "runtime/product/pair_tile.h"

namespace mote {
namespace {

// Writes a vector for each kByteDepth elements, kTileRows vectors apart, with zeros beyond the row's end.
MOTE_NOINLINE void widen_row(I16x8* to, const uint8_t* from, size_t depth, uint8_t flip, int16_t zero_point) {
  size_t k = 0;
  for (; k + 2 * kByteDepth <= depth; k += 2 * kByteDepth, to += 2 * kTileRows) {
    const U8x16 bytes = load<U8x16>(from + k) ^ flip;
    to[0] = widen_low(bytes) - zero_point;
    to[kTileRows] = widen_high(bytes) - zero_point;
  }
  for (; k < depth; k += kByteDepth, to += kTileRows) {
    int16_t rest[kByteDepth] = {};
    for (size_t lane = 0; lane < min(kByteDepth, depth - k); ++lane) {
      rest[lane] = static_cast<int16_t>((from[k + lane] ^ flip) - zero_point);
    }
    *to = load<I16x8>(rest);
  }
}

// Writes `depth` rows, an even number, of kByteStrip columns as two panels of eight columns.
MOTE_NOINLINE void widen_strip(I16x8* left, I16x8* right, Piece piece, size_t depth, const I16x8* zero_points) {
  const I16x8 zeros[4] = {zero_points[0], zero_points[1], zero_points[2], zero_points[3]};
  for (const I16x8* end = left + depth; left != end; left += 2, right += 2, piece.data += 2 * piece.stride) {
    I16x8 pairs[4];
    piece.read_pair(pairs);
    left[0] = pairs[0] - zeros[0];
    left[1] = pairs[1] - zeros[1];
    right[0] = pairs[2] - zeros[2];
    right[1] = pairs[3] - zeros[3];
  }
}

MOTE_NOINLINE void multiply_tile(uint32_t* sums, size_t stride, const I16x8* rows, const I16x8* b, size_t pairs) {
  PairTile totals = {};
  if (pairs != 0) add_pairs(totals, rows, b, pairs);
#pragma GCC unroll 4
  for (size_t row = 0; row < kTileRows; ++row) {
    store(sums + row * stride, totals[row][0]);
    store(sums + row * stride + kLanes, totals[row][1]);
  }
}

// Adds kByteDepth rows of whole strips, times `a`.
MOTE_NOINLINE void add_rows(U32x4* sums, const I16x8* a, Piece piece, size_t strips) {
  for (const U32x4* end = sums + 4 * strips; sums != end; sums += 4, piece.data += kByteStrip) {
    U32x4 totals[4] = {sums[0], sums[1], sums[2], sums[3]};
    Piece rows = piece;
    // Unrolled, it would spill.
#pragma GCC unroll 1
    for (size_t pair = 0; pair < kByteDepth / 2; ++pair, rows.data += 2 * rows.stride) {
      I16x8 pairs[4];
      rows.read_pair(pairs);
      const I16x8 left = repeated_pair(reinterpret_cast<const uint32_t*>(a) + pair);
#pragma GCC unroll 4
      for (size_t part = 0; part < 4; ++part) totals[part] += dot_pairs(left, pairs[part]);
    }
#pragma GCC unroll 4
    for (size_t part = 0; part < 4; ++part) sums[part] = totals[part];
  }
}

void pack_rows(const Product& product) {
  const ByteCoding& coding = static_cast<const ByteRows&>(product).coding;
  const size_t depth = product.segment_length;
  for (size_t row = 0; row < round_up(product.row_count, kTileRows); ++row) {
    widen_row(static_cast<I16x8*>(product.packed) + row / kTileRows * kTileRows * ceil_div(depth, kByteDepth) +
                  row % kTileRows,
              product.row<uint8_t>(row), depth, coding.flip, coding.zero_point(min(row, product.row_count - 1)));
  }
}

size_t stream(const Product& product, const Weights& weights, size_t begin, size_t end, void* out) {
  constexpr size_t kFetchedRows = 2 * kByteDepth;
  Piece piece = piece_of(weights).from(0, begin);
  piece.columns = end - begin;
  for (size_t row = 0; row < product.row_count; ++row) {
    const I16x8* a = static_cast<const I16x8*>(product.packed) + row;
    uint32_t* sums = static_cast<uint32_t*>(out) + row * product.out_stride;
    U32x4 row_total = {};
    __builtin_memset(sums, 0, round_up(piece.columns, kByteStrip) * sizeof *sums);
    for (size_t k = 0; k < piece.rows; k += kByteDepth, a += kTileRows) {
      const Piece rows = piece.from(k, 0);
      if (k % kFetchedRows == 0) fetch_into_cache(rows, kFetchedRows);
      const size_t whole = rows.rows < kByteDepth ? 0 : rows.columns / kByteStrip;
      add_rows(reinterpret_cast<U32x4*>(sums), a, rows, whole);
      for (size_t column = whole * kByteStrip; column < rows.columns; column += kByteStrip) {
        uint8_t buffer[kByteDepth * kByteStrip];
        add_rows(reinterpret_cast<U32x4*>(sums + column), a, rows.from(0, column).padded(buffer), 1);
      }
      row_total += dot_pairs(*a, I16x8{} + 1);
    }
    const uint32_t total = row_total[0] + row_total[1] + row_total[2] + row_total[3];
    for (size_t j = 0; j < piece.columns; ++j) sums[j] -= total * coding_of(weights).zero_point(begin + j);
  }
  return end;
}

const void* read_panel(const Weights& weights, size_t column, size_t width) {
  const Piece strip = piece_of(weights).from(0, column);
  if (column == 0) fetch_into_cache(strip, strip.rows);
  I16x8 zero_points[4];
  read_zero_points(weights, column, width, zero_points);
  auto* panels = static_cast<I16x8*>(weights.expanded);
  const size_t depth = round_up(strip.rows, kByteDepth);
  const size_t whole = width < kByteStrip ? 0 : strip.rows / kByteDepth * kByteDepth;
  widen_strip(panels, panels + depth, strip, whole, zero_points);
  for (size_t k = whole; k < depth; k += kByteDepth) {
    uint8_t buffer[kByteDepth * kByteStrip];
    widen_strip(panels + k, panels + depth + k, strip.from(k, 0).padded(buffer), kByteDepth, zero_points);
  }
  return panels;
}

void multiply_panel(const Product& product, const Weights& weights, const void* panel, size_t /*column*/, size_t width,
                    void* out) {
  const size_t vectors = ceil_div(weights.depth, kByteDepth);
  for (size_t half = 0; half < width; half += 8) {
    for (size_t row = 0; row < product.row_count; row += kTileRows) {
      multiply_tile(static_cast<uint32_t*>(out) + row * product.out_stride + half, product.out_stride,
                    static_cast<const I16x8*>(product.packed) + row * vectors,
                    static_cast<const I16x8*>(panel) + half * vectors, ceil_div<size_t>(weights.depth, 2));
    }
  }
}

}  // namespace

constinit const ByteMatrix kVectorByteMatrix = {
    {kByteStrip, sizeof(int32_t), kFewByteRows, pack_rows, stream, read_panel, multiply_panel}};

}  // namespace mote
