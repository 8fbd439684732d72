// MaxPool, AveragePool, LpPool and MaxUnpool.
#include "converter/builders/axes.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/builders/window.h"
#include "converter/lower/window_attributes.h"

namespace mote::convert {
namespace {

Ints read_kernel(const Context& c) {
  const Ints kernel = c.integers("kernel_shape");
  if (kernel.empty()) invalid("the attribute kernel_shape is required");
  return kernel;
}

Window read_pool_window(const Context& c) { return read_window_over(c, read_kernel(c), c[0]); }

// The same pixels, numbered with the first spatial axis varying fastest.
Value column_major(Value pixel, Value x) {
  Value renumbered = integer(0);
  for (int64_t axis = x.rank() - 2; axis >= 1; --axis) {
    const Value size = size_along(x, axis);
    renumbered = renumbered * size + modulo(pixel, size);
    pixel = pixel / size;
  }
  return renumbered;
}

// Where in the channels-first input each window's first maximum, or first NaN, is.
Value max_indices(Value x, Value maxima, const Window& window, bool by_columns) {
  const Taps taps = list_taps(x, window);
  const Value values = gather_taps(x, taps, scalar(x.type(), 0));
  Value wins = equal(values, unsqueeze(maxima, {-2}));
  if (is_float(x.type())) wins = wins | is_nan(values);
  const Value pixels = size_between(x, 1, x.rank() - 1);
  const Value candidates = where(wins & unsqueeze(taps.in_image, {-1}), unsqueeze(taps.pixel, {-1}), pixels);
  const Value pixel = reduce(Reduction::kMin, candidates, {-2}, false);
  const Value batch = size_along(x, 0);
  const Value channels = size_along(x, -1);
  const Value planes = reshape(iota(batch * channels), {batch, constant(Ints(window.kernel.size(), 1)), channels});
  return planes * pixels + (by_columns ? column_major(pixel, x) : pixel);
}

Results max_pool(Context& c) {
  const Window window = read_pool_window(c);
  const bool by_columns = c.flag("storage_order");
  const Value x = channels_last(c[0]);
  const Value y = pool(x, {window, Pooling::kMax});
  if (!c.wants(1)) return channels_first(y);
  return {channels_first(y), channels_first(max_indices(x, y, window, by_columns))};
}

Results average_pool(Context& c) {
  const PoolFacts facts{read_pool_window(c), c.flag("count_include_pad") ? Pooling::kMeanWithPadding : Pooling::kMean};
  return channels_first(pool(channels_last(c.floats(0)), facts));
}

Results lp_pool(Context& c) {
  const PoolFacts facts{read_pool_window(c), Pooling::kSum};
  const double p = c.opset < 2 ? c.real("p", 2.0f) : static_cast<double>(c.integer("p", 2));
  if (!(p > 0)) invalid("p is ", p, " but must be positive");
  return channels_first(pow(pool(pow(abs(channels_last(c.floats(0))), p), facts), 1 / p));
}

// The indices number the elements of the result, whose shape is output_shape or else what the attributes imply.
Results max_unpool(Context& c) {
  const Value x = c[0];
  const Window window = read_pool_window(c);
  std::vector<Extent> sizes = {shape_of(x, 0, 2)};
  for (size_t axis = 0; axis < window.kernel.size(); ++axis) {
    const int64_t last = window.kernel[axis] - window.pads_before[axis] - window.pads_after[axis];
    const Value places = size_along(x, static_cast<int64_t>(2 + axis));
    sizes.emplace_back((places - 1) * integer(window.strides[axis]) + integer(last));
  }
  if (c.has(2))
    require(equal(size_along(c[2], 0), static_cast<double>(x.rank())), "output_shape must have the input's rank");
  const Value result_shape = c.has(2) ? reshape(c[2], {x.rank()}) : shape(sizes);
  return reshape(scatter_elements(flat(full(result_shape, x.type(), 0)), flat(c[1]), flat(x), 0), result_shape);
}

const OperatorTable kOperators = {
    {"MaxPool", 1, "auto_pad kernel_shape pads strides", Wrap::kInFloat32, max_pool},
    {"MaxPool", 8, "auto_pad kernel_shape pads storage_order strides", Wrap::kInFloat32, max_pool},
    {"MaxPool", 10, "auto_pad ceil_mode dilations kernel_shape pads storage_order strides", Wrap::kInFloat32, max_pool},
    {"AveragePool", 1, "auto_pad kernel_shape pads strides", Wrap::kInFloat32, average_pool},
    {"AveragePool", 7, "auto_pad count_include_pad kernel_shape pads strides", Wrap::kInFloat32, average_pool},
    {"AveragePool", 10, "auto_pad ceil_mode count_include_pad kernel_shape pads strides", Wrap::kInFloat32,
     average_pool},
    {"AveragePool", 19, "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides", Wrap::kInFloat32,
     average_pool},
    {"LpPool", 1, "auto_pad kernel_shape p pads strides", Wrap::kInFloat32, lp_pool},
    {"LpPool", 18, "auto_pad ceil_mode dilations kernel_shape p pads strides", Wrap::kInFloat32, lp_pool},
    {"MaxUnpool", 9, "kernel_shape pads strides", Wrap::kNothing, max_unpool},
};

}  // namespace
}  // namespace mote::convert
