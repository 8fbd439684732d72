#include "format/contracts/indexing.h"
#include "format/reduction_generated.h"
#include "runtime/core/params.h"
#include "runtime/kernels/indexing/ranking.h"
#include "runtime/kernels/indexing/tournament.h"
#include "runtime/kernels/reduction/axis.h"

namespace mote {
namespace {

// Much of a long row is quickest to get by sorting all of it. Otherwise floats have a tournament, and others a heap.
enum class Method : uint8_t { kSort, kTournament, kHeap };

Method method_for(const Step& step, size_t length, size_t k) {
  if (length >= 512 && k >= length / 4 && !step.settings->frugal) return Method::kSort;
  return step.in(kTopK.x).type == Type::kFloat32 ? Method::kTournament : Method::kHeap;
}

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
  const Method method = method_for(step, axes.length, static_cast<size_t>(k));
  const uint64_t entries = method == Method::kSort ? uint64_t{2} * axes.length : static_cast<uint64_t>(k);
  return step.set_output(0, Type::kInt64, shape) &&
         step.reserve(method == Method::kTournament ? Tournament::scratch_bytes(axes.length)
                                                    : entries * sizeof(Ranked));
}

template <class T>
bool prepare(Step& step) {
  return prepare_typed(step, kTypeOf<T>);
}

// One row, whose first k indices go to `out`.
struct Row {
  // Keys ascend in the order wanted.
  template <class T>
  Ranked entry(uint32_t index) const {
    return {order_key(static_cast<const T*>(elements)[index]) ^ (largest ? UINT64_MAX : 0), index};
  }

  const void* elements;
  uint32_t length;
  uint32_t k;
  bool largest;
  uint8_t* scratch;
  int64_t* out;
};

template <class T>
void select_by_sorting(const Row row) {
  auto* entries = reinterpret_cast<Ranked*>(row.scratch);
  for (uint32_t i = 0; i < row.length; ++i) entries[i] = row.entry<T>(i);
  const Ranked* sorted = sort_by_bytes(entries, entries + row.length, row.length);
  for (uint32_t i = 0; i < row.k; ++i) row.out[i] = sorted[i].index;
}

template <class T>
void select_by_heap(const Row row) {
  auto* heap = reinterpret_cast<Ranked*>(row.scratch);
  for (uint32_t i = 0; i < row.k; ++i) heap[i] = row.entry<T>(i);
  make_heap(heap, row.k);
  for (uint32_t i = row.k; i < row.length; ++i) {
    if (const Ranked entry = row.entry<T>(i); entry.key < heap[0].key) replace_front(heap, row.k, entry);
  }
  for (uint32_t left = row.k; left-- > 0;) {
    row.out[left] = heap[0].index;
    replace_front(heap, left, heap[left]);
  }
}

void select_by_tournament(const Row row) {
  Tournament tournament(row.scratch, row.length);
  tournament.enter(static_cast<const float*>(row.elements), row.largest, nullptr);
  for (uint32_t i = 0; i < row.k; ++i) row.out[i] = tournament.take();
}

MOTE_NOINLINE bool run_rows(const Step& step, uint32_t begin, uint32_t end, void (*sort)(Row), void (*select)(Row)) {
  const Tensor& x = step.in(kTopK.x);
  const AroundAxes axes(x, x.rank - 1);
  const auto k = static_cast<uint32_t>(step.out().dim_from_end(0));
  const bool largest = params_of(step, kTopK).largest();
  if (method_for(step, axes.length, k) == Method::kSort) select = sort;
  const size_t tile_rows = pieces_per_tile(axes.length);
  for (size_t row = begin * tile_rows, last = min(end * tile_rows, axes.outer); row < last && k > 0; ++row) {
    select({x.as<const uint8_t>() + row * axes.length * size_of(x.type), static_cast<uint32_t>(axes.length), k, largest,
            step.scratch, step.out().as<int64_t>() + row * k});
  }
  return true;
}

template <class T, void kSelect(Row)>
bool run(const Step& step, uint32_t begin, uint32_t end) {
  return run_rows(step, begin, end, select_by_sorting<T>, kSelect);
}

}  // namespace

MOTE_KERNEL(top_k_f32, prepare<float>, (run<float, select_by_tournament>));
MOTE_KERNEL(top_k_f64, prepare<double>, (run<double, select_by_heap<double>>));
MOTE_KERNEL(top_k_i64, prepare<int64_t>, (run<int64_t, select_by_heap<int64_t>>));

}  // namespace mote
