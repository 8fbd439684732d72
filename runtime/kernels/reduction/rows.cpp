// Softmax and normalisation: float32 kernels that rescale each row of the last axis by its own statistics.
#include "runtime/kernels/reduction/rows.h"

#include "format/contracts/reduction.h"
#include "format/reduction_generated.h"
#include "runtime/core/params.h"
#include "runtime/kernels/elementwise/chain.h"
#include "runtime/kernels/reduction/axis.h"
#include "runtime/kernels/reduction/fold.h"
#include "runtime/kernels/reduction/short_rows.h"
#include "runtime/simd/math.h"

namespace mote {
namespace {

// A formula sees its rows through one of these two. `fold` gives each row's statistic in that row's lanes, and `map`
// replaces every element.
struct OneRow {
  template <class Fold>
  MOTE_INLINE Floats fold() const {
    return splat<Floats>(fold_row<Fold>({x}, 0, length));
  }

  MOTE_INLINE void map(auto function) {
    size_t at = 0;
    for (; at + kWideLanes <= length; at += kWideLanes) store(out + at, function(load<Floats>(x + at)));
    if (at < length) store_first(out + at, function(load_first<Floats>(x + at, length - at, x[at])), length - at);
    x = out;
  }

  const float* x;
  // May be `x`.
  float* out;
  size_t length;
};

struct FourTurnedRows {
  template <class Fold>
  MOTE_INLINE F32x4 fold() const {
    return fold_turned<Fold>(turned, length);
  }

  MOTE_INLINE void map(auto function) const {
    for (size_t k = 0; k < length; ++k) store(turned + k * kTurnedRows, function(load(turned + k * kTurnedRows)));
  }

  float* turned;
  size_t length;
};

using RowFunction = void (*)(const Step& step, const float* x, float* out, size_t length);
using TurnedFunction = void (*)(const Step& step, float* turned, size_t count, size_t length);

// Short rows are widened and finished several at a time.
size_t rows_per_batch(size_t length) { return max<size_t>(1024 / max<size_t>(length, 1), 1); }

bool prepare_rows(Step& step) {
  const Tensor& x = step.in(0);
  if (!step.expect_widened(Type::kFloat32) || !prepare_chain(step, Type::kFloat32, x)) return false;
  if (x.rank == 0) return step.malformed();
  const AroundAxes axes(x, x.rank - 1);
  step.needs.tiles = static_cast<uint32_t>(max<size_t>(ceil_div(axes.outer, pieces_per_tile(axes.length)), 1));
  if (!step.reserve(turned_floats(step, axes) * sizeof(float))) return false;
  if (step.out().type != Type::kFloat32) {
    return step.reserve(uint64_t{min(rows_per_batch(axes.length), axes.outer)} * axes.length * sizeof(float));
  }
  // The program might read input 0 again.
  if (step.widen == nullptr && step.program_input_count == 0) step.needs.in_place = 1;
  return true;
}

MOTE_NOINLINE bool run_rows(const Step& step, uint32_t begin, uint32_t end, RowFunction on_row,
                            TurnedFunction on_turned) {
  const AroundAxes axes(step.in(0), step.in(0).rank - 1);
  const size_t tile_rows = pieces_per_tile(axes.length);
  const size_t batch = rows_per_batch(axes.length);
  const FloatSource source{step.in(0).data, step.widen};
  Chain chain(step);
  auto* turned = reinterpret_cast<float*>(chain.scratch_end());
  const bool turns = turns_rows(step, axes);
  for (size_t row = begin * tile_rows, last = min(end * tile_rows, axes.outer); row < last; row += batch) {
    const size_t offset = row * axes.length;
    const size_t count = min(batch, last - row) * axes.length;
    float* results =
        step.out().type == Type::kFloat32 ? step.out().as<float>() + offset : turned + turned_floats(step, axes);
    const float* x = source.read(offset, count, results);
    for (size_t at = 0; !turns && at < count; at += axes.length) on_row(step, x + at, results + at, axes.length);
    for (size_t at = 0; turns && at < count; at += kTurnedRows * axes.length) {
      const size_t rows = min(kTurnedRows, (count - at) / axes.length);
      turn_rows(x + at, rows, axes.length, turned);
      on_turned(step, turned, rows, axes.length);
      turn_back(turned, rows, axes.length, results + at);
    }
    chain.finish(results, offset, count);
  }
  return true;
}

// Passes over a NaN, which reaches the whole row through the sum anyway.
struct PeakFold : MaxFold {
  static MOTE_INLINE auto merge(auto a, auto b) { return at_least(a, b); }
  static MOTE_INLINE auto take(auto partial, auto x) { return at_least(partial, x); }
};

// For a row less its peak. These leave out the peaks' own terms of 1, beside which small terms would be lost.
struct LesserTermsFold : SumFold {
  static MOTE_INLINE auto take(auto partial, auto x) { return partial + select(x == 0.0f, x, exp_of_nonpositive(x)); }
};

struct LesserCountFold : SumFold {
  static MOTE_INLINE auto take(auto partial, auto x) {
    return partial + select(x < 0.0f, splat<decltype(x)>(1), splat<decltype(x)>(0));
  }
};

template <class Rows>
MOTE_INLINE void softmax(Rows rows) {
  const auto peak = rows.template fold<PeakFold>();
  rows.map([peak](auto x) { return exp_of_nonpositive(x - peak); });
  const auto factor = 1.0f / rows.template fold<SumFold>();
  rows.map([factor](auto x) { return x * factor; });
}

constexpr auto kSoftmaxFormula = []<class Rows>(const Step&, Rows rows) {
  if constexpr (requires { rows.out; }) {
    softmax_row(rows.x, rows.out, rows.length);
  } else {
    softmax(rows);
  }
};

constexpr auto kLogSoftmaxFormula = [](const Step&, auto rows) {
  const auto peak = rows.template fold<PeakFold>();
  rows.map([peak](auto x) { return x - peak; });
  const auto ties = static_cast<float>(rows.length - 1) - rows.template fold<LesserCountFold>();
  const auto logarithm = log1p(rows.template fold<LesserTermsFold>() + ties);
  rows.map([logarithm](auto x) { return x - logarithm; });
};

constexpr auto kNormalizeFormula = [](const Step& step, auto rows) {
  const auto& params = params_of(step, kNormalize);
  const auto count = static_cast<float>(rows.length);
  if (params.centre()) {
    const auto mean = rows.template fold<SumFold>() / count;
    rows.map([mean](auto x) { return x - mean; });
  }
  const auto factor = 1.0f / sqrt(rows.template fold<SquareSumFold>() / count + params.epsilon());
  rows.map([factor](auto x) { return x * factor; });
};

bool prepare_normalize(Step& step) { return checked_params(step, kNormalize) != nullptr && prepare_rows(step); }

template <auto kFormula>
void apply_to_row(const Step& step, const float* x, float* out, size_t length) {
  kFormula(step, OneRow{x, out, length});
}

template <auto kFormula>
void apply_to_turned(const Step& step, float* turned, size_t count, size_t length) {
  for (size_t row = 0; row < count; row += kLanes) kFormula(step, FourTurnedRows{turned + row, length});
}

template <auto kFormula>
bool run(const Step& step, uint32_t begin, uint32_t end) {
  return run_rows(step, begin, end, apply_to_row<kFormula>, kHasVectorUnit ? apply_to_turned<kFormula> : nullptr);
}

}  // namespace

MOTE_NOINLINE void softmax_row(const float* x, float* out, size_t length) { softmax(OneRow{x, out, length}); }

MOTE_KERNEL(softmax_f32, prepare_rows, run<kSoftmaxFormula>);
MOTE_KERNEL(log_softmax_f32, prepare_rows, run<kLogSoftmaxFormula>);
MOTE_KERNEL(normalize_f32, prepare_normalize, run<kNormalizeFormula>);

}  // namespace mote
