// The index of the largest or smallest element along an axis. A NaN beats every number either way.
#include "format/contracts/reduction.h"
#include "format/reduction_generated.h"
#include "runtime/core/params.h"
#include "runtime/kernels/reduction/axis.h"
#include "runtime/kernels/reduction/is_nan.h"

namespace mote {
namespace {

bool prepare_typed(Step& step, Type type) {
  const auto* params = checked_params(step, kArgExtreme);
  if (params == nullptr || !step.expect(0, type)) return false;
  const Tensor& x = step.in(0);
  if (params->axis() >= x.rank) return step.malformed();
  Shape shape = x;
  shape.dims[params->axis()] = 1;
  const AroundAxes axes(x, params->axis());
  const size_t lines = axes.outer * axes.inner;
  if (axes.length == 0 && lines > 0) return step.fail("axis % of % has no element to choose", params->axis(), x);
  step.needs.tiles = static_cast<uint32_t>(max<size_t>(ceil_div(lines, pieces_per_tile(axes.length)), 1));
  return step.set_output(0, Type::kInt64, shape);
}

template <class T>
bool prepare(Step& step) {
  return prepare_typed(step, kTypeOf<T>);
}

template <class T>
bool run(const Step& step, uint32_t begin, uint32_t end) {
  const auto& params = params_of(step, kArgExtreme);
  const bool largest = params.largest();
  const AroundAxes axes(step.in(0), params.axis());
  // The last of equals is the first when searching backwards.
  const size_t first = params.last() ? axes.length - 1 : 0;
  const size_t direction = params.last() ? SIZE_MAX : 1;
  const size_t tile_lines = pieces_per_tile(axes.length);
  for (size_t line = begin * tile_lines, last = min(end * tile_lines, axes.outer * axes.inner); line < last; ++line) {
    const T* x = step.in(0).as<const T>() + line / axes.inner * axes.length * axes.inner + line % axes.inner;
    size_t winner = first;
    T best = x[first * axes.inner];
    for (size_t i = first; i < axes.length; i += direction) {
      const T value = x[i * axes.inner];
      if (largest ? value <= best : value >= best) continue;
      best = value;
      winner = i;
      if (is_nan(value)) break;
    }
    step.out().as<int64_t>()[line] = static_cast<int64_t>(winner);
  }
  return true;
}

}  // namespace

MOTE_KERNEL(arg_extreme_f32, prepare<float>, run<float>);
MOTE_KERNEL(arg_extreme_f64, prepare<double>, run<double>);
MOTE_KERNEL(arg_extreme_i64, prepare<int64_t>, run<int64_t>);

}  // namespace mote
