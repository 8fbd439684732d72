// How the rows of ByteMatrix read b, the right operand.
#pragma once

#include "runtime/product/byte_matrix.h"
#include "runtime/simd/bytes.h"

namespace mote {

// Some rows and columns of b.
struct Piece {
  // Rows 0 and 1 as four vectors of four columns. There must be kByteStrip columns.
  MOTE_INLINE void read_pair(I16x8 pairs[4]) const {
    const U8x16 first = load<U8x16>(data) ^ flip;
    const U8x16 second = load<U8x16>(data + stride) ^ flip;
    const U8x16 low = interleave_low(first, second);
    const U8x16 high = interleave_high(first, second);
    pairs[0] = widen_low(low);
    pairs[1] = widen_high(low);
    pairs[2] = widen_low(high);
    pairs[3] = widen_high(high);
  }

  Piece from(size_t row, size_t column) const {
    return {data + row * stride + column, stride, rows - row, columns - column, flip};
  }

  // Its first kByteDepth rows and kByteStrip columns, copied to `buffer` since it has fewer. What fills the rest does
  // not matter: those rows meet zeros in a, and those columns are never stored.
  MOTE_NOINLINE Piece padded(uint8_t (&buffer)[kByteDepth * kByteStrip]) const {
    for (size_t row = 0; row < kByteDepth; ++row) {
      store(buffer + row * kByteStrip, row < rows ? load_bytes(data + row * stride, columns) : U8x16{});
    }
    return {buffer, kByteStrip, kByteDepth, kByteStrip, flip};
  }

  const uint8_t* data;
  size_t stride;
  size_t rows;
  size_t columns;
  uint8_t flip;
};

// Strips cross the rows of b, where every read would wait for memory. Along them, the prefetcher runs ahead.
MOTE_NOINLINE inline void fetch_into_cache(Piece piece, size_t rows) {
  constexpr size_t kCacheLine = 64;
  const volatile uint8_t* row = piece.data;
  for (size_t k = 0; k < min(rows, piece.rows); ++k, row += piece.stride) {
    for (size_t column = 0; column < piece.columns; column += kCacheLine) static_cast<void>(+row[column]);
  }
}

inline const ByteCoding& coding_of(const Weights& weights) { return static_cast<const ByteWeights&>(weights).coding; }

inline Piece piece_of(const Weights& weights) {
  return {weights.as<uint8_t>(), weights.row_stride, weights.depth, weights.columns, coding_of(weights).flip};
}

// Those of up to kByteStrip columns, laid out as Piece::read_pair lays out the columns.
MOTE_INLINE void read_zero_points(const Weights& weights, size_t column, size_t width, I16x8 (&vectors)[4]) {
  int16_t pairs[2 * kByteStrip] = {};
  for (size_t lane = 0; lane < 2 * width; ++lane) pairs[lane] = coding_of(weights).zero_point(column + lane / 2);
  __builtin_memcpy(vectors, pairs, sizeof pairs);
}

}  // namespace mote
