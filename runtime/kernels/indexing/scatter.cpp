#include "format/contracts/indexing.h"
#include "runtime/core/params.h"
#include "runtime/kernels/reduction/scalar_fold.h"

namespace mote {
namespace {

using UpdateFunction = void (*)(const Step& step, void* row, const void* update, size_t bytes);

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

void replace(const Step&, void* row, const void* update, size_t bytes) { __builtin_memmove(row, update, bytes); }

template <class T>
void fold_in(const Step& step, void* row, const void* update, size_t bytes) {
  const fb::Fold fold = params_of(step, kScatter).fold();
  T* out = static_cast<T*>(row);
  for (size_t i = 0; i < bytes / sizeof(T); ++i) out[i] = fold_pair(fold, out[i], static_cast<const T*>(update)[i]);
}

bool apply_updates(const Step& step, UpdateFunction update) {
  const Tensor& x = step.in(kScatter.x);
  auto* out = step.out().as<uint8_t>();
  if (out != x.data) __builtin_memcpy(out, x.data, x.bytes());
  const size_t row_bytes = x.dims[1] * size_of(x.type);
  for (int32_t i = 0; i < step.in(kScatter.places).dims[0]; ++i) {
    const int64_t row = step.in(kScatter.places).as<const int64_t>()[i];
    if (row < 0 || row >= x.dims[0])
      return step.fail("index % is out of range for an axis of length %", row, x.dims[0]);
    update(step, out + static_cast<size_t>(row) * row_bytes,
           step.in(kScatter.updates).as<const uint8_t>() + i * row_bytes, row_bytes);
  }
  return true;
}

template <UpdateFunction kUpdate>
bool run(const Step& step, uint32_t, uint32_t) {
  return apply_updates(step, kUpdate);
}

}  // namespace

MOTE_KERNEL(scatter, prepare_replace, run<replace>);
MOTE_KERNEL(scatter_f32, prepare_fold<float>, run<fold_in<float>>);
MOTE_KERNEL(scatter_f64, prepare_fold<double>, run<fold_in<double>>);
MOTE_KERNEL(scatter_i64, prepare_fold<int64_t>, run<fold_in<int64_t>>);

}  // namespace mote
