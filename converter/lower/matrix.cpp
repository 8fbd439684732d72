// MatMul, Gemm and GroupedMatMul.
#include "converter/builders/axes.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/linear.h"
#include "converter/builders/loops.h"
#include "converter/builders/movement.h"
#include "converter/import/context.h"
#include "converter/lower/fused_activation.h"
#include "runtime/core/tensor.h"

namespace mote::convert {
namespace {

Value scaled(Value x, float factor) {
  if (factor == 1) return x;
  if (is_float(x.type()) || (factor > -0x1p31f && factor < 0x1p31f && factor == static_cast<float>(int64_t(factor)))) {
    return x * factor;
  }
  return cast(x, Type::kFloat64) * factor;
}

// Before opset 29, onnxruntime takes a vector as a matrix of one row. From then on it stays a vector.
Value left_operand(const Context& c) {
  const bool takes_any_rank = c.node.domain.empty() && c.opset >= 29;
  expect_rank(c[0], "A", 1, takes_any_rank ? kMaxRank : 2);
  const Value a = c[0].rank() == 1 && !takes_any_rank ? unsqueeze(c[0], {0}) : c[0];
  return c.integer("transA", 0) != 0 && a.rank() > 1 ? move_axis(a, a.rank() - 1, a.rank() - 2) : a;
}

Value general_product(const Context& c) {
  const Value a = left_operand(c);
  expect_rank(c[1], "B", 2);
  const Value b = c.integer("transB", 0) != 0 ? transpose(c[1], {1, 0}) : c[1];
  const Value product = scaled(matmul(a, b), c.real("alpha", 1.0f));
  const float beta = c.real("beta", 1.0f);
  if (!c.has(2) || beta == 0) return cast(product, a.type());
  bool fits = c[2].rank() <= product.rank();
  for (int64_t axis = -1; fits && axis >= -c[2].rank(); --axis) {
    fits = c[2].dim(axis) <= 1 || !is_known(product.dim(axis)) || c[2].dim(axis) == product.dim(axis);
  }
  if (!fits) invalid("C has shape ", describe(c[2].dims()), ", which does not broadcast to ", describe(product.dims()));
  if (c[2].type() != a.type()) invalid("C is ", c[2].type(), " but A is ", a.type());
  const Value addend = scaled(c[2], beta);
  // Integers scaled by a fraction are summed as doubles.
  const Type sum_type = product.type() == addend.type() ? product.type() : Type::kFloat64;
  return cast(cast(product, sum_type) + cast(addend, sum_type), a.type());
}

Results fused_gemm(Context& c) {
  const std::string name = c.text("activation", "");
  const std::vector<float> usual = default_parameters(name);
  // Selu calls its second parameter gamma.
  const float second = c.real("activation_beta", c.real("activation_gamma", usual[1]));
  return fused_activation(general_product(c), name, {c.real("activation_alpha", usual[0]), second});
}

Results fused_matmul(Context& c) {
  const auto operand = [&](size_t input, const std::string& letter) {
    Value x = c[input];
    if (x.rank() < 2) return x;
    if (c.flag("transBatch" + letter)) x = move_axis(x, 0, x.rank() - 2);
    return c.flag("trans" + letter) ? move_axis(x, x.rank() - 1, x.rank() - 2) : x;
  };
  const Value a = operand(0, "A");
  return scaled(matmul(a, operand(1, "B")), c.real("alpha", 1.0f));
}

// One product for each group that some row chose, on just those rows.
Results grouped_matmul(Context& c) {
  const Value x = c.floats(0);
  const Value weights = c[1];
  expect_rank(x, "the input", 2);
  expect_rank(weights, "the weights", 3);
  expect_rank(c[2], "group_indices", 2);
  require_same_size(x, 0, c[2], 0, "group_indices must have a row for each row of the input");
  const bool transposed = c.integer("transB", 0) != 0;
  const Value choices = cast(flat(c[2]), Type::kInt64);
  const Value groups = size_along(weights, 0);
  require(greater_equal(choices, 0) & less(choices, groups), "a group index is out of range");
  const Value is_used =
      scatter_elements(full(shape({groups}), Type::kBool, 0), choices, full(shape_of(choices), Type::kBool, 1), 0);
  const Value used = true_positions(is_used);
  const Value width = size_along(weights, transposed ? 1 : 2);
  const Value blank = full(shape({shape_of(choices), width}), x.type(), 0);
  Value y = repeat(size_along(used, 0), {blank}, [&](Value turn, const Values& state) {
    const Value group = gather(used, turn);
    const Value places = true_positions(equal(choices, group));
    const Value matrix = gather(weights, group);
    const Value product =
        matmul(gather(x, places / size_along(c[2], 1)), transposed ? transpose(matrix, {1, 0}) : matrix);
    return Values{scatter_nd(state[0], unsqueeze(places, {1}), product)};
  })[0];
  if (c.has(3)) {
    expect_rank(c[3], "the bias", 2);
    y = y + gather(c[3], choices);
  }
  return reshape(y, {shape_of(c[2]), width});
}

const OperatorTable kOperators = {
    {"GroupedMatMul", 29, "transB", Wrap::kInFloat32, grouped_matmul},
    {"MatMul", 1, "", Wrap::kInFloat32, [](Context& c) -> Results { return matmul(c[0], c[1]); }},
    {"Gemm", 1, "alpha beta broadcast transA transB", Wrap::kInFloat32,
     [](Context& c) -> Results { return general_product(c); }},
    {"Gemm", 7, "alpha beta transA transB", Wrap::kInFloat32, [](Context& c) -> Results { return general_product(c); }},
    {"com.microsoft.FusedGemm", 1,
     "activation activation_alpha activation_beta activation_gamma alpha beta transA transB", Wrap::kInFloat32,
     fused_gemm},
    {"com.microsoft.FusedMatMul", 1, "alpha transA transB transBatchA transBatchB", Wrap::kInFloat32, fused_matmul},
};

}  // namespace
}  // namespace mote::convert
