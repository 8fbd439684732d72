// Running sums and products along an axis.
#include "format/contracts/reduction.h"
#include "runtime/core/params.h"
#include "runtime/kernels/reduction/axis.h"
#include "runtime/kernels/reduction/scalar_fold.h"

namespace mote {
namespace {

bool prepare_typed(Step& step, Type type) {
  const auto* params = checked_params(step, kCumulate);
  if (params == nullptr || !step.expect(0, type)) return false;
  return params->axis() < step.in(0).rank ? step.set_output(0, type, step.in(0)) : step.malformed();
}

template <class T>
bool prepare(Step& step) {
  return prepare_typed(step, kTypeOf<T>);
}

template <class T>
bool run(const Step& step, uint32_t, uint32_t) {
  const auto& params = params_of(step, kCumulate);
  const fb::Fold fold = params.fold();
  const bool exclusive = params.exclusive();
  const bool reverse = params.reverse();
  const AroundAxes axes(step.in(0), params.axis());
  const T* x = step.in(0).as<const T>();
  T* out = step.out().as<T>();
  for (size_t outer = 0; outer < axes.outer; ++outer) {
    if (axes.inner == 1 && axes.length > 0) {
      // Along the last axis, the total stays in a register.
      size_t at = outer * axes.length + (reverse ? axes.length - 1 : 0);
      T total = x[at];
      out[at] = exclusive ? fold_identity<T>(fold) : total;
      for (size_t left = axes.length - 1; left > 0; --left) {
        at += reverse ? SIZE_MAX : 1;
        const T next = fold_pair(fold, total, x[at]);
        out[at] = exclusive ? total : next;
        total = next;
      }
      continue;
    }
    size_t previous = 0;
    for (size_t done = 0; done < axes.length; ++done) {
      const size_t row = (outer * axes.length + (reverse ? axes.length - 1 - done : done)) * axes.inner;
      for (size_t i = 0; i < axes.inner; ++i) {
        if (done == 0) {
          out[row + i] = exclusive ? fold_identity<T>(fold) : x[row + i];
        } else {
          out[row + i] = fold_pair(fold, out[previous + i], x[(exclusive ? previous : row) + i]);
        }
      }
      previous = row;
    }
  }
  return true;
}

}  // namespace

MOTE_KERNEL(cumulate_f32, prepare<float>, run<float>);
MOTE_KERNEL(cumulate_f64, prepare<double>, run<double>);
MOTE_KERNEL(cumulate_i64, prepare<int64_t>, run<int64_t>);

}  // namespace mote
