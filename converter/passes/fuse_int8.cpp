// Turns dequantize -> operation -> quantize into integer-only kernels. It starts from each quantize and works
// backwards: clamps narrow the target's bounds, and operations that only move elements are redone on int8. Unsigned
// tensors are shifted to int8 on the way in and back on the way out, and those shifts cancel between layers.
#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "converter/builders/chain.h"
#include "converter/builders/indexing.h"
#include "converter/builders/int8.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/graph/graph.h"
#include "converter/passes/matching.h"
#include "converter/passes/passes.h"

namespace mote::convert {
namespace {

// Bounds the work done for one quantize, and the depth of recursion.
constexpr int kMaxNodes = 64;
// Enough for the colours of a picture.
constexpr int64_t kMostTables = 4;

// The scale, and the zero point as an int8, of a quantisation that the kernels can follow.
std::optional<Int8Target> encoding_of(const std::optional<Quantized>& match) {
  if (!match || !match->per_tensor() || !match->stored->ranked) return {};
  const Type type = match->stored.type();
  const float scale = match->scales[0];
  // With a larger scale, dequantising overflows.
  if ((type != Type::kInt8 && type != Type::kUInt8) || !(scale > 0) || !std::isfinite(scale * 255)) return {};
  return Int8Target{.scale = scale, .zero_point = match->zero_points[0] - (type == Type::kUInt8 ? 128 : 0)};
}

// The node behind a float32 value, unless something has been fused into it.
Node* plain_producer(Value real) {
  Node* node = real->producer;
  if (node == nullptr || real.type() != Type::kFloat32 || !real->ranked || node->outputs.size() != 1) return nullptr;
  return node->widen == nullptr && (node->is(kElementwise) || node->program.empty()) ? node : nullptr;
}

// A dequantize; or a cast of bytes, such as a camera's, which is one with a scale of 1.
std::optional<Quantized> match_stored(Value real) {
  const Node* cast = real.type() == Type::kFloat32 && !real.is_static() ? produced_by(real, fn::kCast) : nullptr;
  const Type type = cast != nullptr ? cast->inputs[0].type() : Type::kUndefined;
  if (type == Type::kInt8 || type == Type::kUInt8) return Quantized{cast->inputs[0], real, {1}, {0}};
  return match_dequantize(real);
}

// Elementwise nodes that read one tensor, and constants that are one number or one for each of a few channels.
struct Function {
  bool collect(Value value, int depth = 0) {
    if (value.is_static()) return value->ranked && take_constant(value.dims());
    const Node* node = produced_by(value, kElementwise);
    if (node == nullptr || match_stored(value)) {
      if (!argument) argument = value;
      return argument == value && value->ranked;
    }
    if (std::ranges::count(nodes, node) != 0) return true;
    if (depth > kMaxNodes || std::ssize(nodes) > kMaxNodes) return false;
    if (!std::ranges::all_of(node->inputs, [&](Value input) { return collect(input, depth + 1); })) return false;
    nodes.push_back(node);
    return true;
  }

  bool take_constant(const Dims& dims) {
    const Dim count = dim_product(dims);
    if (count == 1) return true;
    const int64_t own_axis = std::ranges::find(dims, count) - dims.end();
    if (count < 1 || count > kMostTables || own_axis == 0) return false;
    if (channels > 1 && (channels != count || axis != own_axis)) return false;
    channels = count;
    axis = own_axis;
    return true;
  }

  Value argument;
  // In running order.
  std::vector<const Node*> nodes;
  int64_t channels = 1;
  // Theirs, counted from the end.
  int64_t axis = -1;
};

class Fuser {
 public:
  // What quantising `real` to `target` gives, computed in integers; or nothing.
  Value stored_form(Value real, const Int8Target& target) {
    if (++visited_ > kMaxNodes) return {};
    if (const auto x = dequantized(real)) return rescale(*x, target);
    if (real.is_static() && real.type() == Type::kFloat32) return stored_constant(real.array(), target);
    const Node* node = plain_producer(real);
    if (node == nullptr) return {};
    // The new nodes answer for the operation, not for the quantize.
    OriginId& origin = Graph::active().origin;
    const OriginId outer = std::exchange(origin, node->origin);
    const Value stored = node->is(kElementwise) ? elementwise(real, target) : operation(*node, target);
    origin = outer;
    return stored;
  }

 private:
  static std::optional<Int8Tensor> dequantized(Value real) {
    const auto match = match_stored(real);
    const auto encoding = encoding_of(match);
    if (!encoding) return {};
    return Int8Tensor{with_offset_type(match->stored, Type::kInt8), encoding->scale, encoding->zero_point};
  }

  static Value stored_constant(const Array& real, const Int8Target& target) {
    std::vector<int8_t> stored;
    for (const float value : real.view<float>()) stored.push_back(target.stored(value));
    return constant(real.dims, stored);
  }

  // An int8 tensor that stands for exactly these real numbers.
  std::optional<Int8Tensor> exact_form(Value real) {
    for (Value source = real;;) {
      if (const auto encoding = encoding_of(match_stored(source))) {
        const Value stored = stored_form(real, *encoding);
        if (!stored) return {};
        return Int8Tensor{stored, encoding->scale, encoding->zero_point};
      }
      const Node* node = plain_producer(source);
      if (node == nullptr) return {};
      const Node* clamp = produced_by(source, fn::kClamp);
      const bool is_relu = clamp != nullptr && clamp->program[0].alpha == 0 && clamp->program[0].beta == INFINITY;
      const bool pads_with_zero = node->is(kPad) && node->inputs.size() == 2;
      if (!only_moves(*node) && !is_max_pool(*node) && !is_relu && !pads_with_zero) return {};
      source = node->inputs[0];
    }
  }

  Value operation(const Node& node, const Int8Target& target) {
    if (only_moves(node) || node.is(kConcat) || node.is(kPad)) return movement(node, target);
    if (node.is(kConv)) return convolution(node, {}, target);
    if (is_max_pool(node)) {
      const Value x = stored_form(node.inputs[0], target);
      return x ? int8_max_pool(x, pool_facts(node).window) : x;
    }
    const auto reduction = node.is(kReduce) ? reduce_facts(node) : std::nullopt;
    const bool is_mean = reduction && reduction->reduction == Reduction::kMean &&
                         reduction->axes.back() - reduction->axes[0] + 1 == std::ssize(reduction->axes);
    if (!is_mean && !node.is(kPool) && !node.is(kSoftmax)) return {};
    const auto x = exact_form(node.inputs[0]);
    if (!x) return {};
    if (is_mean) return int8_mean(*x, reduction->axes[0], reduction->axes.back() + 1, target);
    return node.is(kPool) ? int8_mean_pool(*x, pool_facts(node), target) : int8_softmax(*x, target);
  }

  Value movement(const Node& node, const Int8Target& target) {
    Node moved = node;
    Values& inputs = moved.inputs;
    if (node.is(kPad) && pad_mode(node) == PadMode::kConstant && inputs.size() == 2) {
      inputs.push_back(constant<float>({}, {0}));
    }
    // The other inputs are sizes and indices, which are never floats.
    if (inputs[0].type() != Type::kFloat32) return {};
    for (Value& input : inputs) {
      if (input && input.type() == Type::kFloat32 && !(input = stored_form(input, target))) return {};
    }
    if (node.is(kTranspose)) return transpose(inputs[0], permutation_of(node));
    return emit(std::move(moved), Type::kInt8, node.outputs[0].dims());
  }

  // `addend` is a further bias, or empty.
  Value convolution(const Node& node, Value addend, const Int8Target& target) {
    const auto weights = match_dequantize(node.inputs[1]);
    const Dim outputs = node.outputs[0].dim(-1);
    if (!weights || outputs <= 0) return {};
    std::vector<double> biases(outputs);
    for (const Value bias : {node.inputs.size() > 2 ? node.inputs[2] : Value(), addend}) {
      if (!bias) continue;
      if (!bias.is_static() || bias.rank() > node.outputs[0].rank()) return {};
      const std::vector<double> values = bias.array().to_reals();
      if (values.size() != 1 && (values.size() != biases.size() || bias.dim(-1) != outputs)) return {};
      for (size_t i = 0; i < biases.size(); ++i) biases[i] += values[i % values.size()];
    }
    const auto x = exact_form(node.inputs[0]);
    return x ? int8_conv(*x, *weights, biases, conv_facts(node), target) : Value();
  }

  Value elementwise(Value real, const Int8Target& target) {
    if (const Node* clamp = produced_by(real, fn::kClamp)) {
      const Operation& bounds = clamp->program[0];
      if (std::isnan(bounds.alpha) || std::isnan(bounds.beta)) return {};
      // A table may meet NaN on the way, which a clamp keeps, so it must hold the clamp too.
      if (const Value stored = table(real, target)) return stored;
      if (may_be_nan(clamp->inputs[0])) return {};
      Int8Target narrower = target;
      narrower.high = target.stored(bounds.beta);
      narrower.low = std::min<int32_t>(target.stored(bounds.alpha), narrower.high);
      return stored_form(clamp->inputs[0], narrower);
    }
    if (const Value stored = table(real, target)) return stored;

    const Node* sum = produced_by(real, fn::kAdd);
    for (size_t side = 0; sum != nullptr && side < 2; ++side) {
      const Node* layer = plain_producer(sum->inputs[side]);
      if (layer != nullptr && layer->is(kConv)) return convolution(*layer, sum->inputs[1 - side], target);
    }
    const Node* product = produced_by(real, fn::kMul);
    const Node* node = sum != nullptr ? sum : (product != nullptr ? product : produced_by(real, fn::kSub));
    const auto a = node != nullptr ? exact_form(node->inputs[0]) : std::nullopt;
    const auto b = a ? exact_form(node->inputs[1]) : std::nullopt;
    if (!b) return {};
    return product != nullptr ? int8_multiply(*a, *b, target) : int8_add(*a, *b, sum != nullptr ? 1 : -1, target);
  }

  // A NaN quantises to the zero point, which narrower bounds would move. Only constants and tables can bring one in.
  static bool may_be_nan(Value real) {
    const Node* node = plain_producer(real);
    while (node != nullptr && (only_moves(*node) || is_max_pool(*node))) node = plain_producer(real = node->inputs[0]);
    if (node == nullptr || node->is(kConcat) || node->is(kPad)) return true;
    if (!node->is(kElementwise) || match_stored(real)) return false;
    return !produced_by(real, fn::kAdd) && !produced_by(real, fn::kSub) && !produced_by(real, fn::kMul) &&
           !produced_by(real, fn::kClamp);
  }

  // Any elementwise function of one quantised tensor, by running it on all 256 values.
  Value table(Value real, const Int8Target& target) {
    Function function;
    if (!function.collect(real)) return {};
    const auto& [argument, nodes, channels, axis] = function;
    if (!argument || argument.rank() != real.rank() || (channels > 1 && argument.dim(axis) != channels)) return {};
    const auto x = exact_form(argument);
    if (!x) return {};
    std::vector<float> values;
    for (int64_t bits = 0; bits < channels * 256; ++bits) {
      values.push_back(static_cast<float>(static_cast<int8_t>(bits) - x->zero_point) * x->scale);
    }
    std::map<const ValueData*, Value> results = {{argument.operator->(), constant({channels, 256}, values)}};
    for (const Node* node : nodes) {
      Values inputs;
      for (const Value input : node->inputs) {
        const auto found = results.find(input.operator->());
        inputs.push_back(found != results.end() ? found->second : reshape(folded(input), constant(Ints{-1, 1})));
      }
      results[node->outputs[0].operator->()] = emit_like(*node, inputs, {channels, 256});
    }
    const Value entries = stored_constant(results[real.operator->()].array(), target);
    return lookup(x->stored, reshape(entries, {-1}).array(), axis);
  }

  int visited_ = 0;
};

// Looks back through nodes that keep the meaning of the elements.
Value before_movement(Value value) {
  while (value->producer != nullptr && only_moves(*value->producer)) value = value->producer->inputs[0];
  return value;
}

// Calls `find` with each plain port's tensor, and gives the port the quantisation that it returns.
template <class Find>
void describe_ports(std::vector<Port>& ports, const Values& tensors, const Find& find) {
  size_t part = 0;
  for (Port& port : ports) {
    const std::optional<Quantized> match = port.part_count == 1 ? find(tensors[part]) : std::nullopt;
    part += port.part_count;
    if (!encoding_of(match)) continue;
    port.scale = match->scales[0];
    port.zero_point = match->zero_points[0];
  }
}

void describe_ports(Graph& graph) {
  std::multimap<const ValueData*, Quantized> readings;
  for (const Node* node : graph.main.nodes) {
    if (node->dead || !node->is(kElementwise)) continue;
    if (auto match = match_dequantize(node->outputs[0])) {
      readings.emplace(before_movement(match->stored).operator->(), *match);
    }
  }
  describe_ports(graph.inputs, graph.main.parameters, [&](Value input) -> std::optional<Quantized> {
    const auto [begin, end] = readings.equal_range(input.operator->());
    const bool agree = begin != end && std::all_of(begin, end, [first = begin](const auto& reading) {
                         return reading.second.scales == first->second.scales &&
                                reading.second.zero_points == first->second.zero_points;
                       });
    return agree ? std::optional(begin->second) : std::nullopt;
  });
  describe_ports(graph.outputs, graph.main.results,
                 [](Value output) { return match_quantize(before_movement(output)); });
}

}  // namespace

void fuse_int8(Graph& graph) {
  describe_ports(graph);
  graph.rewrite([](Node& node) -> Values {
    const auto match = node.is(kElementwise) ? match_quantize(node.outputs[0]) : std::nullopt;
    const auto target = encoding_of(match);
    const Value stored = target ? Fuser().stored_form(match->real, *target) : Value();
    return stored ? Values{with_offset_type(stored, match->stored.type())} : Values{};
  });
}

}  // namespace mote::convert
