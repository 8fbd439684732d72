// Kernels that read or change a shape and leave the elements alone.
#include "format/contracts/movement.h"
#include "format/movement_generated.h"
#include "runtime/core/params.h"

namespace mote {
namespace {

bool prepare_shape(Step& step) { return step.set_output(0, Type::kInt64, Shape().push(step.in(0).rank)); }

bool run_shape(const Step& step, uint32_t, uint32_t) {
  for (int axis = 0; axis < step.in(0).rank; ++axis) step.out().as<int64_t>()[axis] = step.in(0).dims[axis];
  return true;
}

bool prepare_view(Step& step) {
  const Tensor& x = step.in(kView.x);
  const auto* params = checked_params(step, kView);
  if (params == nullptr) return false;
  if (size_of(x.type) != size_of(step.out().type)) return step.malformed();
  step.needs.is_view = true;
  if (!step.has(kView.sizes)) return step.set_output(0, step.out().type, x);
  if (!step.expect(kView.sizes, Type::kInt64, 1) || !step.read(kView.sizes)) return false;

  Shape asked;
  for (int32_t axis = 0; axis < min(step.in(kView.sizes).dims[0], kMaxRank + 1); ++axis)
    asked.push(step.in(kView.sizes).as<int64_t>()[axis]);
  if (asked.rank > kMaxRank) return step.set_output(0, x.type, asked);
  Shape shape = asked;
  int64_t* inferred = nullptr;
  for (int axis = 0; axis < shape.rank; ++axis) {
    int64_t& dim = shape.dims[axis];
    if (dim == 0 && params->copy_zeros()) dim = axis < x.rank ? x.dims[axis] : -2;
    if (dim == -1 && inferred == nullptr) *(inferred = &dim) = 1;
  }
  if (shape.fits(x.type)) {
    size_t count = 1;
    for (int axis = 0; axis < shape.rank; ++axis) count *= static_cast<size_t>(shape.dims[axis]);
    if (inferred != nullptr && count != 0) {
      *inferred = static_cast<int64_t>(x.count() / count);
      count *= static_cast<size_t>(*inferred);
    }
    if (count == x.count()) return step.set_output(0, step.out().type, shape);
  }
  return step.fail("shape % cannot become %", x, asked);
}

bool run_view(const Step& step, uint32_t, uint32_t) {
  if (step.out().data != step.in(kView.x).data)
    __builtin_memcpy(step.out().data, step.in(kView.x).data, step.out().bytes());
  return true;
}

}  // namespace

MOTE_KERNEL(shape, prepare_shape, run_shape);
MOTE_KERNEL(view, prepare_view, run_view);

}  // namespace mote
