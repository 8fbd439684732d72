// Where only the last index of an axis is read, such as a language model's logits for the last position, the nodes
// before compute only that. It goes back as far as it is exact: through nodes that keep the indices of that axis apart,
// and whose results nothing else reads.
#include <algorithm>
#include <map>

#include "converter/builders/chain.h"
#include "converter/builders/control.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/builders/sizes.h"
#include "converter/convert.h"
#include "converter/graph/params.h"
#include "converter/passes/matching.h"
#include "converter/passes/passes.h"
#include "format/contracts/linear.h"
#include "format/contracts/quantized.h"
#include "format/contracts/reduction.h"
#include "format/movement_generated.h"

namespace mote::convert {
namespace {

// In place of an axis: all of the tensor is read.
constexpr int64_t kWhole = -1;

bool takes_last(const Node& node) {
  if (!node.is(kGather)) return false;
  const Value indices = node.in(kGather.indices);
  return indices.scalar() == -1 && indices.rank() == 1;
}

// The operand's axis that lines up with the result's, as in broadcasting.
int64_t aligned(Value operand, Value result, int64_t axis) {
  const int64_t own = operand ? axis + operand.rank() - result.rank() : kWhole;
  return own < 0 || operand.dim(own) == 1 ? kWhole : own;
}

// The axis of a view's operand that has the same size and the same number of elements after it.
int64_t viewed_axis(Value x, Value view, int64_t axis) {
  const auto inner = [](Value of, int64_t at) {
    return dim_product(Dims(of.dims().begin() + at + 1, of.dims().end()));
  };
  for (int64_t own = 0; own < x.rank(); ++own) {
    if (x.dim(own) == view.dim(axis) && inner(x, own) == inner(view, axis)) return own;
  }
  return kWhole;
}

// For each input, the axis that `axis` of the result comes from. Empty where the node mixes the indices of that axis.
Ints source_axes(const Node& node, int64_t axis) {
  const auto is_ranked = [](Value input) { return !input || input->ranked; };
  if (node.outputs.size() != 1 || !std::ranges::all_of(node.inputs, is_ranked)) return {};
  const Value result = node.outputs[0];
  const int64_t last = result.rank() - 1;
  Ints axes(node.inputs.size(), kWhole);
  const auto line_up = [&](size_t input) {
    if (input < axes.size()) axes[input] = aligned(node.inputs[input], result, axis);
  };
  if (node.is(kElementwise) || (node.is(kConcat) && axis != axis_of(node))) {
    for (size_t input = 0; input < axes.size(); ++input) line_up(input);
  } else if (node.is(kSoftmax) || node.is(kNormalize) || (node.is(kConv) && conv_facts(node).window.kernel.empty())) {
    if (axis != last) line_up(0);
  } else if (node.is(kReduce)) {
    if (result.dim(axis) != 1) line_up(0);
  } else if (node.is(kMatMul) || node.is(kPlainMatMul)) {
    if (axis != last) line_up(kMatMul.a);
    if (axis != last - 1) line_up(kMatMul.b);
  } else if (node.is(kMatMulInteger) && axis != last && node.in(kMatMulInteger.b).rank() == 2) {
    line_up(kMatMulInteger.a);
    if (const Value zero = node.in(kMatMulInteger.a_zero_points); zero && dim_product(zero.dims()) != 1)
      line_up(kMatMulInteger.a_zero_points);
  } else if (node.is(kTranspose)) {
    axes[0] = permutation_of(node)[static_cast<size_t>(axis)];
  } else if (node.is(kView) && node.inputs[0].type() == result.type()) {
    axes[0] = viewed_axis(node.inputs[0], result, axis);
  }
  return std::ranges::count(axes, kWhole) == std::ssize(axes) ? Ints() : axes;
}

class LastIndex {
 public:
  explicit LastIndex(Graph& graph) : graph_(graph) {}

  void run() {
    graph_.rewrite([](Node&) { return Values{}; });
    for (const Value result : graph_.main.results) read(result, kWhole);
    survey(graph_.main);
    graph_.rewrite([&](Node& node) { return shorten(node); });
  }

 private:
  void read(Value value, int64_t axis) {
    if (!value) return;
    int64_t& wanted = wanted_.try_emplace(value.operator->(), axis).first->second;
    if (wanted != axis || !value->ranked || value.is_static()) wanted = kWhole;
  }

  int64_t wanted(Value value) const {
    const auto found = wanted_.find(value.operator->());
    return found != wanted_.end() ? found->second : kWhole;
  }

  // Going backwards, all of a value's readers are seen before its node.
  void survey(const Block& block) {
    for (auto at = block.nodes.rbegin(); at != block.nodes.rend(); ++at) {
      const Node& node = **at;
      for (const Block& inner : node.blocks) {
        for (size_t index = 0; index < inner.results.size(); ++index)
          read(inner.results[index], node.is(kBranch) ? wanted(node.outputs[index]) : kWhole);
        survey(inner);
      }
      Ints axes;
      if (wanted(node.outputs[0]) != kWhole) axes = source_axes(node, wanted(node.outputs[0]));
      if (!axes.empty()) sources_[&node] = axes;
      if (takes_last(node)) axes = {axis_of(node)};
      axes.resize(node.inputs.size(), kWhole);
      for (size_t input = 0; input < axes.size(); ++input) read(node.inputs[input], axes[input]);
    }
  }

  Value last_of(Value value, int64_t axis) const {
    const auto found = shortened_.find(value.operator->());
    if (found != shortened_.end()) return found->second;
    return value.dim(axis) == 1 ? value : gather(value, constant(Ints{-1}), axis);
  }

  // The long forms stay until nothing reads them, but a branch's results change in place.
  Values shorten(Node& node) {
    if (takes_last(node) && shortened_.contains(node.inputs[0].operator->()))
      return {last_of(node.inputs[0], axis_of(node))};
    for (size_t index = 0; node.is(kBranch) && index < node.outputs.size(); ++index) {
      const Value output = node.outputs[index];
      const int64_t axis = wanted(output);
      if (axis == kWhole) continue;
      for (Block& arm : node.blocks) {
        graph_.build_in(arm, [&] { arm.results[index] = last_of(arm.results[index], axis); });
        ++arm.results[index]->uses;
      }
      output->dims[static_cast<size_t>(axis)] = 1;
      output->sizes.reset();
      shortened_[output.operator->()] = output;
    }
    const auto sources = sources_.find(&node);
    if (sources == sources_.end()) return {};
    Values inputs = node.inputs;
    for (size_t input = 0; input < inputs.size(); ++input) {
      if (sources->second[input] != kWhole) inputs[input] = last_of(inputs[input], sources->second[input]);
    }
    const Value result = node.outputs[0];
    Dims dims = result.dims();
    dims[static_cast<size_t>(wanted(result))] = 1;
    shortened_[result.operator->()] = node.is(kView) ? view_of(inputs[0], node, dims) : emit_like(node, inputs, dims);
    return {};
  }

  Value view_of(Value x, const Node& view, const Dims& dims) const {
    if (const Value viewed = view_as(x, dims)) return viewed;
    // The sizes that are not known are ones that the model computes itself.
    const int64_t axis = wanted(view.outputs[0]);
    const Value sizes = view.in(kView.sizes);
    return reshape(x, shape({slice(sizes, 0, 0, axis), 1, slice(sizes, 0, axis + 1, int64_t{std::ssize(dims)})}),
                   unpack_params<fb::ViewT>(view).copy_zeros);
  }

  Graph& graph_;
  // The one axis along which all of a value's readers take the last index.
  std::map<const ValueData*, int64_t> wanted_;
  std::map<const Node*, Ints> sources_;
  std::map<const ValueData*, Value> shortened_;
};

}  // namespace

void compute_only_last(Graph& graph) {
  if (!graph.options.last.empty()) LastIndex(graph).run();
}

}  // namespace mote::convert
