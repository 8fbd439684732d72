#include "converter/bands/arrange.h"

#include <algorithm>

#include "converter/builders/movement.h"
#include "converter/graph/params.h"
#include "format/contracts/linear.h"
#include "format/contracts/reduction.h"
#include "format/linear_generated.h"
#include "format/movement_generated.h"
#include "format/reduction_generated.h"

namespace mote::convert {
namespace {

// Of fb::WeightLayout::Panels8.
constexpr int64_t kPanelColumns = 8;
constexpr int64_t kMostSlices = 8;

bool reads(const Node& reader, const Node& writer) {
  return std::ranges::find_first_of(reader.inputs, writer.outputs) != reader.inputs.end();
}

bool shrinks(const Node& node) {
  uint64_t read = 0;
  uint64_t written = 0;
  for (const Value input : node.inputs) read += input && !input.is_static() ? bytes_in(input) : 0;
  for (const Value output : node.outputs) written += bytes_in(output);
  return 3 * written <= 2 * read;
}

// The convolution whose result `node` reduces, if its channels can be computed apart, and that is worth doing twice.
const Node* reduced_conv(const Node& node) {
  const Node* conv = node.is(kReduce) && node.program.empty() ? produced_by(node.in(kReduce.x), kPackedConv) : nullptr;
  if (conv == nullptr || !conv->helpers.empty() || conv->program_inputs != 0) return nullptr;
  const Value y = conv->outputs[0];
  const Value weights = conv->in(kPackedConv.weights);
  const Value bias = conv->in(kPackedConv.bias);
  // Each channel is summed in one order, however many there are, unless it is alone.
  const bool divides = weights.is_constant() && (!bias || bias.is_constant()) && weights.dim(0) == 1 &&
                       weights.dim(2) % kPanelColumns == 0 && weights.dim(2) > kPanelColumns &&
                       unpack_params<fb::ReduceT>(node).end < y.rank();
  return divides && bytes_in(y) > 2 * bytes_in(conv->in(kPackedConv.x)) && bytes_in(conv->in(kPackedConv.x)) != 0
             ? conv
             : nullptr;
}

// Some of a bias, or whole panels of weights.
Value columns_of(Value constants, Span columns) {
  const size_t column_bytes = constants->bytes->size() / constants.dim(-1);
  const uint8_t* bytes = constants->bytes->data();
  Dims dims = constants.dims();
  dims.back() = columns.size();
  return constant(Array::of_bytes(constants.type(), dims,
                                  {bytes + columns.begin * column_bytes, bytes + columns.end * column_bytes}));
}

void feed_apart(const Node& conv, const Node& reduction, std::deque<Node>& added) {
  const int axis = static_cast<int>(conv.outputs[0].rank()) - 1;
  const int64_t channels = conv.outputs[0].dim(axis);
  const int64_t width = (channels / kPanelColumns + kMostSlices - 1) / kMostSlices * kPanelColumns;
  fb::AlongT along;
  along.axis = static_cast<uint8_t>(axis);
  Node joined = make_node(slot::concat, {}, along);
  joined.outputs = reduction.outputs;
  joined.origin = reduction.origin;
  joined.source_axes = reduction.source_axes;
  for (int64_t first = 0; first < channels; first += width) {
    const Span columns = {first, std::min(first + width, channels)};
    Node& slice = added.emplace_back(conv);
    for (const auto input : {kPackedConv.weights, kPackedConv.bias}) {
      if (conv.in(input)) slice.inputs[input] = columns_of(conv.in(input), columns);
    }
    slice.outputs = {band_like(conv.outputs[0], axis, columns.size())};
    Node& part = added.emplace_back(reduction);
    part.inputs = slice.outputs;
    part.outputs = {band_like(reduction.outputs[0], axis, columns.size())};
    joined.inputs.push_back(part.outputs[0]);
  }
  added.push_back(std::move(joined));
}

}  // namespace

Nodes in_frugal_order(Nodes nodes) {
  for (auto node = nodes.begin(); node != nodes.end(); ++node) {
    if (!shrinks(**node)) continue;
    const auto source = std::find_if(std::reverse_iterator(node), nodes.rend(),
                                     [&](const Node* other) { return reads(**node, *other); });
    std::rotate(source.base(), node, node + 1);
  }
  for (auto node = nodes.end(); node != nodes.begin();) {
    if (shrinks(**--node)) continue;
    const auto reader = std::find_if(node + 1, nodes.end(), [&](const Node* other) { return reads(*other, **node); });
    // What is tiny beside its reader would only come between the layers of a chain.
    if (reader != nodes.end() && 16 * bytes_in((*node)->outputs[0]) >= bytes_in((*reader)->outputs[0]))
      std::rotate(node, node + 1, reader);
  }
  return nodes;
}

Nodes with_reductions_fed_apart(const Nodes& nodes, std::deque<Node>& added) {
  Nodes result;
  for (const Node* node : nodes) {
    const Node* conv = reduced_conv(*node);
    const size_t first = added.size();
    if (conv != nullptr) feed_apart(*conv, *node, added);
    for (size_t index = first; index < added.size(); ++index) result.push_back(&added[index]);
    if (conv == nullptr) result.push_back(node);
    const bool is_unread = conv != nullptr && conv->outputs[0]->uses == 1;
    if (is_unread) std::erase(result, conv);
  }
  return result;
}

}  // namespace mote::convert
