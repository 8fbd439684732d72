#include "converter/builders/axes.h"

#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/movement.h"
#include "converter/builders/ranks.h"
#include "converter/builders/reduction.h"

namespace mote::convert {
namespace {

// What is left of x when some of the axes that may have length 1 go; with `all`, each that is known to must.
Shapes shapes_without_unit_axes(Value x, bool all) {
  Shapes shapes = {{}};
  for (const Dim dim : x.dims()) {
    Shapes longer;
    for (Dims dims : shapes) {
      if (dim == 1 || !is_known(dim)) include(longer, dims);
      dims.push_back(dim);
      if (dim != 1 || !all) include(longer, dims);
    }
    shapes = longer;
  }
  return shapes;
}

Value keep_axes(Value x, Value mask, const Shapes& shapes) {
  const Value sizes = gather(shape_of(x), true_positions(mask));
  return reshape_to_one_of(x, shapes.size() == 1 ? reshape(sizes, {int64_t{std::ssize(shapes[0])}}) : sizes, shapes);
}

}  // namespace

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

Value as_scalar(Value x) { return reshape(x, constant(Ints{})); }

Value flat(Value x) { return x->ranked ? reshape(x, {size_between(x, 0, x.rank())}) : reshape(x, {-1}); }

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

Value drop_axes(Value x, Value mask, Dim count) {
  Shapes shapes = shapes_without_unit_axes(x, false);
  if (is_known(count)) std::erase_if(shapes, [&](const Dims& dims) { return std::ssize(dims) != x.rank() - count; });
  if (shapes.empty()) invalid("shape ", describe(x.dims()), " does not have ", count, " axes of length 1");
  return keep_axes(x, ~mask, shapes);
}

Value drop_unit_axes(Value x) {
  const Shapes shapes = shapes_without_unit_axes(x, true);
  return shapes.size() == 1 ? reshape(x, constant(shapes[0])) : keep_axes(x, ~equal(shape_of(x), 1), shapes);
}

Value isolate_axis(Value x, Value axis) {
  const Value chosen = resolve_axes(as_scalar(axis), x.rank());
  const Value each = iota(x.rank());
  const auto size_where = [&](Value mask) { return reduce(Reduction::kProduct, where(mask, shape_of(x), 1), {0}); };
  return reshape(x, {size_where(less(each, chosen)), size_where(equal(each, chosen)), size_where(less(chosen, each))});
}

}  // namespace mote::convert
