// The index of the largest or smallest element along an axis. A NaN beats every number either way.
#include "format/contracts/reduction.h"
#include "format/reduction_generated.h"
#include "runtime/core/params.h"
#include "runtime/kernels/reduction/axis.h"
#include "runtime/kernels/reduction/is_nan.h"
#include "runtime/kernels/reduction/short_rows.h"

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
  return step.set_output(0, Type::kInt64, shape) && step.reserve(turned_floats(step, axes) * sizeof(float));
}

template <class T>
bool prepare(Step& step) {
  return prepare_typed(step, kTypeOf<T>);
}

// The last of equals is the first when searching backwards.
struct Search {
  bool largest;
  size_t length;
  size_t first;
  size_t direction;
};

template <class T>
size_t search_line(const Search& search, const T* x, size_t stride) {
  const auto [largest, length, first, direction] = search;
  size_t winner = first;
  T best = x[first * stride];
  for (size_t i = first; i < length; i += direction) {
    const T value = x[i * stride];
    if (largest ? value <= best : value >= best) continue;
    best = value;
    winner = i;
    if (is_nan(value)) break;
  }
  return winner;
}

// Searches lines that lie side by side, four at a time. Returns how many are done.
[[maybe_unused]] size_t search_columns(const Search& search, const float* x, size_t stride, size_t count,
                                       int64_t* out) {
  const auto [largest, length, first, direction] = search;
  const float sign = largest ? 1 : -1;
  size_t column = 0;
  for (; column + kLanes <= count; column += kLanes) {
    F32x4 best = load(x + first * stride + column) * sign;
    I32x4 winners = I32x4{} + static_cast<int32_t>(first);
    for (size_t i = first + direction; i < length; i += direction) {
      const F32x4 value = load(x + i * stride + column) * sign;
      const I32x4 wins = ~(value <= best) & (best == best);
      best = select(wins, value, best);
      winners = (wins & static_cast<int32_t>(i)) | (~wins & winners);
    }
    for (size_t lane = 0; lane < kLanes; ++lane) out[column + lane] = winners[lane];
  }
  return column;
}

template <class T>
bool run(const Step& step, uint32_t begin, uint32_t end) {
  const auto& params = params_of(step, kArgExtreme);
  const AroundAxes axes(step.in(0), params.axis());
  const Search search = {params.largest(), axes.length, params.last() ? axes.length - 1 : 0,
                         params.last() ? SIZE_MAX : 1};
  const size_t tile_lines = pieces_per_tile(axes.length);
  for (size_t line = begin * tile_lines, last = min(end * tile_lines, axes.outer * axes.inner); line < last;) {
    const T* x = step.in(0).as<const T>() + line / axes.inner * axes.length * axes.inner + line % axes.inner;
    int64_t* out = step.out().as<int64_t>() + line;
    size_t done = 0;
    if constexpr (kHasVectorUnit && kTypeOf<T> == Type::kFloat32) {
      if (turns_rows(step, axes)) {
        auto* turned = reinterpret_cast<float*>(step.scratch);
        const size_t count = min(kTurnedRows, last - line);
        turn_rows(x, count, axes.length, turned);
        done = search_columns(search, turned, kTurnedRows, count, out);
      } else {
        done = search_columns(search, x, axes.inner, min(axes.inner - line % axes.inner, last - line), out);
      }
    }
    if (done == 0) *out = static_cast<int64_t>(search_line(search, x, axes.inner));
    line += max<size_t>(done, 1);
  }
  return true;
}

}  // namespace

MOTE_KERNEL(arg_extreme_f32, prepare<float>, run<float>);
MOTE_KERNEL(arg_extreme_f64, prepare<double>, run<double>);
MOTE_KERNEL(arg_extreme_i64, prepare<int64_t>, run<int64_t>);

}  // namespace mote
