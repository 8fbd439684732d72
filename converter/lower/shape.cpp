// Operators that make constants, or read or change a shape.

#include "converter/builders/axes.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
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
  // Asking for the rank gives each rank a list of its own length, which later nodes can compute with.
  const int64_t rank = c[0].rank();
  return shape_of(c[0], c.integer("start", 0), c.integer("end", rank));
}

Results lower_size(Context& c) { return c[0]->ranked ? size_between(c[0], 0, c[0].rank()) : size_along(flat(c[0]), 0); }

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

Results lower_squeeze(Context& c) {
  const Value x = c[0];
  Value axes = c.integers_or_input("axes", 1, 13);
  if (!axes || (axes = flat(axes)).dim(0) == 0) return drop_unit_axes(x);
  if (axes.is_static()) return squeeze(x, axes.array().to_ints());
  const Value is_unit = equal(shape_of(x, 0, x.rank()), 1);
  const Value mask = axis_mask(axes, x.rank()) | (is_unit & equal(size_along(axes, 0), 0));
  require(is_unit | ~mask, "an axis to squeeze does not have length 1");
  return drop_axes(x, mask, axes.dim(0));
}

Results lower_unsqueeze(Context& c) {
  const Value x = c[0];
  const Value given = c.integers_or_input("axes", 1, 13);
  if (!given) invalid("the axes are missing");
  if (given.is_static()) return unsqueeze(x, given.array().to_ints());
  const Value axes = flat(cast(given, Type::kInt64));
  const Value rank = size_along(axes, 0) + static_cast<double>(x.rank());
  const Value from_start = where(less(axes, 0), axes + rank, axes);
  const Value positions = iota(rank);
  const auto count = [](Value matches) { return reduce(Reduction::kSum, cast(matches, Type::kInt64), {-1}, false); };
  const Value is_new = greater(count(equal(from_start, unsqueeze(positions, {1}))), 0);
  require(equal(count(is_new), size_along(axes, 0)), "the axes are repeated or out of range");
  // A new axis takes the 1 that is put after the old sizes.
  const Value source = where(is_new, -1, positions - count(less_equal(from_start, unsqueeze(positions, {1}))));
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
