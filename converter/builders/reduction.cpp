#include "converter/builders/reduction.h"

#include <algorithm>

#include "converter/builders/axes.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/builders/wide_types.h"
#include "converter/graph/params.h"
#include "format/reduction_generated.h"

namespace mote::convert {

namespace {

static_assert(static_cast<int>(Reduction::kProduct) == static_cast<int>(fb::Fold::Product));

Value reduce_run(Reduction reduction, Value x, int64_t begin, int64_t end) {
  fb::ReduceT params;
  params.fold = static_cast<fb::Fold>(reduction);
  params.begin = static_cast<uint8_t>(begin);
  params.end = static_cast<uint8_t>(end);
  const auto& for_floats = reduction == Reduction::kMax   ? slot::reduce_max_f32
                           : reduction == Reduction::kMin ? slot::reduce_min_f32
                                                          : slot::reduce_sum_f32;
  Dims dims = x.dims();
  std::fill(dims.begin() + begin, dims.begin() + end, 1);
  return emit(make_node(slot_for(x, for_floats, slot::reduce_f64, slot::reduce_i64), {.x = x}, params), x.type(), dims);
}

// One step for each run of adjacent axes. `axes` ascend.
Value reduce_runs(Reduction reduction, Value x, const Ints& axes) {
  for (size_t end = axes.size(); end > 0;) {
    size_t begin = end - 1;
    while (begin > 0 && axes[begin - 1] + 1 == axes[begin]) --begin;
    x = reduce_run(reduction, x, axes[begin], axes[end - 1] + 1);
    end = begin;
  }
  return x;
}

Value reduce_keeping_axes(Reduction reduction, Value x, const Ints& axes) {
  if (reduction == Reduction::kMax || reduction == Reduction::kMin) {
    return from_ordering(reduce_runs(reduction, for_ordering(x), axes), x.type());
  }
  Value wide = for_arithmetic(x);
  if (reduction == Reduction::kProduct && is_float(x.type())) wide = cast(x, Type::kFloat64);
  if (reduction != Reduction::kMean || wide.type() == Type::kFloat32) {
    return cast(reduce_runs(reduction, wide, axes), x.type());
  }
  Value count = size_along(x, axes[0]);
  for (size_t i = 1; i < axes.size(); ++i) count = count * size_along(x, axes[i]);
  const Type type = x.type() == Type::kUInt64 ? x.type() : wide.type();
  return cast(cast(reduce_runs(Reduction::kSum, wide, axes), type) / cast(count, type), x.type());
}

}  // namespace

Value reduce(Reduction reduction, Value x, const Ints& axes, bool keep_axes) {
  if (axes.empty()) return x;
  Ints sorted;
  for (const int64_t axis : axes) sorted.push_back(x.axis(axis));
  std::sort(sorted.begin(), sorted.end());
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  const Value result = reduce_keeping_axes(reduction, x, sorted);
  return keep_axes ? result : squeeze(result, sorted);
}

std::optional<ReduceFacts> reduce_facts(const Node& node) {
  const auto params = unpack_params<fb::ReduceT>(node);
  return ReduceFacts{static_cast<Reduction>(params.fold), axis_range(params.begin, params.end)};
}

Value arg_extreme(Value x, int64_t axis, bool largest, bool last) {
  fb::ArgExtremeT params;
  params.axis = static_cast<uint8_t>(x.axis(axis));
  params.largest = largest;
  params.last = last;
  Dims dims = x.dims();
  dims[params.axis] = 1;
  x = for_ordering(x);
  const auto& kernel = slot_for(x, slot::arg_extreme_f32, slot::arg_extreme_f64, slot::arg_extreme_i64);
  return emit(make_node(kernel, {.x = x}, params), Type::kInt64, dims);
}

Value softmax(Value x, int64_t axis) {
  if (is_half(x.type())) return cast(softmax(cast(x, Type::kFloat32), axis), x.type());
  if (x.type() != Type::kFloat32) {
    const Value powers = exp(x - reduce(Reduction::kMax, x, {axis}));
    return powers / reduce(Reduction::kSum, powers, {axis});
  }
  if (x.axis(axis) != x.rank() - 1) return move_axis(softmax(move_axis(x, axis, -1), -1), -1, axis);
  return emit(make_node(slot::softmax_f32, {.x = x}), x.type(), x.dims());
}

Value log_of_sum(Value terms, const std::function<Value(Value)>& sum) {
  const Value is_small = less(terms, 1);
  return log1p(sum(where(is_small, terms, 0)) + (sum(where(is_small, 0, terms)) - 1));
}

Value log_softmax(Value x, int64_t axis) {
  const Value wide = for_arithmetic(x);
  if (wide.type() == Type::kFloat32 && x.axis(axis) == x.rank() - 1) {
    return cast(emit(make_node(slot::log_softmax_f32, {.x = wide}), wide.type(), x.dims()), x.type());
  }
  const Value shifted = wide - reduce(Reduction::kMax, wide, {axis});
  const auto sum = [&](Value terms) { return reduce(Reduction::kSum, terms, {axis}); };
  return cast(shifted - log_of_sum(exp(shifted), sum), x.type());
}

Value normalize(Value x, float epsilon, bool centre) {
  if (is_half(x.type())) return cast(normalize(cast(x, Type::kFloat32), epsilon, centre), x.type());
  if (x.type() != Type::kFloat32) {
    if (centre) x = x - reduce(Reduction::kMean, x, {-1});
    return x / sqrt(reduce(Reduction::kMean, x * x, {-1}) + epsilon);
  }
  fb::NormalizeT params;
  params.epsilon = epsilon;
  params.centre = centre;
  return emit(make_node(slot::normalize_f32, {.x = x}, params), x.type(), x.dims());
}

}  // namespace mote::convert
