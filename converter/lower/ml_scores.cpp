#include "converter/lower/ml_scores.h"

#include <numbers>

#include "converter/builders/elementwise.h"
#include "converter/builders/lookup.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"

namespace mote::convert {
namespace {

// Scores of about zero stay so, and take no share.
Value softmax_zero(Value scores) {
  const Value highest = reduce(Reduction::kMax, scores, {-1});
  const Value shares = where(less_equal(abs(scores), 1e-7), 0, exp(scores - highest));
  return shares / reduce(Reduction::kSum, shares, {-1});
}

// By Winitzki's approximation to the inverse of erf. It is off by up to 0.2%, but is what onnx's reference and
// onnxruntime both give.
Value probit(Value probability) {
  constexpr double kShape = 0.147;
  const Value x = probability * 2 - 1;
  const Value logarithm = log((1 - x) * (1 + x));
  const Value middle = logarithm * 0.5 + 2 / (std::numbers::pi * kShape);
  return sign(x) * sqrt(sqrt(middle * middle - logarithm / kShape) - middle) * std::numbers::sqrt2;
}

}  // namespace

Transform transform_of(const Context& c) {
  return static_cast<Transform>(c.choice("post_transform", {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}));
}

Value transformed(Value scores, Transform transform) {
  switch (transform) {
    case Transform::kSoftmax:
      return softmax(scores, -1);
    case Transform::kLogistic:
      return sigmoid(scores);
    case Transform::kSoftmaxZero:
      return softmax_zero(scores);
    case Transform::kProbit:
      return probit(scores);
    case Transform::kNone:
      break;
  }
  return scores;
}

Value as_rows(Value x) {
  if (x.rank() != 1 && x.rank() != 2) invalid("the input must be [N, features] or one row, not ", describe(x.dims()));
  return x.rank() == 1 ? unsqueeze(x, {0}) : x;
}

Array class_labels(const Context& c, const char* integers) {
  const std::vector<std::string> strings = c.texts("classlabels_strings");
  const Ints numbers = c.integers(integers);
  if (strings.empty() == numbers.empty())
    invalid("one of classlabels_strings and ", integers, " must list the classes");
  return strings.empty() ? vector_of(numbers) : vector_of(strings);
}

Item best_label(const Array& labels, Value scores) {
  if (scores.dim(1) != labels.dims[0]) invalid("there are ", labels.count(), " labels for ", scores.dim(1), " scores");
  return gather_item(constant_item(labels), squeeze(arg_extreme(scores, 1, true), {1}));
}

Value both_margins(Value margin) { return concat({-margin, margin}, 1); }

}  // namespace mote::convert
