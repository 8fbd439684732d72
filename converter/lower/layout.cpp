// Operators that pad, mask or rearrange a tensor by position alone.
#include "converter/builders/axes.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/builders/strings.h"
#include "converter/import/context.h"
#include "runtime/core/tensor.h"

namespace mote::convert {
namespace {

// Lowers an operator that fills some places with input `fill_input`, or else with zero or the empty string.
template <class Function>
Item with_fill(const Context& c, size_t fill_input, Function function) {
  Item x = c.item(0);
  if (!x.is_strings()) return function(c[0], c.has(fill_input) ? c[fill_input] : scalar(c[0].type(), 0));
  Item fill = c.has(fill_input) ? c.item(fill_input) : constant_item({.type = Type::kString, .strings = {""}});
  if (!fill.is_strings()) invalid("strings cannot be filled in with ", fill.element);
  share_string_table({&x, &fill});
  return strings_item(function(x.parts[0], fill.parts[0]), x.parts[1]);
}

constexpr size_t kNoInput = SIZE_MAX;

// Spreads amounts that are given for some axes over all of them.
Value amounts_for_all_axes(Value amounts, Value axes, int64_t rank) {
  const Value resolved = resolve_axes(axes, rank);
  const Value places = concat({resolved, resolved + static_cast<double>(rank)}, 0);
  return scatter_elements(constant(Ints(2 * rank, 0)), places, amounts, 0);
}

Results lower_pad(Context& c) {
  const auto mode = static_cast<PadMode>(c.choice("mode", {"constant", "reflect", "edge", "wrap"}));
  if (c.opset < 11) {
    const Value amounts = constant(c.integers(c.opset < 2 ? "paddings" : "pads"));
    return pad(c[0], amounts, mode, scalar(c[0].type(), c.real("value", 0)));
  }
  return with_fill(c, 2, [&](Value x, Value fill) {
    const Value amounts = c.has(3) ? amounts_for_all_axes(c[1], c[3], x.rank()) : c[1];
    return pad(x, amounts, mode, dim_product(fill.dims()) == 0 ? Value() : fill);
  });
}

Results lower_center_crop_pad(Context& c) {
  return with_fill(c, kNoInput, [&](Value x, Value fill) {
    const Value axes = constant(c.integers("axes", axis_range(0, x.rank())));
    const Value growth = cast(c[1], Type::kInt64) - gather(shape_of(x), axes);
    // Division truncates, so the odd element is added, or removed, at the end.
    const Value before = growth / 2;
    return pad(x, amounts_for_all_axes(concat({before, growth - before}, 0), axes, x.rank()), PadMode::kConstant, fill);
  });
}

// Which diagonal each element of the last two axes lies on.
Value diagonals(Value x) { return positions_along(x, -1) - positions_along(x, -2); }

Results lower_trilu(Context& c) {
  return with_fill(c, kNoInput, [&](Value x, Value fill) {
    expect_rank(x, "the input", 2, kMaxRank);
    const Value k = c.has(1) ? as_scalar(c[1]) : scalar(Type::kInt64, 0);
    return where(c.flag("upper", true) ? greater_equal(diagonals(x), k) : less_equal(diagonals(x), k), x, fill);
  });
}

Results lower_eye_like(Context& c) {
  expect_rank(c[0], "the input", 2);
  return cast(equal(diagonals(c[0]), static_cast<double>(c.integer("k", 0))), c.type("dtype", c[0].type()));
}

Results lower_range(Context& c) {
  const Value start = as_scalar(c[0]);
  const Value delta = as_scalar(c[2]);
  require(~equal(delta, 0), "delta must not be zero");
  if (is_float(start.type())) {
    const auto precise = [](Value x) { return cast(x, Type::kFloat64); };
    const Value count = cast(ceil(precise(as_scalar(c[1]) - start) / precise(delta)), Type::kInt64);
    return cast(iota(count), start.type()) * delta + start;
  }
  const Value first = cast(start, Type::kInt64);
  const Value step = cast(delta, Type::kInt64);
  const Value limit = cast(as_scalar(c[1]), Type::kInt64);
  // The usual case keeps its length as a known symbol.
  if (first.scalar() == 0 && step.scalar() == 1) return cast(iota(limit), start.type());
  return cast(iota((limit - first + step - sign(step)) / step) * step + first, start.type());
}

int64_t block_size(const Context& c) {
  expect_rank(c[0], "the input", 4);
  const int64_t block = c.integer("blocksize");
  if (block < 1 || block > INT16_MAX) invalid("blocksize is out of range: ", block);
  return block;
}

// These two work channels-last, where whole pixels move together.
Results lower_depth_to_space(Context& c) {
  const int64_t block = block_size(c);
  const auto factor = static_cast<double>(block);
  const Value x = channels_last(c[0]);
  const Value depth = size_along(x, 3) / (factor * factor);
  const Value tiles = c.choice("mode", {"DCR", "CRD"}) == 0
                          ? transpose(split_axis(x, 3, {block, block, depth}), {0, 1, 3, 2, 4, 5})
                          : transpose(split_axis(x, 3, {depth, block, block}), {0, 1, 4, 2, 5, 3});
  return channels_first(
      reshape(tiles, {size_along(x, 0), size_along(x, 1) * factor, size_along(x, 2) * factor, depth}));
}

Results lower_space_to_depth(Context& c) {
  const int64_t block = block_size(c);
  const auto factor = static_cast<double>(block);
  const Value x = channels_last(c[0]);
  const Value height = size_along(x, 1) / factor;
  const Value width = size_along(x, 2) / factor;
  const Value tiles = reshape(x, {size_along(x, 0), height, block, width, block, size_along(x, 3)});
  const Ints order = c.choice("mode", {"DCR", "CRD"}) == 0 ? Ints{0, 1, 3, 2, 4, 5} : Ints{0, 1, 3, 5, 2, 4};
  return channels_first(merge_axes(transpose(tiles, order), 3, 6));
}

const OperatorTable kOperators = {
    {"Pad", 1, "mode value pads paddings", Wrap::kNothing, lower_pad},
    {"Pad", 11, "mode", Wrap::kNothing, lower_pad},
    {"CenterCropPad", 18, "axes", Wrap::kNothing, lower_center_crop_pad},
    {"Trilu", 14, "upper", Wrap::kNothing, lower_trilu},
    {"EyeLike", 9, "dtype k", Wrap::kNothing, lower_eye_like},
    {"Range", 11, "stash_type", Wrap::kInFloat32, lower_range},
    {"DepthToSpace", 1, "blocksize mode", Wrap::kMovesElements, lower_depth_to_space},
    {"SpaceToDepth", 1, "blocksize mode", Wrap::kMovesElements, lower_space_to_depth},
};

}  // namespace
}  // namespace mote::convert
