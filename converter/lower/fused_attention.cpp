// The attention operators of com.microsoft in which each query head has its own keys and values. Where their
// description is silent, they follow onnxruntime's CPU kernels.
#include <cfloat>

#include "converter/builders/axes.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/heads.h"
#include "converter/builders/integer_product.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/lower/fused_heads.h"

namespace mote::convert {
namespace {

// bool [batch, 1, 1 or queries, keys], from a mask of ones and zeros, or from a vector of where each row of the batch
// ends. After the ends may come where each row starts, or 2 * batch + 2 offsets that only a GPU reads.
Value unpadded(Value mask, Value batch, Value keys) {
  mask = cast(mask, Type::kInt64);
  // A single column hides nothing, since it would hide all keys alike.
  if (mask.rank() == 2) return unsqueeze(greater(mask, 0) | equal(size_along(mask, 1), 1), {1, 2});
  if (mask.rank() == 3) return unsqueeze(greater(mask, 0), {1});
  if (mask.rank() != 1) unsupported("a mask of shape ", describe(mask.dims()), " is not supported");
  const Value length = size_along(mask, 0);
  const Value has_starts = equal(length, batch * 2);
  require(equal(length, batch) | has_starts | equal(length, batch * 3 + 2),
          "a mask of one axis must have batch, 2 * batch or 3 * batch + 2 entries");
  const Value row = unsqueeze(iota(batch), {1, 2, 3});
  const Value start = where(has_starts, gather(mask, where(has_starts, row + batch, row)), 0);
  return less(iota(keys), gather(mask, row)) & greater_equal(iota(keys), start);
}

// `k` holds the past keys, and then those of `heads`.
Scoring padded_scoring(const Context& c, const Values& heads, Value k, Value past_length, Value padding, Value bias) {
  const Value q = heads[0];
  Scoring scoring{.scale = fused_scale(c), .softcap = 0, .mask = {}};
  const Value keys = size_along(k, 2);
  Value mask;
  if (padding) {
    mask = where(unpadded(padding, size_along(q, 0), keys), 0, scalar(q.type(), c.real("mask_filter_value", -10000)));
  }
  if (c.flag("unidirectional")) {
    const Value queries = size_along(q, 2);
    Value visible = causal(queries, keys, past_length ? past_length : scalar(Type::kInt64, 0));
    // The last query sees every key, even of a longer sequence.
    if (heads[1].dim(2) != q.dim(2)) visible = visible | unsqueeze(equal(iota(queries), queries - 1), {1});
    // Later keys get the lowest finite number, which shows when padding hides all the others from a query.
    mask = mask ? where(visible, mask, -FLT_MAX) : mask_from(visible, q.type());
  }
  scoring.mask = add_masks(bias, mask);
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
  const Scoring scoring = padded_scoring(c, heads, k, past ? size_along(past, 3) : Value(), padding, bias);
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
Values heads_with_bias(const Context& c, Value bias) {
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
  if (!bias) return heads;
  // Keys and values that arrive as heads are a cache, to which the bias has been added already.
  const size_t biased = c.has(1) && c[1].rank() == 4 ? 1 : 3;
  Value start = scalar(Type::kInt64, 0);
  for (size_t i = 0; i < biased; ++i) {
    const Value count = size_along(heads[i], 1);
    const Value size = size_along(heads[i], 3);
    heads[i] = heads[i] + reshape(slice(bias, 0, start, start + count * size), {count, 1, size});
    start = start + count * size;
  }
  return heads;
}

// The inputs of MultiHeadAttention that DecoderMaskedMultiHeadAttention numbers differently. Any may be empty.
struct Memory {
  Value padding;
  Value bias;
  Value past_key;
  Value past_value;
  // Given when the past is a buffer of which only this much is in use.
  Value past_length;
  // [batch / beams, beams, room]: the beam that each token of the past is to be read from.
  Value beams;
};

// The first `length` tokens of a buffer, where a single new one follows tokens that each row takes from other beams.
Value along_beams(Value buffer, Value beams, Value past_length, Value length) {
  const Value width = size_along(with_rank(beams, 3, "cache_indirection"), 1);
  const Value row = unsqueeze(iota(size_along(buffer, 0)), {1});
  const Value token = iota(length);
  const Value chosen = cast(slice(merge_axes(beams, 0, 2), 1, 0, length), Type::kInt64);
  const Value is_shared = less(token, past_length) & equal(length, past_length + 1);
  require(~is_shared | (greater_equal(chosen, 0) & less(chosen, width)), "cache_indirection names a beam out of range");
  const Value source = where(is_shared, row / width * width + chosen, row);
  return move_axis(gather(merge_axes(move_axis(buffer, 1, 2), 0, 2), source * size_along(buffer, 2) + token), 2, 1);
}

Results attend_with_memory(const Context& c, const Values& heads, const Memory& memory) {
  if (!memory.past_key != !memory.past_value) invalid("past_key and past_value must be given together");
  Values present = {heads[1], heads[2]};
  Values seen = present;
  Value past_length;
  for (size_t i = 0; memory.past_key && i < 2; ++i) {
    const Value past = with_rank(i == 0 ? memory.past_key : memory.past_value, 4, "the past");
    if (memory.past_length) {
      past_length = cast(as_scalar(memory.past_length), Type::kInt64);
      const Value length = past_length + size_along(heads[1], 2);
      present[i] = overwritten_cache(past, heads[1 + i], past_length);
      seen[i] =
          memory.beams ? along_beams(present[i], memory.beams, past_length, length) : slice(present[i], 2, 0, length);
    } else {
      past_length = size_along(past, 2);
      seen[i] = present[i] = concat({past, heads[1 + i]}, 2);
    }
  }
  const Scoring scoring = padded_scoring(c, heads, seen[0], past_length, memory.padding, memory.bias);
  Value scores;
  if (c.wants(3)) {
    scores = add_masks(scaled_scores(heads[0], seen[0], scoring.scale), scoring.mask);
    // onnxruntime shows the lowest finite number for a later key.
    if (c.flag("unidirectional")) scores = maximum(scores, -FLT_MAX);
  }
  return Values{pack_heads(attend(heads[0], seen[0], seen[1], scoring)), present[0], present[1], scores};
}

Results multi_head_attention(Context& c) {
  return attend_with_memory(c, heads_with_bias(c, c.optional(3)),
                            {c.optional(4), c.optional(5), c.optional(6), c.optional(7), c.optional(8), c.optional(9)});
}

Results decoder_masked_attention(Context& c) {
  if (c.has(5) && !(c.flag("past_present_share_buffer") && c.has(7))) {
    invalid("a past needs past_present_share_buffer and past_sequence_length");
  }
  return attend_with_memory(c, heads_with_bias(c, c.optional(10)),
                            {c.optional(3), c.optional(4), c.optional(5), c.optional(6), c.optional(7), c.optional(9)});
}

const OperatorTable kTable = {
    {"com.microsoft.Attention", 1,
     "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes rotary_embedding_dim scale "
     "unidirectional",
     Wrap::kInFloat32, projected_attention},
    {"com.microsoft.DecoderMaskedMultiHeadAttention", 1,
     "mask_filter_value num_heads output_qk past_present_share_buffer scale", Wrap::kInFloat32,
     decoder_masked_attention},
    {"com.microsoft.MultiHeadAttention", 1, "mask_filter_value num_heads scale unidirectional", Wrap::kInFloat32,
     multi_head_attention},
    {"com.microsoft.QAttention", 1,
     "do_rotary mask_filter_value num_heads past_present_share_buffer scale unidirectional", Wrap::kInFloat32,
     quantized_attention},
};

}  // namespace
}  // namespace mote::convert
