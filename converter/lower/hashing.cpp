// The hashes of com.microsoft: MurmurHash3, and those of n-grams of tokens.
#include "converter/builders/axes.h"
#include "converter/builders/batches.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/loops.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/builders/strings.h"
#include "converter/builders/window.h"
#include "converter/import/context.h"

namespace mote::convert {
namespace {

constexpr int64_t kLongestNgram = 256;

// The keys as little-endian uint32 [keys, words], padded with zeros, and how many bytes each has.
struct Keys {
  Value words;
  Value lengths;
};

Keys keys_of(const Context& c) {
  if (c.item(0).is_strings()) {
    const Value bytes = cast(bytes_of(c.item(0)), Type::kInt64);
    const Value count = (size_along(bytes, 1) + 3) / 4;
    const Value padding = full(shape({size_along(bytes, 0), count * 4 - size_along(bytes, 1)}), Type::kInt64, 0);
    const Value parts = shift_left(split_axis(concat({bytes, padding}, 1), 1, {count, 4}), iota(4) * 8);
    return {cast(reduce(Reduction::kSum, parts, {2}, false), Type::kUInt32),
            reduce(Reduction::kSum, minimum(bytes, 1), {1}, false)};
  }
  const Value x = unsqueeze(flat(c[0]), {1});
  if (size_of(x.type()) == 4) return {reinterpret(x, Type::kUInt32), integer(4)};
  if (size_of(x.type()) != 8) invalid("the keys are ", x.type(), " but must be strings, or have 32 or 64 bits");
  return {cast(shift_right(reinterpret(x, Type::kInt64), iota(2) * 32), Type::kUInt32), integer(8)};
}

Value rotated(Value x, int bits) { return shift_left(x, bits) | shift_right(x, 32 - bits); }

// Appleby's MurmurHash3_x86_32. A word of padding scrambles to zero, so it changes nothing.
Results murmur_hash(Context& c) {
  const auto [words, lengths] = keys_of(c);
  const Value scrambled = rotated(words * 0xcc9e2d51, 15) * 0x1b873593;
  const Value seeds = full(shape_of(words, 0, 1), Type::kUInt32, static_cast<uint32_t>(c.integer("seed", 0)));
  const Value whole_words = lengths / 4;
  Value hash = repeat(size_along(words, 1), {seeds}, [&](Value index, const Values& hashes) -> Values {
    const Value mixed = hashes[0] ^ gather(scrambled, index, 1);
    return {where(less(index, whole_words), rotated(mixed, 13) * 5 + 0xe6546b64, mixed)};
  })[0];
  hash = hash ^ cast(lengths, Type::kUInt32);
  hash = (hash ^ shift_right(hash, 16)) * 0x85ebca6b;
  hash = (hash ^ shift_right(hash, 13)) * 0xc2b2ae35;
  hash = reshape(hash ^ shift_right(hash, 16), shape_of(c.item(0).parts[0]));
  return c.flag("positive", true) ? hash : reinterpret(hash, Type::kInt32);
}

// How many tokens before the current one an n-gram can reach.
int64_t reach_of(const Context& c) {
  const int64_t longest = c.integer("max_ngram_size");
  if (longest < 2 || longest > kLongestNgram) invalid("max_ngram_size is ", longest, ", not from 2 to ", kLongestNgram);
  return longest - 1;
}

// Rows of tokens [batch, reach + length], which begin with those that came before this run.
struct History {
  Value ids;
  // Optional.
  Value segments;
  Value end_token;
  // What stands for a token that is out of reach.
  Value filler;
};

Value after_past(const Context& c, Value past, Value filler, Value fresh) {
  expect_rank(fresh, "the ids", 2);
  if (!past) return concat({expand(filler, shape({size_along(fresh, 0), reach_of(c)})), fresh}, 1);
  require(equal(size_along(past, 1), integer(reach_of(c))), "the past must hold max_ngram_size - 1 tokens");
  return concat({past, fresh}, 1);
}

History history_of(const Context& c, Value ids, Value past, Value end_token, Value segments, Value past_segments) {
  History history;
  if (end_token) history.end_token = as_scalar(end_token);
  history.filler = end_token ? history.end_token : cast(integer(c.integer("pad_id")), ids.type());
  history.ids = after_past(c, past, history.filler, ids);
  if (segments) history.segments = after_past(c, past_segments, slice(segments, 1, 0, 1), segments);
  return history;
}

Value ngram_hashes(const Context& c, const History& history, Value offsets) {
  const int64_t reach = reach_of(c);
  const int64_t heads = c.integer("n_head_per_ngram");
  if (heads < 1 || heads > INT32_MAX) invalid("n_head_per_ngram is ", heads, " but must be positive");
  require(equal(size_along(c[2], 0), integer(reach * heads)) & greater(c[2], 0),
          "vocab_sizes must have a positive entry for each head");
  const auto earlier = [&](Value x, int64_t by) { return slice(x, 1, reach - by, size_along(x, 1) - integer(by)); };
  Value mix = earlier(history.ids, 0) * pick(c[1], 0, 0);
  Value cut_off = scalar(Type::kBool, 0);
  Values hashes;
  for (int64_t by = 1; by <= reach; ++by) {
    const Value token = earlier(history.ids, by);
    if (history.end_token && c.integer("reset_on_eos", 0) != 0) cut_off = cut_off | equal(token, history.end_token);
    if (history.segments) cut_off = cut_off | ~equal(earlier(history.segments, by), earlier(history.segments, 0));
    mix = mix ^ (where(cut_off, history.filler, token) * pick(c[1], 0, by));
    hashes.push_back(modulo(unsqueeze(mix, {2}), slice(c[2], 0, (by - 1) * heads, by * heads)));
  }
  return offsets ? concat(hashes, 2) + offsets : concat(hashes, 2);
}

Results ngram_hash_mapping(Context& c) {
  const History history = history_of(c, c[0], c.optional(3), c.optional(5), c.optional(6), {});
  return {ngram_hashes(c, history, c.optional(4)),
          slice(history.ids, 1, size_along(c[0], 1), size_along(history.ids, 1))};
}

Results packed_ngram_hash_mapping(Context& c) {
  const PackedSequences sequences(c[3], size_along(c[0], 0));
  const Value ids = sequences.padded(c[0]);
  const Value segments = c.has(7) ? sequences.padded(c[7]) : Value();
  const History history = history_of(c, ids, c.optional(4), c.optional(6), segments, c.optional(8));
  const Value window = iota(reach_of(c));
  const Value last = sequences.lengths() + window;
  Value captured;
  if (c.wants(3)) {
    const Value states = gather(history.ids, unsqueeze(iota(size_along(ids, 1)) + 1, {1}) + window, 1);
    captured = leading_entries(states, sequences.clamped(c.optional(9)), c.integer("state_update_capacity", 0),
                               cast(integer(c.integer("pad_id")), ids.type()));
  }
  return Values{sequences.packed(ngram_hashes(c, history, c.optional(5))), gather_in_rows(history.ids, last),
                segments ? gather_in_rows(history.segments, last) : Value(), captured};
}

const OperatorTable kOperators = {
    {"com.microsoft.MurmurHash3", 1, "positive seed", Wrap::kNothing, murmur_hash},
    {"com.microsoft.NGramHashMapping", 1, "max_ngram_size n_head_per_ngram pad_id reset_on_eos", Wrap::kNothing,
     ngram_hash_mapping},
    {"com.microsoft.VarlenNGramHashMapping", 1,
     "max_ngram_size n_head_per_ngram pad_id reset_on_eos state_update_capacity", Wrap::kNothing,
     packed_ngram_hash_mapping},
};

}  // namespace
}  // namespace mote::convert
