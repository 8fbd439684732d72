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
constexpr size_t kLineBytes = 64;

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

template <size_t kRows, size_t kVectors>
MOTE_NOINLINE void multiply_rows(const Product& product, size_t first, const Panels& given, float* out) {
  Panels panels = given;
  Floats sums[kRows][kVectors];
  const float* rows[kRows];
#pragma GCC unroll 12
  for (size_t row = 0; row < kRows; ++row) {
    rows[row] = product.row<float>(first + row);
#pragma GCC unroll 4
    for (size_t i = 0; i < kVectors; ++i) sums[row][i] = given.bias[i];
  }
  const size_t length = product.segment_length;
  for (size_t segment = 0; segment < product.segment_count; ++segment) {
    size_t at = product.segments[segment];
#pragma GCC unroll 2
    for (size_t k = 0; k < length; ++k, ++at) {
      Floats weights[kVectors];
#pragma GCC unroll 4
      for (size_t i = 0; i < kVectors; ++i) weights[i] = panels.at(i, k);
#pragma GCC unroll 12
      for (size_t row = 0; row < kRows; ++row) {
        const Floats x = splat<Floats>(rows[row][at]);
#pragma GCC unroll 4
        for (size_t i = 0; i < kVectors; ++i) sums[row][i] = multiply_add(x, weights[i], sums[row][i]);
      }
    }
    for (const float*& panel : panels.first) panel += length * kPanelWidth;
  }
  const size_t height = min(kRows, product.row_count - first), stride = product.out_stride, width = given.width;
  const float low = product.low, high = product.high;
  if (width == kVectors * kWideLanes && height == kRows) {
#pragma GCC unroll 12
    for (size_t row = 0; row < kRows; ++row, out += stride) {
#pragma GCC unroll 4
      for (size_t i = 0; i < kVectors; ++i) store(out + i * kWideLanes, clamp(sums[row][i], low, high));
    }
    return;
  }
  Floats corner[kRows][kVectors];
#pragma GCC unroll 24
  for (size_t i = 0; i < kRows * kVectors; ++i) corner[i / kVectors][i % kVectors] = sums[i / kVectors][i % kVectors];
#pragma GCC unroll 1
  for (size_t row = 0; row < height; ++row, out += stride) {
    for (size_t j = 0; j < width; j += kWideLanes) {
      store_up_to(out + j, clamp(corner[row][j / kWideLanes], low, high), width - j);
    }
  }
}

// Rows go three thirds of a tile at a time, and then two or one.
template <size_t kVectors>
void multiply_columns(const Product& product, const Panels& panels, float* out) {
  constexpr size_t kThird = min(kMostRows, kMostSums / kVectors) / 3;
  static_assert(kTileRows % kThird == 0);
  // The next panels usually follow these. Each pass fetches a share, so that their first does not wait for memory.
  const size_t lines = product.depth() * kVectors * sizeof(Floats) / kLineBytes;
  const size_t share = product.row_count > 3 * kThird ? ceil_div(lines, product.row_count / (3 * kThird)) : 0;
  const uintptr_t next = reinterpret_cast<uintptr_t>(panels.first[0]) + lines * kLineBytes;
  size_t line = 0;
  for (size_t row = 0, left = ceil_div(product.row_count, kThird); left != 0;) {
    for (const size_t end = min(lines, line + share); line < end; ++line) {
      __builtin_prefetch(reinterpret_cast<const void*>(next + line * kLineBytes), 0, 2);
    }
    // One third alone would leave the multipliers waiting.
    const size_t thirds = left == 4 ? 2 : min<size_t>(left, 3);
    (thirds == 3   ? multiply_rows<3 * kThird, kVectors>
     : thirds == 2 ? multiply_rows<2 * kThird, kVectors>
                   : multiply_rows<kThird, kVectors>)(product, row, panels, out + row * product.out_stride);
    row += thirds * kThird;
    left -= thirds;
  }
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
