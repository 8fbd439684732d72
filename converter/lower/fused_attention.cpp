// The attention operators of com.microsoft, which onnxruntime's optimiser and model builder write. Where their
// description is silent, they follow onnxruntime's CPU kernels.
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/heads.h"
#include "converter/builders/integer_product.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/import/context.h"

namespace mote::convert {
namespace {

// Here a scale of zero stands for the default.
std::optional<float> scale_of(const Context& c) {
  const float scale = c.real("scale", 0);
  return scale != 0 ? std::optional(scale) : std::nullopt;
}

// bool [batch, 1, 1 or queries, keys], from a mask of ones and zeros, or from a vector of where each row of the batch
// ends and then, optionally, where each starts.
Value unpadded(Value mask, Value batch, Value keys) {
  mask = cast(mask, Type::kInt64);
  if (mask.rank() == 2) return unsqueeze(greater(mask, 0), {1, 2});
  if (mask.rank() == 3) return unsqueeze(greater(mask, 0), {1});
  if (mask.rank() != 1) unsupported("a mask of shape ", describe(mask.dims()), " is not supported");
  const Value length = size_along(mask, 0);
  require(equal(length, batch) | equal(length, batch * 2), "a mask of one axis needs one or two entries for each row");
  const Value bounds = unsqueeze(concat({mask, full(shape({batch}), Type::kInt64, 0)}, 0), {1, 2, 3});
  const Value key = iota(keys);
  return less(key, slice(bounds, 0, 0, batch)) & greater_equal(key, slice(bounds, 0, batch, batch * 2));
}

Scoring padded_scoring(const Context& c, Value q, Value k, Value past_length, Value padding, Value bias) {
  Scoring scoring{.scale = scale_of(c), .softcap = 0, .mask = bias};
  const Value keys = size_along(k, 2);
  if (padding) {
    const Value hidden = scalar(q.type(), c.real("mask_filter_value", -10000));
    scoring.mask = add_masks(scoring.mask, where(unpadded(padding, size_along(q, 0), keys), 0, hidden));
  }
  if (c.flag("unidirectional")) {
    // A single query sees every key, even of another sequence.
    const Value queries = size_along(q, 2);
    const Value past = where(equal(queries, 1), keys, past_length ? past_length : scalar(Type::kInt64, 0));
    scoring.mask = add_masks(scoring.mask, mask_from(causal(queries, keys, past), q.type()));
  }
  return scoring;
}

// Input 1 holds the weights of queries, keys and values side by side. `project(start, end)` multiplies the input by a
// range of its columns.
template <class Project>
Values projected_heads(const Context& c, Project project) {
  const Value weights = with_rank(c[1], 2, "the weights");
  Ints sizes = c.integers("qkv_hidden_sizes");
  if (sizes.empty()) {
    if (!is_known(weights.dim(1))) unsupported("the weights' shape must be known at conversion");
    sizes.assign(3, weights.dim(1) / 3);
  }
  if (sizes.size() != 3) invalid("qkv_hidden_sizes must have 3 entries, not ", sizes.size());
  Values heads;
  Value start = scalar(Type::kInt64, 0);
  for (const int64_t size : sizes) {
    const Value end = start + static_cast<double>(size);
    Value projected = project(start, end);
    if (c.has(2)) projected = projected + slice(c[2], 0, start, end);
    heads.push_back(unpack_heads(projected, c.integer("num_heads")));
    start = end;
  }
  require(equal(start, size_along(weights, 1)), "the weights' columns do not divide into queries, keys and values");
  return heads;
}

// `past` stacks the keys and the values.
Results attend_with_past(const Context& c, const Values& heads, Value past, Value padding, Value bias) {
  if (c.flag("past_present_share_buffer")) unsupported("past_present_share_buffer is not supported");
  if (c.flag("do_rotary")) unsupported("do_rotary is not supported");
  if (past) with_rank(past, 5, "past");
  const Value k = past ? concat({pick(past, 0, 0), heads[1]}, 2) : heads[1];
  const Value v = past ? concat({pick(past, 0, 1), heads[2]}, 2) : heads[2];
  const Scoring scoring = padded_scoring(c, heads[0], k, past ? size_along(past, 3) : Value(), padding, bias);
  const Value present = c.wants(1) ? concat({unsqueeze(k, {0}), unsqueeze(v, {0})}, 0) : Value();
  return Values{pack_heads(attend(heads[0], k, v, scoring)), present};
}

Results projected_attention(Context& c) {
  const auto project = [&](Value start, Value end) { return matmul(c[0], slice(c.floats(1), 1, start, end)); };
  return attend_with_past(c, projected_heads(c, project), c.optional(4), c.optional(3), c.optional(5));
}

Results quantized_attention(Context& c) {
  const auto project = [&](Value start, Value end) {
    const auto columns = [&](Value x) { return x && x.rank() > 0 && x.dim(-1) != 1 ? slice(x, -1, start, end) : x; };
    return matmul_scaled({c[0], c.floats(3), c.optional(6)},
                         {slice(c[1], 1, start, end), columns(c.floats(4)), columns(c.optional(7))});
  };
  return attend_with_past(c, projected_heads(c, project), c.optional(8), c.optional(5), {});
}

// The queries, keys and values of MultiHeadAttention as heads, from any of its layouts.
Values heads_with_bias(const Context& c) {
  Values heads;
  for (size_t input = 0; heads.size() < 3; ++input) {
    const Value x = c.floats(input);
    if (x.rank() == 5) {
      const int64_t count = 3 - static_cast<int64_t>(heads.size());
      for (int64_t i = 0; i < count; ++i) heads.push_back(move_axis(pick(x, 3, i), 2, 1));
    } else {
      heads.push_back(x.rank() == 4 ? x : unpack_heads(x, c.integer("num_heads")));
    }
  }
  if (!c.has(3)) return heads;
  // Keys and values that arrive as heads are a cache, to which the bias has been added already.
  const size_t biased = c.has(1) && c[1].rank() == 4 ? 1 : 3;
  Value start = scalar(Type::kInt64, 0);
  for (size_t i = 0; i < biased; ++i) {
    const Value count = size_along(heads[i], 1);
    const Value size = size_along(heads[i], 3);
    heads[i] = heads[i] + reshape(slice(c[3], 0, start, start + count * size), {count, 1, size});
    start = start + count * size;
  }
  return heads;
}

Results multi_head_attention(Context& c) {
  if (c.has(8) || c.has(9)) unsupported("past_sequence_length and cache_indirection are not supported");
  if (c.has(6) != c.has(7)) invalid("past_key and past_value must be given together");
  const Values heads = heads_with_bias(c);
  const Value q = heads[0];
  const Value k = c.has(6) ? concat({c[6], heads[1]}, 2) : heads[1];
  const Value v = c.has(7) ? concat({c[7], heads[2]}, 2) : heads[2];
  const Scoring scoring =
      padded_scoring(c, q, k, c.has(6) ? size_along(c[6], 2) : Value(), c.optional(4), c.optional(5));
  const Value scores = c.wants(3) ? add_masks(scaled_scores(q, k, scoring.scale), scoring.mask) : Value();
  return Values{pack_heads(attend(q, k, v, scoring)), k, v, scores};
}

// `length` tokens of a cache: those of `past` before each row's `start` [batch, 1, 1], then `fresh`, then zeros.
Value updated_cache(Value past, Value fresh, Value start, Value length) {
  const Value zeros = full(shape({shape_of(fresh, 0, 2), 1, size_along(fresh, 3)}), fresh.type(), 0);
  const Value all = concat(past ? Values{past, fresh, zeros} : Values{fresh, zeros}, 2);
  const Value stride = size_along(all, 2);
  const Value token = iota(length);
  const Value past_length = stride - size_along(fresh, 2) - 1;
  const Value source = where(less(token, start), token, minimum(token - start + past_length, stride - 1));
  const Value head = reshape(iota(size_between(all, 0, 2)), {shape_of(all, 0, 2), 1});
  return gather(merge_axes(all, 0, 3), head * stride + source);
}

// [batch or 1, tokens], from that or from the one position at which every row starts.
Value positions_of(Value ids, Value tokens) {
  if (ids.rank() == 2 && ids.dim(1) != 1 && is_known(ids.dim(1))) return ids;
  const Value rows = ids.rank() == 2 ? ids : reshape(ids, {1, 1});
  return rows + iota(tokens) * cast(equal(size_along(rows, 1), 1), Type::kInt64);
}

// As GroupQueryAttention numbers them.
enum GroupInput : uint8_t {
  kPastKey = 3,
  kPastValue,
  kLastPositions,
  kTotalLength,
  kCos,
  kSin,
  kPositions,
  kBias,
  kSink,
  kKeyScale,
  kValueScale,
  kQueryNorm,
  kKeyNorm,
  kQueryLengths
};

Values group_heads(const Context& c) {
  const int64_t queries = c.integer("num_heads");
  const int64_t shared = c.integer("kv_num_heads");
  if (queries > INT32_MAX || shared > INT32_MAX || queries <= 0 || shared <= 0)
    invalid("a count of heads is out of range");
  Values heads;
  if (c.has(1)) {
    heads = {unpack_heads(c.floats(0), queries), unpack_heads(c[1], shared), unpack_heads(c[2], shared)};
  } else {
    const Value all = unpack_heads(c.floats(0), queries + 2 * shared);
    heads = {slice(all, 1, 0, queries), slice(all, 1, queries, queries + shared),
             slice(all, 1, queries + shared, queries + 2 * shared)};
  }
  if (c.has(kQueryNorm) || c.has(kKeyNorm)) {
    const float epsilon = c.real("qk_norm_epsilon", 1e-6F);
    heads[0] = normalize(heads[0], c.real("q_norm_epsilon", epsilon), false) * c[kQueryNorm];
    heads[1] = normalize(heads[1], c.real("k_norm_epsilon", epsilon), false) * c[kKeyNorm];
  }
  return heads;
}

// A sink adds to the denominator of the softmax, as would one more key, of zeros, with a value of zeros.
Value attend_with_sink(Value q, Value k, Value v, Scoring scoring, Value sink) {
  const auto with_zeros = [](Value x) {
    return concat({x, full(shape({shape_of(x, 0, 2), 1, size_along(x, 3)}), x.type(), 0)}, 2);
  };
  const Value column = shape({shape_of(q, 0, 3), 1});
  scoring.mask = concat({expand(scoring.mask, column), expand(reshape(sink, {-1, 1, 1}), column)}, 3);
  return attend(q, with_zeros(k), with_zeros(v), scoring);
}

Results group_query_attention(Context& c) {
  if (c.has(kKeyScale) || c.has(kValueScale)) unsupported("a quantised key-value cache is not supported");
  if (c.has(kQueryLengths) || c.flag("sliding_window_cache") || c.wants(3)) {
    unsupported("query_seqlens, sliding_window_cache and output_qk are not supported");
  }
  Values heads = group_heads(c);
  const Value tokens = size_along(heads[0], 2);
  const Value total = reshape(cast(c[kTotalLength], Type::kInt64), shape({}));
  const Value ends = reshape(cast(c[kLastPositions], Type::kInt64), {-1, 1, 1}) + 1;
  // A first prompt may be padded on the right. Later tokens come last in their row.
  const Value start = where(equal(total, tokens), 0, ends - tokens);
  const Value past_length = c.has(kPastKey) ? size_along(c[kPastKey], 2) : scalar(Type::kInt64, 0);
  const Value length = maximum(total, past_length);
  require(greater_equal(start, 0) & less_equal(start, past_length) & less_equal(ends, length),
          "seqlens_k does not agree with total_sequence_length and the length of the cache");
  const Value position = start + iota(tokens);

  if (c.flag("do_rotary")) {
    const Value ids = c.has(kPositions) ? unsqueeze(positions_of(c[kPositions], tokens), {1}) : position;
    const Value cos = gather(c[kCos], ids);
    const Value sin = gather(c[kSin], ids);
    for (const size_t i : {0, 1}) heads[i] = rotate_pairs(heads[i], cos, sin, c.flag("rotary_interleaved"));
  }
  const Value k = updated_cache(c.optional(kPastKey), heads[1], start, length);
  const Value v = updated_cache(c.optional(kPastValue), heads[2], start, length);

  const Value key = iota(length);
  const Value query = unsqueeze(position, {3});
  Value visible = c.flag("causal", true) ? less_equal(key, query) : less(key, unsqueeze(ends, {3}));
  if (const int64_t window = c.integer("local_window_size", -1); window >= 0) {
    visible = visible & greater(key, query - static_cast<double>(window));
  }
  Scoring scoring{.scale = scale_of(c), .softcap = c.real("softcap", 0), .mask = mask_from(visible, k.type())};
  if (c.has(kBias)) {
    // The cache may be longer than the bias; what lies beyond is hidden anyway.
    scoring.mask = scoring.mask + gather(c[kBias], minimum(key, size_along(c[kBias], -1) - 1), -1);
  }
  Value sink = c.optional(kSink);
  if (!sink && c.integer("smooth_softmax", 0) == 1) sink = scalar(k.type(), 0);
  const Value y = sink ? attend_with_sink(heads[0], k, v, scoring, sink) : attend(heads[0], k, v, scoring);
  return Values{pack_heads(y), k, v};
}

Results rotary_embedding(Context& c) {
  if (c.flag("is_packed_batching")) unsupported("is_packed_batching is not supported");
  if (c.real("scale", 1) != 1) unsupported("a scale other than 1 is not supported");
  const bool packed = c.floats(0).rank() == 3;
  Value x = c[0];
  if (!packed) {
    with_rank(x, 4, "the input");
  } else if (const int64_t heads = c.integer("num_heads", 0); heads > 0) {
    x = split_heads(x, heads);
  } else {
    const Value size = size_along(c[2], -1) * 2;
    x = split_axis(x, 2, {size_along(x, 2) / size, size});
  }
  const Value ids = unsqueeze(positions_of(c[1], size_along(x, packed ? 1 : 2)), {packed ? 2 : 1});
  const int64_t turned = c.integer("rotary_embedding_dim", 0);
  const auto angles = [&](Value cache) { return gather(turned > 0 ? slice(cache, -1, 0, turned / 2) : cache, ids); };
  const Value cos = angles(c[2]);
  const Value y = rotate_pairs(x, cos, angles(c[3]), c.flag("interleaved"));
  return packed ? merge_axes(y, 2, 4) : y;
}

const OperatorTable kTable = {
    {"com.microsoft.Attention", 1,
     "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes rotary_embedding_dim scale "
     "unidirectional",
     Wrap::kInFloat32, projected_attention},
    {"com.microsoft.GroupQueryAttention", 1,
     "causal do_rotary k_norm_epsilon k_quant_type kv_cache_bit_width kv_num_heads local_window_size num_heads "
     "q_norm_epsilon qk_norm_epsilon qk_output rotary_interleaved scale sliding_window_cache smooth_softmax softcap "
     "v_quant_type",
     Wrap::kInFloat32, group_query_attention},
    {"com.microsoft.MultiHeadAttention", 1, "mask_filter_value num_heads scale unidirectional", Wrap::kInFloat32,
     multi_head_attention},
    {"com.microsoft.QAttention", 1,
     "do_rotary mask_filter_value num_heads past_present_share_buffer scale unidirectional", Wrap::kInFloat32,
     quantized_attention},
    {"com.microsoft.RotaryEmbedding", 1, "interleaved is_packed_batching num_heads rotary_embedding_dim scale",
     Wrap::kInFloat32, rotary_embedding},
};

}  // namespace
}  // namespace mote::convert
