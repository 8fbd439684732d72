// The kinds of microkernel, and the choice among the rows of table.def.
#pragma once

#include "runtime/product/int8/microkernels.h"
#include "runtime/product/product.h"
#include "runtime/simd/dots.h"

namespace mote {

// A panel is `depth` rows of this many columns, row-major. A matrix's last stored panel is narrower.
inline constexpr size_t kPanelWidth = 8;
// A single row meets four panels at once, to keep enough sums in flight.
inline constexpr size_t kRowWidth = 4 * kPanelWidth;

// The columns of a register tile of floats.
inline constexpr size_t kTileWidth = kIsWide ? max<size_t>(2 * kPanelWidth, 2 * kWideLanes) : kPanelWidth;

// Multiplies every row by as many whole panels of floats, one after the other, as hold `width` columns: at most
// kTileWidth. `bias` has as many, or is null.
struct FloatTile {
  void (*multiply)(const Product& product, const float* panel, const float* bias, float* out, size_t width);
};

// Pixels computed together, so that they share loads.
inline constexpr size_t kDepthwisePixels = 4;

struct DepthwiseRow {
  // Tap k of kernel row r reads, for output pixel x, the input pixel at pixels[r * pitch + x * stride + k * dilation].
  // Padding points to zeros, and so do the entries that round the pixels up to kDepthwisePixels.
  const float** pixels;
  size_t pitch;
  size_t kernel_rows;
  size_t kernel_width;
  size_t stride;
  size_t dilation;
  size_t channels;
  // [kernel_rows, kernel_width, channels] and [channels].
  const float* weights;
  const float* bias;
  float low;
  float high;
  // In each kernel row, entries [even_begin, even_end) are evenly spaced.
  size_t even_begin;
  size_t even_end;
};

// Writes pixels [first, first + count): each is the bias plus the taps' products in row-major order.
struct FloatDepthwise {
  void (*convolve)(const DepthwiseRow& row, size_t first, size_t count, float* out);
};

// One channel of a convolution on planes. Result x is the bias plus, for each tap t in turn,
// taps[t][offset + x * step] * weights[t * weight_step].
struct PlaneRow {
  const float* const* taps;
  size_t tap_count;
  size_t step;
  const float* weights;
  size_t weight_step;
  float bias;
};

struct FloatPlanes {
  void (*convolve)(const PlaneRow& row, size_t offset, size_t count, float* out);
};

// Float rows by weights that become panels of floats.
struct Float32Matrix : ProductKernels {};
struct Float32Panels : ProductKernels {};
struct Float16Panels : ProductKernels {};
// Each is a weight times kRaisedBy, and is zero or normal, which makes it quicker to widen.
struct RaisedFloat16Panels : ProductKernels {};
inline constexpr float kRaisedBy = 0x1p10F;
struct BFloat16Panels : ProductKernels {};
// A weight is (stored - zero_point) * scale, rounded as DequantizeLinear does. A block is the shortest power of two
// that covers the depth. Zero points are int8, and 0 if there are none.
struct Int8Panels : ProductKernels {};
// The same, with an even row in the low four bits and the next in the high. Zero points are 8 if there are none.
struct Int4Panels : ProductKernels {};
// Rows, row-major weights and results of one type.
struct Float64Matrix : ProductKernels {};
struct Int32Matrix : ProductKernels {};
struct Int64Matrix : ProductKernels {};
// See strips.h. The numbers are the bits of a weight, and of the integers that rows are rounded to.
struct W8A16Strips : ProductKernels {};
struct W4A16Strips : ProductKernels {};
struct W4A8Strips : ProductKernels {};
// Weights in the layout fb::Int8Layout::Rows, with a float32 scale for each column. It takes up to 255 float rows of
// one segment, and rounds each to int8 with a scale of its own. `expanded` has rounded_row_bytes.
struct Int8Rows : ProductKernels {};
constexpr size_t rounded_row_bytes(size_t depth) { return int8::kChannels * sizeof(int32_t) + depth; }
// See byte_matrix.h.
struct ByteMatrix : ProductKernels {};

#define MOTE_ROW(Kind, name, condition) extern const Kind name;
#define MOTE_INT8_ROW MOTE_DECLARE_INT8_LOOPS
#include "runtime/product/table.def"
#undef MOTE_ROW
#undef MOTE_INT8_ROW
#define MOTE_INT8_ROW(target, ...) MOTE_ROW(int8::Loops, int8::target::kLoops, true)

// The first row of this kind that runs here. Where conditions are constants so is the choice, and no other is linked.
template <class Wanted>
MOTE_INLINE constexpr const Wanted& choose() {
#define MOTE_ROW(Kind, name, condition)  \
  if constexpr (__is_same(Kind, Wanted)) \
    if (condition) return name;
#include "runtime/product/table.def"
#undef MOTE_ROW
  __builtin_unreachable();
}

namespace int8 {

MOTE_INLINE constexpr const Loops& loops() { return choose<Loops>(); }

}  // namespace int8
}  // namespace mote
