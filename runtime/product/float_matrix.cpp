#include "runtime/product/float_panels.h"

namespace mote {
namespace {

// Streaming a row-major matrix is nearly as quick as a tile, so it pays for longer.
constexpr size_t kFewRows = 2 * kTileRows;
// So many rows of the matrix stay in the nearest cache while every row of the product meets them.
constexpr size_t kBandRows = 32;

// Of a matrix this narrow, so many rows fit the second cache.
constexpr size_t kNarrow = 128;
constexpr size_t kFetchedRows = 512;

// Sums must go down a narrow matrix in order, and one stream comes from memory at half the rate of several. So these
// touch its cache lines first.
MOTE_NOINLINE void fetch_rows(const volatile float* from, size_t stride, size_t rows, size_t width) {
  constexpr size_t kStreams = 8, kLineFloats = 16;
  const size_t spacing = rows / kStreams * stride;
  for (const volatile float* end = from + spacing; from != end; from += stride) {
    for (size_t j = 0; j < width; j += kLineFloats) {
#pragma GCC unroll 8
      for (size_t stream = 0; stream < kStreams; ++stream) static_cast<void>(+from[stream * spacing + j]);
    }
  }
}

MOTE_NOINLINE void add_band(const float* row, const float* from, size_t stride, size_t depth, float* out) {
  accumulate_row(row, depth, out, [=](size_t panel, size_t k, F32x4& left, F32x4& right) {
    const float* line = opaque(from + k * stride);
    left = load(line + panel * kPanelWidth);
    right = load(line + panel * kPanelWidth + kLanes);
  });
}

// Up to three rows by eight columns that are `stride` apart, and whose results are `spacing` apart. It transposes as it
// goes: dot products would be quicker, but would add in another order.
template <size_t kRows>
MOTE_NOINLINE void multiply_by_columns(const Product& product, size_t first, const float* from, size_t stride,
                                       size_t spacing, float* out) {
  constexpr size_t kVectors = kPanelWidth / kLanes;
  F32x4 sums[kRows][kVectors] = {};
  const float* rows[kRows];
#pragma GCC unroll 4
  for (size_t row = 0; row < kRows; ++row) rows[row] = product.row<float>(first + row);
  for (size_t k = 0, depth = product.segment_length; k < depth; k += kLanes) {
    const float* column = from + k;
#pragma GCC unroll 2
    for (size_t vector = 0; vector < kVectors; ++vector) {
      F32x4 lines[kLanes];
#pragma GCC unroll 4
      for (size_t j = 0; j < kLanes; ++j, column = opaque(column + stride)) lines[j] = load(column);
      transpose_lanes(lines[0], lines[1], lines[2], lines[3]);
#pragma GCC unroll 4
      for (size_t row = 0; row < kRows; ++row) {
        const F32x4 x = load(rows[row] + k);
#pragma GCC unroll 4
        for (size_t i = 0; i < kLanes; ++i) sums[row][vector] = multiply_add(splat(x[i]), lines[i], sums[row][vector]);
      }
    }
  }
#pragma GCC unroll 4
  for (size_t row = 0; row < kRows; ++row, out += product.out_stride) {
#pragma GCC unroll 8
    for (size_t j = 0; j < kVectors * kLanes; ++j) out[j * spacing] = sums[row][j / kLanes][j % kLanes];
  }
}

// One of the two strides is usually 1.
const void* read_panel(const Weights& weights, size_t column, size_t width) {
  const size_t depth = weights.depth, row_stride = weights.row_stride, column_stride = weights.column_stride;
  const float* from = weights.as<float>() + column * column_stride;
  auto* panel = static_cast<float*>(weights.expanded);
  if (column_stride == 1) fill_panel(panel, from, row_stride, depth, width);
  for (size_t j = 0; column_stride != 1 && j < kPanelWidth; j += kLanes) {
    // Spare lanes repeat the last column.
    const float* columns[kLanes];
    for (size_t lane = 0; lane < kLanes; ++lane) columns[lane] = from + min(j + lane, width - 1) * column_stride;
    size_t k = 0;
    for (; row_stride == 1 && k + kLanes <= depth; k += kLanes) {
      F32x4 a = load(columns[0] + k), b = load(columns[1] + k), c = load(columns[2] + k), d = load(columns[3] + k);
      transpose_lanes(a, b, c, d);
      float* to = panel + k * kPanelWidth + j;
      store(to, a);
      store(to + kPanelWidth, b);
      store(to + 2 * kPanelWidth, c);
      store(to + 3 * kPanelWidth, d);
    }
    for (; k < depth; ++k) {
      for (size_t lane = 0; lane < kLanes; ++lane) panel[k * kPanelWidth + j + lane] = columns[lane][k * row_stride];
    }
  }
  return panel;
}

// Reads each weight from memory once, for all rows.
size_t stream(const Product& product, const Weights& weights, size_t begin, size_t end, void* out) {
  const size_t depth = weights.depth, row_stride = weights.row_stride, column_stride = weights.column_stride;
  const float* from = weights.as<float>() + begin * column_stride;
  const auto results = [&](size_t row) { return static_cast<float*>(out) + row * product.out_stride; };
  if (column_stride == 1) {
    const size_t whole = (end - begin) / kRowWidth * kRowWidth;
    if (whole == 0) return begin;
    for (size_t row = 0; row < product.row_count; ++row) __builtin_memset(results(row), 0, whole * sizeof(float));
    for (size_t k = 0; k < depth; k += kBandRows, from += kBandRows * row_stride) {
      if (whole <= kNarrow && k % kFetchedRows == 0) fetch_rows(from, row_stride, min(kFetchedRows, depth - k), whole);
      for (size_t j = 0; j < whole; j += kRowWidth) {
        for (size_t row = 0; row < product.row_count; ++row) {
          add_band(product.row<float>(row) + k, from + j, row_stride, min(kBandRows, depth - k), results(row) + j);
        }
      }
    }
    return begin + whole;
  }
  if (row_stride != 1 || depth % kLanes != 0) return begin;
  // Columns that lie far apart come from memory as several streams, which is quicker than as one.
  const size_t spacing = (end - begin) / kPanelWidth;
  for (size_t j = 0; j < spacing; ++j) {
    for (size_t row = 0; row < product.row_count; row += 3) {
      const size_t left = product.row_count - row;
      const auto kernel = left == 1   ? multiply_by_columns<1>
                          : left == 2 ? multiply_by_columns<2>
                                      : multiply_by_columns<3>;
      kernel(product, row, from + j * column_stride, spacing * column_stride, spacing, results(row) + j);
    }
  }
  return begin + spacing * kPanelWidth;
}

}  // namespace

constinit const Float32Matrix kVectorFloat32Matrix = {float_kernels(kTileReader<read_panel>, stream, kFewRows)};

}  // namespace mote
