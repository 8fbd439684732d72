// Operators from quantised tensors to quantised tensors. Each becomes dequantize, the float operation, quantize: the
// same form as a QDQ model's, so that one pass finds the integer kernels for both.
#include <numeric>

#include "converter/builders/elementwise.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/builders/quantization.h"
#include "converter/builders/reduction.h"
#include "converter/builders/window.h"
#include "converter/lower/delegation.h"
#include "converter/lower/window_attributes.h"

namespace mote::convert {
namespace {

// The input at `first`, which its scale and zero point follow.
Value real_input(const Context& c, size_t first, int64_t axis = 0) {
  const Value scale = c.floats(first + 1);
  const Value zero_point = c.optional(first + 2);
  check_zero_point(zero_point, c[first].type(), text_of("input ", first));
  if (scale.rank() <= 1) return dequantize(c[first], scale, zero_point, {axis});
  const Value stored = cast(c[first], Type::kFloat32);
  return (zero_point ? stored - cast(zero_point, Type::kFloat32) : stored) * scale;
}

// Quantises with the scale at `first` and the zero point after it, or without one to the type of `like`.
Value stored_output(const Context& c, Value real, size_t first, Value like) {
  const Value zero_point = c.optional(first + 1);
  return quantize(real, c.floats(first), zero_point, zero_point ? zero_point.type() : like.type());
}

// onnxruntime's own forms of these operators may be channels-last.
Value channels_first_input(const Context& c) {
  return c.flag("channels_last") ? channels_first(real_input(c, 0)) : real_input(c, 0);
}

Value in_input_layout(const Context& c, Value y) { return c.flag("channels_last") ? channels_last(y) : y; }

Results qlinear_conv(Context& c) {
  Items inputs = {channels_first_input(c), real_input(c, 3)};
  if (c.has(8)) inputs.emplace_back(dequantize(c[8], c.floats(1) * c.floats(4), {}));
  return stored_output(c, in_input_layout(c, as_operator(c, "Conv", inputs)), 6, c[0]);
}

Results qlinear_matmul(Context& c) {
  return stored_output(c, matmul(real_input(c, 0, -2), real_input(c, 3, -1)), 6, c[0]);
}

Results qgemm(Context& c) {
  const Value a = real_input(c, 0);
  const Value b = real_input(c, 3, c.flag("transB") ? 0 : 1);
  Value y = matmul(c.flag("transA") ? transpose(a, {1, 0}) : a, c.flag("transB") ? transpose(b, {1, 0}) : b);
  if (c.has(6)) {
    const Value scale = c.floats(1) * c.floats(4);
    const bool has_columns = c[6].rank() > 0 && c[6].dim(-1) != 1;
    y = y + dequantize(has_columns ? c[6] : expand(c[6], shape_of(scale)), scale, {}, {-1});
  }
  if (const float alpha = c.real("alpha", 1); alpha != 1) y = y * alpha;
  return c.has(7) ? stored_output(c, y, 7, c[0]) : y;
}

Results qlinear_add(Context& c) { return stored_output(c, real_input(c, 0) + real_input(c, 3), 6, c[0]); }
Results qlinear_mul(Context& c) { return stored_output(c, real_input(c, 0) * real_input(c, 3), 6, c[0]); }
Results qlinear_sigmoid(Context& c) { return stored_output(c, sigmoid(real_input(c, 0)), 3, c[0]); }

Results qlinear_leaky_relu(Context& c) {
  return stored_output(c, leaky_relu(real_input(c, 0), c.real("alpha", 0.01F)), 3, c[0]);
}

Results qlinear_where(Context& c) { return stored_output(c, where(c[0], real_input(c, 1), real_input(c, 4)), 7, c[1]); }

Results qlinear_concat(Context& c) {
  Values pieces;
  for (size_t first = 2; first < c.inputs.size(); first += 3) pieces.push_back(real_input(c, first));
  return stored_output(c, concat(pieces, c.integer("axis")), 0, c[2]);
}

Results qlinear_softmax(Context& c) {
  const Value x = real_input(c, 0);
  const int64_t axis = x.axis(c.integer("axis", -1));
  if (c.integer("opset") >= 13) return stored_output(c, softmax(x, axis), 3, c[0]);
  return reshape(stored_output(c, softmax(merge_axes(x, axis, x.rank()), axis), 3, c[0]), shape_of(x));
}

Results qlinear_reduce_mean(Context& c) {
  Ints all(c[0].rank());
  std::iota(all.begin(), all.end(), 0);
  const Ints axes = c.integers("axes");
  return stored_output(
      c, reduce(Reduction::kMean, real_input(c, 0), axes.empty() ? all : axes, c.flag("keepdims", true)), 3, c[0]);
}

Results qlinear_average_pool(Context& c) {
  if (c.flag("ceil_mode") && c.flag("count_include_pad")) {
    // Unlike its float kernel, onnxruntime's counts a window's cells beyond the padding too.
    const Value x = channels_first_input(c);
    const Window window = read_window_over(c, c.integers("kernel_shape"), x);
    const Value means = pool(channels_last(x), {window, Pooling::kSum}) / static_cast<double>(taps_of(window));
    return stored_output(c, in_input_layout(c, channels_first(means)), 3, c[0]);
  }
  return stored_output(c, in_input_layout(c, as_operator(c, "AveragePool", {channels_first_input(c)})), 3, c[0]);
}

Results qlinear_global_average_pool(Context& c) {
  return stored_output(c, in_input_layout(c, as_operator(c, "GlobalAveragePool", {channels_first_input(c)})), 3, c[0]);
}

const OperatorTable kOperators = {
    {"QLinearConv", 10, "auto_pad dilations group kernel_shape pads strides", Wrap::kInFloat32, qlinear_conv},
    {"QLinearMatMul", 10, "", Wrap::kInFloat32, qlinear_matmul},
    {"com.microsoft.QGemm", 1, "alpha transA transB", Wrap::kNothing, qgemm},
    {"com.microsoft.QLinearAdd", 1, "", Wrap::kNothing, qlinear_add},
    {"com.microsoft.QLinearAveragePool", 1,
     "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides", Wrap::kNothing,
     qlinear_average_pool},
    {"com.microsoft.QLinearConcat", 1, "axis", Wrap::kNothing, qlinear_concat},
    {"com.microsoft.QLinearConv", 1, "auto_pad channels_last dilations group kernel_shape pads strides", Wrap::kNothing,
     qlinear_conv},
    {"com.microsoft.QLinearGlobalAveragePool", 1, "channels_last", Wrap::kNothing, qlinear_global_average_pool},
    {"com.microsoft.QLinearLeakyRelu", 1, "alpha", Wrap::kNothing, qlinear_leaky_relu},
    {"com.microsoft.QLinearMul", 1, "", Wrap::kNothing, qlinear_mul},
    {"com.microsoft.QLinearReduceMean", 1, "axes keepdims", Wrap::kNothing, qlinear_reduce_mean},
    {"com.microsoft.QLinearSigmoid", 1, "", Wrap::kNothing, qlinear_sigmoid},
    {"com.microsoft.QLinearSoftmax", 1, "axis opset", Wrap::kNothing, qlinear_softmax},
    {"com.microsoft.QLinearWhere", 1, "", Wrap::kNothing, qlinear_where},
};

}  // namespace
}  // namespace mote::convert
