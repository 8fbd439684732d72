// The float32 matrix product that convolutions, dense layers, attention and recurrent cells share.
//
// Every result is its bias plus the products in order of depth, one at a time, whichever microkernel computes it.
#pragma once

#include "runtime/kernels/linear/panel_reader.h"
#include "runtime/simd/math.h"

namespace mote {

inline constexpr size_t kTileRows = 4;
inline constexpr uint32_t kWholeRow[1] = {0};

// The left operand, and where the results go. A row is not contiguous when it is a window of an image: it is a run of
// `segment_length` floats at each of the offsets in `segments`.
struct Product {
  // Holds `row_count` rounded up to kTileRows: see pad_rows.
  const float** rows = nullptr;
  size_t row_count = 0;
  const uint32_t* segments = kWholeRow;
  size_t segment_count = 1;
  size_t segment_length = 0;
  size_t out_stride = 0;
  float low = -kInfinity;
  float high = kInfinity;

  size_t depth() const { return segment_count * segment_length; }
  // Repeats the last row to fill the last register tile.
  void pad_rows() const {
    for (size_t row = row_count; row % kTileRows != 0; ++row) rows[row] = rows[row - 1];
  }
  void set_rows(const float* first, size_t stride, size_t count) {
    row_count = count;
    for (size_t row = 0; row < count; ++row) rows[row] = first + row * stride;
    pad_rows();
  }
};

// Multiplies every row by one panel of kPanelWidth columns, and writes the first `width` of them. `bias` has `width`
// elements, or is null.
void multiply_panel(const Product& product, const float* panel, const float* bias, float* out, size_t width);

// Copies `depth` rows of `width` floats to a panel, with zeros in the other lanes.
void fill_panel(float* panel, const float* from, size_t stride, size_t depth, size_t width);

// A step's packed weights, input 1, and its bias, input 2, which may be left out.
class Weights {
 public:
  // For `prepare`: checks both, and reserves the scratch that the constructor takes.
  static bool prepare(Step& step, size_t groups, size_t depth);

  // Moves `scratch` past its own part.
  Weights(const Step& step, size_t depth, uint8_t*& scratch);

  // Writes columns [begin, end) of one group, starting at `out`. `begin` is a multiple of kPanelWidth.
  void multiply(const Product& product, size_t group, size_t begin, size_t end, float* out) const;
  // One panel as floats, padded to kPanelWidth, until the next call.
  const float* panel(size_t group, size_t column, size_t width) const;

 private:
  // Four panels, `spacing` columns apart. False when the helper leaves it to the general kernel.
  bool multiply_rows(const Product& product, size_t group, size_t column, size_t spacing, const float* bias,
                     float* out) const;

  const Step& step_;
  size_t depth_;
  size_t columns_;
  float* expanded_;
};

// Takes the next region of scratch, as Step::reserve laid it out.
template <class T>
T* take(uint8_t*& scratch, size_t count) {
  T* region = reinterpret_cast<T*>(scratch);
  scratch += round_up<size_t>(count * sizeof(T), 16);
  return region;
}

// Pointers are given eight bytes on every target, since scratch is planned on the host.
inline constexpr size_t kPointerBytes = 8;
inline const float** take_pointers(uint8_t*& scratch, size_t count) {
  return reinterpret_cast<const float**>(take<uint8_t>(scratch, count * kPointerBytes));
}

// Scratch for Product::rows.
inline size_t row_table_bytes(size_t rows) { return round_up(rows, kTileRows) * kPointerBytes; }
inline const float** take_row_table(uint8_t*& scratch, size_t rows) {
  return take_pointers(scratch, round_up(rows, kTileRows));
}

// The body of PanelRequest::kMultiplyRow. `read(panel, k, left, right)` gives row k of one of the four panels.
template <class Read>
MOTE_INLINE void accumulate_row(const float* row, size_t count, float* sums, Read read) {
  F32x4 sum[8];
#pragma GCC unroll 8
  for (size_t i = 0; i < 8; ++i) sum[i] = load(sums + i * kLanes);
  for (size_t k = 0; k < count; ++k) {
    const F32x4 a = splat(row[k]);
#pragma GCC unroll 4
    for (size_t panel = 0; panel < 4; ++panel) {
      F32x4 left, right;
      read(panel, k, left, right);
      sum[2 * panel] = multiply_add(a, left, sum[2 * panel]);
      sum[2 * panel + 1] = multiply_add(a, right, sum[2 * panel + 1]);
    }
  }
#pragma GCC unroll 8
  for (size_t i = 0; i < 8; ++i) store(sums + i * kLanes, sum[i]);
}

}  // namespace mote
