// Operators that rearrange elements.
#include "converter/builders/movement.h"

#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/import/context.h"

namespace mote::convert {
namespace {

Results lower_transpose(Context& c) {
  Ints reversed;
  for (int64_t axis = c[0].rank(); axis-- > 0;) reversed.push_back(axis);
  return transpose(c[0], c.integers("perm", reversed));
}

Results lower_slice(Context& c) {
  const Value starts = c.integers_or_input("starts", 1, 10);
  const Value ends = c.integers_or_input("ends", 2, 10);
  if (!starts || !ends) invalid("starts and ends are required");
  return slice(c[0], starts, ends, c.integers_or_input("axes", 3, 10), c.optional(4));
}

Results lower_split(Context& c) {
  const Value x = c[0];
  const int64_t axis = x.axis(c.integer("axis", 0));
  const auto count = static_cast<int64_t>(c.node.outputs.size());
  if (c.integer("num_outputs", count) != count)
    invalid("num_outputs is ", c.integer("num_outputs"), " but there are ", count, " outputs");
  Value lengths = c.has(1) ? c[1] : c.integers_or_input("split", 1, 13);
  if (lengths && lengths.dims() == Dims{0}) lengths = {};
  const Value total = size_along(x, axis);
  if (lengths) {
    lengths = Extent(lengths).value;
    require(equal(size_along(lengths, 0), static_cast<double>(count)), "there must be one length for each output");
  }
  // Without lengths, the last part may be shorter.
  const Value even = (total + static_cast<double>(count - 1)) / static_cast<double>(count);
  Values parts;
  Value start = scalar(Type::kInt64, 0);
  for (int64_t part = 0; part < count; ++part) {
    const Value end = start + (lengths ? pick(lengths, 0, part) : even);
    parts.push_back(slice(x, axis, start, end));
    start = end;
  }
  if (lengths) require(equal(start, total), "the lengths do not add up to the length of the axis");
  return parts;
}

// One axis at a time, so that the rank never doubles.
Results lower_tile(Context& c) {
  Value x = c[0];
  const Value repeats = Extent(c[1]).value;
  require(equal(size_along(repeats, 0), static_cast<double>(x.rank())), "there must be one repeat count for each axis");
  for (int64_t axis = x.rank(); axis-- > 0;) {
    const Value times = pick(repeats, 0, axis);
    if (times.scalar() == 1) continue;
    const Value rows = reshape(x, {size_between(x, 0, axis), 1, size_between(x, axis, x.rank())});
    x = reshape(expand(rows, shape({1, times, 1})),
                {shape_of(x, 0, axis), size_along(x, axis) * times, shape_of(x, axis + 1, x.rank())});
  }
  return x;
}

const OperatorTable kOperators = {
    {"Concat", 1, "axis", Wrap::kMovesElements,
     [](Context& c) -> Results { return concat(c.tensors(), c.opset < 4 ? c.integer("axis", 1) : c.integer("axis")); }},
    {"Expand", 1, "", Wrap::kMovesElements, [](Context& c) -> Results { return expand(c[0], c[1]); }},
    {"Gather", 1, "axis", Wrap::kMovesElements,
     [](Context& c) -> Results { return gather(c[0], c[1], c.integer("axis", 0)); }},
    {"Slice", 1, "starts ends axes", Wrap::kMovesElements, lower_slice},
    {"Split", 1, "axis split num_outputs", Wrap::kMovesElements, lower_split},
    {"Tile", 6, "", Wrap::kMovesElements, lower_tile},
    {"Transpose", 1, "perm", Wrap::kMovesElements, lower_transpose},
};

}  // namespace
}  // namespace mote::convert
