// The register tile of floats, for the wide flavours.
#include "runtime/product/table.h"

#ifdef MOTE_WIDE

namespace mote {
namespace {

// AVX2 has 16 registers, and the others 32.
constexpr size_t kMostSums = kWideLanes == 8 ? 12 : 24;
// Their pointers take the integer registers that there are.
constexpr size_t kMostRows = 12;
constexpr size_t kTileVectors = kTileWidth / kWideLanes;
constexpr size_t kUnrolled = 4;

struct Panels {
  // Row k of the columns that one vector has.
  MOTE_INLINE Floats at(size_t vector, size_t k) const {
    const size_t column = vector * kWideLanes;
    const float* row = first[column / kPanelWidth] + k * kPanelWidth + column % kPanelWidth;
#ifdef __AVX512F__
    using Half = VectorOf<float, kPanelWidth>;
    return __builtin_shufflevector(load<Half>(row), load<Half>(first[2 * vector + 1] + k * kPanelWidth), 0, 1, 2, 3, 4,
                                   5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
#else
    return load<Floats>(row);
#endif
  }

  // Spare ones repeat the last.
  const float* first[kTileWidth / kPanelWidth];
  Floats bias[kTileVectors];
  size_t width;
};

// Where the next panels usually lie. They are fetched bit by bit, so that their first pass does not wait for memory.
struct Ahead {
  uintptr_t address;
  size_t step;
};

template <size_t kRows, size_t kVectors>
MOTE_INLINE void add_segment(Floats (&sums)[kRows][kVectors], const float* const (&rows)[kRows], const Panels& panels,
                             size_t k, size_t length, Ahead& ahead) {
  const auto add = [&](size_t at) __attribute__((always_inline)) {
    Floats weights[kVectors];
#pragma GCC unroll 4
    for (size_t i = 0; i < kVectors; ++i) weights[i] = panels.at(i, k + at);
#pragma GCC unroll 12
    for (size_t row = 0; row < kRows; ++row) {
      const Floats x = splat<Floats>(rows[row][at]);
#pragma GCC unroll 4
      for (size_t i = 0; i < kVectors; ++i) sums[row][i] = multiply_add(x, weights[i], sums[row][i]);
    }
  };
  size_t at = 0;
#pragma GCC unroll 1
  for (; at + kUnrolled <= length; at += kUnrolled, ahead.address += ahead.step) {
    __builtin_prefetch(reinterpret_cast<const void*>(ahead.address), 0, 2);  // NOLINT(performance-no-int-to-ptr)
#pragma GCC unroll 4
    for (size_t i = 0; i < kUnrolled; ++i) add(at + i);
  }
#pragma GCC unroll 1
  for (; at < length; ++at) add(at);
}

// For where a tile overhangs the output.
MOTE_NOINLINE void store_corner(const Product& product, const Floats* sums, size_t vectors, size_t height, size_t width,
                                float* out) {
  for (; height != 0; --height, sums += vectors, out += product.out_stride) {
    for (size_t j = 0; j < width; j += kWideLanes) {
      store_up_to(out + j, clamp(sums[j / kWideLanes], product.low, product.high), width - j);
    }
  }
}

// Rows [first, end), a whole number of tiles.
template <size_t kRows, size_t kVectors>
MOTE_NOINLINE void multiply_rows(const Product& product, size_t first, size_t end, const Panels& panels, float* out) {
  constexpr size_t kBytes = kVectors * sizeof(Floats);
  Ahead ahead = {reinterpret_cast<uintptr_t>(panels.first[0]) + product.depth() * kBytes,
                 first == 0 ? ceil_div(kUnrolled * kBytes * kRows, end) : 0};
  const bool clamps = product.low != -kInfinity || product.high != kInfinity;
  for (out += first * product.out_stride; first != end; first += kRows) {
    Floats sums[kRows][kVectors];
#pragma GCC unroll 24
    for (size_t i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = panels.bias[i % kVectors];
    const size_t length = product.segment_length;
    for (size_t segment = 0; segment < product.segment_count; ++segment) {
      const float* rows[kRows];
#pragma GCC unroll 12
      for (size_t row = 0; row < kRows; ++row)
        rows[row] = opaque(product.row<float>(first + row) + product.segments[segment]);
      add_segment(sums, rows, panels, segment * length, length, ahead);
    }
    const size_t height = product.row_count - first, stride = product.out_stride;
    if (panels.width != kVectors * kWideLanes || height < kRows) {
      Floats corner[kRows * kVectors];
#pragma GCC unroll 24
      for (size_t i = 0; i < kRows * kVectors; ++i) corner[i] = sums[i / kVectors][i % kVectors];
      store_corner(product, corner, kVectors, min(kRows, height), panels.width, out);
      if (height <= kRows) return;
      out += kRows * stride;
      continue;
    }
    if (clamps) {
#pragma GCC unroll 24
      for (size_t i = 0; i < kRows * kVectors; ++i) {
        Floats& sum = sums[i / kVectors][i % kVectors];
        sum = clamp(sum, product.low, product.high);
      }
    }
#pragma GCC unroll 12
    for (size_t row = 0; row < kRows; ++row, out = opaque(out + stride)) {
#pragma GCC unroll 4
      for (size_t i = 0; i < kVectors; ++i) store(out + i * kWideLanes, sums[row][i]);
    }
  }
}

// Whole tiles, and then some that have two thirds of the rows. One third alone leaves the multipliers waiting.
template <size_t kVectors>
void multiply_columns(const Product& product, const Panels& panels, float* out) {
  constexpr size_t kThird = min(kMostRows, kMostSums / kVectors) / 3;
  static_assert(kTileRows % kThird == 0);
  const size_t thirds = ceil_div(product.row_count, kThird);
  if (thirds == 1) return multiply_rows<kThird, kVectors>(product, 0, kThird, panels, out);
  const size_t end = thirds * kThird, whole = end - (3 - thirds % 3) % 3 * 2 * kThird;
  if (whole != 0) multiply_rows<3 * kThird, kVectors>(product, 0, whole, panels, out);
  if (whole != end) multiply_rows<2 * kThird, kVectors>(product, whole, end, panels, out);
}

void multiply_tile(const Product& product, const float* panel, const float* bias, float* out, size_t width) {
  Panels panels;
  panels.width = width;
  for (size_t i = 0; i < kTileWidth / kPanelWidth; ++i) {
    panels.first[i] = panel + min(i, (width - 1) / kPanelWidth) * kPanelWidth * product.depth();
  }
  for (size_t i = 0, j = 0; i < kTileVectors; ++i, j += kWideLanes) {
    panels.bias[i] = bias != nullptr && j < width ? load_up_to<Floats>(bias + j, width - j) : Floats{};
  }
  (width > kTileWidth / 2 ? multiply_columns<kTileVectors> : multiply_columns<kTileVectors / 2>)(product, panels, out);
}

}  // namespace

constinit const FloatTile kWideFloatTile = {multiply_tile};

}  // namespace mote

#endif
