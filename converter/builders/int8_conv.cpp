// Folds a quantised convolution's zero points and scales into biases and multipliers.
#include <algorithm>
#include <cmath>

#include "converter/builders/int8_layer.h"
#include "runtime/product/int8/microkernels.h"

namespace mote::convert {
namespace {

// In steps of the output: the most that rounding a bias to a whole sum may move a result.
constexpr double kBiasTolerance = 1.0 / 16;

// Doubles the weights and halves `unit` until the bias is near enough to a whole number of units, if int8 has room.
bool refine_for_bias(Int8Filter& filter, double& unit, double real_bias, float output_scale) {
  for (int doublings = 0; std::abs(std::remainder(real_bias, unit)) > kBiasTolerance * output_scale; ++doublings) {
    const auto is_large = [](int16_t weight) { return weight < -64 || weight > 63; };
    if (doublings == 64 || std::any_of(filter.weights.begin(), filter.weights.end(), is_large)) return false;
    for (int16_t& weight : filter.weights) weight = static_cast<int16_t>(2 * weight);
    unit /= 2;
  }
  return true;
}

// Sets the bias and the ratio. `unit` is the real value of a sum of 1.
bool fold_scales(Int8Filter& filter, double unit, double real_bias, int32_t input_zero_point, float output_scale) {
  if (!std::isfinite(real_bias) || !std::isfinite(unit) || !(unit > 0)) return false;
  if (!refine_for_bias(filter, unit, real_bias, output_scale)) return false;
  // A filter that training has all but switched off has so small a scale that its bias overflows. Its weights then
  // matter so little that they can lose bits.
  const std::vector<int16_t> exact = filter.weights;
  for (double coarser = 1;; coarser *= 2) {
    int64_t sum = 0;
    int64_t reach = 0;
    for (size_t i = 0; i < exact.size(); ++i) {
      filter.weights[i] = static_cast<int16_t>(std::lround(exact[i] / coarser));
      sum += filter.weights[i];
      reach += 255 * std::abs(filter.weights[i]);
    }
    if (coarser == 1 && reach > INT32_MAX / 2) return false;
    const double bias = std::nearbyint(real_bias / (unit * coarser));
    if (std::abs(bias) + static_cast<double>(reach) > INT32_MAX) continue;
    const auto ratio = ratio_of(unit * coarser / output_scale);
    filter.bias = static_cast<int32_t>(static_cast<int64_t>(bias) - input_zero_point * sum);
    filter.ratio = ratio.value_or(int8::Ratio{});
    return ratio.has_value();
  }
}

std::optional<std::vector<Int8Filter>> make_filters(const Int8Tensor& x, const Quantized& weights,
                                                    const std::vector<double>& biases, const Int8Target& target) {
  const Type type = weights.stored.type();
  if ((type != Type::kInt8 && type != Type::kUInt8) || !weights.stored.is_static() || weights.block != 0) return {};
  if (!weights.per_tensor() && weights.axis != weights.stored.rank() - 1) return {};
  const Ints stored = weights.stored.array().to_ints();
  const size_t outputs = biases.size();
  if (stored.empty() || stored.size() / outputs > int8::kMaxDepth) return {};

  std::vector<Int8Filter> filters(outputs);
  for (size_t output = 0; output < outputs; ++output) {
    Int8Filter& filter = filters[output];
    const size_t index = weights.per_tensor() ? 0 : output;
    for (size_t i = output; i < stored.size(); i += outputs) {
      filter.weights.push_back(static_cast<int16_t>(stored[i] - weights.zero_points[index]));
    }
    if (!fold_scales(filter, double{x.scale} * weights.scales[index], biases[output], x.zero_point, target.scale)) {
      return {};
    }
  }
  return filters;
}

}  // namespace

Value int8_conv(const Int8Tensor& x, const Quantized& weights, const std::vector<double>& biases,
                const ConvFacts& facts, const Int8Target& target) {
  auto window = int8_window(x.stored, facts.window);
  auto filters = window ? make_filters(x, weights, biases, target) : std::nullopt;
  if (!filters) return {};
  Int8Layer layer = {.filters = std::move(*filters)};
  layer.params.range = range_of(target);
  layer.params.rows = std::move(window->rows);
  layer.params.columns = std::move(window->columns);
  layer.params.input_zero_point = static_cast<int8_t>(x.zero_point);
  layer.params.groups = static_cast<int32_t>(facts.groups);
  return emit_int8_layer(x.stored, layer, window->dims);
}

}  // namespace mote::convert
