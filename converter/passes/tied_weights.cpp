// A language model often uses one matrix both as its embedding and as its output layer. Once that layer is packed, the
// embedding's rows are read out of it, so that the matrix is stored once. Tables are matched by their elements, since
// exporters often store a copy, transposed or not.
#include <algorithm>
#include <cstring>
#include <map>

#include "converter/builders/axes.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/builders/packing.h"
#include "converter/convert.h"
#include "converter/graph/params.h"
#include "converter/passes/passes.h"
#include "format/contracts/quantized.h"
#include "format/quantized_generated.h"
#include "runtime/product/strips.h"

namespace mote::convert {
namespace {

// A smaller table is not worth the steps.
constexpr size_t kLeastTableBytes = 1 << 16;
constexpr int64_t kElementsCheckedAtOnce = 1 << 17;

// Gives [..., depth] for int32 column numbers [..., 1], from a layer's weights as a vector.
using ColumnReader = std::function<Value(Value weights, Value columns)>;

Value int32s(const Ints& values) { return cast(constant(values), Type::kInt32); }

// Panels of `width` columns, each row-major, of which the last may be narrower.
ColumnReader panel_columns(int64_t depth, int64_t count, int64_t width) {
  return [=](Value weights, Value columns) {
    const Value first = columns - remainder(columns, static_cast<double>(width));
    const Value stride = minimum(static_cast<double>(count) - first, static_cast<double>(width));
    return gather(weights, first * static_cast<double>(depth - 1) + columns + int32s(axis_range(0, depth)) * stride);
  };
}

// As runtime/product/strips.h lays them out. Codes of 4 bits come two to a byte, as a table holds them.
ColumnReader strip_columns(const Node& dense) {
  const auto params = unpack_params<fb::StripsT>(dense);
  const int64_t bits = dense.kernel == &slot::dense_w8a16 ? 8 : 4;
  const Runs runs(params.depth, params.block, longest_run(dense.kernel == &slot::dense_w4a8 ? 8 : 16));
  const auto strip_size = static_cast<double>(dense.in(kStripDense.weights).dim(1));
  std::vector<Ints> offsets(static_cast<size_t>(8 / bits));
  for (size_t k = 0; k < params.depth / offsets.size() * offsets.size(); ++k) {
    const auto place = static_cast<int64_t>(runs.place_of(k));
    offsets[k % offsets.size()].push_back(place / 2 * 2 * bits + place % 2);
  }
  return [=](Value weights, Value columns) {
    const Value first_bit = remainder(columns, kStripWidth) / kLanes * static_cast<double>(bits);
    const Value start = columns / kStripWidth * strip_size + first_bit / 16 * 8 + remainder(columns, kLanes) * 2;
    const auto codes = [&](const Ints& of_rows) {
      const Value elements = cast(gather(weights, start + int32s(of_rows)), Type::kInt32) ^ 0x8000;
      return shift_right(elements, remainder(first_bit, 16)) & ((1 << bits) - 1);
    };
    return cast(bits == 8 ? codes(offsets[0]) : codes(offsets[0]) + codes(offsets[1]) * 16, Type::kUInt8);
  };
}

// A layer's weights, seen as a table with a row for each of its columns.
struct Layer {
  Value weights;
  Dims table_dims;
  size_t element_size;
  ColumnReader read;
};

std::optional<Layer> layer_of(const Node& node) {
  if (!node.is(kPackedConv) && !node.is(kStripDense) && !node.is(kMatMulInteger)) return {};
  const Value weights = node.inputs[1];
  if (!weights.is_constant() || weights->bytes->size() < kLeastTableBytes) return {};
  if (node.is(kStripDense)) {
    const auto params = unpack_params<fb::StripsT>(node);
    const int64_t length = node.kernel == &slot::dense_w8a16 ? params.depth : params.depth / 2;
    return Layer{weights, {params.columns, length}, 1, strip_columns(node)};
  }
  const int64_t count = weights.dim(-1);
  ColumnReader read = panel_columns(weights.dim(-2), count, node.is(kPackedConv) ? int64_t{kPanelWidth} : count);
  if (std::ranges::count(node.helpers, &slot::panels_raised_f16) != 0) {
    read = [raised = read](Value panels, Value columns) { return raised(panels, columns) / kRaisedBy; };
  }
  return Layer{weights, {count, weights.dim(-2)}, size_of(weights.type()), read};
}

// Bytes may be signed on one side and offset by 128 on the other.
Value rows_from(const Layer& layer, Value weights, Value columns, Type type, bool flipped) {
  const Value rows = layer.read(flat(weights), unsqueeze(cast(columns, Type::kInt32), {-1}));
  return reinterpret(flipped ? reinterpret(rows, Type::kUInt8) ^ 0x80 : rows, type);
}

bool holds_table(const Layer& layer, const Array& table, bool flipped) {
  const int64_t stride = std::max<int64_t>(kElementsCheckedAtOnce / table.dims[1], 1);
  const size_t row_bytes = table.bytes->size() / static_cast<size_t>(table.dims[0]);
  const Array weights = layer.weights.array();
  // The first row alone rules out most.
  for (int64_t begin = 0, end = 1; begin < table.dims[0]; begin = end, end = std::min(end + stride, table.dims[0])) {
    const Graph scratch(Graph::active().options);
    const Array rows =
        rows_from(layer, constant(weights), constant(axis_range(begin, end)), table.type, flipped).array();
    if (std::memcmp(rows.bytes->data(), &(*table.bytes)[static_cast<size_t>(begin) * row_bytes], rows.bytes->size()) !=
        0)
      return false;
  }
  return true;
}

bool reads_large_table(const Node& node) {
  if (!node.is(kGather) || axis_of(node) != 0) return false;
  const Value table = node.in(kGather.x);
  return table.is_constant() && table.rank() == 2 && table->bytes->size() >= kLeastTableBytes;
}

struct Tie {
  const Layer* layer;
  bool flipped;
};

std::optional<Tie> find_tie(const Array& table, const std::vector<Layer>& layers) {
  for (const Layer& layer : layers) {
    if (layer.table_dims != table.dims || layer.element_size != size_of(table.type)) continue;
    if (holds_table(layer, table, false)) return Tie{&layer, false};
    if (layer.element_size == 1 && holds_table(layer, table, true)) return Tie{&layer, true};
  }
  return {};
}

}  // namespace

void tie_weights(Graph& graph) {
  // The list of row numbers below would take RAM to save flash.
  if (graph.options.for_microcontroller) return;
  std::vector<Layer> layers;
  std::map<const ValueData*, uint32_t> lookups;
  graph.for_each_node([&](Node& node) {
    if (const std::optional<Layer> layer = layer_of(node)) layers.push_back(*layer);
    if (reads_large_table(node)) ++lookups[node.in(kGather.x).operator->()];
  });
  // A table that is also read in another way has to stay.
  std::erase_if(lookups, [](const auto& entry) { return entry.first->uses != entry.second; });
  if (lookups.empty()) return;

  std::map<const Bytes*, std::optional<Tie>> ties;
  graph.rewrite([&](Node& node) -> Values {
    if (!reads_large_table(node) || !lookups.contains(node.in(kGather.x).operator->())) return {};
    const Value table = node.in(kGather.x);
    const auto [entry, is_new] = ties.try_emplace(table->bytes.get());
    if (is_new) entry->second = find_tie(table.array(), layers);
    const std::optional<Tie>& tie = entry->second;
    if (!tie || tie->layer->table_dims != table.dims()) return {};
    // Looking the numbers up checks them, and counts negative ones from the end.
    const Value columns = gather(iota(table.dim(0)), node.in(kGather.indices));
    return {rows_from(*tie->layer, tie->layer->weights, columns, table.type(), tie->flipped)};
  });
}

}  // namespace mote::convert
