#include "runtime/kernels/int8/window.h"

namespace mote::int8 {
namespace {

void set_axis(SweepAxis& axis, const fb::Int8Axis& given, int32_t size) {
  axis = {size, 0, given.kernel(), given.stride(), given.dilation(), given.pad_before(), given.pad_after()};
  if (axis.padded() >= axis.span())
    axis.places = static_cast<int32_t>((axis.padded() - axis.span()) / given.stride() + 1);
}

bool is_valid(const fb::Int8Axis* axis, int64_t size) {
  return axis == nullptr || (axis->kernel() > 0 && axis->stride() > 0 && axis->dilation() > 0 &&
                             int64_t{axis->kernel()} * axis->dilation() <= kMaxExtent && size <= kMaxExtent);
}

}  // namespace

Sweep sweep_of(const Tensor& x, const fb::Int8Axis* rows, const fb::Int8Axis* columns) {
  Sweep sweep;
  sweep.images = rows != nullptr ? x.dims[0] : 1;
  sweep.channels = x.dims[x.rank - 1];
  if (rows == nullptr) sweep.axes[2].size = sweep.axes[2].places = static_cast<int32_t>(x.count(0, x.rank - 1));
  if (rows != nullptr) set_axis(sweep.axes[1], *rows, x.dims[1]);
  if (columns != nullptr) set_axis(sweep.axes[2], *columns, x.dims[2]);
  return sweep;
}

bool prepare_window(Step& step, const fb::Int8Axis* rows, const fb::Int8Axis* columns, int64_t output_channels) {
  const int rank = columns != nullptr ? 4 : 3;
  if (!step.expect(0, Type::kInt8, rows != nullptr ? rank : -1)) return false;
  const Tensor& x = step.in(0);
  if (x.rank == 0 || !is_valid(rows, x.dims[1]) || !is_valid(columns, x.dims[2]) ||
      (columns != nullptr && rows == nullptr))
    return step.malformed();

  const Sweep sweep = sweep_of(x, rows, columns);
  Shape shape(x);
  if (rows != nullptr) {
    if (sweep.axes[1].places == 0 || sweep.axes[2].places == 0) {
      return step.fail("the window is larger than the padded input, %", x);
    }
    shape.dims[1] = sweep.axes[1].places;
    if (columns != nullptr) shape.dims[2] = sweep.axes[2].places;
  }
  shape.dims[x.rank - 1] = output_channels;
  return step.set_output(0, Type::kInt8, shape);
}

}  // namespace mote::int8
