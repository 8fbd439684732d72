// Reductions, global pools, softmax and running totals.
#include "converter/builders/reduction.h"

#include <limits>

#include "converter/builders/axes.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/builders/wide_types.h"
#include "converter/import/context.h"
#include "runtime/core/tensor.h"

namespace mote::convert {
namespace {

// As in PyTorch and onnxruntime, a scalar can be reduced as if it were a vector of one.
bool is_axis_of_scalar(int64_t axis) { return axis == 0 || axis == -1; }

// The axes of a Reduce operator, which may be known only at run time.
class ReducedAxes {
 public:
  ReducedAxes(const Context& c, int64_t input_since) : rank_(c[0].rank()), keep_(c.flag("keepdims", true)) {
    const bool empty_means_all = !c.flag("noop_with_empty_axes");
    Value axes = c.integers_or_input("axes", 1, input_since);
    if (axes) axes = as_vector(axes);
    if (axes && !axes.is_static() && dim_product(axes.dims()) != 0) {
      count_ = dim_product(axes.dims());
      mask_ = axis_mask(axes, rank_);
      if (empty_means_all && !is_known(count_)) mask_ = mask_ | equal(size_between(axes, 0, axes.rank()), 0);
      return;
    }
    if (axes && axes.is_static()) known_ = axes.array().to_ints();
    if (rank_ == 0) std::erase_if(known_, is_axis_of_scalar);
    if (known_.empty() && empty_means_all) known_ = axis_range(0, rank_);
  }

  // Keeps the axes.
  Value reduce(Reduction reduction, Value x) const {
    if (!mask_) return convert::reduce(reduction, x, known_);
    if (reduction == Reduction::kMean && !is_float(x.type())) {
      const Value count = convert::reduce(Reduction::kProduct, where(mask_, shape_of(x), 1), {0}, false);
      return cast(reduce(Reduction::kSum, for_arithmetic(x)) / count, x.type());
    }
    // Each axis in turn becomes the middle of three if it is chosen, and part of the last if it is not.
    for (int64_t axis = 0; axis < rank_; ++axis) {
      const Value chosen = pick(mask_, 0, axis);
      const Value kept = where(chosen, 1, size_along(x, axis));
      const Value three = reshape(x, {size_between(x, 0, axis), where(chosen, size_along(x, axis), 1),
                                      kept * size_between(x, axis + 1, rank_)});
      x = reshape(convert::reduce(reduction, three, {1}), {shape_of(x, 0, axis), kept, shape_of(x, axis + 1, rank_)});
    }
    return x;
  }

  // Drops the axes, unless the operator keeps them.
  Value finish(Value reduced) const {
    if (keep_) return reduced;
    if (!mask_) return known_.empty() ? reduced : squeeze(reduced, distinct_axes(reduced));
    return drop_axes(reduced, mask_, count_);
  }

 private:
  Ints distinct_axes(Value x) const {
    uint32_t seen = 0;
    Ints axes;
    for (const int64_t axis : known_) {
      if ((seen >> x.axis(axis) & 1) == 0) axes.push_back(x.axis(axis));
      seen |= 1U << x.axis(axis);
    }
    return axes;
  }

  int64_t rank_;
  bool keep_;
  Ints known_;
  Value mask_;
  Dim count_ = 0;
};

using Formula = Value (*)(const ReducedAxes& axes, Value x);

template <Formula kFormula, int64_t kInputSince = 18>
Results lower_reduce(Context& c) {
  const ReducedAxes axes(c, kInputSince);
  return axes.finish(cast(kFormula(axes, c[0]), c[0].type()));
}

Value as_real(Value x) { return is_float(x.type()) ? x : cast(x, Type::kFloat64); }

template <Reduction kReduction>
Value plain(const ReducedAxes& axes, Value x) {
  return axes.reduce(kReduction, x);
}

Value sum(const ReducedAxes& axes, Value x) { return axes.reduce(Reduction::kSum, x); }
Value sum_square(const ReducedAxes& axes, Value x) { return sum(axes, x * x); }
Value l1(const ReducedAxes& axes, Value x) { return sum(axes, abs(x)); }
Value l2(const ReducedAxes& axes, Value x) { return sqrt(sum_square(axes, as_real(x))); }
Value log_sum(const ReducedAxes& axes, Value x) { return log(sum(axes, as_real(x))); }

Value log_sum_exp(const ReducedAxes& axes, Value x) {
  x = as_real(x);
  const Value peak = axes.reduce(Reduction::kMax, x);
  // Subtracting an infinite peak would make NaN.
  const Value shift = where(is_inf(peak), 0, peak);
  return log_of_sum(exp(x - shift), [&](Value terms) { return sum(axes, terms); }) + shift;
}

Value reduce_spatial(Reduction reduction, Value x) {
  expect_rank(x, "the input", 2, kMaxRank);
  if (x.rank() <= 3) return reduce(reduction, x, axis_range(2, x.rank()));
  return channels_first(reduce(reduction, channels_last(x), axis_range(1, x.rank() - 1)));
}

Results lower_global_lp_pool(Context& c) {
  const double p = c.opset < 2 ? c.real("p", 2) : static_cast<double>(c.integer("p", 2));
  if (!(p > 0)) invalid("p must be positive, not ", p);
  return pow(reduce_spatial(Reduction::kSum, pow(abs(c.floats(0)), p)), 1 / p);
}

template <bool kLargest>
Results lower_arg_extreme(Context& c) {
  if (c[0].rank() == 0 && is_axis_of_scalar(c.integer("axis", 0))) return scalar(Type::kInt64, 0);
  const int64_t axis = c[0].axis(c.integer("axis", 0));
  const Value index = arg_extreme(c[0], axis, kLargest, c.flag("select_last_index"));
  return c.flag("keepdims", true) ? index : squeeze(index, {axis});
}

Value hardmax(Value x, int64_t axis) {
  // An axis that may be empty gets a last element that never wins over another.
  Ints amounts(2 * x.rank(), 0);
  amounts[x.rank() + axis] = x.dim(axis) > 0 ? 0 : 1;
  const Value lowest = scalar(x.type(), -std::numeric_limits<double>::infinity());
  const Value winner = arg_extreme(pad(x, constant(amounts), PadMode::kConstant, lowest), axis, true);
  return cast(equal(positions_along(x, axis), winner), x.type());
}

// Before opset 13, these work on all the axes from `axis` on as one.
template <Value (*kFunction)(Value, int64_t)>
Results lower_along_axis(Context& c) {
  const Value x = c.floats(0);
  const int64_t axis = x.axis(c.integer("axis", c.opset < 13 ? 1 : -1));
  if (c.opset >= 13 || axis == x.rank() - 1) return kFunction(x, axis);
  return reshape(kFunction(merge_axes(x, axis, x.rank()), axis), shape_of(x));
}

template <Combine kCombine>
Results lower_cumulate(Context& c) {
  const auto along = [&](Value x, int64_t axis) {
    return cumulate(kCombine, x, axis, c.flag("exclusive"), c.flag("reverse"));
  };
  if (c[1].is_constant() && c[1].scalar()) return along(c[0], c[1].array().to_ints()[0]);
  return reshape(along(isolate_axis(c[0], c[1]), 1), shape_of(c[0]));
}

Value log_add_exp(Value a, Value b) {
  const Value peak = maximum(a, b);
  return where(is_inf(peak), peak, peak + log1p(exp(-abs(a - b))));
}

// Each round doubles the length of the run that every element stands for.
Results lower_log_cumulative_sum_exp(Context& c) {
  const Value x = c.floats(0);
  const int64_t axis = x.axis(c.integer("axis", 0));
  const Value length = size_along(x, axis);
  return loop(greater(length, 1), {x, scalar(Type::kInt64, 1)}, [&](const Values& state) {
    const Value run = state[1];
    const Value earlier = gather(state[0], iota(length) - run, axis);
    const Value joined = where(less(positions_along(x, axis), run), state[0], log_add_exp(state[0], earlier));
    return Iteration{less(run * 2, length), {joined, run * 2}};
  })[0];
}

constexpr const char* kReduceAttributes = "axes keepdims noop_with_empty_axes";

const OperatorTable kOperators = {
    {"ReduceSum", 1, kReduceAttributes, Wrap::kInFloat32, lower_reduce<sum, 13>},
    {"ReduceMean", 1, kReduceAttributes, Wrap::kInFloat32, lower_reduce<plain<Reduction::kMean>>},
    {"ReduceMax", 1, kReduceAttributes, Wrap::kInFloat32, lower_reduce<plain<Reduction::kMax>>},
    {"ReduceMin", 1, kReduceAttributes, Wrap::kInFloat32, lower_reduce<plain<Reduction::kMin>>},
    {"ReduceProd", 1, kReduceAttributes, Wrap::kInFloat32, lower_reduce<plain<Reduction::kProduct>>},
    {"ReduceSumSquare", 1, kReduceAttributes, Wrap::kInFloat32, lower_reduce<sum_square>},
    {"ReduceL1", 1, kReduceAttributes, Wrap::kInFloat32, lower_reduce<l1>},
    {"ReduceL2", 1, kReduceAttributes, Wrap::kInFloat32, lower_reduce<l2>},
    {"ReduceLogSum", 1, kReduceAttributes, Wrap::kInFloat32, lower_reduce<log_sum>},
    {"ReduceLogSumExp", 1, kReduceAttributes, Wrap::kInFloat32, lower_reduce<log_sum_exp>},
    {"GlobalAveragePool", 1, "", Wrap::kInFloat32,
     [](Context& c) -> Results { return reduce_spatial(Reduction::kMean, c.floats(0)); }},
    {"GlobalMaxPool", 1, "", Wrap::kInFloat32,
     [](Context& c) -> Results { return reduce_spatial(Reduction::kMax, c.floats(0)); }},
    {"GlobalLpPool", 1, "p", Wrap::kInFloat32, lower_global_lp_pool},
    {"ArgMax", 1, "axis keepdims select_last_index", Wrap::kNothing, lower_arg_extreme<true>},
    {"ArgMin", 1, "axis keepdims select_last_index", Wrap::kNothing, lower_arg_extreme<false>},
    {"Softmax", 1, "axis", Wrap::kInFloat32, lower_along_axis<softmax>},
    {"LogSoftmax", 1, "axis", Wrap::kInFloat32, lower_along_axis<log_softmax>},
    {"Hardmax", 1, "axis", Wrap::kInFloat32, lower_along_axis<hardmax>},
    {"CumSum", 11, "exclusive reverse", Wrap::kInFloat32, lower_cumulate<Combine::kAdd>},
    {"LogCumSumExp", 29, "axis", Wrap::kInFloat32, lower_log_cumulative_sum_exp},
    {"CumProd", 26, "exclusive reverse", Wrap::kInFloat32, lower_cumulate<Combine::kMultiply>},
};

}  // namespace
}  // namespace mote::convert
