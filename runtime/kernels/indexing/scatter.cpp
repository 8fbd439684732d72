#include "format/contracts/indexing.h"
#include "runtime/core/params.h"
#include "runtime/kernels/movement/strided.h"
#include "runtime/kernels/reduction/scalar_fold.h"

namespace mote {
namespace {

bool prepare_replace(Step& step) {
  const Tensor& x = step.in(kScatter.x);
  if (!step.expect(kScatter.x, x.type, 2) || !step.expect(kScatter.places, Type::kInt64, 1) ||
      !step.expect(kScatter.updates, x.type, 2))
    return false;
  if (step.in(kScatter.updates).dims[0] != step.in(kScatter.places).dims[0] ||
      step.in(kScatter.updates).dims[1] != x.dims[1]) {
    return step.fail("% updates do not fit % places in %", step.in(kScatter.updates), step.in(kScatter.places), x);
  }
  step.needs.in_place = 1;
  return step.set_output(0, x.type, x);
}

template <class T>
bool prepare_fold(Step& step) {
  return checked_params(step, kScatter) != nullptr && step.expect(kScatter.x, kTypeOf<T>) && prepare_replace(step);
}

MOTE_INLINE bool apply_updates(const Step& step, auto update) {
  const Tensor& x = step.in(kScatter.x);
  auto* out = step.out().as<uint8_t>();
  if (out != x.data) __builtin_memcpy(out, x.data, x.bytes());
  const auto rows = static_cast<uint64_t>(x.dims[0]);
  const size_t row_bytes = x.dims[1] * size_of(x.type);
  const auto* from = step.in(kScatter.updates).as<const uint8_t>();
  const auto* place = step.in(kScatter.places).as<const int64_t>();
  for (const int64_t* end = place + step.in(kScatter.places).dims[0]; place != end; ++place, from += row_bytes) {
    if (static_cast<uint64_t>(*place) >= rows)
      return step.fail("index % is out of range for an axis of length %", *place, rows);
    update(out + static_cast<size_t>(*place) * row_bytes, from, row_bytes);
  }
  return true;
}

bool run_replace(const Step& step, uint32_t, uint32_t) {
  return apply_updates(step, [](uint8_t* row, const uint8_t* update, size_t bytes) {
    if (row != update) copy_bytes(row, update, bytes);
  });
}

template <class T>
bool run_fold(const Step& step, uint32_t, uint32_t) {
  const fb::Fold fold = params_of(step, kScatter).fold();
  if (fold == fb::Fold::Sum && step.in(kScatter.x).dims[1] == 1) {
    return apply_updates(step, [](uint8_t* element, const uint8_t* update, size_t) {
      store(element, fold_pair(fb::Fold::Sum, load<T>(element), load<T>(update)));
    });
  }
  return apply_updates(step, [fold](uint8_t* row, const uint8_t* update, size_t bytes) {
    T* out = reinterpret_cast<T*>(row);
    const T* in = reinterpret_cast<const T*>(update);
    const T* end = in + bytes / sizeof(T);
    if constexpr (kHasVectorUnit && kTypeOf<T> == Type::kFloat32) {
      for (; end - in >= 4 && fold == fb::Fold::Sum; in += kLanes, out += kLanes) store(out, load(out) + load(in));
    }
    for (; in != end; ++in, ++out) *out = fold_pair(fold, *out, *in);
  });
}

}  // namespace

MOTE_KERNEL(scatter, prepare_replace, run_replace);
MOTE_KERNEL(scatter_f32, prepare_fold<float>, run_fold<float>);
MOTE_KERNEL(scatter_f64, prepare_fold<double>, run_fold<double>);
MOTE_KERNEL(scatter_i64, prepare_fold<int64_t>, run_fold<int64_t>);

}  // namespace mote
