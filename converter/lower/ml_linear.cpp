// The linear models and support vector machines of ai.onnx.ml.
#include <algorithm>

#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/linear.h"
#include "converter/builders/lookup.h"
#include "converter/builders/loops.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/lower/ml_scores.h"

namespace mote::convert {
namespace {

Value rows_of(const Context& c) { return cast(as_rows(c[0]), Type::kFloat32); }

Value matrix_of(const Context& c, const char* name, int64_t rows) {
  const std::vector<float> values = c.reals(name);
  if (rows <= 0 || values.empty() || std::ssize(values) % rows != 0) {
    invalid("the ", values.size(), " values of ", name, " do not make ", rows, " rows");
  }
  return constant({rows, std::ssize(values) / rows}, values);
}

Value list_of(const Context& c, const char* name, int64_t count) {
  const std::vector<float> values = c.reals(name);
  if (std::ssize(values) != count) invalid(name, " must have ", count, " values, not ", values.size());
  return constant(vector_of(values));
}

// The product of each row of `x` with each of `vectors`.
Value dot_rows(Value x, Value vectors) {
  if (is_known(x.dim(1)) && x.dim(1) != vectors.dim(1)) {
    invalid("the model has ", vectors.dim(1), " features but the input has ", x.dim(1));
  }
  return matmul(x, transpose(vectors, {1, 0}));
}

Value linear_scores(const Context& c, int64_t count) {
  const Value products = dot_rows(rows_of(c), matrix_of(c, "coefficients", count));
  return c.reals("intercepts").empty() ? products : products + list_of(c, "intercepts", count);
}

Results linear_regressor(Context& c) {
  const Value scores = linear_scores(c, c.integer("targets", 1));
  return transformed(scores, transform_of(c));
}

Results linear_classifier(Context& c) {
  const Array labels = class_labels(c, "classlabels_ints");
  const int64_t intercepts = std::ssize(c.reals("intercepts"));
  Value scores = linear_scores(c, intercepts != 0 ? intercepts : labels.dims[0]);
  if (scores.dim(1) == 1 && labels.count() == 2) scores = both_margins(scores);
  return {best_label(labels, scores), transformed(scores, transform_of(c))};
}

// [N, vectors]: the kernel function of each row and each support vector.
Value kernel_values(const Context& c, int64_t vector_count) {
  enum Kernel : uint8_t { kLinear, kPolynomial, kRadial, kSigmoid };
  const int kernel = c.choice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"});
  std::vector<float> params = c.reals("kernel_params");
  if (!params.empty() && params.size() != 3) invalid("kernel_params must be gamma, coef0 and the degree");
  params.resize(3);
  const Value x = rows_of(c);
  const Value vectors = matrix_of(c, "support_vectors", vector_count);
  if (kernel == kLinear) return dot_rows(x, vectors);
  if (kernel == kRadial) {
    // As a matrix product the squared distance cancels, so it takes float64.
    const Value a = cast(x, Type::kFloat64);
    const Value b = cast(vectors, Type::kFloat64);
    const Value products = dot_rows(a, b);
    const Value squares = reduce(Reduction::kSum, a * a, {1});
    const Value distances = squares + reduce(Reduction::kSum, b * b, {1}, false) - products * 2;
    return exp(cast(distances, Type::kFloat32) * -params[0]);
  }
  const Value shifted = dot_rows(x, vectors) * params[0] + params[1];
  return kernel == kSigmoid ? tanh(shifted) : pow(shifted, params[2]);
}

Results svm_regressor(Context& c) {
  const int64_t count = c.integer("n_supports", 0);
  const Value features = count > 0 ? kernel_values(c, count) : rows_of(c);
  Value y = dot_rows(features, matrix_of(c, "coefficients", 1));
  y = y + list_of(c, "rho", 1);
  if (c.flag("one_class")) y = where(greater(y, 0), scalar(y.type(), 1), -1);
  return transformed(y, transform_of(c));
}

// libsvm trains one machine for each pair of classes, in the order (0, 1), (0, 2), ..., (1, 2), ...
int64_t pair_count(int64_t classes) { return classes * (classes - 1) / 2; }

// int64 [classes, classes]: the number of each pair, either way round; 0 on the diagonal.
Value pair_numbers(int64_t classes) {
  Ints numbers(classes * classes);
  for (int64_t i = 0, pair = 0; i < classes; ++i) {
    for (int64_t j = i + 1; j < classes; ++j) numbers[i * classes + j] = numbers[j * classes + i] = pair++;
  }
  return constant({classes, classes}, numbers);
}

// [N, classes, classes], from a value for each pair: `ahead` where the row's class is the pair's first, `behind` where
// it is the second, and zero on the diagonal.
Value by_classes(Value ahead, Value behind, int64_t classes) {
  const Value numbers = pair_numbers(classes);
  const Value column = iota(classes);
  const Value row = unsqueeze(column, {1});
  const Value upper = gather(ahead, numbers, 1);
  const Value lower = gather(behind, numbers, 1);
  return where(equal(row, column), 0, where(greater(row, column), lower, upper));
}

// [N, pairs], positive where the pair's first class wins. A class's vectors have a coefficient for each other class.
Value pair_margins(const Context& c, const Ints& counts) {
  const int64_t classes = std::ssize(counts);
  Ints starts = {0};
  for (const int64_t count : counts) {
    if (count < 0 || count > INT32_MAX) invalid("vectors_per_class is out of range");
    starts.push_back(starts.back() + count);
  }
  const Value rho = list_of(c, "rho", pair_count(classes));
  const Value values = kernel_values(c, starts.back());
  const Value coefficients = matrix_of(c, "coefficients", classes - 1);
  if (coefficients.dim(1) != starts.back()) invalid("there must be a coefficient for each vector and other class");
  Values shares;
  Ints firsts;
  Ints seconds;
  for (int64_t i = 0; i < classes; ++i) {
    const Value own = slice(values, 1, starts[i], starts[i + 1]);
    shares.push_back(dot_rows(own, slice(coefficients, 1, starts[i], starts[i + 1])));
    for (int64_t j = i + 1; j < classes; ++j) {
      firsts.push_back(i * (classes - 1) + j - 1);
      seconds.push_back(j * (classes - 1) + i);
    }
  }
  const Value all = concat(shares, 1);
  const Value first = gather(all, constant(firsts), 1);
  return first + gather(all, constant(seconds), 1) + rho;
}

Value row_sums(Value x) { return reduce(Reduction::kSum, x, {1}); }

// Class probabilities from pairwise ones, by the second method of Wu, Lin and Weng (2004): coordinate descent on
// p' Q p. It stops where libsvm does, well short of convergence, since the result depends on that.
Value coupled_probabilities(Value pairwise, int64_t classes) {
  constexpr int kMaxSweeps = 100;
  const Value wins = by_classes(pairwise, 1 - pairwise, classes);
  const Value losses = transpose(wins, {0, 2, 1});
  const Value diagonal = reduce(Reduction::kSum, losses * losses, {2});
  const Value q = where(equal(unsqueeze(iota(classes), {1}), iota(classes)), diagonal, -(wins * losses));
  const auto residuals = [&](Value p) {
    const Value qp = reduce(Reduction::kSum, q * unsqueeze(p, {1}), {2}, false);
    return row_sums(p * qp) - qp;
  };
  const auto descend = [&](Value index, const Values& p) {
    const Value steps = residuals(p[0]) / squeeze(diagonal, {2});
    const Value step = where(equal(iota(classes), index), steps, 0);
    return Values{(p[0] + step) / (1 + row_sums(step))};
  };
  const auto sweep = [&](const Values& state) {
    const Value p = state[0];
    const Value error = reduce(Reduction::kMax, abs(residuals(p)), {1});
    const Value unsettled = greater_equal(error, 0.005 / static_cast<double>(classes));
    const Value next = where(unsettled, repeat(scalar(Type::kInt64, static_cast<double>(classes)), {p}, descend)[0], p);
    const Value sweeps = state[1] + 1;
    const Value any = greater(reduce(Reduction::kSum, cast(unsettled, Type::kInt32), {0, 1}, false), 0);
    return Iteration{.go_on = any & less(sweeps, kMaxSweeps), .variables = {next, sweeps}, .stacked = {}};
  };
  const Value even = full(shape_of(wins, 0, 2), Type::kFloat32, 1 / static_cast<double>(classes));
  return loop(scalar(Type::kBool, 1), {even, scalar(Type::kInt32, 0)}, sweep)[0];
}

Results svm_classifier(Context& c) {
  const Array labels = class_labels(c, "classlabels_ints");
  const int64_t classes = labels.dims[0];
  const Ints counts = c.integers("vectors_per_class");
  if (std::all_of(counts.begin(), counts.end(), [](int64_t count) { return count == 0; })) {
    const Value products = dot_rows(rows_of(c), matrix_of(c, "coefficients", classes));
    if (c.reals("rho").empty()) invalid("rho is empty");
    const Value scores = products + c.reals("rho")[0];
    return {best_label(labels, scores), transformed(scores, transform_of(c))};
  }
  if (std::ssize(counts) != classes) invalid("vectors_per_class must have an entry for each of ", classes, " classes");
  const Value margins = pair_margins(c, counts);
  const Value won = cast(greater(margins, 0), Type::kFloat32);
  const Item label = best_label(labels, reduce(Reduction::kSum, by_classes(won, 1 - won, classes), {2}, false));
  if (c.reals("prob_a").empty()) {
    return {label, transformed(classes == 2 ? both_margins(margins) : margins, transform_of(c))};
  }
  const Value scaled = margins * list_of(c, "prob_a", pair_count(classes));
  const Value pairwise = clamp(sigmoid(-(scaled + list_of(c, "prob_b", pair_count(classes)))), 1e-7, 1 - 1e-7);
  const Value probabilities = coupled_probabilities(pairwise, classes);
  return {label, transformed(probabilities, transform_of(c))};
}

const OperatorTable kTable = {
    {"ai.onnx.ml.LinearClassifier", 1,
     "classlabels_ints classlabels_strings coefficients intercepts multi_class post_transform", Wrap::kNothing,
     linear_classifier},
    {"ai.onnx.ml.LinearRegressor", 1, "coefficients intercepts post_transform targets", Wrap::kNothing,
     linear_regressor},
    {"ai.onnx.ml.SVMClassifier", 1,
     "classlabels_ints classlabels_strings coefficients kernel_params kernel_type post_transform prob_a prob_b rho "
     "support_vectors vectors_per_class",
     Wrap::kNothing, svm_classifier},
    {"ai.onnx.ml.SVMRegressor", 1,
     "coefficients kernel_params kernel_type n_supports one_class post_transform rho support_vectors", Wrap::kNothing,
     svm_regressor},
};

}  // namespace
}  // namespace mote::convert
