// Keeps a recurrent layer from holding what it does not need of all its times at once.
#include <algorithm>

#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/convert.h"
#include "converter/graph/params.h"
#include "converter/passes/matching.h"
#include "converter/passes/passes.h"
#include "format/contracts/int8.h"
#include "format/contracts/linear.h"
#include "format/contracts/quantized.h"
#include "format/int8_generated.h"
#include "format/linear_generated.h"

namespace mote::convert {
namespace {

// Each run of times costs a few steps of its own.
constexpr int64_t kFewestTimes = 8;
constexpr int64_t kMostRuns = 16;

bool is_reversed(const Node& layer) { return unpack_params<fb::RecurrentT>(layer).reverse; }

// The hidden state of the time that the layer ends on is an output of its own.
Values read_last_state(const Node& gather) {
  const Value all = gather.inputs[0], index = gather.inputs[1];
  const Node* layer = produced_by(all, kRecurrent);
  if (layer == nullptr || all != layer->outputs[0] || layer->in(kRecurrent.lengths) || axis_of(gather) != 0) return {};
  const Dim times = all.dim(0);
  if (!is_known(times) || times == 0 || !index.scalar() || index.rank() != 0) return {};
  const auto wanted = static_cast<int64_t>(*index.scalar());
  if ((wanted < 0 ? wanted + times : wanted) != (is_reversed(*layer) ? 0 : times - 1)) return {};
  return {layer->outputs[1]};
}

// The node that gives `value` [T, B, anything], if it does so for each time by itself and for nothing else.
const Node* by_time(Value value) {
  const Node* node = fusable(value);
  if (node == nullptr || value.rank() != 3) return nullptr;
  if (node->is(kElementwise)) return node->inputs.size() == 1 ? node : nullptr;
  if (node->is(kStripDense)) return node;
  if (node->is(kInt8Conv)) return unpack_params<fb::Int8ConvT>(*node).rows ? nullptr : node;
  return node->is(kPackedConv) && conv_facts(*node).window.kernel.empty() ? node : nullptr;
}

// Some times of a value, computed from those of the input of the nearest product.
Value times_of(Value value, int64_t first, int64_t count, bool is_input = false) {
  const Node* node = is_input ? nullptr : by_time(value);
  if (node == nullptr) return slice(value, 0, first, first + count);
  Values inputs = node->inputs;
  inputs[0] = times_of(inputs[0], first, count, !node->is(kElementwise));
  return emit_like(*node, inputs, {count, value.dim(1), value.dim(2)});
}

// The input's share of the gates is three or four times as large as the layer's result.
Values split_into_runs(const Node& layer) {
  const Value gates = layer.in(kRecurrent.gates);
  const Dim times = gates.dim(0);
  if (by_time(gates) == nullptr || layer.in(kRecurrent.lengths) || !is_known(times) || times <= kFewestTimes) return {};
  const int64_t length = std::max(kFewestTimes, (times + kMostRuns - 1) / kMostRuns);
  const bool reversed = is_reversed(layer);
  Values results = {Value(), layer.in(kRecurrent.hidden), layer.in(kRecurrent.cell)};
  Values pieces;
  for (int64_t done = 0; done < times; done += length) {
    const int64_t count = std::min(length, times - done);
    const int64_t first = reversed ? times - done - count : done;
    Node run = layer;
    run.inputs.resize(std::max<size_t>(run.inputs.size(), kRecurrent.cell + 1));
    run.inputs[kRecurrent.gates] = times_of(gates, first, count);
    std::vector<ResultType> types;
    for (size_t output = 0; output < layer.outputs.size(); ++output) {
      types.push_back({Type::kFloat32, layer.outputs[output].dims()});
      if (output > 0) run.inputs[kRecurrent.hidden + output - 1] = results[output];
    }
    types[0].dims[0] = count;
    results = emit(std::move(run), types);
    pieces.insert(reversed ? pieces.begin() : pieces.end(), results[0]);
  }
  results[0] = concat(pieces, 0);
  return results;
}

}  // namespace

void shorten_recurrences(Graph& graph) {
  graph.rewrite([](Node& node) { return node.is(kGather) ? read_last_state(node) : Values{}; });
  if (!graph.options.for_microcontroller) return;
  graph.rewrite([](Node& node) { return node.is(kRecurrent) ? split_into_runs(node) : Values{}; });
}

}  // namespace mote::convert
