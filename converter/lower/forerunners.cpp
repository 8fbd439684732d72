// Operators of com.microsoft that are standard ones under another name, or with their operands in another form.
#include "converter/builders/axes.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/builders/window.h"
#include "converter/lower/delegation.h"

namespace mote::convert {
namespace {

Results as_standard(Context& c) { return lower_as(c, c.node.op, c.inputs); }
Results as_fused_matmul(Context& c) { return lower_as(c, "com.microsoft.FusedMatMul", c.inputs); }

Results expand_dims(Context& c) {
  const Value axis = flat(cast(as_scalar(c[1]), Type::kInt64));
  if (axis.is_static()) return unsqueeze(c[0], axis.array().to_ints());
  const Value place = resolve_axes(axis, c[0].rank() + 1);
  const Value axes = iota(c[0].rank() + 1);
  // The new axis takes the last entry.
  const Value source = where(equal(axes, place), -1, axes - cast(greater(axes, place), Type::kInt64));
  return reshape(c[0], gather(shape({shape_of(c[0]), 1}), source));
}

Results lower_pad(Context& c) {
  const auto mode = static_cast<PadMode>(c.choice("mode", {"constant", "reflect", "edge"}));
  return pad(c[0], flat(c[1]), mode, c.has(2) ? as_scalar(c[2]) : Value());
}

Results range(Context& c) { return lower_as(c, "Range", {c[0], c[1], c.has(2) ? c[2] : scalar(c[0].type(), 1)}); }

Results unfold_tensor(Context& c) {
  const int64_t axis = c[0].axis(c.integer("dim", -1));
  const int64_t size = c.integer("size");
  const int64_t step = c.integer("step", 1);
  if (size < 1 || step < 1) invalid("size and step must be positive, but are ", size, " and ", step);
  const Value spare = size_along(c[0], axis) - integer(size);
  require(greater_equal(spare, 0), "the axis is shorter than size");
  const Value starts = iota(spare / integer(step) + 1) * integer(step);
  return move_axis(gather(c[0], unsqueeze(starts, {1}) + iota(size), axis), axis + 1, c[0].rank());
}

Results matmul_integer_16(Context& c) { return matmul(cast(c[0], Type::kInt32), cast(c[1], Type::kInt32)); }

Results channels_last_max_pool(Context& c) { return channels_last(as_operator(c, "MaxPool", {channels_first(c[0])})); }

const OperatorTable kOperators = {
    {"com.microsoft.ExpandDims", 1, "", Wrap::kMovesElements, expand_dims},
    {"com.microsoft.GatherND", 1, "", Wrap::kMovesElements, as_standard},
    {"com.microsoft.GridSample", 1, "align_corners mode padding_mode", Wrap::kNothing, as_standard},
    {"com.microsoft.MatMulInteger16", 1, "", Wrap::kNothing, matmul_integer_16},
    {"com.microsoft.NhwcMaxPool", 1, "auto_pad ceil_mode dilations kernel_shape pads strides", Wrap::kInFloat32,
     channels_last_max_pool},
    {"com.microsoft.Pad", 1, "mode", Wrap::kNothing, lower_pad},
    {"com.microsoft.Range", 1, "", Wrap::kInFloat32, range},
    {"com.microsoft.SampleOp", 1, "", Wrap::kNothing, [](Context& c) -> Results { return c[0]; }},
    {"com.microsoft.SparseToDenseMatMul", 1, "alpha transA transB", Wrap::kInFloat32, as_fused_matmul},
    {"com.microsoft.TransposeMatMul", 1, "alpha transA transB", Wrap::kInFloat32, as_fused_matmul},
    {"com.microsoft.Trilu", 1, "upper", Wrap::kNothing, as_standard},
    {"com.microsoft.UnfoldTensor", 1, "dim size step", Wrap::kMovesElements, unfold_tensor},
};

}  // namespace
}  // namespace mote::convert
