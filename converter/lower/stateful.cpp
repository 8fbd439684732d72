// Layers that carry a state of fixed size from one run to the next: linear attention and causal convolution.
#include "converter/builders/axes.h"
#include "converter/builders/batches.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/heads.h"
#include "converter/builders/loops.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/builders/window.h"
#include "converter/import/context.h"
#include "runtime/core/tensor.h"

namespace mote::convert {
namespace {

// The attributes that onnxruntime implements only for GPUs.
void refuse_gpu_attributes(const Context& c) {
  for (const char* name :
       {"state_window", "state_length", "state_update_capacity", "input_channels", "input_channel_offset"}) {
    if (c.integer(name, 0) != 0) unsupported(name, " is not supported");
  }
  if (c.integer("ndim", 1) != 1) unsupported("ndim is ", c.integer("ndim"), ", and only 1 is supported");
  if (c.integer("state_channels_last", -1) != -1) unsupported("state_channels_last is not supported");
}

struct UpdateRule {
  bool decays;
  bool retrieves;
};

UpdateRule update_rule(const Context& c) {
  enum Rule : uint8_t { kGatedDelta, kLinear, kGated, kDelta };
  const int rule = c.choice("update_rule", {"gated_delta", "linear", "gated", "delta"});
  return {rule == kGated || rule == kGatedDelta, rule == kDelta || rule == kGatedDelta};
}

// All are float32 [batch, tokens, heads, ...].
struct Tokens {
  // [..., queries for each head, key size].
  Value q;
  Value k;
  Value v;
  // Optional: the factors [..., 1 or key size] by which the state decays, and the rates [..., 1] of the delta rule.
  Value decay;
  Value beta;
};

struct Recurrence {
  // [batch, tokens, heads * queries for each head, value size].
  Value y;
  // [batch, heads, key size, value size].
  Value state;
  // [batch, tokens, ...], on request.
  Value kept;
};

// What to keep of each token: the delta that its key was multiplied by, or the state after it.
enum class Keep : uint8_t { kNothing, kDeltas, kStates };

Recurrence recur(const Context& c, const Tokens& tokens, Value first_state, Keep keep) {
  const Value k = tokens.k;
  const Value v = tokens.v;
  if (!first_state) {
    first_state = full(shape({size_along(v, 0), size_along(v, 2), size_along(k, 3), size_along(v, 3)}), v.type(), 0);
  }
  const Values results = repeat(size_along(v, 1), {first_state}, [&](Value token, const Values& states) {
    const auto own = [&](Value x, int64_t new_axis) { return unsqueeze(gather(x, token, 1), {new_axis}); };
    Value state = tokens.decay ? states[0] * own(tokens.decay, 3) : states[0];
    Value delta = own(tokens.v, 2);
    if (tokens.beta) delta = own(tokens.beta, 3) * (delta - matmul(own(tokens.k, 2), state));
    state = state + own(tokens.k, 3) * delta;
    Values next = {state, matmul(gather(tokens.q, token, 1), state)};
    if (keep != Keep::kNothing) next.push_back(keep == Keep::kDeltas ? delta : state);
    return next;
  });
  // A loop of no iterations does not know the shape of what it would have stacked.
  const auto by_token = [&](Value stacked, Value sizes) {
    return move_axis(reshape(stacked, {size_along(v, 1), size_along(v, 0), sizes}), 0, 1);
  };
  const Value y = by_token(results[1], shape({size_between(tokens.q, 2, 4), size_along(v, 3)}));
  const Value kept_sizes = keep == Keep::kDeltas ? shape_of(v, 2, 4) : shape_of(first_state, 1, 4);
  const float scale = c.real("scale", 0);
  const Value factor = scale != 0 ? scalar(v.type(), scale) : 1 / sqrt(cast(size_along(k, 3), v.type()));
  return {y * factor, results[0], keep != Keep::kNothing ? by_token(results[2], kept_sizes) : Value()};
}

// x [batch, tokens, fewer heads, size] with each head repeated, to make `heads` of them.
Value repeated_heads(Value x, Value heads) {
  const Value own = size_along(x, 2);
  if (own.scalar() && own.scalar() == heads.scalar()) return x;
  require(greater(own, 0) & equal(modulo(heads, own), 0), "the value heads must be a multiple of the heads they share");
  return gather(x, iota(heads) * own / heads, 2);
}

Results linear_attention(Context& c) {
  refuse_gpu_attributes(c);
  const UpdateRule rule = update_rule(c);
  const bool is_standard = c.node.domain.empty();
  if (is_standard && (c.has(4) != rule.decays || c.has(5) != rule.retrieves)) {
    invalid("decay goes with the gated update rules, and beta with the delta rules, and only with those");
  }
  const auto input = [&](size_t index) { return cast(with_rank(c.floats(index), 3, "each input"), Type::kFloat32); };
  const int64_t query_heads = c.integer("q_num_heads");
  const int64_t key_heads = c.integer("kv_num_heads");
  const bool has_value_heads = c.integer("v_num_heads", 0) != 0;
  const int64_t heads = has_value_heads ? c.integer("v_num_heads") : key_heads;
  const Value v = split_heads(input(2), heads);
  Value q = split_heads(input(0), query_heads);
  // In com.microsoft, kv_num_heads counts the value heads, and there may be fewer of the others.
  const Value size = size_along(q, 3);
  const Value k =
      is_standard ? split_heads(input(1), key_heads) : split_axis(input(1), 2, {size_along(c[1], 2) / size, size});
  if (has_value_heads && (query_heads != key_heads || heads % key_heads != 0)) {
    invalid("v_num_heads must be a multiple of kv_num_heads, and q_num_heads equal to it");
  }
  if (query_heads < heads && (has_value_heads || !is_standard)) {
    q = repeated_heads(q, integer(heads));
  } else if (query_heads % heads != 0) {
    invalid("q_num_heads must be a multiple of kv_num_heads");
  }
  const Tokens tokens = {.q = split_axis(q, 2, {heads, std::max(query_heads, heads) / heads}),
                         .k = repeated_heads(k, integer(heads)),
                         .v = v,
                         .decay = rule.decays ? exp(split_heads(input(4), heads)) : Value(),
                         .beta = rule.retrieves ? unsqueeze(input(5), {3}) : Value()};
  const auto [y, state, states] =
      recur(c, tokens, c.has(3) ? cast(c[3], Type::kFloat32) : Value(), c.wants(2) ? Keep::kStates : Keep::kNothing);
  const Type state_type = c[c.has(3) ? 3 : 0].type();
  return Values{cast(merge_axes(y, 2, 4), c[0].type()), cast(state, state_type),
                states ? cast(states, state_type) : states};
}

enum DeltaNetInput : uint8_t { kBounds = 3, kDecay, kBeta, kState, kLogRate, kDecayBias, kCaptures, kCapturing };

// The queries, keys and values as [tokens, heads, size].
Values delta_net_heads(const Context& c, int64_t token_axes) {
  const auto input = [&](size_t index) { return merge_axes(cast(c.floats(index), Type::kFloat32), 0, token_axes); };
  if (c.has(1)) return {input(0), input(1), input(2)};
  const Value all = input(0);
  const Value size = size_along(with_rank(c[kState], 4, "initial_state"), 3);
  const Value width = (size_along(all, 1) - size_between(c[kState], 1, 3)) / 2;
  const auto heads = [&](Value start) {
    return split_axis(slice(all, 1, start, start + width), 1, {width / size, size});
  };
  return {heads(integer(0)), heads(width),
          split_axis(slice(all, 1, width * 2, size_along(all, 1)), 1, {shape_of(c[kState], 1, 3)})};
}

// The logarithm of the decay, from its input as [tokens, heads, 1 or key size].
Value log_decay(const Context& c, Value x) {
  enum Gate : uint8_t { kNone, kSoftplus, kQwen };
  const int gate = c.choice("gate_activation", {"none", "softplus", "qwen", "sigmoid", "kda"});
  if (gate == kNone) return x;
  x = x + reshape(c[kDecayBias], {size_along(x, 1), -1});
  const Value rate = unsqueeze(exp(c[kLogRate]), {1});
  return gate <= kQwen ? -rate * softplus(x) : sigmoid(rate * x) * c.real("gate_lower_bound", -5);
}

Results gated_delta_net(Context& c) {
  const int64_t token_axes = c[0].rank() - (c.has(1) ? 2 : 1);
  if (token_axes != 1 && token_axes != 2) invalid("the query cannot have the shape ", describe(c[0].dims()));
  Values heads = delta_net_heads(c, token_axes);
  for (size_t i = 0; c.flag("qk_l2_norm") && i < 2; ++i) {
    heads[i] = heads[i] / sqrt(reduce(Reduction::kSum, heads[i] * heads[i], {2}) + 1e-12);
  }
  const Value total = size_along(heads[0], 0);
  const Value count = size_along(heads[2], 1);
  const auto even_bounds = [&](Value batch) { return iota(batch + 1) * (total / batch); };
  const PackedSequences sequences(
      c.has(kBounds) ? c[kBounds] : even_bounds(size_along(c[token_axes == 2 ? 0 : kState], 0)), total);
  const auto gate = [&](size_t input) {
    const Value x = merge_axes(cast(c.floats(input), Type::kFloat32), 0, token_axes);
    return x.rank() == 2 ? unsqueeze(x, {2}) : x;
  };
  // Padding has a key of zeros and a decay of one, so it leaves the state alone.
  const Value keys = sequences.padded(heads[1]);
  Tokens tokens = {.q = unsqueeze(repeated_heads(sequences.padded(heads[0]), count), {3}),
                   .k = repeated_heads(keys, count),
                   .v = sequences.padded(heads[2])};
  const UpdateRule rule = update_rule(c);
  if (rule.decays) tokens.decay = exp(sequences.padded(log_decay(c, gate(kDecay))));
  if (rule.retrieves) {
    const bool is_raw = c.choice("beta_activation", {"none", "sigmoid"}) == 1;
    tokens.beta = sequences.padded(is_raw ? sigmoid(gate(kBeta)) : gate(kBeta));
  }
  const Recurrence result = recur(c, tokens, c.has(kState) ? move_axis(c[kState], 3, 2) : Value(),
                                  c.wants(2) ? Keep::kDeltas : Keep::kNothing);
  const Value y = reshape(sequences.packed(result.y), {shape_of(c[0], 0, token_axes), shape_of(heads[2], 1, 3)});

  Values updates;
  if (c.wants(2)) {
    Value captures = sequences.clamped(c.optional(kCaptures));
    if (c.has(kCapturing)) captures = where(equal(c[kCapturing], 0), 0, captures);
    const Value decay = tokens.decay ? tokens.decay : full(shape_of(tokens.v, 0, 3), Type::kFloat32, 1);
    for (const Value x : {decay, keys, result.kept}) {
      const Value kept = leading_entries(x, captures, c.integer("state_update_capacity", 0), scalar(x.type(), 0));
      updates.push_back(merge_axes(kept, 1, kept.rank()));
    }
  }
  return Values{cast(y, c[0].type()), move_axis(result.state, 3, 2), c.wants(2) ? concat(updates, 1) : Value()};
}

struct CausalResult {
  Value y;
  // The state, and then the input.
  Value history;
  int64_t reach;
};

// All tensors are [batch, tokens, channels]. The state may be empty.
CausalResult causal_conv(const Context& c, Value x, Value state, Value bias) {
  const Value weights = with_rank(c[1], 3, "the weight");
  if (!all_known(weights.dims())) unsupported("the weight's shape must be known at conversion");
  const int64_t taps = weights.dim(2);
  const int64_t dilation = c.integer("dilation", 1);
  if (taps == 0) invalid("the kernel is empty");
  if (dilation < 1 || dilation > INT32_MAX) invalid("dilation is ", dilation, ", which is out of range");
  const int64_t reach = (taps - 1) * dilation;
  if (!state) state = full(shape({size_along(x, 0), reach, size_along(x, 2)}), x.type(), 0);
  require(equal(size_along(state, 1), integer(reach)), text_of("the state must hold ", reach, " tokens"));
  const Value history = concat({state, x}, 1);
  const Window window{.kernel = {taps}, .strides = {1}, .dilations = {dilation}, .pads_before = {0}, .pads_after = {0}};
  const Value y = conv(history, transpose(weights, {2, 1, 0}), bias, {window, weights.dim(0)});
  return {c.choice("activation", {"none", "silu", "swish"}) != 0 ? swish(y, 1) : y, history, reach};
}

Results causal_conv_with_state(Context& c) {
  refuse_gpu_attributes(c);
  const bool is_last = c.flag("channels_last");
  const auto by_token = [&](size_t input) {
    expect_rank(c.floats(input), input == 0 ? "the input" : "the state", 3, is_last ? kMaxRank : 3);
    return is_last ? merge_axes(c[input], 2, c[input].rank()) : channels_last(c[input]);
  };
  const auto like_input = [&](Value x) {
    return is_last ? reshape(x, {shape_of(x, 0, 2), shape_of(c[0], 2, c[0].rank())}) : channels_first(x);
  };
  const Value x = by_token(0);
  const auto [y, history, reach] = causal_conv(c, x, c.has(3) ? by_token(3) : Value(), c.optional(2));
  return {like_input(y), like_input(slice(history, 1, size_along(x, 1), size_along(history, 1)))};
}

Results packed_causal_conv_with_state(Context& c) {
  if (c.has(6) || c.has(7)) unsupported("kernel_delta and previous_mask are not supported");
  const PackedSequences sequences(c[2], size_along(with_rank(c.floats(0), 2, "the input"), 0));
  const Value x = sequences.padded(c[0]);
  const auto [y, history, reach] = causal_conv(c, x, channels_last(with_rank(c[4], 3, "the state")), c.optional(3));
  Value captured;
  if (c.wants(2)) {
    captured = leading_entries(x, sequences.clamped(c.optional(5)), c.integer("state_update_capacity", 0),
                               scalar(x.type(), 0));
  }
  return Values{sequences.packed(y), channels_first(gather_in_rows(history, sequences.lengths() + iota(reach))),
                captured};
}

const OperatorTable kTable = {
    {"CausalConvWithState", 27, "activation dilation", Wrap::kInFloat32, causal_conv_with_state},
    {"LinearAttention", 27, "chunk_size kv_num_heads q_num_heads scale update_rule v_num_heads", Wrap::kNothing,
     linear_attention},
    {"com.microsoft.CausalConvWithState", 1,
     "activation channels_last dilation input_channel_offset input_channels ndim state_channels_last state_length "
     "state_update_capacity state_window",
     Wrap::kInFloat32, causal_conv_with_state},
    {"com.microsoft.GatedDeltaNet", 1,
     "beta_activation chunk_size gate_activation gate_lower_bound qk_l2_norm scale state_update_capacity update_rule",
     Wrap::kNothing, gated_delta_net},
    {"com.microsoft.LinearAttention", 1, "chunk_size kv_num_heads q_num_heads scale state_window update_rule",
     Wrap::kNothing, linear_attention},
    {"com.microsoft.VarlenCausalConvWithState", 1, "activation delta_offset dilation group_size state_update_capacity",
     Wrap::kInFloat32, packed_causal_conv_with_state},
};

}  // namespace
}  // namespace mote::convert
