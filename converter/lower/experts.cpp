// Mixtures of experts, of com.microsoft. Each expert is a pair of dense layers with its own constant weights, which run
// on just the tokens routed to it. So an expert that no token chose costs no arithmetic, and quantised ones stay small.
#include <cmath>
#include <functional>

#include "converter/builders/axes.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/heads.h"
#include "converter/builders/indexing.h"
#include "converter/builders/integer_product.h"
#include "converter/builders/movement.h"
#include "converter/builders/quantization.h"
#include "converter/builders/reduction.h"
#include "converter/builders/window.h"
#include "converter/import/context.h"
#include "runtime/core/tensor.h"

namespace mote::convert {
namespace {

constexpr int64_t kMostExperts = 4096;

// Both are [tokens, k].
struct Routes {
  Value experts;
  Value weights;
};

// The k best experts of each token. Of equals, onnxruntime takes the later.
Value best_experts(const Context& c) {
  const Value logits = with_rank(c.floats(1), 2, "router_probs");
  return size_along(logits, 1) - 1 - top_k(flip(logits, 1), integer(c.integer("k", 1)), 1, true)[1];
}

Routes routes_by(const Context& c, Value experts, Value all_weights) {
  const Value weights = gather_elements(all_weights, experts, 1);
  return {experts, c.flag("normalize_routing_weights") ? weights / reduce(Reduction::kSum, weights, {1}) : weights};
}

Value activated(const Context& c, Value x) {
  enum Kind : uint8_t { kRelu, kGelu, kSilu, kIdentity };
  const int kind = c.choice("activation_type", {"relu", "gelu", "silu", "identity", "swiglu"});
  if (kind == kRelu) return relu(x);
  if (kind == kGelu) return gelu_tanh(x);
  if (kind == kSilu) return swish(x, 1);
  if (kind == kIdentity) return x;
  if (c.integer("swiglu_fusion", 0) != 1 || c.flag("swiglu_limit_after_activation")) {
    unsupported("SwiGLU is supported only with swiglu_fusion 1, and with its limit before the activation");
  }
  const double limit = c.real("swiglu_limit", INFINITY);
  const Value pairs = split_axis(x, 1, {size_along(x, 1) / 2, 2});
  const Value gate = swish(clamp(pick(pairs, 2, 0), -INFINITY, limit), c.real("activation_alpha", 1));
  return gate * (clamp(pick(pairs, 2, 1), -limit, limit) + c.real("activation_beta", 0));
}

struct Layer {
  // One expert's float weights [outputs, depth].
  std::function<Value(int64_t expert, Value depth)> weights;
  // Optional: [experts, outputs].
  Value biases;

  Value apply(int64_t expert, Value x, Value depth) const {
    const Value y = matmul(x, transpose(weights(expert, depth), {1, 0}));
    return biases ? y + pick(biases, 0, expert) : y;
  }
};

Value mix_experts(const Context& c, const Routes& routes, const Layer& first, const Layer& second) {
  const Dim count = with_rank(c[2], 3, "fc1_experts_weights").dim(0);
  if (!is_known(count)) unsupported("the number of experts must be known at conversion");
  if (count < 1 || count > kMostExperts) unsupported("there are ", count, " experts, not from 1 to ", kMostExperts);
  expect_rank(c.floats(0), "the input", 2, 3);
  const Value x = merge_axes(c[0], 0, c[0].rank() - 1);
  require(equal(size_along(c[1], 0), size_along(x, 0)) & equal(size_along(c[1], 1), integer(count)),
          "router_probs must have a row for each token and a column for each expert");

  // Sorted by expert, each one's routes are a slice.
  const Value choices = flat(routes.experts);
  const Value order = top_k(choices, size_along(choices, 0), 0, false)[1];
  const Value inputs = gather(x, order / size_along(routes.experts, 1));
  const Value loads = scatter_elements(full(shape({count + 1}), Type::kInt64, 0), choices + 1,
                                       full(shape_of(choices), Type::kInt64, 1), 0, Combine::kAdd);
  const Values bounds = split(cumulative_sum(loads, 0), 0, count + 1);
  Values outputs;
  for (int64_t expert = 0; expert < count; ++expert) {
    const Value own = slice(inputs, 0, bounds[expert], bounds[expert + 1]);
    const Value hidden = activated(c, first.apply(expert, own, size_along(x, 1)));
    outputs.push_back(second.apply(expert, hidden, size_along(hidden, 1)));
  }
  const Value places = scatter_elements(order, order, iota(size_along(order, 0)), 0);
  const Value answers = gather(concat(outputs, 0), reshape(places, shape_of(routes.experts)));
  // As in onnxruntime, a route without a positive weight is not taken.
  const Value weights = unsqueeze(routes.weights, {2});
  const Value shares = where(less_equal(weights, 0), 0, answers * weights);
  return reshape(reduce(Reduction::kSum, shares, {1}, false), shape_of(c[0]));
}

// onnxruntime's CPU kernels ignore use_sparse_mixer. Older files give the same bytes a shape with its axes swapped, so
// only the number of elements is trusted.
Results mixture_of_experts(Context& c) {
  if (c.has(6) || c.has(7)) unsupported("fc3 is not supported");
  const auto layer = [&](size_t input) {
    const Value all = c.floats(input);
    return Layer{[all](int64_t expert, Value depth) { return reshape(pick(all, 0, expert), {-1, depth}); },
                 c.optional(input + 1)};
  };
  return mix_experts(c, routes_by(c, best_experts(c), softmax(c[1], 1)), layer(2), layer(4));
}

// The numbers of `bits` each along the last axis of some bytes, low bits first.
Value unpacked(Value bytes, int64_t bits, Value count) {
  if (bytes.type() != Type::kUInt8) invalid("packed data is ", bytes.type(), ", but it must be uint8");
  Value numbers = unpack_bits(bytes, bits == 3 ? 1 : bits);
  if (bits == 3) {
    const auto bit = [&](int64_t index) { return slice(numbers, -1, index, count * 3, 3); };
    numbers = bit(0) + bit(1) * 2 + bit(2) * 4;
  }
  numbers = slice(numbers, -1, 0, count);
  return numbers.is_static() ? folded(numbers) : numbers;
}

// The inputs that hold one quantised layer.
struct StoredLayer {
  size_t weights;
  size_t zero_points;
  size_t global_scale;
  const char* bits;
};

int64_t bits_of(const Context& c, const StoredLayer& stored) {
  return c.integer(stored.bits, c.integer("expert_weight_bits", 4));
}

// `levels` [outputs, depth] with `scales` [outputs, blocks]. The zero points are one number, or shaped as the scales.
Value real_weights(Value levels, Value scales, Value zero_points) {
  if (!is_known(levels.dim(1)) || !is_known(scales.dim(1)) || scales.dim(1) == 0) {
    unsupported("the shapes of the experts' weights and scales must be known at conversion");
  }
  return dequantize(levels, scales, zero_points, {1, levels.dim(1) / scales.dim(1)});
}

Value integer_weights(const Context& c, const StoredLayer& stored, int64_t expert, Value depth) {
  const int64_t bits = bits_of(c, stored);
  if (bits != 2 && bits != 3 && bits != 4 && bits != 8) unsupported("weights of ", bits, " bits are not supported");
  const Value rows = reshape(pick(c[stored.weights], 0, expert), {-1, (depth * integer(bits) + 7) / 8});
  const Value scales = pick(c.floats(stored.weights + 1), 0, expert);
  const auto by_row = [&](Value x) { return reshape(x, {size_along(rows, 0), -1}); };
  const Value zero_points = c.has(stored.zero_points)
                                ? by_row(unpacked(pick(c[stored.zero_points], 0, expert), bits, size_along(scales, -1)))
                                : scalar(Type::kUInt8, 1 << (bits - 1));
  return real_weights(unpacked(rows, bits, depth), by_row(scales), zero_points);
}

// Twice each float4 value is a small integer, so these weights can stay narrow too.
Value float4_weights(const Context& c, const StoredLayer& stored, int64_t expert, Value depth) {
  const Value codes = unpacked(reshape(pick(c[stored.weights], 0, expert), {-1, depth / 2}), 4, depth);
  const Value doubled = constant<int8_t>({16}, {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12});
  const Value scales = cast(pick(c[stored.weights + 1], 0, expert), Type::kFloat32);
  return real_weights(gather(doubled, cast(codes, Type::kInt32)),
                      scales * pick(c[stored.global_scale], 0, expert) * 0.5, {});
}

Results quantized_mixture_of_experts(Context& c) {
  constexpr size_t kRouterWeights = 14;
  const StoredLayer layers[] = {{2, 11, 15, "fc1_expert_weight_bits"}, {5, 12, 16, "fc2_expert_weight_bits"}};
  if (c.has(8) || c.has(10)) unsupported("fc3 is not supported");
  const std::string kind = c.text("quant_type", "int");
  if (kind != "int" && kind != "fp4" && kind != "nvfp4") unsupported("quant_type \"", kind, "\" is not supported");
  // In rows, that is, which the attribute calls packed for float4 alone.
  if ((kind == "int") == (c.integer("weights_prepacked", -1) == 1)) unsupported("the weights are laid out for a GPU");
  const auto layer = [&](const StoredLayer& stored) {
    const auto decode = kind == "int" ? integer_weights : float4_weights;
    return Layer{[&c, stored, decode](int64_t expert, Value depth) { return decode(c, stored, expert, depth); },
                 c.optional(stored.weights + 2)};
  };
  const Value experts = best_experts(c);
  Routes routes = routes_by(c, experts, c.has(kRouterWeights) ? c[kRouterWeights] : softmax(c[1], 1));
  // For the older formats, onnxruntime's CPU kernel normalises the softmax whatever the attribute says.
  if (!c.has(kRouterWeights) && kind == "int" && bits_of(c, layers[0]) != 3) {
    routes.weights = softmax(gather_elements(c[1], experts, 1), 1);
  }
  return mix_experts(c, routes, layer(layers[0]), layer(layers[1]));
}

// bool, shaped as `scores`: whether each is among the `count` largest along the last axis.
Value among_best(Value scores, Value count) {
  const Value best = top_k(scores, count, -1, true)[1];
  return scatter_elements(full(shape_of(scores), Type::kBool, 0), best, full(shape_of(best), Type::kBool, 1), -1);
}

Results group_router(Context& c) {
  expect_rank(c.floats(0), "the logits", 2, kMaxRank);
  Value logits = merge_axes(cast(c.floats(0), Type::kFloat32), 0, c[0].rank() - 1);
  if (c.has(2)) logits = matmul(logits, transpose(cast(c[2], Type::kFloat32), {1, 0}));
  const Value weights = sigmoid(logits);
  const Value scores = weights + c[1];
  if (!c.wants(0)) return Values{{}, scores, weights};

  const Value groups = split_heads(scores, c.integer("n_group", 1));
  const Value leaders = top_k(groups, minimum(integer(c.integer("group_topk", 2)), size_along(groups, 2)), 2, true)[0];
  const Value active = among_best(reduce(Reduction::kSum, leaders, {2}, false), integer(c.integer("topk_group", 1)));
  const Value candidates = merge_axes(where(unsqueeze(active, {2}), groups, -INFINITY), 1, 3);
  const Value chosen = among_best(candidates, integer(c.integer("top_k")));
  return cast(where(chosen, log(maximum(weights, 1e-20)), c.real("router_sentinel", -10000)), c[0].type());
}

#define MOTE_EXPERT_ATTRIBUTES                                                                               \
  "activation_alpha activation_beta activation_type k normalize_routing_weights swiglu_fusion swiglu_limit " \
  "swiglu_limit_after_activation use_sparse_mixer"

const OperatorTable kTable = {
    {"com.microsoft.MoE", 1, MOTE_EXPERT_ATTRIBUTES, Wrap::kInFloat32, mixture_of_experts},
    {"com.microsoft.MoEGroupRouter", 1, "group_topk n_group router_sentinel top_k topk_group", Wrap::kNothing,
     group_router},
    {"com.microsoft.QMoE", 1,
     MOTE_EXPERT_ATTRIBUTES " accuracy_level block_size expert_weight_bits fc1_expert_weight_bits "
                            "fc2_expert_weight_bits fc3_expert_weight_bits quant_type weights_prepacked",
     Wrap::kInFloat32, quantized_mixture_of_experts},
};

}  // namespace
}  // namespace mote::convert
