// Classification losses.
#include "converter/builders/axes.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/import/context.h"
#include "runtime/core/tensor.h"

namespace mote::convert {
namespace {

Value negative_log_likelihood(const Context& c, Value log_chances) {
  expect_rank(log_chances, "the input", 2, kMaxRank);
  expect_rank(c[1], "the target", log_chances.rank() - 1);
  Value classes = cast(c[1], Type::kInt64);
  Value ignored = scalar(Type::kBool, 0);
  if (c.attribute("ignore_index") != nullptr)
    ignored = equal(classes, constant<int64_t>({}, {c.integer("ignore_index")}));
  classes = where(ignored, 0, classes);
  const Value weights = c.has(2) ? gather(c[2], classes) : full(shape_of(classes), log_chances.type(), 1);
  const Value chosen = squeeze(gather_elements(log_chances, unsqueeze(classes, {1}), 1), {1});
  const Value losses = where(ignored, 0, -chosen * weights);

  const auto total = [](Value x) { return reduce(Reduction::kSum, x, axis_range(0, x.rank()), false); };
  const int reduction = c.choice("reduction", {"mean", "sum", "none"});
  if (reduction == 0) return total(losses) / total(where(ignored, 0, weights));
  return reduction == 1 ? total(losses) : losses;
}

Results lower_cross_entropy(Context& c) {
  const Value log_chances = log_softmax(c.floats(0), 1);
  return Values{negative_log_likelihood(c, log_chances), log_chances};
}

const OperatorTable kOperators = {
    {"NegativeLogLikelihoodLoss", 12, "ignore_index reduction", Wrap::kInFloat32,
     [](Context& c) -> Results { return negative_log_likelihood(c, c.floats(0)); }},
    {"SoftmaxCrossEntropyLoss", 12, "ignore_index reduction", Wrap::kInFloat32, lower_cross_entropy},
};

}  // namespace
}  // namespace mote::convert
