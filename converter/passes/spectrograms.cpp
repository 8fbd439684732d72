// Moves what follows a short-time transform into its kernel: the power, its root, and bands such as mel filters.
#include <algorithm>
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

Value with_bin_value(const Node& node, const Trail& trail, const Node* source, fb::BinValue value) {
  if (source == nullptr || !trail.is_fusable(node)) return {};
  auto params = unpack_params<fb::SpectrogramT>(*source);
  params.value = value;
  return changed(*source, params, node.outputs[0].dims());
}

Value fuse_bin_value(const Node& node) {
  Trail trail(node);
  if (function_of(node) == fn::kSqrt) {
    return with_bin_value(node, trail, trail.spectrogram(node.inputs[0], fb::BinValue::Power), fb::BinValue::Magnitude);
  }
  const bool is_square = function_of(node) == fn::kMul && node.inputs[0] == node.inputs[1];
  const Node* source =
      is_square ? trail.spectrogram(node.inputs[0], fb::BinValue::Magnitude) : power_source(trail, node);
  return with_bin_value(node, trail, source, fb::BinValue::Power);
}

// matmul(x, weights), for static weights [bins, bands] whose columns are zero outside a short stretch.
Value with_bands(const Node& node, Trail& trail, Value x, Value weights) {
  const Node* source = trail.spectrogram(x, fb::BinValue::Power);
  if (source == nullptr) source = trail.spectrogram(x, fb::BinValue::Magnitude);
  if (source == nullptr || !trail.is_fusable(node) || weights.type() != Type::kFloat32) return {};
  auto params = unpack_params<fb::SpectrogramT>(*source);
  if (x.dim(-1) != params.bins || weights.dim(0) != params.bins || weights.dim(1) < 1) return {};
  const std::vector<double> by_band = transpose(weights, {1, 0}).array().to_reals();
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

Value fuse_bands(const Node& node) {
  Trail trail(node);
  if (node.is(kConv)) {
    const Value weights = node.in(kConv.weights);
    const bool is_dense = weights.is_static() && weights.rank() == 2;
    const Value y = is_dense ? with_bands(node, trail, node.in(kConv.x), weights) : Value();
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
