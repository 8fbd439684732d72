// Inverse and CDist, of com.microsoft.
#include "converter/builders/axes.h"
#include "converter/builders/batches.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/linear.h"
#include "converter/builders/loops.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/import/context.h"
#include "runtime/core/tensor.h"

namespace mote::convert {
namespace {

// One step of Gauss-Jordan elimination with partial pivoting, on matrices [batch, rows, columns].
Value eliminate_column(Value matrices, Value column) {
  const Value rows = iota(size_along(matrices, 1));
  const Value pivot = arg_extreme(where(less(rows, column), -1, abs(gather(matrices, column, 2))), 1, true);
  matrices = gather_in_rows(matrices, where(equal(rows, column), pivot, where(equal(rows, pivot), column, rows)));
  const Value factors = gather(matrices, flat(column), 2);
  const Value unit = gather(matrices, flat(column), 1) / gather(factors, flat(column), 1);
  return where(unsqueeze(equal(rows, column), {1}), unit, matrices - factors * unit);
}

Results invert(Context& c) {
  const Value x = c.floats(0);
  expect_rank(x, "the input", 2, kMaxRank);
  require_same_size(x, -1, x, -2, "the matrices must be square");
  const Value size = size_along(x, -1);
  const Value matrices = reshape(cast(x, Type::kFloat64), {size_between(x, 0, x.rank() - 2), size, size});
  const Value identity = cast(equal(unsqueeze(iota(size), {1}), iota(size)), Type::kFloat64);
  const Value both = concat({matrices, expand(identity, shape_of(matrices))}, 2);
  const Value reduced = repeat(
      size, {both}, [](Value column, const Values& last) { return Values{eliminate_column(last[0], column)}; })[0];
  return cast(reshape(slice(reduced, 2, size, size * 2), shape_of(x)), x.type());
}

Results distances(Context& c) {
  const std::string metric = c.text("metric", "sqeuclidean");
  if (metric != "sqeuclidean" && metric != "euclidean") {
    unsupported("the metric is \"", metric, "\", and only sqeuclidean and euclidean are supported");
  }
  expect_rank(c.floats(0), "A", 2);
  expect_rank(c.floats(1), "B", 2);
  const Value a = c[0];
  const Value b = transpose(c[1], {1, 0});
  const Value squares = reduce(Reduction::kSum, a * a, {1}) + reduce(Reduction::kSum, b * b, {0});
  // Rounding can take the difference below zero.
  const Value squared = relu(squares - matmul(a, b) * 2);
  return metric == "euclidean" ? sqrt(squared) : squared;
}

const OperatorTable kOperators = {
    {"com.microsoft.CDist", 1, "metric", Wrap::kInFloat32, distances},
    {"com.microsoft.Inverse", 1, "", Wrap::kNothing, invert},
};

}  // namespace
}  // namespace mote::convert
