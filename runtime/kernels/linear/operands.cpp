#include "runtime/kernels/linear/operands.h"

namespace mote {
namespace {

bool fit_axis(const Step& step, const fb::Window& window, const fb::WindowAxis& given, SweepAxis& axis) {
  const int64_t size = axis.size;
  const int64_t stride = given.stride();
  int64_t before = given.pad_before();
  int64_t after = given.pad_after();
  if (given.kernel() < 1 || stride < 1 || given.dilation() < 1 || before < 0 || after < 0) return step.malformed();
  const int64_t span = int64_t{given.kernel() - 1} * given.dilation() + 1;
  if (window.padding() != fb::WindowPadding::Explicit) {
    const int64_t total = max<int64_t>(0, (ceil_div(size, stride) - 1) * stride + span - size);
    before = (total + (window.padding() == fb::WindowPadding::SameLower ? 1 : 0)) / 2;
    after = total - before;
  }
  const int64_t padded = size + before + after;
  const int64_t room = padded - span + stride + (window.ceil_mode() ? stride - 1 : 0);
  if (room < 0 || padded > kMaxExtent || span > kMaxExtent) {
    return step.fail("a window of % does not fit the input %, padded to %", span, step.in(kPanels.x), padded);
  }
  int64_t places = room / stride;
  if (window.ceil_mode() && places > 0 && (places - 1) * stride >= size + before) --places;
  axis.places = static_cast<int32_t>(places);
  axis.kernel = given.kernel();
  axis.stride = given.stride();
  axis.dilation = given.dilation();
  axis.before = static_cast<int32_t>(before);
  axis.after = static_cast<int32_t>(after);
  return true;
}

Weights bind_weights(const Step& step, size_t depth) {
  const Tensor& stored = step.in(kPanels.weights);
  Weights weights = {.data = stored.data,
                     .depth = depth,
                     .columns = static_cast<size_t>(stored.dims[2]),
                     .bias = step.in(kPanels.bias).as<float>()};
  if (step.helper_count > 0) {
    step.helper(0).help(step, &weights);
  } else if (stored.type == Type::kFloat32 && static_cast<size_t>(stored.dims[1]) == depth) {
    weights.kernels = &choose<Float32Panels>();
  }
  return weights;
}

size_t expanded_rows(const Step& step, size_t depth) {
  return step.helper_count > 0 || step.in(kPanels.weights).dims[2] % kPanelWidth != 0 ? depth : 0;
}

}  // namespace

bool fit_window(const Step& step, const Tensor& x, const fb::Window& window, Sweep& sweep, Shape& shape) {
  auto& [axes, images, channels] = sweep;
  const int count = static_cast<int>(min<uint32_t>(window.axes()->size(), 4));
  if (count > 3 || (count == 0 ? x.rank == 0 : x.rank != count + 2)) return step.malformed();
  const int batch_axes = x.rank - 1 - count;
  for (int axis = 0; axis < batch_axes; ++axis) shape.push(x.dims[axis]);
  images = x.count(0, batch_axes);
  channels = x.dim_from_end(0);
  bool pointwise = true;
  for (int index = 0; index < count; ++index) {
    SweepAxis& axis = axes[3 - count + index];
    axis.size = x.dims[1 + index];
    if (!fit_axis(step, window, *window.axes()->Get(index), axis)) return false;
    shape.push(axis.places);
    pointwise = pointwise && axis.kernel == 1 && axis.stride == 1 && axis.before == 0 && axis.after == 0;
  }
  if (pointwise) {
    axes[0] = axes[1] = axes[2] = {};
    axes[2].size = axes[2].places = static_cast<int32_t>(x.count(0, x.rank - 1));
    images = 1;
  } else if (axes[2].size == 1 && axes[2].before == 0 && axes[2].after == 0 && axes[2].kernel == 1) {
    // A column is a row, whose taps are contiguous.
    axes[2] = axes[1];
    axes[1] = axes[0];
    axes[0] = {};
  }
  const Shape kernel = Shape().push(axes[0].kernel).push(axes[1].kernel).push(axes[2].kernel).push(x.dim_from_end(0));
  return kernel.fits(Type::kFloat32) || step.fail("the window % is too large", kernel);
}

bool prepare_weights(Step& step, size_t groups, size_t depth) {
  const Tensor& weights = step.in(kPanels.weights);
  if (weights.rank != 3 || static_cast<size_t>(weights.dims[0]) != groups) return step.malformed();
  if (step.helper_count > 0 && step.expect_helper(0, kPanelReader) == nullptr) return false;
  if (bind_weights(step, depth).kernels == nullptr) {
    return step.fail("the input % does not match the weights %", step.in(kPanels.x), weights);
  }
  return (!step.has(kPanels.bias) || step.expect_count(kPanels.bias, Type::kFloat32, groups * weights.dims[2])) &&
         reserve_panels(step, uint64_t{expanded_rows(step, depth)} * kPanelWidth * sizeof(float));
}

Weights weights_of(const Step& step, size_t depth, uint8_t*& scratch) {
  Weights weights = bind_weights(step, depth);
  weights.expanded = take<float>(scratch, expanded_rows(step, depth) * kTileWidth);
  return weights;
}

}  // namespace mote
