// Operators that read or write the elements that indices, masks or an ordering choose.
#include "converter/builders/indexing.h"

#include "converter/builders/axes.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/builders/strings.h"
#include "converter/import/context.h"
#include "runtime/core/tensor.h"

namespace mote::convert {
namespace {

// The mean of each element and its updates. That of integers rounds down.
template <class Function>
Value scatter_mean(Value x, Value updates, Function scatter) {
  if (x.type() == Type::kBool) invalid("bools have no mean");
  const auto sum_of = [&](const auto& term) { return scatter(term(x), term(updates), Combine::kAdd); };
  const Value count = sum_of([](Value v) { return full(shape_of(v), Type::kInt64, 1); });
  if (is_float(x.type())) {
    return cast(sum_of([](Value v) { return cast(v, Type::kFloat64); }) / cast(count, Type::kFloat64), x.type());
  }
  // Long division, in halves of 32 bits, since the whole sum may not fit in 64.
  const Value high = sum_of([](Value v) { return cast(shift_right(v, 32), Type::kInt64); });
  const Value low = sum_of([](Value v) { return cast(v, Type::kInt64) & 0xffffffff; });
  const Value carried = modulo(high, count);
  return cast(shift_left((high - carried) / count, 32) + (shift_left(carried, 32) + low) / count, x.type());
}

// Strings can be replaced, by way of their row numbers, but not combined.
template <class Function>
Item scatter_items(const Context& c, Function scatter) {
  constexpr int kMean = 5;
  const int reduction = c.choice("reduction", {"none", "add", "mul", "max", "min", "mean"});
  if (reduction == kMean) return scatter_mean(c[0], c[2], scatter);
  const auto combine = static_cast<Combine>(reduction);
  Item x = c.item(0);
  Item updates = c.item(2);
  if (!x.is_strings() || !updates.is_strings() || combine != Combine::kReplace) return scatter(c[0], c[2], combine);
  share_string_table({&x, &updates});
  return strings_item(scatter(x.parts[0], updates.parts[0], combine), x.parts[1]);
}

Results lower_scatter_elements(Context& c) {
  return scatter_items(c, [&](Value x, Value updates, Combine combine) {
    return scatter_elements(x, c[1], updates, c.integer("axis", 0), combine);
  });
}

Results lower_scatter_nd(Context& c) {
  return scatter_items(c,
                       [&](Value x, Value updates, Combine combine) { return scatter_nd(x, c[1], updates, combine); });
}

Results lower_tensor_scatter(Context& c) {
  const Value cache = c[0];
  const Value update = c[1];
  const int64_t axis = cache.axis(c.integer("axis", -2));
  if (axis == 0) invalid("the sequence axis cannot be the batch axis");
  expect_rank(update, "the update", cache.rank());
  for (int64_t other = 0; other < cache.rank(); ++other) {
    if (other != axis) require_same_size(cache, other, update, other, "the update does not fit the cache");
  }
  const Value capacity = size_along(cache, axis);
  Value slots = iota(size_along(update, axis));
  if (c.has(2)) slots = with_trailing_axes(c[2], axis) + slots;
  if (c.choice("mode", {"linear", "circular"}) == 1) slots = modulo(slots, capacity);
  require(greater_equal(slots, 0) & less(slots, capacity), "the update is written outside the cache");
  const Value sequences = reshape(iota(size_between(cache, 0, axis)), {shape_of(cache, 0, axis), 1});
  const Value rows = unsqueeze(flat(sequences * capacity + slots), {1});
  return reshape(scatter_nd(merge_axes(cache, 0, axis + 1), rows, merge_axes(update, 0, axis + 1)), shape_of(cache));
}

Results lower_one_hot(Context& c) {
  const Value depth = cast(as_scalar(c[1]), Type::kInt64);
  require(greater(depth, 0), "the depth must be positive");
  expect_rank(c[2], "values", 1);
  require(equal(size_along(c[2], 0), 2), "values must have 2 entries");
  const int64_t given = c.integer("axis", -1);
  Value indices = unsqueeze(cast(c[0], Type::kInt64), {given});
  if (c.opset >= 11) indices = where(less(indices, 0), indices + depth, indices);
  const Value classes = with_trailing_axes(iota(depth), indices.rank() - 1 - indices.axis(given));
  return where(equal(indices, classes), pick(c[2], 0, 1), pick(c[2], 0, 0));
}

Results lower_compress(Context& c) {
  return gather(c.attribute("axis") != nullptr ? c[0] : flat(c[0]), true_positions(flat(c[1])), c.integer("axis", 0));
}

// The bytes of each string, along a new last axis.
Value spelled(const Item& strings) { return gather(strings.parts[1], strings.parts[0]); }

Results lower_non_zero(Context& c) {
  const Value mask =
      cast(c.item(0).is_strings() ? reduce(Reduction::kMax, spelled(c.item(0)), {-1}, false) : c[0], Type::kBool);
  const Value places = true_positions(flat(mask));
  if (mask.rank() == 0) return full(shape({0, size_along(places, 0)}), Type::kInt64, 0);
  if (mask.rank() == 1) return unsqueeze(places, {0});
  std::vector<Extent> strides;
  for (int64_t axis = 0; axis < mask.rank(); ++axis) strides.emplace_back(size_between(mask, axis + 1, mask.rank()));
  return modulo(places / unsqueeze(shape(strides), {1}), unsqueeze(shape_of(mask), {1}));
}

Value ascending_order(Value keys) { return top_k(keys, size_along(keys, 0), 0, false)[1]; }

Value inverse_order(Value order) { return scatter_elements(order, order, iota(size_along(order, 0)), 0); }

// Sorts by each column in turn, from the last. Each sort is stable, so the rows end in dictionary order.
Value row_order(Value rows) {
  if (rows.dim(1) == 1) return ascending_order(flat(rows));
  const Value width = size_along(rows, 1);
  return loop(greater(width, 0), {iota(size_along(rows, 0)), width - 1}, [&](const Values& state) {
    const Value keys = gather(gather(rows, state[1], 1), state[0]);
    return Iteration{greater(state[1], 0), {gather(state[0], ascending_order(keys)), state[1] - 1}};
  })[0];
}

Items unique(const Context& c, bool ascending) {
  Item result = c.item(0);
  const bool has_axis = c.attribute("axis") != nullptr;
  Value x = result.is_strings() ? result.parts[0] : c[0];
  if (!has_axis) x = flat(x);
  const int64_t axis = x.axis(c.integer("axis", 0));
  const Value count = size_along(x, axis);
  Value rows = move_axis(x, axis, 0);
  if (result.is_strings()) rows = gather(result.parts[1], rows);
  rows = reshape(rows, {count, size_between(rows, 1, rows.rank())});

  const Value order = row_order(rows);
  const Value sorted = gather(rows, order);
  const Value previous = gather(sorted, iota(count) - 1);
  Value same = equal(sorted, previous);
  if (is_float(rows.type())) same = same | (is_nan(sorted) & is_nan(previous));
  const Value is_new = ~reduce(Reduction::kMin, same, {1}, false) | equal(iota(count), 0);
  const Value starts = true_positions(is_new);
  Value firsts = gather(order, starts);
  Value counts = slice(shape({starts, count}), 0, 1, INT64_MAX) - starts;
  Value groups = gather(cumulative_sum(cast(is_new, Type::kInt64), 0) - 1, inverse_order(order));
  if (!ascending) {
    const Value appearance = ascending_order(firsts);
    firsts = gather(firsts, appearance);
    counts = gather(counts, appearance);
    groups = gather(inverse_order(appearance), groups);
  }
  result.parts[0] = gather(x, firsts, axis);
  return {result, firsts, groups, counts};
}

Results unique_in_order(Context& c) {
  const Items results = unique(c, false);
  return {results[0], results[2], results[3]};
}

Results lower_top_k(Context& c) {
  const Value k = c.opset < 10 ? constant(Ints{c.integer("k")}) : c[1];
  return top_k(c[0], k, c.integer("axis", -1), c.flag("largest", true));
}

Results lower_reverse_sequence(Context& c) {
  const Value x = c[0];
  expect_rank(x, "the input", 2, kMaxRank);
  expect_rank(c[1], "sequence_lens", 1);
  const int64_t time_axis = c.flag("time_axis") ? 1 : 0;
  if (c.flag("batch_axis", true) == (time_axis == 1)) invalid("time_axis and batch_axis must differ");
  require_same_size(x, 1 - time_axis, c[1], 0, "sequence_lens must have an entry for each sequence");
  const Value steps = size_along(x, time_axis);
  require(greater_equal(c[1], 0) & less_equal(c[1], steps), "a sequence's length is out of range");
  const Value lengths = with_trailing_axes(c[1], time_axis);
  const Value times = with_trailing_axes(iota(steps), 1 - time_axis);
  const Value sources = where(less(times, lengths), lengths - 1 - times, times);
  const Value sequences = with_trailing_axes(iota(size_along(c[1], 0)), time_axis);
  const Value width = size_along(x, 1);
  return gather(merge_axes(x, 0, 2), time_axis == 0 ? sources * width + sequences : sequences * width + sources);
}

const OperatorTable kOperators = {
    {"GatherElements", 11, "axis", Wrap::kMovesElements,
     [](Context& c) -> Results { return gather_elements(c[0], c[1], c.integer("axis", 0)); }},
    {"GatherND", 11, "batch_dims", Wrap::kMovesElements,
     [](Context& c) -> Results { return gather_nd(c[0], c[1], c.integer("batch_dims", 0)); }},
    {"Scatter", 9, "axis", Wrap::kNothing, lower_scatter_elements},
    {"ScatterElements", 11, "axis reduction", Wrap::kNothing, lower_scatter_elements},
    {"ScatterND", 11, "reduction", Wrap::kNothing, lower_scatter_nd},
    {"TensorScatter", 24, "axis mode", Wrap::kMovesElements, lower_tensor_scatter},
    {"OneHot", 9, "axis", Wrap::kMovesElements, lower_one_hot},
    {"Compress", 9, "axis", Wrap::kMovesElements, lower_compress},
    {"NonZero", 9, "", Wrap::kNothing, lower_non_zero},
    {"Unique", 11, "axis sorted", Wrap::kNothing,
     [](Context& c) -> Results { return unique(c, c.flag("sorted", true)); }},
    {"com.microsoft.Unique", 1, "", Wrap::kNothing, unique_in_order},
    {"TopK", 1, "axis k", Wrap::kNothing, lower_top_k},
    {"TopK", 10, "axis largest sorted", Wrap::kNothing, lower_top_k},
    {"ReverseSequence", 10, "batch_axis time_axis", Wrap::kMovesElements, lower_reverse_sequence},
};

}  // namespace
}  // namespace mote::convert
