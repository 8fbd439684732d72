// Activations and Clip. A NaN gives a NaN, except where an operator's formula says otherwise.
#include <cmath>
#include <limits>

#include "converter/builders/axes.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/builders/special_functions.h"
#include "converter/import/context.h"

namespace mote::convert {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Either bound may be left out.
Value clip(Value x, Value low, Value high) {
  const std::optional<double> known_low = low ? low.scalar() : -kInfinity;
  const std::optional<double> known_high = high ? high.scalar() : kInfinity;
  // Integer bounds stay as they are, since a double may not hold them.
  if (is_float(x.type()) && known_low && known_high && !std::isnan(*known_low) && !std::isnan(*known_high)) {
    return clamp(x, *known_low, *known_high);
  }
  if (low) x = maximum(x, low);
  return high ? minimum(x, high) : x;
}

Results clip_by_attributes(Context& c) {
  const Value x = c.floats(0);
  return clip(x, scalar(x.type(), c.real("min", -kInfinity)), scalar(x.type(), c.real("max", kInfinity)));
}

Results clip_by_inputs(Context& c) {
  const auto bound = [&](size_t input) {
    if (!c.has(input)) return Value();
    const Value value = c[input];
    if (value.type() != c[0].type()) invalid("a bound is ", value.type(), " but the input is ", c[0].type());
    const Dim count = dim_product(value.dims());
    if (is_known(count) && count != 1) invalid("a bound must be a scalar, but has the shape ", describe(value.dims()));
    return value.rank() == 0 ? value : reshape(value, constant(Ints{}));
  };
  return clip(c[0], bound(1), bound(2));
}

// Before opset 7, a vector of slopes goes with the channels.
Results lower_prelu(Context& c) {
  if (c.opset >= 7 || c[1].rank() != 1 || c[0].rank() <= 2) return prelu(c[0], c[1]);
  Ints axes;
  for (int64_t axis = 1; axis < c[0].rank() - 1; ++axis) axes.push_back(axis);
  return prelu(c[0], unsqueeze(c[1], axes));
}

Value elu(Value x, double alpha) { return relu(x) + expm1(clamp(x, -kInfinity, 0)) * alpha; }

Results selu(Context& c) {
  const bool is_old = c.opset < 6;
  const Value y = elu(c.floats(0), c.real("alpha", is_old ? 1.6732f : 1.67326319f));
  return y * c.real("gamma", is_old ? 1.0507f : 1.05070102f);
}

Results celu(Context& c) {
  const Value x = c.floats(0);
  const double alpha = c.real("alpha", 1);
  if (alpha == 0) invalid("alpha must not be 0");
  return relu(x) + expm1(clamp(x, -kInfinity, 0) / alpha) * alpha;
}

Results shrink(Context& c) {
  // The attributes are floats even when the input is not.
  const Value x = is_float(c[0].type()) ? c[0] : cast(c[0], Type::kFloat64);
  const double bias = c.real("bias", 0);
  const double limit = c.real("lambd", 0.5f);
  if (is_float(c[0].type()) || std::trunc(bias) != bias) {
    return cast(where(less(x, -limit), x + bias, where(greater(x, limit), x - bias, 0)), c[0].type());
  }
  // Large integers would lose digits in float64.
  const Value step = cast(scalar(Type::kInt64, bias), c[0].type());
  return where(less(x, -limit), c[0] + step, where(greater(x, limit), c[0] - step, 0));
}

Results thresholded_relu(Context& c) { return where(greater(c.floats(0), c.real("alpha", 1)), c[0], 0); }
Results lower_hard_sigmoid(Context& c) {
  return hard_sigmoid(c.floats(0), c.real("alpha", 0.2f), c.real("beta", 0.5f));
}
Value chosen_gelu(const Context& c) {
  return (c.choice("approximate", {"none", "tanh"}) == 0 ? gelu : gelu_tanh)(c.floats(0));
}

// GeGLU and SwiGLU do not broadcast.
Results gated(const Context& c, Value gate) {
  expect_rank(c[1], "B", gate.rank());
  for (int64_t axis = 0; axis < gate.rank(); ++axis)
    require_same_size(gate, axis, c[1], axis, "A and B must have one shape");
  return gate * c[1];
}

Value with_bias(const Context& c) { return c.has(1) ? c.floats(0) + c[1] : c.floats(0); }

constexpr Wrap kWide = Wrap::kInFloat32;

const OperatorTable kOperators = {
    {"Clip", 1, "min max consumed_inputs", kWide, clip_by_attributes},
    {"Clip", 11, "", kWide, clip_by_inputs},
    {"Relu", 1, "consumed_inputs", kWide, [](Context& c) -> Results { return relu(c[0]); }},
    {"LeakyRelu", 1, "alpha consumed_inputs", kWide,
     [](Context& c) -> Results { return leaky_relu(c.floats(0), c.real("alpha", 0.01f)); }},
    {"PRelu", 1, "consumed_inputs", kWide, lower_prelu},
    {"ThresholdedRelu", 1, "alpha", kWide, thresholded_relu},
    {"Shrink", 9, "bias lambd", kWide, shrink},
    {"Elu", 1, "alpha consumed_inputs", kWide,
     [](Context& c) -> Results { return elu(c.floats(0), c.real("alpha", 1)); }},
    {"Selu", 1, "alpha gamma consumed_inputs", kWide, selu},
    {"Celu", 12, "alpha", kWide, celu},
    {"Sigmoid", 1, "consumed_inputs", kWide, [](Context& c) -> Results { return sigmoid(c.floats(0)); }},
    {"HardSigmoid", 1, "alpha beta consumed_inputs", kWide, lower_hard_sigmoid},
    {"HardSwish", 14, "", kWide, [](Context& c) -> Results { return hard_swish(c.floats(0), 1.0 / 6, 0.5); }},
    {"Swish", 24, "alpha", kWide, [](Context& c) -> Results { return swish(c.floats(0), c.real("alpha", 1)); }},
    {"Softplus", 1, "", kWide, [](Context& c) -> Results { return softplus(c.floats(0)); }},
    {"Softsign", 1, "", kWide, [](Context& c) -> Results { return c.floats(0) / (abs(c[0]) + 1); }},
    {"Mish", 18, "", kWide, [](Context& c) -> Results { return c.floats(0) * tanh(softplus(c[0])); }},
    {"Gelu", 20, "approximate", kWide, [](Context& c) -> Results { return chosen_gelu(c); }},
    {"GeGLU", 29, "approximate", kWide, [](Context& c) { return gated(c, chosen_gelu(c)); }},
    {"SwiGLU", 28, "alpha", kWide, [](Context& c) { return gated(c, swish(c.floats(0), c.real("alpha", 1))); }},
    {"com.microsoft.Gelu", 1, "", kWide, [](Context& c) -> Results { return gelu(c.floats(0)); }},
    {"com.microsoft.BiasGelu", 1, "", kWide, [](Context& c) -> Results { return gelu(c.floats(0) + c[1]); }},
    {"com.microsoft.FastGelu", 1, "", kWide, [](Context& c) -> Results { return gelu_tanh(with_bias(c)); }},
    {"com.microsoft.QuickGelu", 1, "alpha", kWide,
     [](Context& c) -> Results { return swish(c.floats(0), c.real("alpha", 1.702f)); }},
};

}  // namespace
}  // namespace mote::convert
