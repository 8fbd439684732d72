#include "converter/builders/batches.h"

#include "converter/builders/axes.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"

namespace mote::convert {

Value gather_in_rows(Value x, Value positions) {
  const Value firsts = with_trailing_axes(iota(size_along(x, 0)) * size_along(x, 1), positions.rank() - 1);
  return gather(merge_axes(x, 0, 2), firsts + positions);
}

PackedSequences::PackedSequences(Value bounds, Value tokens) {
  expect_rank(bounds, "the cumulative sequence lengths", 1);
  bounds = cast(bounds, Type::kInt64);
  const Value starts = unsqueeze(slice(bounds, 0, 0, size_along(bounds, 0) - 1), {1});
  lengths_ = unsqueeze(slice(bounds, 0, 1, size_along(bounds, 0)), {1}) - starts;
  require(equal(pick(bounds, 0, 0), 0) & equal(pick(bounds, 0, -1), tokens) & greater_equal(lengths_, 0),
          "the cumulative sequence lengths must ascend from 0 to the number of tokens");
  const Value steps = iota(minimum(reduce(Reduction::kMax, lengths_, {0, 1}, false), tokens));
  live_ = less(steps, lengths_);
  sources_ = where(live_, starts + steps, 0);
}

Value PackedSequences::clamped(Value counts) const {
  return minimum(lengths_, counts ? unsqueeze(cast(counts, Type::kInt64), {1}) : scalar(Type::kInt64, 0));
}

Value PackedSequences::padded(Value x) const {
  return where(with_trailing_axes(live_, x.rank() - 1), gather(x, sources_), 0);
}

Value PackedSequences::packed(Value x) const { return gather(merge_axes(x, 0, 2), true_positions(flat(live_))); }

Value leading_entries(Value x, Value counts, int64_t capacity, Value fill) {
  const Value steps = iota(capacity);
  const Value entries = gather(x, minimum(steps, size_along(x, 1) - 1), 1);
  return where(with_trailing_axes(less(steps, counts), x.rank() - 2), entries, fill);
}

}  // namespace mote::convert
