#include "converter/builders/packing.h"

#include <algorithm>
#include <numeric>

#include "converter/builders/elementwise.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/convert.h"
#include "converter/graph/graph.h"
#include "converter/graph/params.h"
#include "format/linear_generated.h"
#include "runtime/product/table.h"

namespace mote::convert {

namespace {

// Static floats in the 16-bit type that they were cast from, unless arithmetic has made them finer since.
Value as_stored_halves(Value floats) {
  Value source = floats;
  while (!is_half(source.type()) && source->producer != nullptr && !source->producer->inputs.empty()) {
    source = source->producer->inputs[0];
  }
  if (!is_half(source.type())) return {};
  const Value wide = folded(floats);
  const Value halves = folded(cast(wide, source.type()));
  return *cast(halves, Type::kFloat32).array().bytes == *wide.array().bytes ? halves : Value();
}

}  // namespace

Value emit_in_place_of(const Node& conv, Node node) {
  node.source_axes = conv.source_axes;
  return emit(std::move(node), Type::kFloat32, conv.outputs[0].dims());
}

Value in_fewest_bits(Value scales) {
  const Value halves = cast(scales, Type::kBFloat16);
  return *cast(halves, Type::kFloat32).array().bytes == *scales.array().bytes ? halves : scales;
}

Value weight_matrices(Value weights, int64_t groups) {
  const Value matrix = merge_axes(weights, 0, weights.rank() - 1);
  if (groups == 1) return unsqueeze(matrix, {0});
  const Value columns = size_along(matrix, 1) / constant<int64_t>({}, {groups});
  return move_axis(split_axis(matrix, 1, {groups, columns}), 1, 0);
}

Value pack_panels(Value matrices) {
  return emit(make_node(slot::pack_panels, {.matrices = matrices}), matrices.type(), matrices.dims());
}

PackedWeights pack_floats(Value matrices) {
  if (!matrices.is_static()) return {.data = pack_panels(matrices)};
  if (const Value halves = as_stored_halves(matrices)) return half_panels(folded(pack_panels(halves)));
  return {.data = folded(pack_panels(folded(matrices)))};
}

PackedWeights half_panels(Value panels) {
  if (panels.type() == Type::kBFloat16) return {.data = panels, .helper = &slot::panels_bf16};
  // Raising makes every subnormal normal, and is exact unless it overflows.
  const Value raised = folded(cast(cast(panels, Type::kFloat32) * kRaisedBy, Type::kFloat16));
  const Array codes = raised.array();
  const bool is_finite =
      std::ranges::none_of(codes.view<uint16_t>(), [](uint16_t code) { return (code & 0x7c00) == 0x7c00; });
  if (!is_finite || Graph::active().options.for_microcontroller) return {.data = panels, .helper = &slot::panels_f16};
  return {.data = raised, .helper = &slot::panels_raised_f16};
}

bool is_depthwise(const Node& conv) {
  const Value weights = conv.inputs[1];
  return weights.rank() > 2 && weights.dim(-2) == 1 && weights.dim(-1) == unpack_params<fb::ConvT>(conv).groups &&
         weights.dim(-1) > 1;
}

Value packed_conv(const Node& conv, const PackedWeights& weights) {
  auto params = unpack_params<fb::ConvT>(conv);
  params.layout = fb::WeightLayout::Panels8;
  Node node = make_node(slot::conv_f32,
                        {.x = conv.in(kConv.x),
                         .weights = weights.data,
                         .bias = conv.in(kConv.bias),
                         .scales = weights.scales,
                         .zero_points = weights.zero_points},
                        params);
  if (weights.helper != nullptr) node.helpers = {weights.helper};
  return emit_in_place_of(conv, std::move(node));
}

Value depthwise_conv(const Node& conv, Value weights) {
  return emit_in_place_of(
      conv, make_node(slot::depthwise_f32, {.x = conv.in(kConv.x), .weights = weights, .bias = conv.in(kConv.bias)},
                      unpack_params<fb::ConvT>(conv)));
}

Value plane_conv(const Node& conv) {
  const Value x = conv.in(kConv.x);
  const int64_t last = x.rank() - 1;
  Node node = make_node(slot::plane_conv_f32,
                        {.x = move_axis(x, last, 1), .weights = conv.in(kConv.weights), .bias = conv.in(kConv.bias)},
                        unpack_params<fb::ConvT>(conv));
  if (conv.source_axes.empty()) {
    node.source_axes.resize(x.rank());
    std::iota(node.source_axes.begin(), node.source_axes.end(), 0);
    std::rotate(node.source_axes.begin() + 1, node.source_axes.begin() + 2, node.source_axes.end());
  }
  Dims dims = conv.outputs[0].dims();
  std::rotate(dims.begin() + 1, dims.end() - 1, dims.end());
  return move_axis(emit(std::move(node), Type::kFloat32, dims), 1, last);
}

}  // namespace mote::convert
