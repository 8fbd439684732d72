// Two layers of com.microsoft from before transformers: an LSTM that attends to a memory, and word embeddings made by a
// convolution over characters.
#include <cmath>

#include "converter/builders/axes.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/heads.h"
#include "converter/builders/loops.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/builders/window.h"
#include "converter/lower/delegation.h"

namespace mote::convert {
namespace {

enum Input : uint8_t {
  kLengths = 4,
  kFirstHidden,
  kFirstCell,
  kPeepholes,
  kQueryWeights,
  kMemoryWeights,
  kAlignment,
  kMemory,
  kMemoryLengths,
  kOutputWeights
};

// Bahdanau's attention, for one direction's hidden states [batch, size].
Value attention_state(const Context& c, int64_t side, Value keys, Value hidden) {
  const Value query = unsqueeze(matmul(hidden, pick(c[kQueryWeights], 0, side)), {1});
  Value scores = reduce(Reduction::kSum, tanh(keys + query) * pick(c[kAlignment], 0, side), {2}, false);
  if (c.has(kMemoryLengths)) {
    const Value lengths = unsqueeze(cast(c[kMemoryLengths], Type::kInt64), {1});
    scores = where(less(iota(size_along(keys, 1)), lengths), scores, -INFINITY);
  }
  const Value context = squeeze(matmul(unsqueeze(softmax(scores, 1), {1}), c[kMemory]), {1});
  return c.has(kOutputWeights) ? matmul(concat({hidden, context}, 1), pick(c[kOutputWeights], 0, side)) : context;
}

// One direction's hidden states [times, batch, size], and its last hidden and cell states. The cell is the standard
// LSTM, run for one time.
Values attending_pass(const Context& c, int64_t side, bool reverse) {
  const Value x = with_rank(c.floats(0), 3, "X");
  const Value times = size_along(x, 0);
  const Value batch = size_along(x, 1);
  const Value keys = matmul(with_rank(c[kMemory], 3, "M"), pick(c[kMemoryWeights], 0, side));
  const auto first = [&](size_t input) {
    return c.has(input) ? pick(c[input], 0, side) : full(shape({batch, size_along(c[2], 2)}), x.type(), 0);
  };
  const Value no_attention = full(shape({batch, size_along(c[1], 2) - size_along(x, 2)}), x.type(), 0);
  const Value lengths = c.has(kLengths) ? unsqueeze(cast(c[kLengths], Type::kInt64), {1}) : times;
  const Values results =
      repeat(times, {first(kFirstHidden), first(kFirstCell), no_attention}, [&](Value turn, const Values& states) {
        const Value time = reverse ? times - turn - 1 : turn;
        const auto for_all_sides = [&](Value state) { return expand(state, shape({size_along(c[1], 0), 1, 1})); };
        const Value input = unsqueeze(concat({gather(x, time), states[2]}, 1), {0});
        const Items cell = lower_as(c, "LSTM",
                                    {input, c[1], c[2], c.has(3) ? c.item(3) : Item(), Item(), for_all_sides(states[0]),
                                     for_all_sides(states[1]), c.has(kPeepholes) ? c.item(kPeepholes) : Item()});
        const Value hidden = pick(cell[1].parts[0], 0, side);
        const Value live = less(time, lengths);
        return Values{where(live, hidden, states[0]), where(live, pick(cell[2].parts[0], 0, side), states[1]),
                      where(live, attention_state(c, side, keys, hidden), states[2]), where(live, hidden, 0)};
      });
  return {reverse ? flip(results[3], 0) : results[3], results[0], results[1]};
}

Results attending_lstm(Context& c) {
  const int direction = c.choice("direction", {"forward", "reverse", "bidirectional"});
  Values results = attending_pass(c, 0, direction == 1);
  for (Value& result : results) result = unsqueeze(result, {-3});
  if (direction != 2) return results;
  const Values backwards = attending_pass(c, 1, true);
  for (size_t i = 0; i < results.size(); ++i) results[i] = concat({results[i], unsqueeze(backwards[i], {-3})}, -3);
  return results;
}

// A word has as many characters as are positive, or none if its first is not. One of none gives zeros.
Results word_conv_embedding(Context& c) {
  const Value words = cast(with_rank(c[0], 2, "Sequence"), Type::kInt64);
  const Value filters = with_rank(c.floats(1), 4, "W");
  const Value width = size_along(filters, 2);
  require(less_equal(width, size_along(words, 1)), "the window is longer than the words");
  const Value places = iota(size_along(words, 1) - width + 1);
  const Value windows = gather(c[3], gather(words, unsqueeze(places, {1}) + iota(width), 1));
  const Value features =
      tanh(matmul(merge_axes(windows, 2, 4), transpose(merge_axes(filters, 1, 4), {1, 0})) + flat(c[2]));
  const Value lengths = reduce(Reduction::kSum, cast(greater(words, 0), Type::kInt64), {1});
  const Value inside = unsqueeze(less_equal(places, maximum(lengths - width, 0)), {2});
  return where(greater(slice(words, 1, 0, 1), 0), reduce(Reduction::kMax, where(inside, features, -1), {1}, false), 0);
}

const OperatorTable kOperators = {
    {"com.microsoft.AttnLSTM", 1,
     "activation_alpha activation_beta activations clip direction hidden_size input_forget", Wrap::kInFloat32,
     attending_lstm},
    {"com.microsoft.WordConvEmbedding", 1, "char_embedding_size conv_window_size embedding_size", Wrap::kInFloat32,
     word_conv_embedding},
};

}  // namespace
}  // namespace mote::convert
