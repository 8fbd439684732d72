// Transpose, slice and expand: three ways to describe one strided copy.
#include "format/contracts/movement.h"
#include "format/movement_generated.h"
#include "runtime/core/params.h"
#include "runtime/kernels/movement/strided.h"

namespace mote {
namespace {

bool set_copied_output(Step& step, const Shape& shape) {
  if (!step.set_output(0, step.in(0).type, shape)) return false;
  step.needs.tiles = copy_tiles(step.out());
  return true;
}

StridedSource source_of(const Tensor& x) { return {.first = x.as<uint8_t>(), .element_size = size_of(x.type)}; }

int32_t stride_of(const Tensor& x, int axis) { return static_cast<int32_t>(x.count(axis + 1, x.rank)); }

// x -> x with its axes permuted
bool prepare_transpose(Step& step) {
  const Tensor& x = step.in(0);
  const auto* params = checked_params(step, kTranspose);
  if (params == nullptr) return false;
  const uint32_t rank = params->permutation()->size();
  if (rank != x.rank) return step.fail("expected an operand of rank % but found shape %", rank, x);
  Shape shape;
  uint32_t seen = 0;
  int latest_long_axis = -1;
  bool keeps_order = true;
  for (const uint8_t axis : *params->permutation()) {
    if (axis >= x.rank || (seen >> axis & 1) != 0) return step.malformed();
    seen |= 1U << axis;
    shape.push(x.dims[axis]);
    if (x.dims[axis] == 1) continue;
    keeps_order &= axis > latest_long_axis;
    latest_long_axis = axis;
  }
  step.needs.is_view = keeps_order;
  if (keeps_order) return step.set_output(0, x.type, shape);
  return set_copied_output(step, shape);
}

bool run_transpose(const Step& step, uint32_t begin, uint32_t end) {
  const Tensor& x = step.in(0);
  if (x.data == step.out().data) return true;
  StridedSource source = source_of(x);
  for (const uint8_t axis : *params_of(step, kTranspose).permutation())
    source.add_axis(x.dims[axis], stride_of(x, axis));
  copy_strided(step, source, begin, end);
  return true;
}

struct Cut {
  int64_t start = 0;
  int64_t step = 1;
  int64_t length = 0;
};

// Applies ONNX's rules for negative and out-of-range bounds.
Cut cut_of(int64_t dim, int64_t start, int64_t end, int64_t step) {
  const int64_t lowest = step < 0 ? -1 : 0;
  start = min(max<int64_t>(start < 0 ? start + dim : start, 0), dim + lowest);
  end = min(max(end < 0 ? end + dim : end, lowest), dim + lowest);
  step = min(max(step, -dim - 1), dim + 1);
  const int64_t length = step < 0 ? ceil_div(start - end, -step) : ceil_div(end - start, step);
  return length > 1 ? Cut{start, step, length} : Cut{start, 1, max<int64_t>(length, 0)};
}

bool find_cuts(const Step& step, Cut (&cuts)[kMaxRank]) {
  const Tensor& x = step.in(kSlice.x);
  for (int axis = 0; axis < x.rank; ++axis) cuts[axis].length = x.dims[axis];
  for (int32_t index = 0; index < step.in(kSlice.starts).dims[0]; ++index) {
    const int64_t axis = step.has(kSlice.axes) ? step.in(kSlice.axes).as<int64_t>()[index] : index;
    const int64_t stride = step.has(kSlice.steps) ? step.in(kSlice.steps).as<int64_t>()[index] : 1;
    if (axis < -x.rank || axis >= x.rank) return step.fail("axis % is out of range for shape %", axis, x);
    if (stride == 0) return step.fail("a step is 0");
    const int64_t at = axis < 0 ? axis + x.rank : axis;
    cuts[at] = cut_of(x.dims[at], step.in(kSlice.starts).as<int64_t>()[index],
                      step.in(kSlice.ends).as<int64_t>()[index], stride);
  }
  return true;
}

// x, int64 starts, ends, optional axes, optional steps -> as ONNX's Slice
bool prepare_slice(Step& step) {
  const Tensor& x = step.in(kSlice.x);
  if (!step.expect(kSlice.starts, Type::kInt64, 1)) return false;
  for (int index = 1; index <= 4; ++index) {
    if (index > 2 && !step.has(index)) continue;
    if (!step.expect_count(index, Type::kInt64, step.in(kSlice.starts).count()) || !step.read(index)) return false;
  }
  Cut cuts[kMaxRank];
  if (!find_cuts(step, cuts)) return false;
  Shape shape;
  for (int axis = 0; axis < x.rank; ++axis) shape.push(cuts[axis].length);
  return set_copied_output(step, shape);
}

bool run_slice(const Step& step, uint32_t begin, uint32_t end) {
  const Tensor& x = step.in(kSlice.x);
  Cut cuts[kMaxRank];
  find_cuts(step, cuts);
  StridedSource source = source_of(x);
  for (int axis = 0; axis < x.rank; ++axis) {
    const int32_t stride = stride_of(x, axis);
    source.first += static_cast<size_t>(cuts[axis].start * stride) * source.element_size;
    source.add_axis(step.out().dims[axis], static_cast<int32_t>(cuts[axis].step * stride));
  }
  copy_strided(step, source, begin, end);
  return true;
}

// x, int64 sizes -> x broadcast with that shape
bool prepare_expand(Step& step) {
  if (!step.expect(kExpand.sizes, Type::kInt64, 1) || !step.read(kExpand.sizes)) return false;
  Shape shape;
  for (int32_t axis = 0; axis < min(step.in(kExpand.sizes).dims[0], kMaxRank + 1); ++axis)
    shape.push(step.in(kExpand.sizes).as<int64_t>()[axis]);
  if (shape.rank <= kMaxRank && !shape.broadcast(step.in(kExpand.x))) {
    return step.fail("shapes % and % do not broadcast", step.in(kExpand.x), shape);
  }
  return set_copied_output(step, shape);
}

bool run_expand(const Step& step, uint32_t begin, uint32_t end) {
  const Tensor& x = step.in(kExpand.x);
  StridedSource source = source_of(x);
  for (int index = step.out().rank - 1; index >= 0; --index) {
    source.add_axis(step.out().dim_from_end(index), x.dim_from_end(index) == 1 ? 0 : stride_of(x, x.rank - 1 - index));
  }
  copy_strided(step, source, begin, end);
  return true;
}

}  // namespace

MOTE_KERNEL(transpose, prepare_transpose, run_transpose);
MOTE_KERNEL(slice, prepare_slice, run_slice);
MOTE_KERNEL(expand, prepare_expand, run_expand);

}  // namespace mote
