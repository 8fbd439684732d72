#include "format/contracts/indexing.h"
#include "format/reduction_generated.h"
#include "runtime/core/params.h"
#include "runtime/kernels/indexing/ranking.h"
#include "runtime/kernels/indexing/tournament.h"
#include "runtime/kernels/reduction/axis.h"

namespace mote {
namespace {

// Leaves in `heap` the k elements of a row that have the lowest keys, after an exclusive or with `flip`.
using SelectFunction = void (*)(const void* row, uint32_t length, uint64_t flip, Ranked* heap, uint32_t k);

bool prepare_typed(Step& step, Type type) {
  if (checked_params(step, kTopK) == nullptr || !step.expect(kTopK.x, type) ||
      !step.expect_count(kTopK.k, Type::kInt64, 1) || !step.read(kTopK.k)) {
    return false;
  }
  const Tensor& x = step.in(kTopK.x);
  if (x.rank == 0) return step.malformed();
  const AroundAxes axes(x, x.rank - 1);
  const int64_t k = *step.in(kTopK.k).as<const int64_t>();
  if (k < 0 || k > x.dim_from_end(0)) return step.fail("k is % but the axis has length %", k, axes.length);
  Shape shape = x;
  shape.dims[x.rank - 1] = k;
  step.needs.tiles = static_cast<uint32_t>(max<size_t>(ceil_div(axes.outer, pieces_per_tile(axes.length)), 1));
  return step.set_output(0, Type::kInt64, shape) &&
         step.reserve(type == Type::kFloat32 ? Tournament::scratch_bytes(axes.length)
                                             : static_cast<uint64_t>(k) * sizeof(Ranked));
}

template <class T>
bool prepare(Step& step) {
  return prepare_typed(step, kTypeOf<T>);
}

template <class T>
void select_lowest(const void* row, uint32_t length, uint64_t flip, Ranked* heap, uint32_t k) {
  for (uint32_t i = 0; i < length; ++i) {
    const Ranked entry{order_key(static_cast<const T*>(row)[i]) ^ flip, i};
    if (i < k) {
      heap[i] = entry;
      if (i + 1 == k) make_heap(heap, k);
    } else if (entry.key < heap[0].key) {
      replace_front(heap, k, entry);
    }
  }
}

MOTE_NOINLINE bool run_rows(const Step& step, uint32_t begin, uint32_t end, SelectFunction select) {
  const Tensor& x = step.in(kTopK.x);
  const AroundAxes axes(x, x.rank - 1);
  const auto k = static_cast<uint32_t>(step.out().dim_from_end(0));
  const uint64_t flip = params_of(step, kTopK).largest() ? UINT64_MAX : 0;
  auto* heap = reinterpret_cast<Ranked*>(step.scratch);
  const size_t tile_rows = pieces_per_tile(axes.length);
  for (size_t row = begin * tile_rows, last = min(end * tile_rows, axes.outer); row < last; ++row) {
    select(x.as<const uint8_t>() + row * axes.length * size_of(x.type), x.dim_from_end(0), flip, heap, k);
    for (uint32_t left = k; left-- > 0;) {
      step.out().as<int64_t>()[row * k + left] = heap[0].index;
      replace_front(heap, left, heap[left]);
    }
  }
  return true;
}

template <class T>
bool run(const Step& step, uint32_t begin, uint32_t end) {
  return run_rows(step, begin, end, select_lowest<T>);
}

bool run_floats(const Step& step, uint32_t begin, uint32_t end) {
  const Tensor& x = step.in(kTopK.x);
  const AroundAxes axes(x, x.rank - 1);
  const auto k = static_cast<size_t>(step.out().dim_from_end(0));
  const bool largest = params_of(step, kTopK).largest();
  Tournament tournament(step.scratch, axes.length);
  const size_t tile_rows = pieces_per_tile(axes.length);
  for (size_t row = begin * tile_rows, last = min(end * tile_rows, axes.outer); row < last; ++row) {
    tournament.enter(x.as<const float>() + row * axes.length, largest, nullptr);
    for (size_t i = 0; i < k; ++i) step.out().as<int64_t>()[row * k + i] = tournament.take();
  }
  return true;
}

}  // namespace

MOTE_KERNEL(top_k_f32, prepare<float>, run_floats);
MOTE_KERNEL(top_k_f64, prepare<double>, run<double>);
MOTE_KERNEL(top_k_i64, prepare<int64_t>, run<int64_t>);

}  // namespace mote
