#include "converter/builders/int8_layer.h"

#include <algorithm>

#include "converter/graph/params.h"
#include "runtime/product/int8/microkernels.h"

namespace mote::convert {
namespace {

Value vector_of(const auto& values) { return constant({static_cast<int64_t>(values.size())}, values); }

Value pack_rows(const std::vector<Int8Filter>& filters, const std::vector<int8_t>& zero_points, bool with_ones) {
  const size_t depth = filters[0].weights.size();
  const size_t pitch = int8::weight_pitch(depth);
  std::vector<int8_t> packed((filters.size() + (with_ones ? 1 : 0)) * pitch + int8::kWeightSlack);
  for (size_t row = 0; row < filters.size(); ++row) {
    for (size_t i = 0; i < depth; ++i) {
      packed[row * pitch + i] = static_cast<int8_t>(filters[row].weights[i] + zero_points[row]);
    }
  }
  if (with_ones) std::fill_n(&packed[filters.size() * pitch], depth, 1);
  return vector_of(packed);
}

Value pack_depthwise(const std::vector<Int8Filter>& filters) {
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

// A window of one pixel that visits every pixel is no window at all.
bool is_trivial(const std::unique_ptr<fb::Int8Axis>& axis) {
  return !axis || (axis->kernel() == 1 && axis->stride() == 1 && axis->pad_before() == 0 && axis->pad_after() == 0);
}

}  // namespace

Value emit_int8_layer(Value x, const Int8Layer& layer, Dims dims) {
  std::vector<int16_t> weights;
  std::vector<int32_t> biases;
  std::vector<int32_t> multipliers;
  std::vector<uint8_t> shifts;
  for (const Int8Filter& filter : layer.filters) {
    weights.insert(weights.end(), filter.weights.begin(), filter.weights.end());
    biases.push_back(filter.bias);
    multipliers.push_back(filter.ratio.multiplier);
    shifts.push_back(filter.ratio.shift);
  }
  dims.back() = std::ssize(biases);
  const Value matrix = constant({dims.back(), std::ssize(weights) / dims.back()}, weights);
  return emit({.primitive = &kInt8Layer,
               .inputs = {x, matrix, vector_of(biases), vector_of(multipliers), vector_of(shifts)},
               .params = pack_params(layer.params)},
              Type::kInt8, std::move(dims));
}

Int8Layer int8_layer_of(const Node& node) {
  const Array weights = node.in(kInt8Layer.weights).array();
  const Ints biases = node.in(kInt8Layer.biases).array().to_ints();
  const Ints multipliers = node.in(kInt8Layer.multipliers).array().to_ints();
  const Ints shifts = node.in(kInt8Layer.shifts).array().to_ints();
  const auto depth = static_cast<size_t>(weights.dims[1]);
  Int8Layer layer = {.params = unpack_params<fb::Int8ConvT>(node)};
  for (size_t output = 0; output < biases.size(); ++output) {
    const std::span<const int16_t> row = weights.view<int16_t>().subspan(output * depth, depth);
    layer.filters.push_back({{row.begin(), row.end()},
                             static_cast<int32_t>(biases[output]),
                             {static_cast<int32_t>(multipliers[output]), static_cast<uint8_t>(shifts[output])}});
  }
  return layer;
}

Value packed_int8_layer(const Node& node) {
  const Value x = node.in(kInt8Layer.x);
  auto [params, filters] = int8_layer_of(node);
  // What brings each filter's weights back within int8.
  std::vector<int8_t> zero_points;
  const int8::Ratio first = filters[0].ratio;
  bool has_one_ratio = true;
  bool has_small_multipliers = true;
  for (const Int8Filter& filter : filters) {
    const auto [least, most] = std::ranges::minmax(filter.weights);
    zero_points.push_back(static_cast<int8_t>(least < -128 ? -128 - least : std::min(127 - most, 0)));
    has_one_ratio &= filter.ratio.multiplier == first.multiplier && filter.ratio.shift == first.shift;
    has_small_multipliers &= filter.ratio.shift >= int8::kMinSmallShift;
  }

  const bool is_depthwise =
      params.groups > 1 && params.groups == std::ssize(filters) && std::ssize(filters[0].weights) == taps_of(params);
  const bool has_zero_points = !is_depthwise && zero_points != std::vector<int8_t>(filters.size());
  const bool is_pointwise = !is_depthwise && is_trivial(params.rows) && is_trivial(params.columns);
  const bool is_dense = is_pointwise && params.groups == 1 && !has_zero_points && has_few_rows(x);

  *params.range = {params.range->zero_point(), params.range->low(), params.range->high(), has_small_multipliers};
  if (is_pointwise) {
    params.rows.reset();
    params.columns.reset();
    params.input_zero_point = 0;
  }
  if (is_depthwise) params.groups = 1;
  params.layout = is_depthwise ? fb::Int8Layout::Depthwise8 : fb::Int8Layout::Rows;

  const auto& kernel = is_depthwise ? slot::depthwise_i8 : (is_dense ? slot::dense_i8 : slot::conv_i8);
  Node packed = make_node(
      kernel,
      {.x = x,
       .weights = is_depthwise ? pack_depthwise(filters) : pack_rows(filters, zero_points, has_zero_points),
       .biases = node.in(kInt8Layer.biases),
       .multipliers = has_one_ratio ? vector_of(std::vector{first.multiplier}) : node.in(kInt8Layer.multipliers),
       .shifts = has_one_ratio ? vector_of(std::vector{first.shift}) : node.in(kInt8Layer.shifts),
       .weight_zero_points = has_zero_points ? vector_of(zero_points) : Value()},
      params);
  return emit(std::move(packed), Type::kInt8, node.outputs[0].dims());
}

}  // namespace mote::convert
