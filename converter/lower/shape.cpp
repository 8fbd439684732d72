// Operators that make constants, or read or change a shape.

#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/import/context.h"

namespace mote::convert {
namespace {

Results lower_constant(Context& c) {
  if (c.node.attributes.size() != 1) invalid("expected exactly one attribute but found ", c.node.attributes.size());
  const std::string& name = c.node.attributes[0].name;
  const auto length = [](const auto& list) { return Ints{static_cast<int64_t>(list.size())}; };
  if (name == "value_int") return constant({}, Ints{c.integer(name)});
  if (name == "value_ints") return constant(c.integers(name));
  if (name == "value_float") return constant({}, std::vector<float>{c.real(name)});
  if (name == "value_floats") return constant(length(c.reals(name)), c.reals(name));
  if (name == "value_string") return constant_item({Type::kString, {}, nullptr, {c.text(name)}});
  if (name == "value_strings") return constant_item({Type::kString, length(c.texts(name)), nullptr, c.texts(name)});
  const Item item = constant_item(c.tensor(name));
  if (item.parts[0]->name.empty()) item.parts[0]->name = c.node.outputs.at(0);
  return item;
}

Results lower_constant_of_shape(Context& c) {
  const Value fill = c.attribute("value") != nullptr ? constant(c.tensor("value")) : scalar(Type::kFloat32, 0);
  return expand(reshape(fill, constant(Ints{})), c[0]);
}

Results lower_shape(Context& c) {
  const bool is_whole = c.node.attributes.empty();
  return is_whole ? shape_of(c[0]) : shape_of(c[0], c.integer("start", 0), c.integer("end", INT64_MAX));
}

Results lower_size(Context& c) {
  return c[0]->ranked ? size_between(c[0], 0, c[0].rank()) : size_along(reshape(c[0], {-1}), 0);
}

Results lower_reshape(Context& c) {
  const Value sizes = c.integers_or_input("shape", 1, 5);
  if (!sizes) invalid("the shape is missing");
  return reshape(c[0], sizes, !c.flag("allowzero"));
}

Results lower_flatten(Context& c) {
  const Value x = c[0];
  const int64_t given = c.integer("axis", 1);
  const int64_t axis = given == x.rank() ? given : x.axis(given);
  return reshape(x, {size_between(x, 0, axis), size_between(x, axis, x.rank())});
}

int64_t count_of(Value axes) {
  const Dim count = dim_product(axes.dims());
  if (!is_known(count)) unsupported("the number of axes is not known before the run");
  return count;
}

// For run-time axes: how many of them equal each of `positions`, or with `up_to`, are no greater.
Value count_axes(Value axes, int64_t rank, Value positions, bool up_to) {
  const Value given = reshape(cast(axes, Type::kInt64), {1, -1});
  const Value from_start = where(less(given, 0), given + static_cast<double>(rank), given);
  const Value column = unsqueeze(positions, {1});
  const Value matches = up_to ? less_equal(from_start, column) : equal(from_start, column);
  return reduce(Reduction::kSum, cast(matches, Type::kInt64), {1}, false);
}

// The indices of the `count` entries of an int64 vector that are 1, the rest being 0.
Value indices_of_ones(Value flags, int64_t count) {
  const Value positions = iota(size_along(flags, 0));
  const Value earlier = cast(less_equal(unsqueeze(positions, {0}), unsqueeze(positions, {1})), Type::kInt64);
  const Value ones_so_far = reduce(Reduction::kSum, earlier * flags, {1}, false);
  return reduce(Reduction::kSum, cast(less_equal(ones_so_far, unsqueeze(iota(count), {1})), Type::kInt64), {1}, false);
}

Results lower_squeeze(Context& c) {
  const Value x = c[0];
  const Value axes = c.integers_or_input("axes", 1, 13);
  if (axes && !axes.is_static()) {
    const Value is_kept = 1 - count_axes(axes, x.rank(), iota(x.rank()), false);
    return reshape(x, gather(shape_of(x), indices_of_ones(is_kept, x.rank() - count_of(axes))));
  }
  if (axes && axes.array().count() != 0) return squeeze(x, axes.array().to_ints());
  if (x->ranked && all_known(x.dims())) {
    Ints sizes = x.dims();
    std::erase(sizes, 1);
    return reshape(x, constant(sizes));
  }
  return reshape(x, gather(shape_of(x), true_positions(~equal(shape_of(x), 1))));
}

Results lower_unsqueeze(Context& c) {
  const Value x = c[0];
  const Value axes = c.integers_or_input("axes", 1, 13);
  if (!axes) invalid("the axes are missing");
  if (axes.is_static()) return unsqueeze(x, axes.array().to_ints());
  // A new axis takes the 1 that is put after the old sizes.
  const int64_t rank = x.rank() + count_of(axes);
  const Value positions = iota(rank);
  const Value is_new = greater(count_axes(axes, rank, positions, false), 0);
  const Value source = where(is_new, -1, positions - count_axes(axes, rank, positions, true));
  return reshape(x, gather(shape({shape_of(x), 1}), source));
}

const OperatorTable kOperators = {
    {"Constant", 1, "value sparse_value value_float value_floats value_int value_ints value_string value_strings",
     Wrap::kNothing, lower_constant},
    {"ConstantOfShape", 9, "value", Wrap::kNothing, lower_constant_of_shape},
    {"Flatten", 1, "axis", Wrap::kMovesElements, lower_flatten},
    {"Identity", 1, "", Wrap::kNothing, [](Context& c) -> Results { return c.item(0); }},
    {"Reshape", 1, "shape allowzero", Wrap::kMovesElements, lower_reshape},
    {"Shape", 1, "start end", Wrap::kMovesElements, lower_shape},
    {"Size", 1, "", Wrap::kMovesElements, lower_size},
    {"Squeeze", 1, "axes", Wrap::kMovesElements, lower_squeeze},
    {"Unsqueeze", 1, "axes", Wrap::kMovesElements, lower_unsqueeze},
};

}  // namespace
}  // namespace mote::convert
