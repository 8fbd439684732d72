// What the microkernels on strips share. They differ in a Scheme, which says how columns share a PairTile's vectors:
//
//   kParts     the parts in a panel
//   kCentres   whether zero points are subtracted from codes; if not, the middle code is, and the rest from the sums
//   mix        turns a pair of rows of each part into the two vectors
//   start      gives each row's first total, or with kStartsBoth its two, from the sum of its integers
//   add        multiplies and adds
//   unmix      turns a row's two totals into the sums of each part
#pragma once

#include "runtime/product/pair_tile.h"
#include "runtime/product/strips.h"

namespace mote {

// Streaming takes 11 instructions where a tile takes 6 to 8, but pads no rows and expands no weights.
inline constexpr size_t kFewStripRows = 5;

// Rounds to integers from -limit to limit. With `as_bytes`, a pair's four bytes hold it twice as int8_t; or, in a wide
// flavour, each vector begins with its eight integers plus kRowByteOffset, in the order 0, 2, 1, 3, 4, 6, 5, 7.
void pack_strip_rows(const Product& product, float limit, bool as_bytes);

template <int kBits>
size_t stream_strips(const Product& product, const Weights& weights, size_t begin, size_t end, void* out);

// Between `count` floats and whole vectors, which start as zeros if there are no floats.
void load_columns(const float* from, size_t count, F32x4* vectors, size_t vector_count);
void store_columns(const F32x4* vectors, size_t count, float* to);

// For each run: each part's scales; what is left of each part's zero points; and the mixed pairs.
template <class Scheme>
const void* read_strips(const Weights& given, size_t column, size_t width) {
  constexpr size_t kParts = Scheme::kParts;
  const auto& weights = static_cast<const StripWeights&>(given);
  const size_t bits = weights.bits;
  const auto middle = static_cast<int16_t>(1 << (bits - 1));
  const uint16_t* from[kParts];
  U16x8 raisers[kParts];
  size_t columns[kParts];
  for (size_t part = 0; part < kParts; ++part) {
    columns[part] = column + min(part, (width - 1) / kLanes) * kLanes;
    from[part] = weights.part_at(columns[part]);
    raisers[part] = U16x8{} + static_cast<uint16_t>(1 << (16 - bits - weights.shift_of(columns[part])));
  }
  auto* to = static_cast<I16x8*>(weights.expanded);
  for (size_t run = 0, at = 0; run < weights.runs.count; ++run) {
    I16x8 centres[kParts];
#pragma GCC unroll 4
    for (size_t part = 0; part < kParts; ++part) {
      const size_t index = weights.scale_index(run / weights.runs.in_block, columns[part]);
      I32x4 zeros = I32x4{} + middle;
      if (weights.zero_points != nullptr)
        zeros = load_as_integers(static_cast<const uint8_t*>(weights.zero_points) + index);
      centres[part] = Scheme::kCentres ? bit_cast<I16x8>(zeros | zeros << 16) : I16x8{} + middle;
      weights.read_scales<1>(index, reinterpret_cast<F32x4*>(to + part));
      to[kParts + part] = bit_cast<I16x8>((middle - zeros) & 0xffff);
    }
    to += 2 * kParts;
    for (const I16x8* end = to + weights.runs.length; to != end; to += 2, at += 2 * bits) {
      I16x8 parts[kParts];
#pragma GCC unroll 4
      for (size_t part = 0; part < kParts; ++part) {
        const U16x8 raised = (load<U16x8>(from[part] + at) ^ 0x8000) * raisers[part];
        parts[part] = bit_cast<I16x8>(raised >> (16 - Scheme::kBits)) - centres[part];
      }
      Scheme::mix(parts, to);
    }
  }
  return weights.expanded;
}

// Adds every run to sums[row * kParts + part].
template <class Scheme>
MOTE_NOINLINE void add_runs(const I16x8* a, const I16x8* b, const Runs& runs, bool has_zero_points, F32x4* sums) {
  constexpr size_t kParts = Scheme::kParts;
  const size_t length = runs.length;
  const I16x8* const end = b + runs.count * (2 * kParts + length);
  for (; b != end; a = opaque(a + 2 + length / 2), b = opaque(b + 2 * kParts + length)) {
    const auto* row_sums = reinterpret_cast<const uint32_t*>(a + 1);
    PairTile totals;
    const U32x4 starts = Scheme::start(bit_cast<U32x4>(a[1]));
#pragma GCC unroll 4
    for (size_t row = 0; row < kTileRows; ++row) {
      totals[row][0] = U32x4{} + starts[row];
      totals[row][1] = Scheme::kStartsBoth ? totals[row][0] : U32x4{};
    }
    add_pairs<Scheme::add>(totals, a + 2, b + 2 * kParts, length / kRunUnit * 4);
#pragma GCC unroll 4
    for (size_t row = 0; row < kTileRows; ++row) {
      U32x4 parts[kParts];
      Scheme::unmix(totals[row], parts);
      if (!Scheme::kCentres && has_zero_points) {
#pragma GCC unroll 4
        for (size_t part = 0; part < kParts; ++part)
          parts[part] += dot_pairs(b[kParts + part], repeated_pair(row_sums + row));
      }
      const auto row_scale = bit_cast<F32x4>(repeated_pair(reinterpret_cast<const uint32_t*>(a) + row));
#pragma GCC unroll 4
      for (size_t part = 0; part < kParts; ++part) {
        F32x4& sum = sums[row * kParts + part];
        sum = multiply_add(as_floats(parts[part]) * bit_cast<F32x4>(b[part]), row_scale, sum);
      }
    }
  }
}

template <class Scheme>
void multiply_strips(const Product& product, const Weights& weights, const void* panel, size_t column, size_t width,
                     void* out) {
  constexpr size_t kParts = Scheme::kParts;
  const Runs& runs = static_cast<const StripWeights&>(weights).runs;
  F32x4 bias[kParts];
  load_columns(weights.bias != nullptr ? weights.bias + column : nullptr, width, bias, kParts);
  const auto* a = static_cast<const I16x8*>(product.packed);
  for (size_t first = 0; first < product.row_count; first += kTileRows, a += runs.packed_vectors()) {
    F32x4 sums[kTileRows * kParts];
#pragma GCC unroll 16
    for (size_t i = 0; i < kTileRows * kParts; ++i) sums[i] = bias[i % kParts];
    add_runs<Scheme>(a, static_cast<const I16x8*>(panel), runs, weights.zero_points != nullptr, sums);
    for (size_t row = first; row < min(first + kTileRows, product.row_count); ++row) {
      store_columns(sums + (row - first) * kParts, width, static_cast<float*>(out) + row * product.out_stride);
    }
  }
}

template <class Scheme>
constexpr ProductKernels strip_kernels(decltype(ProductKernels::pack_rows) pack_rows) {
  return {Scheme::kParts * kLanes,      sizeof(float),       kFewStripRows,          pack_rows,
          stream_strips<Scheme::kBits>, read_strips<Scheme>, multiply_strips<Scheme>};
}

}  // namespace mote
