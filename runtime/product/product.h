// The product driver: rows times weights, for every element type and weight layout.
#pragma once

#include "runtime/simd/math.h"
#include "runtime/simd/scalar.h"

namespace mote {

// Pointers are given eight bytes on every target, since scratch is planned on the host.
inline constexpr size_t kPointerBytes = 8;

// Weights::expanded has room for so many panels: on any target, and on this one.
inline constexpr size_t kMostPanels = 4;
inline constexpr size_t kPanelsAtOnce = kIsWide ? kMostPanels : 1;

// Has a value computed where it is written. The compiler would otherwise finish one sum at a time, keeping the operands
// of all the others alive, and the versions of V8 that have relaxed SIMD follow its order.
template <class Vector>
MOTE_INLINE Vector in_order(Vector value) {
#ifdef __wasm_relaxed_simd__
  __asm__ volatile("" : "+r"(value));
#endif
  return value;
}

// Hides where a pointer came from. In a loop, offsets from it then stay part of their loads, which the compiler would
// otherwise turn into additions of their own.
template <class T>
MOTE_INLINE T* opaque(T* pointer) {
  __asm__("" : "+r"(pointer));
  return pointer;
}

inline constexpr size_t kTileRows = 4;
inline constexpr uint32_t kWholeRow[1] = {0};

// The left operand, and where the results go. A row is not contiguous when it is a window of an image: it is a run of
// `segment_length` elements at each of the offsets in `segments`.
struct Product {
  // Holds `row_count` rounded up to kTileRows: see pad_rows.
  const void** rows = nullptr;
  size_t row_count = 0;
  const uint32_t* segments = kWholeRow;
  size_t segment_count = 1;
  size_t segment_length = 0;
  size_t out_stride = 0;
  // Scratch for ProductKernels::pack_rows.
  void* packed = nullptr;
  float low = -kInfinity;
  float high = kInfinity;

  size_t depth() const { return segment_count * segment_length; }
  template <class T>
  const T* row(size_t index) const {
    return static_cast<const T*>(rows[index]);
  }
  // Repeats the last row to fill the last register tile.
  void pad_rows() const {
    // Not from the row before: clang 21 vectorises that wrongly for AVX2.
    for (size_t row = row_count; row % kTileRows != 0; ++row) rows[row] = rows[row_count - 1];
  }
  template <class T>
  void set_rows(const T* first, size_t stride, size_t count) {
    row_count = count;
    for (size_t row = 0; row < count; ++row) rows[row] = first + row * stride;
    pad_rows();
  }
};

struct ProductKernels;

// The right operand: matrix `group` of several, each [depth, columns]. Its kind says which fields it uses.
struct Weights {
  const ProductKernels* kernels = nullptr;
  const void* data = nullptr;
  size_t depth = 0;
  size_t columns = 0;
  size_t group = 0;
  // Where it is not packed, in elements.
  size_t row_stride = 0;
  size_t column_stride = 0;
  // For each column of each group, or null.
  const float* bias = nullptr;
  // For each column of each of `blocks` runs of rows.
  const void* scales = nullptr;
  const void* zero_points = nullptr;
  size_t blocks = 0;
  bool bfloat16_scales = false;
  // Scratch for ProductKernels::read_panel.
  void* expanded = nullptr;

  template <class T>
  const T* as() const {
    return static_cast<const T*>(data);
  }
};

// One way to multiply one kind of weights. Whichever function computes a result, it has the same bits.
struct ProductKernels {
  uint8_t panel_width;
  uint8_t result_bytes;
  // Up to this many rows do not repay reading a panel, and go to `stream`.
  uint8_t few_rows;
  // Null where rows are read in place. The driver's caller runs it whenever they change.
  void (*pack_rows)(const Product& product);
  // Multiplies by the weights as they are stored, from `begin` as far as it has a quick way to, and says how far.
  size_t (*stream)(const Product& product, const Weights& weights, size_t begin, size_t end, void* out);
  // These columns as `multiply_panel` wants them: in place, or in Weights::expanded.
  const void* (*read_panel)(const Weights& weights, size_t column, size_t width);
  void (*multiply_panel)(const Product& product, const Weights& weights, const void* panel, size_t column, size_t width,
                         void* out);
};

// Writes columns [begin, end) of the product, starting at `out`. `begin` starts a panel.
MOTE_INLINE void multiply_with(const ProductKernels& kernels, const Product& product, const Weights& weights,
                               size_t begin, size_t end, void* out) {
  const bool streams = kernels.few_rows != 0 && product.row_count <= kernels.few_rows;
  size_t column = streams ? kernels.stream(product, weights, begin, end, out) : begin;
  for (; column < end; column += kernels.panel_width) {
    const size_t width = min<size_t>(kernels.panel_width, end - column);
    kernels.multiply_panel(product, weights, kernels.read_panel(weights, column, width), column, width,
                           static_cast<uint8_t*>(out) + (column - begin) * kernels.result_bytes);
  }
}

MOTE_NOINLINE inline void multiply(const Product& product, const Weights& weights, size_t begin, size_t end,
                                   void* out) {
  multiply_with(*weights.kernels, product, weights, begin, end, out);
}

}  // namespace mote
