// Attention and its relatives in the standard domains.
#include <algorithm>
#include <cmath>

#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/heads.h"
#include "converter/builders/linear.h"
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

const OperatorTable kTable = {
    {"Attention", 23,
     "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode right_window_size scale softcap "
     "softmax_precision",
     Wrap::kInFloat32, standard_attention},
    {"RotaryEmbedding", 23, "interleaved num_heads rotary_embedding_dim", Wrap::kInFloat32, rotary_embedding},
    {"ai.onnx.preview.FlexAttention", 1, "prob_mod scale score_mod softmax_precision", Wrap::kNothing, flex_attention},
};

}  // namespace
}  // namespace mote::convert
