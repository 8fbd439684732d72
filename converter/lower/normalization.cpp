// Operators that rescale a tensor by its own statistics, or by stored ones.
#include <algorithm>
#include <cmath>

#include "converter/builders/axes.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/builders/wide_types.h"
#include "converter/import/context.h"
#include "runtime/core/tensor.h"

namespace mote::convert {
namespace {

constexpr float kDefaultEpsilon = 1e-5F;

// Makes a value for each channel broadcast against x [N, C, ...].
Value per_channel(Value values, Value x) {
  values = as_vector(values);
  return with_trailing_axes(values, x.rank() - 1 - values.rank());
}

bool all_finite(Value constant) {
  const std::vector<double> values = constant.array().to_reals();
  return std::all_of(values.begin(), values.end(), [](double value) { return std::isfinite(value); });
}

Value batch_normalize(Value x, Value scale, Value bias, Value mean, Value variance, float epsilon) {
  const auto like_x = [&](Value values) { return per_channel(cast(values, x.type()), x); };
  if (scale.is_static() && bias.is_static() && mean.is_static() && variance.is_static()) {
    const auto precise = [](Value values) { return cast(folded(values), Type::kFloat64); };
    const Value precise_factor = precise(scale) / sqrt(precise(variance) + epsilon);
    const Value factor = folded(like_x(precise_factor));
    const Value shift = folded(like_x(precise(bias) - precise(mean) * precise_factor));
    if (all_finite(factor) && all_finite(shift)) return x * factor + shift;
  }
  return (x - like_x(mean)) / sqrt(like_x(variance) + epsilon) * like_x(scale) + like_x(bias);
}

Results lower_batch_normalization(Context& c) {
  const Value x = for_arithmetic(c.floats(0));
  const float epsilon = c.real("epsilon", kDefaultEpsilon);
  const bool training = c.opset >= 14 ? c.flag("training_mode") : c.wants(1);
  if (!training) return cast(batch_normalize(x, c[1], c[2], c[3], c[4], epsilon), c[0].type());

  Ints axes = {0};
  for (int64_t axis = 1 + as_vector(c[3]).rank(); axis < x.rank(); ++axis) axes.push_back(axis);
  const Value mean = reduce(Reduction::kMean, x, axes, false);
  const Value centred = x - per_channel(mean, x);
  const Value variance = reduce(Reduction::kMean, centred * centred, axes, false);
  const double momentum = c.real("momentum", 0.9F);
  const auto running = [&](Value stored, Value current) {
    return cast(cast(stored, x.type()) * momentum + current * (1 - momentum), stored.type());
  };
  return Values{cast(batch_normalize(x, c[1], c[2], mean, variance, epsilon), c[0].type()), running(c[3], mean),
                running(c[4], variance), cast(mean, c[0].type()), cast(variance, c[0].type())};
}

// Treats the axes from `axis` on as one.
Value normalize_from(Value x, int64_t axis, float epsilon, bool centre) {
  if (axis == x.rank() - 1) return normalize(x, epsilon, centre);
  return reshape(normalize(merge_axes(x, axis, x.rank()), epsilon, centre), shape_of(x));
}

Results lower_layer_normalization(Context& c) {
  const Value x = for_arithmetic(c.floats(0));
  const int64_t axis = x.axis(c.integer("axis", -1));
  const float epsilon = c.real("epsilon", kDefaultEpsilon);
  Value y = normalize_from(x, axis, epsilon, true) * cast(c[1], x.type());
  if (c.has(2)) y = y + cast(c[2], x.type());
  // Before opset 17 the operator is onnxruntime's own, and gives the type of its scale.
  y = cast(y, c[c.opset < 17 ? 1 : 0].type());
  if (!c.wants(1) && !c.wants(2)) return y;

  const Type stash = c.type("stash_type", Type::kFloat32);
  const Value mean = reduce(Reduction::kMean, x, axis_range(axis, x.rank()));
  const Value centred = x - mean;
  const Value variance = reduce(Reduction::kMean, centred * centred, axis_range(axis, x.rank()));
  return Values{y, cast(mean, stash), cast(1 / sqrt(variance + epsilon), stash)};
}

Results lower_rms_normalization(Context& c) {
  const Value x = for_arithmetic(c.floats(0));
  const Value scale = for_arithmetic(c.floats(1));
  const Value y = normalize_from(x, x.axis(c.integer("axis", -1)), c.real("epsilon", kDefaultEpsilon), false);
  return cast(cast(y, scale.type()) * scale, c[1].type());
}

Results lower_instance_normalization(Context& c) {
  const Value x = c.floats(0);
  expect_rank(x, "the input", 2, kMaxRank);
  const Value rows = reshape(x, {shape_of(x, 0, 2), size_between(x, 2, x.rank())});
  const Value y = normalize(rows, c.real("epsilon", kDefaultEpsilon));
  return reshape(y * per_channel(c[1], y) + per_channel(c[2], y), shape_of(x));
}

Results lower_group_normalization(Context& c) {
  const Value x = c.floats(0);
  expect_rank(x, "the input", 2, kMaxRank);
  const int64_t groups = c.integer("num_groups");
  if (groups < 1 || (is_known(x.dim(1)) && x.dim(1) % groups != 0)) {
    invalid(groups, " groups do not divide the channels of ", describe(x.dims()));
  }
  const Value group_size = size_between(x, 1, x.rank()) / static_cast<double>(groups);
  Value y = normalize(reshape(x, {size_along(x, 0), groups, group_size}), c.real("epsilon", kDefaultEpsilon));
  // Opset 18 has a scale for each group, and opset 21 one for each channel.
  if (c.opset >= 21) y = reshape(y, shape_of(x));
  return reshape(y * per_channel(c[1], y) + per_channel(c[2], y), shape_of(x));
}

Results lower_mean_variance_normalization(Context& c) {
  Ints axes = c.integers("axes", {0, 2, 3});
  if (axes.empty()) axes = axis_range(0, c[0].rank());
  const Value centred = c.floats(0) - reduce(Reduction::kMean, c[0], axes);
  return centred / (sqrt(reduce(Reduction::kMean, centred * centred, axes)) + c.real("epsilon", 1e-9F));
}

Results lower_lp_normalization(Context& c) {
  const Value x = c.floats(0);
  const Ints axes = {c.integer("axis", -1)};
  const int64_t p = c.integer("p", 2);
  if (p != 1 && p != 2) invalid("p must be 1 or 2, not ", p);
  const Value norm = p == 1 ? reduce(Reduction::kSum, abs(x), axes) : sqrt(reduce(Reduction::kSum, x * x, axes));
  return where(equal(norm, 0), 0, x / norm);
}

Results lower_lrn(Context& c) {
  const Value x = c.floats(0);
  const int64_t size = c.integer("size");
  if (size < 1) invalid("size must be positive, not ", size);
  const int64_t reach = (size - 1) / 2;
  const Value neighbours = unsqueeze(iota(size_along(x, 1)), {1}) + (iota(size) - static_cast<double>(reach));
  const Value weights = full(shape_of(neighbours), x.type(), c.real("alpha", 1e-4F) / static_cast<double>(size));
  const Value base = resample(x * x, 1, neighbours, weights) + c.real("bias", 1);
  const double beta = c.real("beta", 0.75F);
  // Far quicker than a general power, and with a fractional exponent it has the same special values.
  return x / (beta == std::floor(beta) ? pow(base, beta) : exp(log(base) * beta));
}

const OperatorTable kOperators = {
    {"BatchNormalization", 1, "epsilon momentum spatial is_test consumed_inputs", Wrap::kNothing,
     lower_batch_normalization},
    {"BatchNormalization", 14, "epsilon momentum training_mode", Wrap::kNothing, lower_batch_normalization},
    {"LayerNormalization", 1, "axis epsilon stash_type", Wrap::kNothing, lower_layer_normalization},
    {"RMSNormalization", 23, "axis epsilon stash_type", Wrap::kNothing, lower_rms_normalization},
    {"InstanceNormalization", 1, "epsilon consumed_inputs", Wrap::kInFloat32, lower_instance_normalization},
    {"GroupNormalization", 18, "epsilon num_groups stash_type", Wrap::kInFloat32, lower_group_normalization},
    {"MeanVarianceNormalization", 9, "axes epsilon", Wrap::kInFloat32, lower_mean_variance_normalization},
    {"LpNormalization", 1, "axis p", Wrap::kInFloat32, lower_lp_normalization},
    {"LRN", 1, "alpha beta bias size", Wrap::kInFloat32, lower_lrn},
};

}  // namespace
}  // namespace mote::convert
