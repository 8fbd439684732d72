// Moves what follows a short-time transform into its kernel: the power, its root, and bands such as mel filters.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "converter/builders/chain.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/builders/sizes.h"
#include "converter/builders/spectrogram.h"
#include "converter/builders/window.h"
#include "converter/graph/params.h"
#include "converter/passes/matching.h"
#include "converter/passes/passes.h"

namespace mote::convert {
namespace {

// Denser bands than this many weights a bin are quicker as a matrix product.
constexpr size_t kMostWeightsPerBin = 8;

// Follows values back to a spectrogram, and counts the reads on the way, so that it knows whether all could be fused
// away. Views are passed over: they keep the elements in order.
class Trail {
 public:
  explicit Trail(const Node& start) { enter(&start); }

  // The node that computes `value`, or a view of it, if it has this contract or is this function.
  template <class Kind>
  const Node* follow(Value value, const Kind& kind) {
    while (const Node* view = produced_by(value, kView)) {
      if (view->inputs[0].type() != value.type()) return nullptr;
      value = enter(view)->inputs[0];
    }
    return enter(produced_by(value, kind));
  }

  Value root_of_square(Value value) {
    const Node* product = follow(value, fn::kMul);
    return product != nullptr && product->inputs[0] == product->inputs[1] ? product->inputs[0] : Value();
  }

  // The tensor and the number of which `value` is this function, with the number last for a division. Otherwise `value`
  // itself and the number that changes nothing.
  std::pair<Value, float> with_number(Value value, FunctionId function, float neutral) {
    const std::optional<WithScalar> match = match_with_scalar(value, function);
    if (!match || (function == fn::kDiv && match->number_is_first)) return {value, neutral};
    enter(value->producer);
    return {match->tensor, match->number};
  }

  const Node* spectrogram(Value value, fb::BinValue wanted) {
    const Node* node = value ? follow(value, kSpectrogram) : nullptr;
    if (node == nullptr) return nullptr;
    const auto& params = *flatbuffers::GetRoot<fb::Spectrogram>(node->params.data());
    return params.value() == wanted && params.bands()->size() == 0 ? node : nullptr;
  }

  bool is_fusable(const Node& start) const {
    return std::ranges::all_of(nodes_, [&](const Node* node) {
      return node == &start || fusable(node->outputs[0], reads_.at(node->outputs[0].operator->())) != nullptr;
    });
  }

 private:
  const Node* enter(const Node* node) {
    if (node == nullptr || !nodes_.insert(node).second) return node;
    for (const Value input : node->inputs) {
      if (input) ++reads_[input.operator->()];
    }
    return node;
  }

  std::set<const Node*> nodes_;
  std::map<const ValueData*, int64_t> reads_;
};

// Whether neighbours along `axis` are pairs of neighbours in memory, as real and imaginary parts are.
bool holds_pairs(Value x, int64_t axis) {
  return x->ranked && x.dim(axis) == 2 && dim_product(Dims(x.dims().begin() + x.axis(axis) + 1, x.dims().end())) == 1;
}

struct Stretch {
  int64_t axis;
  int64_t start;
  int64_t count;
};

// Set for a slice of consecutive entries along one axis.
std::optional<Stretch> stretch_of(const Node& slice) {
  const auto number = [&](size_t input, double fallback) {
    return slice.in(input) ? slice.in(input).scalar() : fallback;
  };
  const auto axis = number(kSlice.axes, 0);
  const auto start = number(kSlice.starts, 0);
  if (!axis || !start || number(kSlice.steps, 1) != 1 || !slice.inputs[0]->ranked) return {};
  const int64_t along = slice.inputs[0].axis(static_cast<int64_t>(*axis));
  const Dim size = slice.inputs[0].dim(along);
  if (!is_known(size) || std::abs(*start) > static_cast<double>(size)) return {};
  return Stretch{along, static_cast<int64_t>(*start) + (*start < 0 ? size : 0), slice.outputs[0].dim(along)};
}

// The real or the imaginary parts of a spectrogram's bins, up to their sign.
struct Part {
  const Node* spectrogram = nullptr;
  int64_t index = 0;
};

Part part_of(Trail& trail, Value value) {
  if (!value) return {};
  if (const Node* negation = trail.follow(value, fn::kNeg)) return part_of(trail, negation->inputs[0]);
  if (const Node* picked = trail.follow(value, kGather)) {
    const std::optional<double> index = picked->inputs[1].scalar();
    if (!index || std::abs(*index + 0.5) > 2 || !holds_pairs(picked->inputs[0], axis_of(*picked))) return {};
    return {trail.spectrogram(picked->inputs[0], fb::BinValue::Complex), static_cast<int64_t>(*index) & 1};
  }
  const Node* sliced = trail.follow(value, kSlice);
  const std::optional<Stretch> stretch = sliced != nullptr ? stretch_of(*sliced) : std::nullopt;
  if (!stretch) return {};
  const Value whole = sliced->inputs[0];
  if (stretch->count == 1 && holds_pairs(whole, stretch->axis)) {
    return {trail.spectrogram(whole, fb::BinValue::Complex), stretch->start};
  }
  // One of the two halves that a convolution gave.
  const Node* halves = produced_by(whole, kConcat) != nullptr ? trail.follow(whole, kConcat) : nullptr;
  if (halves == nullptr || halves->inputs.size() != 2 || whole.axis(axis_of(*halves)) != stretch->axis ||
      !same_dims(halves->inputs[0], halves->inputs[1]) || halves->inputs[0].dim(stretch->axis) != stretch->count ||
      (stretch->start != 0 && stretch->start != stretch->count)) {
    return {};
  }
  return part_of(trail, halves->inputs[stretch->start == 0 ? 0 : 1]);
}

// The spectrogram whose bins' squared parts the node adds up.
const Node* power_source(Trail& trail, const Node& node) {
  if (function_of(node) == fn::kAdd && same_dims(node.inputs[0], node.inputs[1])) {
    const Part a = part_of(trail, trail.root_of_square(node.inputs[0]));
    const Part b = part_of(trail, trail.root_of_square(node.inputs[1]));
    return a.spectrogram == b.spectrogram && a.index != b.index ? a.spectrogram : nullptr;
  }
  const std::optional<ReduceFacts> facts = node.is(kReduce) ? reduce_facts(node) : std::nullopt;
  if (!facts || facts->reduction != Reduction::kSum || facts->axes.size() != 1 ||
      !holds_pairs(node.inputs[0], facts->axes[0])) {
    return nullptr;
  }
  return trail.spectrogram(trail.root_of_square(node.inputs[0]), fb::BinValue::Complex);
}

Value changed(const Node& source, const fb::SpectrogramT& params, const Dims& dims) {
  return view_as(spectrogram(source.in(kSpectrogram.x), source.in(kSpectrogram.window), params), dims);
}

Value with_bin_value(const Node& node, const Trail& trail, const Node* source, fb::BinValue value, float offset = 0) {
  if (source == nullptr || !trail.is_fusable(node)) return {};
  auto params = unpack_params<fb::SpectrogramT>(*source);
  // The square of a root is the power again only if nothing was added to it.
  if (params.power_offset != 0) return {};
  params.value = value;
  params.power_offset = offset;
  return changed(*source, params, node.outputs[0].dims());
}

// A power of 0.5 replaces minus infinity before it takes a root. No power of a bin is that.
Value without_guard(Trail& trail, Value value) {
  const Node* choice = produced_by(value, fn::kWhere);
  const auto test = choice != nullptr ? match_with_scalar(choice->inputs[0], fn::kEqual) : std::nullopt;
  if (!test || test->tensor != choice->inputs[2] || test->number != -INFINITY || !same_dims(value, test->tensor))
    return value;
  trail.follow(value, fn::kWhere);
  trail.follow(choice->inputs[0], fn::kEqual);
  return test->tensor;
}

Value fuse_bin_value(const Node& node) {
  Trail trail(node);
  if (function_of(node) == fn::kSqrt) {
    const auto [power, offset] = trail.with_number(without_guard(trail, node.inputs[0]), fn::kAdd, 0);
    if (!std::isfinite(offset)) return {};
    return with_bin_value(node, trail, trail.spectrogram(power, fb::BinValue::Power), fb::BinValue::Magnitude, offset);
  }
  if (function_of(node) == fn::kAbs && trail.spectrogram(node.inputs[0], fb::BinValue::Magnitude) != nullptr) {
    return node.inputs[0];
  }
  const bool is_square = function_of(node) == fn::kMul && node.inputs[0] == node.inputs[1];
  const Node* source =
      is_square ? trail.spectrogram(node.inputs[0], fb::BinValue::Magnitude) : power_source(trail, node);
  return with_bin_value(node, trail, source, fb::BinValue::Power);
}

// matmul(x, weights), for static weights [bins, bands] whose columns are zero outside a short stretch. A constant
// factor in front of it goes into the weights.
Value with_bands(const Node& node, Trail& trail, Value x, Value weights) {
  const auto [scaled, divisor] = trail.with_number(x, fn::kDiv, 1);
  const auto [bins, factor] = trail.with_number(scaled, fn::kMul, 1);
  const Node* source = trail.spectrogram(bins, fb::BinValue::Power);
  if (source == nullptr) source = trail.spectrogram(bins, fb::BinValue::Magnitude);
  if (source == nullptr || !trail.is_fusable(node) || weights.type() != Type::kFloat32) return {};
  auto params = unpack_params<fb::SpectrogramT>(*source);
  if (x.dim(-1) != params.bins || weights.dim(0) != params.bins || weights.dim(1) < 1) return {};
  std::vector<double> by_band = transpose(weights, {1, 0}).array().to_reals();
  if (!std::isnormal(factor) || !std::isnormal(divisor)) return {};
  for (double& weight : by_band) {
    const auto folded = static_cast<float>(weight * factor / divisor);
    if (!std::isfinite(folded) || (folded == 0 && weight != 0)) return {};
    weight = folded;
  }
  for (auto row = by_band.begin(); row != by_band.end(); row += params.bins) {
    auto first = row;
    auto end = row + params.bins;
    while (first != end && *first == 0) ++first;
    while (first != end && end[-1] == 0) --end;
    params.bands.insert(params.bands.end(), {static_cast<uint16_t>(first - row), static_cast<uint16_t>(end - first)});
    params.band_weights.insert(params.band_weights.end(), first, end);
  }
  if (params.band_weights.size() > kMostWeightsPerBin * params.bins) return {};
  Dims dims = x.dims();
  dims.back() = weights.dim(1);
  return changed(*source, params, dims);
}

// True of a dense layer too.
bool is_pointwise(const ConvFacts& facts) {
  const auto is_unpadded = [](const Ints& pads) { return std::ranges::count(pads, 0) == std::ssize(pads); };
  const Window& window = facts.window;
  return facts.groups == 1 && all_ones(window.kernel) && all_ones(window.strides) && is_unpadded(window.pads_before) &&
         is_unpadded(window.pads_after);
}

Value fuse_bands(const Node& node) {
  Trail trail(node);
  if (node.is(kConv)) {
    const Value weights = node.in(kConv.weights);
    if (!weights.is_static() || !is_pointwise(conv_facts(node))) return {};
    const Value y = with_bands(node, trail, node.in(kConv.x), merge_axes(weights, 0, weights.rank() - 1));
    return y && node.in(kConv.bias) ? y + node.in(kConv.bias) : y;
  }
  // With the bins in rows, the filters come first in the product.
  const Value filters = node.inputs[0];
  const Node* swap = produced_by(node.inputs[1], kTranspose);
  if (swap == nullptr || !filters.is_static() || filters.rank() != 2) return {};
  const Ints order = permutation_of(*swap);
  if (order.size() < 2 || order[order.size() - 2] != std::ssize(order) - 1) return {};
  trail.follow(node.inputs[1], kTranspose);
  const Value y = with_bands(node, trail, swap->inputs[0], transpose(filters, {1, 0}));
  return y ? transpose(y, order) : y;
}

}  // namespace

void fuse_spectrograms(Graph& graph) {
  bool has_any = false;
  graph.for_each_node([&](const Node& node) { has_any |= node.is(kSpectrogram); });
  if (!has_any) return;
  const bool changed = graph.rewrite([](Node& node) -> Values {
    if (node.outputs.size() != 1 || !node.outputs[0]->ranked) return {};
    const Value result = node.is(kConv) || node.is(kMatMul) ? fuse_bands(node) : fuse_bin_value(node);
    return result ? Values{result} : Values{};
  });
  // A product with the filters first has left a transpose in front of what could be the kernel's epilogue.
  if (changed) sink_transposes(graph);
}

}  // namespace mote::convert
