// A step's operands and scratch, as runtime/product takes them.
#pragma once

#include "format/contracts/linear.h"
#include "format/linear_generated.h"
#include "runtime/core/params.h"
#include "runtime/product/table.h"
#include "runtime/product/window.h"

namespace mote {

// Fits the window to x, and gives the result's shape but for its channels. A window of no axes takes any number
// of batch axes. It fails, with a message, only if `prepare` would.
bool fit_window(const Step& step, const Tensor& x, const fb::Window& window, Sweep& sweep, Shape& shape);
inline bool fit_window(const Step& step, const fb::Window& window, Sweep& sweep, Shape& shape) {
  return fit_window(step, step.in(0), window, sweep, shape);
}

inline Image image_of(const Step& step) {
  return {step.in(0).data, size_of(step.in(0).type), step.widen != nullptr ? step.widen->apply : nullptr};
}

// Points the product at rows of the image. Those that need widening go to `widened`.
inline void read_rows(Product& product, const Image& image, size_t first, size_t stride, size_t count, float* widened) {
  if (image.widen == nullptr) return product.set_rows(static_cast<const float*>(image.data) + first, stride, count);
  const size_t depth = product.segment_length;
  for (size_t row = 0; row < count; ++row) image.read(first + row * stride, depth, widened + row * depth);
  product.set_rows(widened, depth, count);
}

// The size of the fewest equal blocks of at most `most` that cover `total`, rounded up. `total` must not be 0.
inline size_t even_share(size_t total, size_t most, size_t multiple) {
  return round_up(ceil_div(total, ceil_div(total, most)), multiple);
}

// The widest block of columns that gives each thread `tiles_each` tiles, but no narrower than the `fewest` columns that
// are worth handing to another thread.
inline size_t widest_for_threads(const Step& step, size_t columns, size_t row_blocks, size_t tiles_each,
                                 size_t fewest) {
  return max(columns / ceil_div(tiles_each * step.settings->threads, row_blocks), fewest) + 1;
}

// Packed weights are shaped [groups, anything, columns]. Unless they are float32, helper 0 has this interface: it
// completes a Weights from the inputs of kPanels, and leaves `kernels` null if they do not fit.
inline constexpr uint8_t kPanelReader = 0x50;

// Checks them, and reserves the scratch that weights_of takes.
bool prepare_weights(Step& step, size_t groups, size_t depth);
// Moves `scratch` past its own part.
Weights weights_of(const Step& step, size_t depth, uint8_t*& scratch);

// Reserves Weights::expanded, given what one panel takes. Only wide flavours read several at once, but every target
// makes the same plan, so that `--max-arena` holds on all of them.
inline bool reserve_panels(Step& step, uint64_t bytes) {
  return step.reserve(step.settings->frugal ? bytes : kMostPanels * bytes);
}

// Takes the next region of scratch, as Step::reserve laid it out.
template <class T>
T* take(uint8_t*& scratch, size_t count) {
  T* region = reinterpret_cast<T*>(scratch);
  scratch += round_up<size_t>(count * sizeof(T), 16);
  return region;
}

template <class T = void>
const T** take_pointers(uint8_t*& scratch, size_t count) {
  return reinterpret_cast<const T**>(take<uint8_t>(scratch, count * kPointerBytes));
}

// Scratch for Product::rows.
inline size_t row_table_bytes(size_t rows) { return round_up(rows, kTileRows) * kPointerBytes; }
inline const void** take_row_table(uint8_t*& scratch, size_t rows) {
  return take_pointers(scratch, round_up(rows, kTileRows));
}

}  // namespace mote
