// Packs a quantised convolution's weights, and folds its zero points and scales into biases and multipliers.
#include <algorithm>
#include <cmath>

#include "converter/builders/int8_params.h"
#include "converter/graph/params.h"
#include "runtime/product/int8/microkernels.h"

namespace mote::convert {
namespace {

// Everything about one output channel.
struct Filter {
  // Less their zero point, in the order [kernel..., channels].
  std::vector<int16_t> weights;
  // What brings the weights back within int8.
  int32_t zero_point = 0;
  int32_t bias = 0;
  int8::Ratio ratio = {};
};

// In steps of the output: the most that rounding a bias to a whole sum may move a result.
constexpr double kBiasTolerance = 1.0 / 16;

// Doubles the weights and halves `unit` until the bias is near enough to a whole number of units, if int8 has room.
bool refine_for_bias(Filter& filter, double& unit, double real_bias, float output_scale) {
  for (int doublings = 0; std::abs(std::remainder(real_bias, unit)) > kBiasTolerance * output_scale; ++doublings) {
    const auto is_large = [](int16_t weight) { return weight < -64 || weight > 63; };
    if (doublings == 64 || std::any_of(filter.weights.begin(), filter.weights.end(), is_large)) return false;
    for (int16_t& weight : filter.weights) weight = static_cast<int16_t>(2 * weight);
    unit /= 2;
  }
  return true;
}

// Sets the bias and the ratio. `unit` is the real value of a sum of 1.
bool fold_scales(Filter& filter, double unit, double real_bias, int32_t input_zero_point, float output_scale) {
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

std::optional<std::vector<Filter>> make_filters(const Int8Tensor& x, const Quantized& weights,
                                                const std::vector<double>& biases, const Int8Target& target) {
  const Type type = weights.stored.type();
  if ((type != Type::kInt8 && type != Type::kUInt8) || !weights.stored.is_static() || weights.block != 0) return {};
  if (!weights.per_tensor() && weights.axis != weights.stored.rank() - 1) return {};
  const Ints stored = weights.stored.array().to_ints();
  const size_t outputs = biases.size();
  if (stored.empty() || stored.size() / outputs > int8::kMaxDepth) return {};

  std::vector<Filter> filters(outputs);
  for (size_t output = 0; output < outputs; ++output) {
    Filter& filter = filters[output];
    const size_t index = weights.per_tensor() ? 0 : output;
    for (size_t i = output; i < stored.size(); i += outputs) {
      filter.weights.push_back(static_cast<int16_t>(stored[i] - weights.zero_points[index]));
    }
    if (!fold_scales(filter, double{x.scale} * weights.scales[index], biases[output], x.zero_point, target.scale)) {
      return {};
    }
    const auto [least, most] = std::minmax_element(filter.weights.begin(), filter.weights.end());
    filter.zero_point = *least < -128 ? -128 - *least : std::min(127 - *most, 0);
  }
  return filters;
}

Value vector_of(const auto& values) { return constant({static_cast<int64_t>(values.size())}, values); }

Value pack_rows(const std::vector<Filter>& filters, bool with_ones) {
  const size_t depth = filters[0].weights.size();
  const size_t pitch = int8::weight_pitch(depth);
  std::vector<int8_t> packed((filters.size() + (with_ones ? 1 : 0)) * pitch + int8::kWeightSlack);
  for (size_t row = 0; row < filters.size(); ++row) {
    for (size_t i = 0; i < depth; ++i) {
      packed[row * pitch + i] = static_cast<int8_t>(filters[row].weights[i] + filters[row].zero_point);
    }
  }
  if (with_ones) std::fill_n(&packed[filters.size() * pitch], depth, 1);
  return vector_of(packed);
}

Value pack_depthwise(const std::vector<Filter>& filters) {
  constexpr size_t kGroup = int8::kDepthwiseGroup;
  const size_t taps = filters[0].weights.size();
  std::vector<int16_t> packed(round_up(filters.size(), kGroup) * taps);
  for (size_t channel = 0; channel < filters.size(); ++channel) {
    for (size_t tap = 0; tap < taps; ++tap) {
      packed[(channel / kGroup * taps + tap) * kGroup + channel % kGroup] = filters[channel].weights[tap];
    }
  }
  return vector_of(packed);
}

// A batch of unknown size is most often one.
bool has_few_rows(Value x) {
  const Dim rows = dim_product(Dims(x.dims().begin(), x.dims().end() - 1));
  return is_known(rows) ? rows < 3 : x.rank() == 2;
}

}  // namespace

Value int8_conv(const Int8Tensor& x, const Quantized& weights, const std::vector<double>& biases,
                const ConvFacts& facts, const Int8Target& target) {
  auto window = int8_window(x.stored, facts.window);
  const auto filters = window ? make_filters(x, weights, biases, target) : std::nullopt;
  if (!filters) return {};

  std::vector<int32_t> folded_biases;
  std::vector<int32_t> multipliers;
  std::vector<uint8_t> shifts;
  std::vector<int8_t> zero_points;
  for (const Filter& filter : *filters) {
    folded_biases.push_back(filter.bias);
    multipliers.push_back(filter.ratio.multiplier);
    shifts.push_back(filter.ratio.shift);
    zero_points.push_back(static_cast<int8_t>(filter.zero_point));
  }
  const auto all_equal = [](const auto& list) { return std::equal(list.begin() + 1, list.end(), list.begin()); };
  if (all_equal(multipliers) && all_equal(shifts)) {
    multipliers.resize(1);
    shifts.resize(1);
  }

  const auto outputs = static_cast<int64_t>(filters->size());
  const bool is_depthwise = facts.groups > 1 && facts.groups == outputs && weights.stored.dim(-2) == 1;
  const bool has_zero_points = !is_depthwise && !(all_equal(zero_points) && zero_points[0] == 0);
  // A window of one pixel that visits every pixel is no window at all.
  const Window& given = facts.window;
  const bool is_pointwise = !is_depthwise && dim_product(given.kernel) == 1 && dim_product(given.strides) == 1 &&
                            window->dims == x.stored.dims();
  const bool is_dense = is_pointwise && facts.groups == 1 && !has_zero_points && has_few_rows(x.stored);

  fb::Int8ConvT params;
  params.range = range_of(target, *std::min_element(shifts.begin(), shifts.end()) >= int8::kMinSmallShift);
  if (!is_pointwise) {
    params.rows = std::move(window->rows);
    params.columns = std::move(window->columns);
    params.input_zero_point = static_cast<int8_t>(x.zero_point);
  }
  params.groups = is_depthwise ? 1 : static_cast<int32_t>(facts.groups);
  params.layout = is_depthwise ? fb::Int8Layout::Depthwise8 : fb::Int8Layout::Rows;

  const auto& kernel = is_depthwise ? slot::depthwise_i8 : (is_dense ? slot::dense_i8 : slot::conv_i8);
  Node node = make_node(kernel,
                        {.x = x.stored,
                         .weights = is_depthwise ? pack_depthwise(*filters) : pack_rows(*filters, has_zero_points),
                         .biases = vector_of(folded_biases),
                         .multipliers = vector_of(multipliers),
                         .shifts = vector_of(shifts)},
                        params);
  if (has_zero_points) node.inputs.push_back(vector_of(zero_points));
  window->dims.back() = outputs;
  return emit(std::move(node), Type::kInt8, window->dims);
}

}  // namespace mote::convert
