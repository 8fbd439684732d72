// The operators of com.microsoft that help a decoder choose and align its tokens.
#include <cmath>

#include "converter/builders/axes.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/loops.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/builders/window.h"
#include "converter/import/context.h"

namespace mote::convert {
namespace {

Value count_true(Value mask) { return reduce(Reduction::kSum, cast(mask, Type::kInt64), {-1}, false); }

// For each of the first `places` along the last axis: whether the last `length` tokens of `tail` stand there.
Value repeats_tail(Value tokens, Value tail, Value length, Value places) {
  const Value runs = gather(tokens, unsqueeze(iota(places), {1}) + iota(length), -1);
  const Value wanted = gather(tail, unsqueeze(iota(length) - length, {0}), -1);
  return equal(count_true(equal(runs, wanted)), length);
}

Results ngram_repeat_block(Context& c) {
  const Value ids = c[0];
  expect_rank(ids, "input_ids", 2);
  expect_rank(c.floats(1), "scores", 2);
  const int64_t size = c.integer("ngram_size");
  if (size < 1) invalid("ngram_size is ", size, " but must be positive");
  const Value length = size_along(ids, 1);
  const Value prefix = minimum(integer(size - 1), length);
  const Value repeats = repeats_tail(ids, ids, prefix, length - prefix);
  const Value followers = where(repeats, slice(ids, 1, prefix, length), 0);
  const Value votes = scatter_elements(full(shape_of(c[1]), Type::kFloat32, 0), followers,
                                       cast(repeats, Type::kFloat32), 1, Combine::kAdd);
  return where(greater(votes, 0), -INFINITY, c[1]);
}

// How many elements of a bool vector come before its first true one.
Value leading_false(Value mask) { return count_true(equal(cumulative_sum(cast(mask, Type::kInt64), 0), 0)); }

Results bifurcation_detector(Context& c) {
  const Value source = c[0];
  expect_rank(source, "src_tokens", 1);
  expect_rank(c[1], "cur_tokens", 1);
  const int64_t shortest = c.integer("min_ngram_size", 1);
  const int64_t longest = c.integer("max_ngram_size", 3);
  if (shortest < 1 || longest < shortest) invalid("the n-gram sizes ", shortest, " to ", longest, " are out of range");
  const Value length = size_along(source, 0);
  Value tokens = c[1];
  if (c.has(3)) {
    const Value start = as_scalar(c[2]);
    require(greater_equal(start, 0) & equal(size_along(c[3], 0), length + 1 - start),
            "pred_tokens must be one longer than what follows prev_suffix_match_idx in src_tokens");
    const Value agreed = leading_false(~equal(slice(c[3], 0, 0, length - start), slice(source, 0, start, length)));
    tokens = concat({tokens, slice(c[3], 0, 0, agreed + 1)}, 0);
  }
  // Longer and longer suffixes are tried, until one is absent or ends the source.
  const Value most = minimum(integer(longest), size_along(tokens, 0));
  const Values last =
      loop(less_equal(integer(shortest), most), {integer(shortest), integer(-1)}, [&](const Values& now) {
        const Value size = now[0];
        const Value found = repeats_tail(source, tokens, size, length - size + 1);
        const Value count = count_true(found);
        const Value end = leading_false(found) + size;
        const Value match = where(equal(count, 0), now[1], where(equal(count, 1), end, -1));
        return Iteration{greater(count, 0) & less(end, length) & less(size, most), {size + 1, match}, {}};
      });
  return {tokens, reshape(last[1], shape_of(c[2]))};
}

enum Move : uint8_t { kDiagonal, kDown, kRight };

// The Move by which the cheapest path reaches cell (i, j), at [i + j, i]. Each diagonal needs only the two before it.
Value cheapest_moves(Value costs) {
  const Value rows = size_along(costs, 0);
  const Value columns = size_along(costs, 1);
  const Value row = iota(rows);
  // A diagonal's totals, after one for the row above the first.
  const Value unreached = full(shape({rows + 1}), costs.type(), INFINITY);
  const Value origin = where(equal(iota(rows + 1), 0), 0, unreached);
  return repeat(rows + columns - 1, {origin, unreached}, [&](Value diagonal, const Values& totals) -> Values {
    const Value corner = slice(totals[0], 0, 0, rows);
    const Value above = slice(totals[1], 0, 0, rows);
    const Value left = slice(totals[1], 0, 1, rows + 1);
    const Value from_corner = less(corner, above) & less(corner, left);
    const Value from_above = less(above, corner) & less(above, left);
    const Value column = diagonal - row;
    const Value inside = greater_equal(column, 0) & less(column, columns);
    const Value cost = gather(flat(costs), where(inside, row * columns + column, 0));
    const Value total = where(inside, where(from_corner, corner, where(from_above, above, left)) + cost, INFINITY);
    const Value move = where(from_corner, kDiagonal, where(from_above, kDown, scalar(Type::kInt32, kRight)));
    return {totals[1], concat({slice(unreached, 0, 0, 1), total}, 0), move};
  })[2];
}

Results dynamic_time_warping(Context& c) {
  expect_rank(c.floats(0), "the input", 2, 3);
  const Value costs = c[0].rank() == 3 ? squeeze(c[0], {0}) : c[0];
  const Value moves = flat(cheapest_moves(costs));
  const auto is_inside = [](Value cell) { return equal(count_true(less(cell, 0)), 0); };
  const Value last_cell = shape_of(costs) - 1;
  const Value backwards = loop(is_inside(last_cell), {last_cell}, [&](const Values& cells) {
    const Value row = pick(cells[0], 0, 0);
    const Value move = gather(moves, (row + pick(cells[0], 0, 1)) * size_along(costs, 0) + row);
    const Value previous = cells[0] - gather(constant<int64_t>({3, 2}, {1, 1, 1, 0, 0, 1}), move);
    return Iteration{is_inside(previous), {previous}, {cells[0]}};
  })[1];
  return cast(transpose(flip(backwards, 0), {1, 0}), Type::kInt32);
}

const OperatorTable kOperators = {
    {"com.microsoft.BifurcationDetector", 1, "max_ngram_size min_ngram_size", Wrap::kNothing, bifurcation_detector},
    {"com.microsoft.DynamicTimeWarping", 1, "", Wrap::kInFloat32, dynamic_time_warping},
    {"com.microsoft.NGramRepeatBlock", 1, "ngram_size", Wrap::kInFloat32, ngram_repeat_block},
};

}  // namespace
}  // namespace mote::convert
