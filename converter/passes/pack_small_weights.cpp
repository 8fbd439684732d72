// Keeps quantised and 16-bit weights that small in memory, where the arithmetic on them is float. Weights that no rule
// here takes are expanded once, at load.
#include <algorithm>
#include <bit>

#include "converter/builders/chain.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/integer_product.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/builders/packing.h"
#include "converter/builders/quantization.h"
#include "converter/builders/strips.h"
#include "converter/graph/graph.h"
#include "converter/graph/weights.h"
#include "converter/passes/passes.h"

namespace mote::convert {
namespace {

// A dequantised constant up to this long is smaller as floats than as a step.
constexpr int64_t kFoldedCount = 32;

// The same real numbers from 0 to 15, if their range allows, and otherwise from -128 to 127.
struct Levels {
  int bits = 8;
  Bytes stored;
  std::vector<int8_t> zero_points;

  int8_t usual_zero_point() const { return bits == 4 ? 8 : 0; }
  bool needs_zero_points() const {
    return std::ranges::any_of(zero_points, [&](int8_t zero_point) { return zero_point != usual_zero_point(); });
  }
};

std::optional<Levels> levels_of(const Quantized& weights) {
  const Type type = weights.stored.type();
  if (size_of(type) != 1 || weights.stored->bytes->empty()) return {};
  Levels levels = {.stored = *weights.stored->bytes};
  const auto value_of = [&](uint8_t byte) -> int { return type == Type::kInt8 ? static_cast<int8_t>(byte) : byte; };
  const auto [lowest, highest] = std::ranges::minmax(levels.stored, {}, value_of);
  const auto [lowest_zero, highest_zero] = std::ranges::minmax(weights.zero_points);
  int shift = type == Type::kInt8 ? 8 : 0;
  if (std::min(value_of(lowest), lowest_zero) + shift >= 0 && std::max(value_of(highest), highest_zero) + shift <= 15) {
    levels.bits = 4;
  } else {
    shift = type == Type::kInt8 ? 0 : -128;
  }
  for (uint8_t& byte : levels.stored) byte = static_cast<uint8_t>(byte + shift);
  for (const int32_t zero_point : weights.zero_points)
    levels.zero_points.push_back(static_cast<int8_t>(zero_point + shift));
  return levels;
}

// Halves an axis, rounding up: an even index goes to the low bits of a byte, and the next to the high.
Value stored_levels(const Levels& levels, Ints dims, int64_t axis) {
  if (levels.bits == 8) return constant(Array::of_bytes(Type::kInt8, dims, levels.stored));
  const auto length = static_cast<size_t>(dims[axis]);
  const auto inner = static_cast<size_t>(dim_product(Dims(dims.begin() + axis + 1, dims.end())));
  dims[axis] = (dims[axis] + 1) / 2;
  Bytes packed(dim_product(dims));
  for (size_t line = 0; line * inner < levels.stored.size(); ++line) {
    const size_t position = line % length;
    uint8_t* to = &packed[(line / length * dims[axis] + position / 2) * inner];
    for (size_t index = 0; index < inner; ++index)
      to[index] |= levels.stored[line * inner + index] << (position % 2 * 4);
  }
  return constant(dims, packed);
}

Value in_integers(const Node& conv, const Quantized& weights, const Levels& levels) {
  if (!conv_facts(conv).window.kernel.empty() || conv_facts(conv).groups != 1) return {};
  const auto depth = static_cast<size_t>(weights.stored.dim(0));
  CodedMatrix matrix = {.bits = static_cast<size_t>(levels.bits),
                        .depth = depth,
                        .columns = static_cast<size_t>(weights.stored.dim(1)),
                        .block = weights.block == 0 ? depth : std::min<size_t>(weights.block, depth),
                        .codes = levels.stored,
                        .scales = weights.scales,
                        .zero_points = {levels.zero_points.begin(), levels.zero_points.end()}};
  if (levels.bits == 8) {
    for (Bytes* signed_levels : {&matrix.codes, &matrix.zero_points}) {
      for (uint8_t& level : *signed_levels) level ^= 0x80;
    }
  }
  return strip_dense(conv, matrix);
}

Value small_conv(const Node& node) {
  const auto weights = match_dequantize(merge_axes(node.inputs[1], 0, node.inputs[1].rank() - 1));
  const auto levels = weights ? levels_of(*weights) : std::nullopt;
  if (!levels) return {};
  const Dim depth = weights->stored.dim(0);
  const Dim columns = weights->stored.dim(1);
  const bool by_column = weights->block == 0 && weights->axis != 0;
  if (by_column || (weights->axis == 0 && weights->block > 0)) {
    if (const Value result = in_integers(node, *weights, *levels)) return result;
  }
  const bool by_blocks =
      weights->axis == 0 && (weights->block >= depth || std::has_single_bit<uint64_t>(weights->block));
  if (!by_column && !by_blocks) return {};

  const int64_t groups = conv_facts(node).groups;
  const auto for_each_column = [&](const auto& parameters) {
    const Value rows =
        constant({by_blocks ? std::ssize(parameters) / columns : 1, weights->per_tensor() ? 1 : columns}, parameters);
    return folded(weight_matrices(expand(rows, shape({1, columns})), groups));
  };
  PackedWeights packed = {
      .data = folded(pack_panels(weight_matrices(stored_levels(*levels, {depth, columns}, 0), groups))),
      .helper = levels->bits == 4 ? &slot::panels_i4 : &slot::panels_i8,
      .scales = in_fewest_bits(for_each_column(weights->scales))};
  if (levels->needs_zero_points()) packed.zero_points = for_each_column(levels->zero_points);
  return packed_conv(node, packed);
}

// Gathers rows of integers and their scales, and expands only those.
Value small_table(const Quantized& table, Value indices) {
  const auto levels = levels_of(table);
  const int64_t last = table.stored.rank() - 1;
  if (!levels || last == 0 || (table.block > 0 && table.axis == 0)) return {};
  Value stored = gather(stored_levels(*levels, table.stored.dims(), last), indices);
  if (levels->bits == 4) stored = slice(unpack_bits(stored, 4), -1, 0, table.stored.dim(last));

  Ints dims = table.block > 0 ? table.stored.dims() : Ints(last + 1, 1);
  if (!table.per_tensor())
    dims[table.axis] = (table.stored.dim(table.axis) - 1) / std::max<int64_t>(table.block, 1) + 1;
  const auto for_rows = [&](Value all) {
    const Value rows = cast(dims[0] == 1 ? pick(all, 0, 0) : gather(all, indices), Type::kFloat32);
    if (table.block == 0) return rows;
    const Value blocks = iota(table.stored.dim(table.axis)) / static_cast<double>(table.block);
    return gather(rows, folded(blocks), table.axis - last - 1);
  };
  Value centred = cast(stored, Type::kFloat32);
  if (levels->needs_zero_points()) {
    centred = centred - for_rows(constant(dims, levels->zero_points));
  } else if (levels->usual_zero_point() != 0) {
    centred = centred - levels->usual_zero_point();
  }
  return centred * for_rows(in_fewest_bits(constant(dims, table.scales)));
}

Value small_gather(const Node& node) {
  const Value table = node.inputs[0];
  if (const Node* widening = produced_by(table, fn::kCast);
      widening != nullptr && is_half(widening->inputs[0].type())) {
    return cast(gather(widening->inputs[0], node.inputs[1], axis_of(node)), table.type());
  }
  const auto quantized = axis_of(node) == 0 ? match_dequantize(table) : std::nullopt;
  return quantized ? small_table(*quantized, node.inputs[1]) : Value();
}

}  // namespace

void pack_small_weights(Graph& graph) {
  graph.rewrite([](Node& node) -> Values {
    free_replaced_weights();
    if (node.outputs.empty() || node.outputs[0].is_static()) return {};
    Value result;
    if (node.is(kConv) && node.inputs[1].is_static() && !is_depthwise(node)) result = small_conv(node);
    if (node.is(kGather) && node.inputs[0].is_static()) result = small_gather(node);
    return result ? Values{result} : Values{};
  });
  graph.rewrite([](Node& node) -> Values {
    if (!node.is(kDequantize) || dim_product(node.outputs[0].dims()) > kFoldedCount) return {};
    return {folded(node.outputs[0])};
  });
}

}  // namespace mote::convert
