// GroupQueryAttention and SparseAttention, of com.microsoft, in which query heads share their keys and values and each
// row of the batch has its own length. Where their description is silent, they follow onnxruntime's CPU kernels.
#include "converter/builders/axes.h"
#include "converter/builders/cache.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/heads.h"
#include "converter/builders/indexing.h"
#include "converter/builders/integer_product.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/builders/window.h"
#include "converter/lower/fused_heads.h"

namespace mote::convert {
namespace {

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

Value for_each_row(Value numbers) { return reshape(cast(numbers, Type::kInt64), {-1, 1, 1}); }

Values group_heads(const Context& c) {
  const int64_t queries = c.integer("num_heads");
  const int64_t shared = c.integer("kv_num_heads");
  if (queries > INT32_MAX || shared > INT32_MAX || queries <= 0 || shared <= 0)
    invalid("a count of heads is out of range");
  if (c.has(1)) return {unpack_heads(c.floats(0), queries), unpack_heads(c[1], shared), unpack_heads(c[2], shared)};
  const Value all = unpack_heads(c.floats(0), queries + 2 * shared);
  return {slice(all, 1, 0, queries), slice(all, 1, queries, queries + shared),
          slice(all, 1, queries + shared, queries + 2 * shared)};
}

// Turns the queries and keys by the tables at inputs `tables` and `tables` + 1. There may be no keys.
void rotate_heads(const Context& c, Values& heads, Value positions, size_t tables) {
  for (const size_t i : {0, 1}) {
    const Value own = heads[i].dim(2) == heads[0].dim(2) ? positions : slice(positions, 2, 0, size_along(heads[i], 2));
    heads[i] = rotate_pairs(heads[i], gather(c[tables], own), gather(c[tables + 1], own), c.flag("rotary_interleaved"));
  }
}

// Where a run's tokens lie in each row's sequence. All are int64 and broadcast to [batch, 1, 1].
struct Span {
  Value total;
  // A first prompt may be padded on the right. Later tokens come last in their row.
  Value is_prompt;
  Value start;
  Value end;
};

Span span_of(Value total, Value ends, Value tokens, Value unpadded = {}) {
  total = cast(as_scalar(total), Type::kInt64);
  if (unpadded) return {total, scalar(Type::kBool, 0), ends - for_each_row(unpadded), ends};
  const Value is_prompt = equal(total, tokens);
  return {total, is_prompt, where(is_prompt, 0, ends - tokens), ends};
}

// [batch, 1, tokens]. A first prompt counts on from the first id.
Value given_positions(Value ids, Value is_prompt, Value q) {
  const Value step = iota(size_along(q, 2));
  const Value own = unsqueeze(iota(size_along(q, 0)), {1, 2}) * size_along(q, 2) + step;
  return gather(flat(ids), where(is_prompt, 0, own)) + where(is_prompt, step, 0);
}

// The tokens at `places` in this order: the first `kept` of the past, then `fresh`, and zeros from `stop` on.
Value updated_cache(Value past, Value fresh, Value kept, Value stop, Value places) {
  const Value zeros = full(shape({shape_of(fresh, 0, 2), 1, size_along(fresh, 3)}), fresh.type(), 0);
  const Value all = concat(past ? Values{past, fresh, zeros} : Values{fresh, zeros}, 2);
  const Value last = size_along(all, 2) - 1;
  const Value later = where(less(places, stop), places - kept + last - size_along(fresh, 2), last);
  return gather_tokens(all, where(less(places, kept), places, later));
}

// How the keys or the values are held in their cache: as they are, as int8, or as pairs of 4 bits with 8 for zero.
class CacheFormat {
 public:
  CacheFormat(const Context& c, const char* attribute, size_t scale, Value heads) {
    const int kind = c.choice(attribute, {"NONE", "PER_TENSOR", "PER_CHANNEL"});
    if (kind == 0) return;
    bits_ = c.integer("kv_cache_bit_width");
    if (bits_ != 4 && bits_ != 8) invalid("kv_cache_bit_width is ", bits_, " but must be 4 or 8");
    scale_ = kind == 1 ? as_scalar(c[scale]) : reshape(c[scale], {size_along(heads, 1), 1, size_along(heads, 3)});
  }

  Value stored(Value real) const {
    if (!scale_) return real;
    const Value levels = round(real / scale_);
    if (bits_ == 8) return cast(levels, Type::kInt8);
    const Value pairs = split_axis(clamp(levels, -8, 7) + 8, 3, {size_along(real, 3) / 2, 2});
    return cast(pick(pairs, 4, 0) + pick(pairs, 4, 1) * 16, Type::kUInt8);
  }

  Value real(Value stored) const {
    if (!scale_) return stored;
    return (bits_ == 8 ? cast(stored, scale_.type()) : cast(unpack_bits(stored, 4), scale_.type()) - 8) * scale_;
  }

 private:
  int64_t bits_ = 0;
  Value scale_;
};

struct Caches {
  // The keys and the values: as attention reads them, and as the outputs hold them.
  Values seen;
  Values present;
  // The position in the sequence of the first token seen; empty when that is 0.
  Value first;
};

Caches update_caches(const Context& c, const Values& heads, const Span& span) {
  const Value fresh = size_along(heads[1], 2);
  const Value room = c.has(kPastKey) ? size_along(c[kPastKey], 2) : integer(0);
  // Without new keys, the cache is another layer's and already holds this run's tokens.
  Value kept = where(equal(fresh, 0), span.end, span.start);
  Value stop = c.has(kQueryLengths) ? span.end : kept + fresh;
  Value length = maximum(span.total, room);
  Caches caches;
  Value places_left;
  if (c.flag("sliding_window_cache")) {
    // A full cache drops its oldest tokens, as many at once as leaves it one short of a window.
    const Value batch = room - integer(c.integer("local_window_size")) + 1;
    require(greater(batch, 0) & less_equal(batch, room),
            "the cache must hold local_window_size tokens, and at least 1");
    const auto dropped = [&](Value count) { return (maximum(count - room, 0) + batch - 1) / batch * batch; };
    caches.first = dropped(kept);
    kept = kept - caches.first;
    stop = span.end - caches.first;
    // One more, so that the last is zeros.
    length = room + fresh + 1;
    places_left = iota(room) + dropped(span.end) - caches.first;
  }
  // `extend` checks each cache itself. What is left is the same for all layers, so it does not split their block.
  const bool extends = !places_left && !c.has(kQueryLengths);
  const Value fits =
      extends ? ~span.is_prompt | less_equal(span.end, span.total)
              : less_equal(kept, room) & less_equal(stop, length) & less_equal(span.end, maximum(span.total, length));
  require(greater_equal(span.start, 0) & fits,
          "seqlens_k does not agree with total_sequence_length and the length of the cache");
  for (const size_t i : {0, 1}) {
    const CacheFormat format(c, i == 0 ? "k_quant_type" : "v_quant_type", kKeyScale + i, heads[1 + i]);
    const Value past = c.optional(kPastKey + i);
    const Value added = format.stored(heads[1 + i]);
    const Value all = extends ? extend(past ? past : slice(added, 2, 0, 0), added, 2, flat(kept), length)
                              : updated_cache(past, added, kept, stop, iota(length));
    caches.seen.push_back(format.real(all));
    caches.present.push_back(places_left ? gather_tokens(all, minimum(places_left, length - 1)) : all);
  }
  return caches;
}

// A sink adds to the denominator of the softmax, as would one more key, of zeros, with a value of zeros.
void add_sink(Value q, Values& seen, Scoring& scoring, Value sink) {
  for (Value& x : seen) x = concat({x, full(shape({shape_of(x, 0, 2), 1, size_along(x, 3)}), x.type(), 0)}, 2);
  const Value column = shape({shape_of(q, 0, 3), 1});
  scoring.mask = concat({expand(scoring.mask, column), expand(reshape(sink, {-1, 1, 1}), column)}, 3);
}

// The cache may be longer than the bias; what lies beyond is hidden anyway.
Value bias_at(Value bias, Value key) {
  key = minimum(key, size_along(bias, -1) - 1);
  if (key.rank() == 1) return gather(bias, key, -1);
  bias = expand(bias, shape({size_along(key, 0), 1, 1, 1}));
  return gather_elements(bias, expand(key, shape({shape_of(bias, 0, 3), 1})), 3);
}

// The scores before the softmax, with zeros for hidden keys, or the weights after it.
Value shown_scores(const Context& c, Value q, Value k, const Scoring& scoring, Value visible, Value total) {
  const int64_t stage = c.integer("qk_output", 0);
  if (stage != 1 && stage != 2) invalid("qk_output is ", stage, ", but output_qk needs 1 or 2");
  if (c.flag("sliding_window_cache")) unsupported("output_qk is not supported with sliding_window_cache");
  const Value scores = soft_capped(scaled_scores(q, k, scoring.scale), scoring.softcap) + scoring.mask;
  return where(slice(visible, 3, 0, total), slice(stage == 1 ? scores : softmax(scores, -1), 3, 0, total), 0);
}

Results group_query_attention(Context& c) {
  Values heads = group_heads(c);
  if (c.has(kQueryNorm) || c.has(kKeyNorm)) {
    const float epsilon = c.real("qk_norm_epsilon", 1e-6F);
    heads[0] = normalize(heads[0], c.real("q_norm_epsilon", epsilon), false) * c[kQueryNorm];
    heads[1] = normalize(heads[1], c.real("k_norm_epsilon", epsilon), false) * c[kKeyNorm];
  }
  const Value tokens = size_along(heads[0], 2);
  const Span span = span_of(c[kTotalLength], for_each_row(c[kLastPositions]) + 1, tokens, c.optional(kQueryLengths));
  const Value position = span.start + iota(tokens);
  if (c.flag("do_rotary")) {
    Value turns = c.has(kPositions) ? given_positions(c[kPositions], span.is_prompt, heads[0]) : position;
    // Padding may reach past the tables.
    if (c.has(kQueryLengths)) turns = where(less(position, span.end), turns, 0);
    rotate_heads(c, heads, turns, kCos);
  }
  const Value q = heads[0];
  auto [seen, present, first] = update_caches(c, heads, span);

  const Value key = first ? unsqueeze(first, {3}) + iota(size_along(seen[0], 2)) : iota(size_along(seen[0], 2));
  const Value query = unsqueeze(position, {3});
  const Value last_key = unsqueeze(c.flag("causal", true) ? minimum(position, span.end - 1) : span.end - 1, {3});
  const int64_t window = c.integer("local_window_size", -1);
  Value visible = less_equal(key, last_key);
  if (window >= 0) visible = visible & greater(key, query - integer(window));
  Scoring scoring{.scale = fused_scale(c), .softcap = c.real("softcap", 0), .mask = mask_from(visible, q.type())};
  if (c.has(kBias)) scoring.mask = scoring.mask + bias_at(c[kBias], key);
  if (c.has(kSink) || c.integer("smooth_softmax", 0) == 1) {
    add_sink(q, seen, scoring, c.has(kSink) ? c[kSink] : scalar(q.type(), 0));
  }
  Value y = attend(q, seen[0], seen[1], scoring);
  // A window can lie wholly in the padding.
  if (window >= 0) y = where(greater(last_key, query - integer(window)), y, 0);
  return Values{pack_heads(y), present[0], present[1],
                c.wants(3) ? shown_scores(c, q, seen[0], scoring, visible, span.total) : Value()};
}

// bool [layouts, blocks * blocks + 1], from compressed sparse rows. The last entry takes the padding.
Value dense_layouts(Value row_bounds, Value columns) {
  const Value blocks = size_along(row_bounds, 1) - 1;
  const Value row_ends = unsqueeze(slice(row_bounds, 1, 1, blocks + 1), {1});
  const Value passed = greater_equal(unsqueeze(iota(size_along(columns, 1)), {1}), row_ends);
  const Value row = reduce(Reduction::kSum, cast(passed, Type::kInt64), {2}, false);
  const Value is_padding = equal(row, blocks);
  require(is_padding | (greater_equal(columns, 0) & less(columns, blocks)), "block_col_indices is out of range");
  const Value places = row * blocks + where(is_padding, 0, columns);
  const Value blank = full(shape({size_along(columns, 0), blocks * blocks + 1}), Type::kBool, 0);
  return scatter_elements(blank, places, full(shape_of(places), Type::kBool, 1), 1);
}

Results sparse_attention(Context& c) {
  enum Input : uint8_t { kRowBounds = 5, kColumns, kTotal, kLengths, kTables };
  const int64_t block = c.integer("sparse_block_size");
  if (block < 1) invalid("sparse_block_size is ", block, " but must be positive");
  Values heads = group_heads(c);
  const Value tokens = size_along(heads[0], 2);
  const Span span = span_of(c[kTotal], for_each_row(c[kLengths]), tokens);
  const Value position = span.start + iota(tokens);
  if (c.flag("do_rotary")) rotate_heads(c, heads, position, kTables);
  const Value k = overwritten_cache(with_rank(c[kPastKey], 4, "past_key"), heads[1], span.start);
  const Value v = overwritten_cache(with_rank(c[kPastValue], 4, "past_value"), heads[2], span.start);

  const Value row_bounds = cast(with_rank(c[kRowBounds], 2, "block_row_indices"), Type::kInt64);
  const Value layouts = dense_layouts(row_bounds, cast(with_rank(c[kColumns], 2, "block_col_indices"), Type::kInt64));
  const Value blocks = size_along(row_bounds, 1) - 1;
  require(less_equal(span.end, span.total) & less_equal(span.total, minimum(blocks * integer(block), size_along(k, 2))),
          "the sequence is longer than total_sequence_length, the layout or the cache");
  const Value layout = unsqueeze(modulo(iota(size_along(heads[0], 1)), size_along(layouts, 0)), {1, 2});
  const Value key = iota(span.total);
  const Value query = unsqueeze(position, {3});
  const Value place = layout * size_along(layouts, 1) + query / integer(block) * blocks + key / integer(block);
  const Value visible = gather(flat(layouts), place) & less_equal(key, query);
  const Scoring scoring{.scale = fused_scale(c), .softcap = 0, .mask = mask_from(visible, k.type())};
  return {pack_heads(attend(heads[0], slice(k, 2, 0, span.total), slice(v, 2, 0, span.total), scoring)), k, v};
}

const OperatorTable kTable = {
    {"com.microsoft.GroupQueryAttention", 1,
     "causal do_rotary k_norm_epsilon k_quant_type kv_cache_bit_width kv_num_heads local_window_size num_heads "
     "q_norm_epsilon qk_norm_epsilon qk_output rotary_interleaved scale sliding_window_cache smooth_softmax softcap "
     "v_quant_type",
     Wrap::kInFloat32, group_query_attention},
    {"com.microsoft.SparseAttention", 1, "do_rotary kv_num_heads num_heads rotary_interleaved scale sparse_block_size",
     Wrap::kInFloat32, sparse_attention},
};

}  // namespace
}  // namespace mote::convert
