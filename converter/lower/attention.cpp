// Attention and its relatives in the standard domains.
#include <algorithm>
#include <cmath>

#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/heads.h"
#include "converter/builders/linear.h"
#include "converter/builders/loops.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/import/context.h"

namespace mote::convert {
namespace {

std::optional<float> scale_of(const Context& c) {
  return c.attribute("scale") != nullptr ? std::optional(c.real("scale")) : std::nullopt;
}

// A mask shorter than the keys hides the rest of them.
Value given_mask(Value mask, Value k) {
  mask = mask.type() == Type::kBool ? mask_from(mask, k.type()) : cast(mask, k.type());
  if (mask.rank() == 0 || mask.dim(-1) == k.dim(2)) return mask;
  const Value missing = maximum(size_along(k, 2) - size_along(mask, -1), 0);
  return concat({mask, full(shape({shape_of(mask, 0, -1), missing}), k.type(), -INFINITY)}, -1);
}

// How far a query may look to one side of its own position; -1 is no limit.
int64_t window_size(const Context& c, const char* name) {
  const int64_t size = c.integer(name, -1);
  if (size < -1) invalid(name, " must be -1 or more, not ", size);
  return std::min<int64_t>(size, INT32_MAX);
}

// What is_causal, the window and nonpad_kv_seqlen let each query see, as bools; empty when they hide nothing.
Value visible_keys(const Context& c, Value q, Value k) {
  const int64_t left = window_size(c, "left_window_size");
  int64_t right = window_size(c, "right_window_size");
  if (c.flag("is_causal")) right = 0;
  const Value lengths = c.has(6) ? unsqueeze(with_rank(c[6], 1, "nonpad_kv_seqlen"), {1, 2, 3}) : Value();
  const Value key = iota(size_along(k, 2));
  Value position = unsqueeze(iota(size_along(q, 2)), {1});
  if (c.has(4)) {
    position = position + size_along(c[4], 2);
  } else if (lengths) {
    position = position + (lengths - size_along(q, 2));
  }
  Value visible = lengths ? less(key, lengths) : Value();
  const auto narrow = [&](Value allowed) { visible = visible ? visible & allowed : allowed; };
  if (left >= 0) narrow(greater_equal(key, position - static_cast<double>(left)));
  if (right >= 0) narrow(less_equal(key, position + static_cast<double>(right)));
  return visible;
}

Results standard_attention(Context& c) {
  const bool packed = c[0].rank() == 3;
  const auto heads_of = [&](size_t input, const char* count) {
    return packed ? unpack_heads(c.floats(input), c.integer(count))
                  : with_rank(c.floats(input), 4, "each of Q, K and V");
  };
  const Value q = heads_of(0, "q_num_heads");
  Value k = heads_of(1, "kv_num_heads");
  Value v = heads_of(2, "kv_num_heads");
  if (c.has(4) != c.has(5)) invalid("past_key and past_value must be given together");
  if (c.has(4)) {
    k = concat({c[4], k}, 2);
    v = concat({c[5], v}, 2);
  }

  Scoring scoring{.scale = scale_of(c), .softcap = c.real("softcap", 0), .mask = {}};
  if (c.has(3)) scoring.mask = given_mask(c[3], k);
  if (const Value visible = visible_keys(c, q, k)) scoring.mask = add_masks(scoring.mask, mask_from(visible, q.type()));
  // A query that sees no key gives zeros, where softmax would give NaN. A causal mask alone always shows the first key.
  const auto zero_if_blind = [&](Value rows) {
    if (!c.has(3) && !c.has(6) && window_size(c, "left_window_size") < 0) return rows;
    const Value mask = scoring.mask;
    const Value blind = equal(mask.rank() == 0 ? mask : reduce(Reduction::kMax, mask, {-1}), -INFINITY);
    return where(blind, 0, rows);
  };

  Value y;
  Value shown;
  const bool in_double = c.type("softmax_precision", q.type()) == Type::kFloat64;
  if (c.wants(3) || in_double) {
    const int64_t mode = c.integer("qk_matmul_output_mode", 0);
    if (mode < 0 || mode > 3) invalid("qk_matmul_output_mode must be from 0 to 3, not ", mode);
    Values stages = {scaled_scores(q, k, scoring.scale)};
    stages.push_back(soft_capped(stages.back(), scoring.softcap));
    stages.push_back(add_masks(stages.back(), scoring.mask));
    stages.push_back(cast(softmax(cast(stages.back(), in_double ? Type::kFloat64 : q.type()), -1), q.type()));
    y = weighted_values(stages.back(), cast(v, q.type()));
    shown = mode == 3 ? zero_if_blind(stages[3]) : stages[mode];
  } else {
    y = attend(q, k, cast(v, q.type()), scoring);
  }
  y = zero_if_blind(y);
  return Values{packed ? pack_heads(y) : y, k, v, shown};
}

Results flex_attention(Context& c) {
  const Type given = c.floats(0).type();
  const Type precision = c.type("softmax_precision", given == Type::kFloat64 ? given : Type::kFloat32);
  const Type working = given == Type::kFloat64 || precision == Type::kFloat64 ? Type::kFloat64 : Type::kFloat32;
  const Value q = cast(with_rank(c[0], 4, "Q"), working);
  const Value k = cast(with_rank(c[1], 4, "K"), working);
  const Value v = cast(with_rank(c[2], 4, "V"), working);
  if (c.attribute("score_mod") == nullptr && c.attribute("prob_mod") == nullptr) {
    return cast(attend(q, k, v, {.scale = scale_of(c), .softcap = 0, .mask = {}}), given);
  }
  const auto modified = [&](const char* name, Value x) {
    if (c.attribute(name) == nullptr) return x;
    const Items results = c.lower(c.graph(name), {cast(x, precision)});
    if (results.size() != 1 || !results[0].is_tensor()) invalid(name, " must return one tensor");
    return cast(with_rank(results[0].parts[0], 4, name), working);
  };
  const Value weights = softmax(modified("score_mod", scaled_scores(q, k, scale_of(c))), -1);
  return cast(weighted_values(modified("prob_mod", weights), v), given);
}

Results rotary_embedding(Context& c) {
  const bool packed = c.floats(0).rank() == 3;
  const Value x = packed ? split_heads(c[0], c.integer("num_heads")) : with_rank(c[0], 4, "X");
  const int64_t turned = c.integer("rotary_embedding_dim", 0);
  const Value width = turned == 0 ? size_along(x, -1) : scalar(Type::kInt64, static_cast<double>(turned));
  const auto angles = [&](size_t input) {
    const Value table = c.has(3) ? gather(c[input], c[3]) : c[input];
    require(equal(size_along(table, -1), width / 2), "the caches must have an entry for each pair that is turned");
    return unsqueeze(with_rank(table, 3, "a cache, once indexed by position,"), {packed ? 2 : 1});
  };
  const Value cos = angles(1);
  const Value y = rotate_pairs(x, cos, angles(2), c.flag("interleaved"));
  return packed ? merge_axes(y, 2, 4) : y;
}

Results linear_attention(Context& c) {
  enum Rule : uint8_t { kGatedDelta, kLinear, kGated, kDelta };
  const int rule = c.choice("update_rule", {"gated_delta", "linear", "gated", "delta"});
  if (c.has(4) != (rule == kGated || rule == kGatedDelta) || c.has(5) != (rule == kDelta || rule == kGatedDelta)) {
    invalid("decay goes with the gated update rules, and beta with the delta rules, and only with those");
  }
  const int64_t key_heads = c.integer("kv_num_heads");
  const int64_t query_heads = c.integer("q_num_heads");
  const auto input = [&](size_t index) { return cast(with_rank(c.floats(index), 3, "each input"), Type::kFloat32); };
  Value q = split_heads(input(0), query_heads);
  Value k = split_heads(input(1), key_heads);
  if (query_heads % key_heads != 0) invalid("q_num_heads must be a multiple of kv_num_heads");
  q = split_axis(q, 2, {key_heads, query_heads / key_heads});
  const bool has_value_heads = c.integer("v_num_heads", 0) != 0;
  const int64_t heads = has_value_heads ? c.integer("v_num_heads") : key_heads;
  const Value v = split_heads(input(2), heads);
  if (has_value_heads) {
    if (query_heads != key_heads || heads % key_heads != 0) {
      invalid("v_num_heads must be a multiple of kv_num_heads, and q_num_heads equal to it");
    }
    const int64_t sharers = heads / key_heads;
    const Value key_head = iota(heads) / static_cast<double>(sharers);
    q = gather(q, key_head, 2);
    k = gather(k, key_head, 2);
  }
  const Value decay = c.has(4) ? unsqueeze(exp(split_heads(input(4), heads)), {-1}) : Value();
  const Value beta = c.has(5) ? unsqueeze(input(5), {3, 4}) : Value();
  const Value state_shape = shape({size_along(k, 0), heads, size_along(k, 3), size_along(v, 3)});
  const Value first_state = c.has(3) ? cast(c[3], Type::kFloat32) : full(state_shape, Type::kFloat32, 0);

  const auto update = [&](Value token, Value state) {
    const Value key = gather(k, token, 1);
    Value value = unsqueeze(gather(v, token, 1), {2});
    if (decay) state = state * gather(decay, token, 1);
    if (beta) value = gather(beta, token, 1) * (value - matmul(unsqueeze(key, {2}), state));
    state = state + unsqueeze(key, {3}) * value;
    Values results = {state, matmul(gather(q, token, 1), state)};
    if (c.wants(2)) results.push_back(state);
    return results;
  };
  const Values results = repeat(size_along(q, 1), {first_state},
                                [&](Value token, const Values& state) { return update(token, state[0]); });

  const float scale = c.real("scale", 0);
  const Value factor = scale != 0 ? scalar(Type::kFloat32, scale) : 1 / sqrt(cast(size_along(k, 3), Type::kFloat32));
  // A loop of no iterations does not know the shape of what it would have stacked.
  const auto by_batch = [&](Value stacked, Value sizes) {
    return move_axis(reshape(stacked, {size_along(q, 1), sizes}), 0, 1);
  };
  const Value width = size_between(q, 2, 4) * size_along(v, 3);
  const Value y = by_batch(results[1], shape({size_along(q, 0), width})) * factor;
  const Type state_type = c[c.has(3) ? 3 : 0].type();
  const Value states = c.wants(2) ? cast(by_batch(results[2], state_shape), state_type) : Value();
  return Values{cast(y, c[0].type()), cast(results[0], state_type), states};
}

Results causal_conv_with_state(Context& c) {
  const Value x = with_rank(c.floats(0), 3, "the input");
  const Value weights = with_rank(c[1], 3, "the weight");
  if (!all_known(weights.dims())) unsupported("the weight's shape must be known at conversion");
  const int64_t taps = weights.dim(2);
  if (taps == 0) invalid("the kernel is empty");
  const int64_t dilation = c.integer("dilation", 1);
  if (dilation < 1 || dilation > INT32_MAX) invalid("dilation must be from 1 to ", INT32_MAX, ", not ", dilation);
  const int64_t history = (taps - 1) * dilation;
  const Value past = c.has(3) ? c[3] : full(shape({shape_of(x, 0, 2), history}), x.type(), 0);
  require(equal(size_along(past, -1), static_cast<double>(history)),
          text_of("past_state must hold ", history, " samples"));
  const Value padded = concat({past, x}, 2);
  const Window window{.kernel = {taps}, .strides = {1}, .dilations = {dilation}, .pads_before = {0}, .pads_after = {0}};
  Value y = conv(channels_last(padded), transpose(weights, {2, 1, 0}), c.optional(2), {window, weights.dim(0)});
  if (c.choice("activation", {"none", "silu", "swish"}) != 0) y = swish(y, 1);
  return Values{channels_first(y), slice(padded, 2, size_along(x, 2), size_along(padded, 2))};
}

const OperatorTable kTable = {
    {"Attention", 23,
     "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode right_window_size scale softcap "
     "softmax_precision",
     Wrap::kInFloat32, standard_attention},
    {"CausalConvWithState", 27, "activation dilation", Wrap::kInFloat32, causal_conv_with_state},
    {"LinearAttention", 27, "chunk_size kv_num_heads q_num_heads scale update_rule v_num_heads", Wrap::kNothing,
     linear_attention},
    {"RotaryEmbedding", 23, "interleaved num_heads rotary_embedding_dim", Wrap::kInFloat32, rotary_embedding},
    {"ai.onnx.preview.FlexAttention", 1, "prob_mod scale score_mod softmax_precision", Wrap::kNothing, flex_attention},
};

}  // namespace
}  // namespace mote::convert
