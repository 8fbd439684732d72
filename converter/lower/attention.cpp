// Attention and its relatives in the standard domains.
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
  if (c.flag("is_causal")) {
    const Value past = c.has(4) ? size_along(c[4], 2) : scalar(Type::kInt64, 0);
    scoring.mask = add_masks(scoring.mask, mask_from(causal(size_along(q, 2), size_along(k, 2), past), q.type()));
  }
  if (c.has(6)) {
    const Value lengths = unsqueeze(with_rank(c[6], 1, "nonpad_kv_seqlen"), {1, 2, 3});
    scoring.mask = add_masks(scoring.mask, mask_from(less(iota(size_along(k, 2)), lengths), q.type()));
  }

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
    // With a softcap, onnx's own tests expect mode 0 to show the capped scores too.
    shown = stages[std::max<int64_t>(mode, 1)];
  } else {
    y = attend(q, k, cast(v, q.type()), scoring);
  }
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
  const int64_t heads = c.integer("kv_num_heads");
  const auto input = [&](size_t index) { return cast(with_rank(c.floats(index), 3, "each input"), Type::kFloat32); };
  const Value k = split_heads(input(1), heads);
  const Value v = split_heads(input(2), heads);
  const int64_t query_heads = c.integer("q_num_heads");
  if (query_heads % heads != 0) invalid("q_num_heads must be a multiple of kv_num_heads");
  const Value q = split_axis(split_heads(input(0), query_heads), 2, {heads, query_heads / heads});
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
    return Values{state, matmul(gather(q, token, 1), state)};
  };
  const Values results = repeat(size_along(q, 1), {first_state},
                                [&](Value token, const Values& state) { return update(token, state[0]); });

  const float scale = c.real("scale", 0);
  const Value factor = scale != 0 ? scalar(Type::kFloat32, scale) : 1 / sqrt(cast(size_along(k, 3), Type::kFloat32));
  const Value y = merge_axes(move_axis(results[1], 0, 1), 2, 5) * factor;
  return Values{cast(y, c[0].type()), cast(results[0], c[c.has(3) ? 3 : 0].type())};
}

Results causal_conv_with_state(Context& c) {
  const Value x = with_rank(c.floats(0), 3, "the input");
  const Value weights = with_rank(c[1], 3, "the weight");
  if (!all_known(weights.dims())) unsupported("the weight's shape must be known at conversion");
  const int64_t taps = weights.dim(2);
  if (taps == 0) invalid("the kernel is empty");
  const Value past = c.has(3) ? c[3] : full(shape({shape_of(x, 0, 2), taps - 1}), x.type(), 0);
  const Value padded = concat({past, x}, 2);
  const Window window{.kernel = {taps}, .strides = {1}, .dilations = {1}, .pads_before = {0}, .pads_after = {0}};
  Value y = conv(channels_last(padded), transpose(weights, {2, 1, 0}), c.optional(2), {window, weights.dim(0)});
  if (c.choice("activation", {"none", "silu", "swish"}) != 0) y = swish(y, 1);
  return Values{channels_first(y), slice(padded, 2, size_along(x, 2), size_along(padded, 2))};
}

const OperatorTable kTable = {
    {"Attention", 23, "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision",
     Wrap::kInFloat32, standard_attention},
    {"CausalConvWithState", 27, "activation", Wrap::kInFloat32, causal_conv_with_state},
    {"LinearAttention", 27, "chunk_size kv_num_heads q_num_heads scale update_rule", Wrap::kNothing, linear_attention},
    {"RotaryEmbedding", 23, "interleaved num_heads rotary_embedding_dim", Wrap::kInFloat32, rotary_embedding},
    {"ai.onnx.preview.FlexAttention", 1, "prob_mod scale score_mod softmax_precision", Wrap::kNothing, flex_attention},
};

}  // namespace
}  // namespace mote::convert
