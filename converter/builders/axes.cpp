#include "converter/builders/axes.h"

#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"

namespace mote::convert {

Ints axis_range(int64_t begin, int64_t end) {
  Ints axes;
  for (int64_t axis = begin; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

void expect_rank(Value x, const char* what, int64_t lowest, int64_t highest) {
  if (x.rank() >= lowest && x.rank() <= highest) return;
  invalid(what, " must have rank ", lowest, lowest == highest ? "" : text_of(" to ", highest), " but has shape ",
          describe(x.dims()));
}

void require_same_size(Value a, int64_t a_axis, Value b, int64_t b_axis, const std::string& message) {
  if (a.dim(a_axis) != b.dim(b_axis)) require(equal(size_along(a, a_axis), size_along(b, b_axis)), message);
}

Value as_scalar(Value x) { return x.rank() == 0 ? x : reshape(x, constant(Ints{})); }

Value flat(Value x) { return reshape(x, {size_between(x, 0, x.rank())}); }

Value with_trailing_axes(Value x, int64_t count) {
  return count <= 0 ? x : unsqueeze(x, axis_range(x.rank(), x.rank() + count));
}

Value positions_along(Value x, int64_t axis) {
  return with_trailing_axes(iota(size_along(x, axis)), x.rank() - 1 - x.axis(axis));
}

Value resolve_axes(Value axes, int64_t rank) {
  const Value count = scalar(Type::kInt64, static_cast<double>(rank));
  axes = cast(axes, Type::kInt64);
  require(greater_equal(axes, -count) & less(axes, count), text_of("an axis is out of range for rank ", rank));
  return where(less(axes, 0), axes + count, axes);
}

Value axis_mask(Value axes, int64_t rank) {
  return reduce(Reduction::kMax, equal(reshape(resolve_axes(axes, rank), {-1, 1}), iota(rank)), {0}, false);
}

Value isolate_axis(Value x, Value axis) {
  const Value chosen = resolve_axes(as_scalar(axis), x.rank());
  const Value each = iota(x.rank());
  const auto size_where = [&](Value mask) { return reduce(Reduction::kProduct, where(mask, shape_of(x), 1), {0}); };
  return reshape(x, {size_where(less(each, chosen)), size_where(equal(each, chosen)), size_where(less(chosen, each))});
}

}  // namespace mote::convert
