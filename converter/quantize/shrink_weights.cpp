// Replaces float weights by the expansion of smaller ones. The packing passes then leave them small.
#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/builders/packing.h"
#include "converter/builders/quantization.h"
#include "converter/passes/matching.h"
#include "converter/quantize/layers.h"
#include "converter/quantize/recurrence.h"
#include "converter/quantize/rounding.h"

namespace mote::convert {
namespace {

// Below this, a tensor is too small to repay the step, or the scales, that a smaller type needs.
constexpr int64_t kFewestWeights = 257;
// With shorter columns, int4 saves little over int8, and costs much more accuracy.
constexpr int64_t kLeastInt4Depth = 32;
constexpr float kLeastNormalHalf = 0x1p-14F;

bool is_integer_format(WeightFormat format) { return format == WeightFormat::kInt8 || format == WeightFormat::kInt4; }

bool same_bytes(Value a, Value b) { return *a.array().bytes == *b.array().bytes; }

float largest_magnitude(std::span<const float> values) {
  return std::abs(std::ranges::max(values, {}, [](float value) { return std::abs(value); }));
}

// Cosines and sines of position: they reach 1 and go no further, and position 0 has only zeros and ones.
bool is_sinusoidal(std::span<const float> table, size_t row_length) {
  const float largest = largest_magnitude(table);
  return largest > 0.999F && largest <= 1 &&
         std::ranges::all_of(table.first(row_length), [](float value) { return value == 0 || value == 1; });
}

// Why these weights must not be rounded at all, if so.
const char* needs_exact_values(const Layer& layer, const Array& weights) {
  const std::span<const float> values = weights.view<float>();
  if (std::ranges::all_of(values, [](float value) { return value == std::trunc(value); })) {
    return "it holds only whole numbers, as a mask or a table of positions does";
  }
  const bool is_positions = layer.kind == Layer::Kind::kTable && is_sinusoidal(values, values.size() / weights.dims[0]);
  return is_positions ? "it is a table of positions" : nullptr;
}

// The format that a layer takes when `asked` is asked for, and why if that is another.
std::pair<WeightFormat, const char*> format_for(const Layer& layer, WeightFormat asked) {
  if (!is_integer_format(asked)) return {asked, nullptr};
  if (layer.kind == Layer::Kind::kDepthwise) return {WeightFormat::kFloat16, "float16: depthwise weights are few"};
  if (layer.kind == Layer::Kind::kRecurrent)
    return {WeightFormat::kFloat16, "float16: recurrent weights compound their error"};
  if (layer.kind == Layer::Kind::kMatrix) {
    return {WeightFormat::kInt8,
            asked == WeightFormat::kInt4 ? "int8: only a dense layer's matrix has an int4 form" : nullptr};
  }
  const Value weights = layer.weights();
  const Dim depth = dim_product(weights.dims()) / weights.dim(layer.kind == Layer::Kind::kTable ? 0 : -1);
  if (asked == WeightFormat::kInt4 && depth < kLeastInt4Depth) {
    return {WeightFormat::kInt8, "int8: a channel has fewer weights than a block of int4"};
  }
  // A layer adds about as much error whatever its size, so the smallest are the cheapest to spare.
  if (!layer.is_minor) return {asked, nullptr};
  if (asked == WeightFormat::kInt4) return {WeightFormat::kInt8, "int8: one of the smallest layers"};
  return {WeightFormat::kFloat16, "float16: one of the smallest layers"};
}

// Scales run along the columns of a product, and along the rows of a table. A table that is also a product's weights
// is rounded as those are, so that the two can still be stored once.
Value as_integers(Value weights, bool is_table, bool is_tied, WeightFormat format) {
  const int64_t split = is_table ? 1 : weights.rank() - 1;
  const Value rows = merge_axes(merge_axes(weights, split, weights.rank()), 0, split);
  const auto upright = [&](Value matrix) { return is_table ? folded(transpose(matrix, {1, 0})) : matrix; };
  const Array matrix = upright(rows).array();
  const int64_t columns = matrix.dims[1];

  const std::span<const float> values = matrix.view<float>();
  // In a product, one large weight for a faint input would coarsen its whole channel. A table's row has no such inputs.
  const bool is_only_table = is_table && !is_tied;
  const Scales scales = format == WeightFormat::kInt4 ? int4_block_scales(values, columns)
                        : is_only_table               ? int8_column_scales(values, columns)
                                                      : int8_block_scales(values, columns);
  const Rounding rounding = is_only_table ? Rounding::kNearest : Rounding::kBalanced;
  const Value stored = upright(constant(matrix.dims, round_weights(values, columns, scales, rounding)));
  if (scales.block == 0) return dequantize(stored, constant({columns}, scales.values), {}, {is_table ? 0 : 1});
  const Value blocks = constant({std::ssize(scales.values) / columns, columns}, scales.values);
  return dequantize(stored, upright(blocks), {}, {is_table ? 1 : 0, static_cast<int64_t>(scales.block)});
}

class Shrinker {
 public:
  Shrinker(const std::vector<Layer>& layers, WeightFormat asked, std::vector<Report::Kept>& kept)
      : layers_(layers), asked_(asked), kept_(kept) {}

  // The layer's new outputs, or none.
  Values shrink(const Layer& layer) {
    const Value given = layer.weights();
    if (dim_product(given.dims()) < kFewestWeights) return {};
    const Value weights = folded(cast(given, Type::kFloat32));
    const Array array = weights.array();
    const bool computes_in_int8 = Graph::active().options.weights == WeightFormat::kAsGiven;
    if (layer.kind == Layer::Kind::kRecurrent && computes_in_int8 && all_finite(weights)) {
      return int8_recurrence(*layer.node);
    }
    auto [format, note] = format_for(layer, asked_);
    const Type half = format == WeightFormat::kBFloat16 ? Type::kBFloat16 : Type::kFloat16;

    if (const char* reason = needs_exact_values(layer, array)) {
      if (!same_bytes(cast(cast(weights, half), Type::kFloat32), weights)) return keep(layer, reason);
      if (is_integer_format(format)) keep(layer, text_of("float16, which is exact: ", reason));
      return with_halves(layer, cast(weights, half));
    }
    if (!is_integer_format(format)) {
      const Value halves = cast(weights, half);
      if (overflows(weights, halves)) return keep(layer, text_of("a weight is too large for ", half));
      if (half == Type::kFloat16 && largest_magnitude(array.view<float>()) < kLeastNormalHalf) {
        return keep(layer, "the weights are too small for float16");
      }
      if (note != nullptr) keep(layer, note);
      return with_halves(layer, halves);
    }
    if (!all_finite(weights)) return keep(layer, "a weight is infinite or NaN");
    const bool is_table = layer.kind == Layer::Kind::kTable;
    if (is_table && axis_of(*layer.node) != 0) return keep(layer, "it is not looked up by rows");
    if (note != nullptr) keep(layer, note);
    const Value matrix = as_integers(weights, is_table, is_table && is_tied(weights), format);
    if (!is_table) return with_weights(layer, reshape(matrix, shape_of(weights)));
    const Value indices = layer.node->inputs[1];
    Value rows = gather(matrix, indices);
    if (weights.rank() > 2) rows = split_axis(rows, -1, {shape_of(weights, 1, weights.rank())});
    return {cast(rows, given.type())};
  }

 private:
  Values keep(const Layer& layer, const std::string& reason) {
    kept_.push_back({layer.name, reason + naming(layer.weights())});
    return {};
  }

  bool is_tied(Value table) const {
    return table.rank() == 2 && std::ranges::any_of(layers_, [&](const Layer& other) {
             return other.kind == Layer::Kind::kProduct && other.weights().dims() == Dims{table.dim(1), table.dim(0)} &&
                    same_bytes(transpose(table, {1, 0}), other.weights());
           });
  }

  static bool overflows(Value weights, Value halves) {
    return !same_bytes(is_inf(weights), is_inf(cast(halves, Type::kFloat32)));
  }

  static Values with_weights(const Layer& layer, Value weights) {
    Node node = *layer.node;
    node.inputs[layer.weights_input()] = weights;
    return emit_again(std::move(node));
  }

  static Values with_halves(const Layer& layer, Value halves) {
    if (is_half(layer.weights().type())) return {};
    if (layer.kind != Layer::Kind::kRecurrent) return with_weights(layer, cast(halves, Type::kFloat32));
    // These weights are in panels already.
    Node node = *layer.node;
    const PackedWeights packed = half_panels(halves);
    node.inputs[layer.weights_input()] = packed.data;
    node.helpers = {packed.helper};
    return emit_again(std::move(node));
  }

  const std::vector<Layer>& layers_;
  WeightFormat asked_;
  std::vector<Report::Kept>& kept_;
};

}  // namespace

void shrink_weights(Graph& graph, const std::vector<Layer>& layers, WeightFormat format,
                    std::vector<Report::Kept>& kept) {
  std::map<const Node*, const Layer*> by_node;
  for (const Layer& layer : layers) by_node[layer.node] = &layer;
  Shrinker shrinker(layers, format, kept);
  graph.rewrite([&](Node& node) {
    const auto found = by_node.find(&node);
    return found == by_node.end() ? Values() : shrinker.shrink(*found->second);
  });
}

}  // namespace mote::convert
