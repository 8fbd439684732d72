// Softmax and normalisation: float32 kernels that rescale each row of the last axis by its own statistics.
#include "runtime/kernels/reduction/rows.h"

#include "format/contracts/reduction.h"
#include "format/reduction_generated.h"
#include "runtime/core/params.h"
#include "runtime/kernels/elementwise/chain.h"
#include "runtime/kernels/reduction/axis.h"
#include "runtime/kernels/reduction/fold.h"
#include "runtime/simd/math.h"

namespace mote {
namespace {

// `out` may be `x`.
using RowFunction = void (*)(const Step& step, const float* x, float* out, size_t length);

// Short rows are widened and finished several at a time.
size_t rows_per_batch(size_t length) { return max<size_t>(1024 / max<size_t>(length, 1), 1); }

bool prepare_rows(Step& step) {
  const Tensor& x = step.in(0);
  if (!step.expect_widened(Type::kFloat32) || !prepare_chain(step, Type::kFloat32, x)) return false;
  if (x.rank == 0) return step.malformed();
  const AroundAxes axes(x, x.rank - 1);
  step.needs.tiles = static_cast<uint32_t>(max<size_t>(ceil_div(axes.outer, pieces_per_tile(axes.length)), 1));
  if (step.out().type != Type::kFloat32) {
    return step.reserve(uint64_t{min(rows_per_batch(axes.length), axes.outer)} * axes.length * sizeof(float));
  }
  // The program might read input 0 again.
  if (step.widen == nullptr && step.program_input_count == 0) step.needs.in_place = 1;
  return true;
}

MOTE_NOINLINE bool run_rows(const Step& step, uint32_t begin, uint32_t end, RowFunction function) {
  const AroundAxes axes(step.in(0), step.in(0).rank - 1);
  const size_t tile_rows = pieces_per_tile(axes.length);
  const size_t batch = rows_per_batch(axes.length);
  const FloatSource source{step.in(0).data, step.widen};
  Chain chain(step);
  for (size_t row = begin * tile_rows, last = min(end * tile_rows, axes.outer); row < last; row += batch) {
    const size_t offset = row * axes.length;
    const size_t count = min(batch, last - row) * axes.length;
    float* results = step.out().type == Type::kFloat32 ? step.out().as<float>() + offset
                                                       : reinterpret_cast<float*>(chain.scratch_end());
    const float* x = source.read(offset, count, results);
    for (size_t at = 0; at < count; at += axes.length) function(step, x + at, results + at, axes.length);
    chain.finish(results, offset, count);
  }
  return true;
}

template <class Function>
MOTE_INLINE void map_row(const float* x, float* out, size_t length, Function function) {
  for (; length >= kLanes; length -= kLanes, x += kLanes, out += kLanes) store(out, function(load(x)));
  if (length > 0) store_first(out, function(load_first(x, length, x[0])), length);
}

MOTE_NOINLINE void scale_row(const float* x, float* out, size_t length, float factor) {
  map_row(x, out, length, [factor](F32x4 value) { return value * factor; });
}

// Passes over a NaN, which reaches the whole row through the sum anyway.
struct PeakFold : MaxFold {
  static MOTE_INLINE F32x4 merge(F32x4 a, F32x4 b) { return at_least(a, b); }
  static MOTE_INLINE F32x4 take(F32x4 partial, F32x4 x) { return at_least(partial, x); }
};

void softmax_of_row(const Step&, const float* x, float* out, size_t length) { softmax_row(x, out, length); }

void normalize_row(const Step& step, const float* x, float* out, size_t length) {
  const auto& params = params_of(step, kNormalize);
  const auto count = static_cast<float>(length);
  if (params.centre()) {
    const float mean = fold_row<SumFold>({x}, 0, length) / count;
    map_row(x, out, length, [mean](F32x4 value) { return value - mean; });
    x = out;
  }
  const float variance = fold_row<SquareSumFold>({x}, 0, length) / count;
  scale_row(x, out, length, 1 / sqrt(variance + params.epsilon()));
}

bool prepare_normalize(Step& step) { return checked_params(step, kNormalize) != nullptr && prepare_rows(step); }

template <RowFunction kFunction>
bool run(const Step& step, uint32_t begin, uint32_t end) {
  return run_rows(step, begin, end, kFunction);
}

}  // namespace

void softmax_row(const float* x, float* out, size_t length) {
  const float peak = fold_row<PeakFold>({x}, 0, length);
  map_row(x, out, length, [peak](F32x4 value) { return exp_of_nonpositive(value - peak); });
  scale_row(out, out, length, 1 / fold_row<SumFold>({out}, 0, length));
}

MOTE_KERNEL(softmax_f32, prepare_rows, run<softmax_of_row>);
MOTE_KERNEL(normalize_f32, prepare_normalize, run<normalize_row>);

}  // namespace mote
