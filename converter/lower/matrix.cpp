// MatMul and Gemm.
#include "converter/builders/elementwise.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/import/context.h"
#include "converter/lower/fused_activation.h"

namespace mote::convert {
namespace {

Value scaled(Value x, float factor) {
  if (factor == 1) return x;
  if (is_float(x.type()) || (factor > -0x1p31f && factor < 0x1p31f && factor == static_cast<float>(int64_t(factor)))) {
    return x * factor;
  }
  return cast(x, Type::kFloat64) * factor;
}

Value general_product(const Context& c) {
  if (c[0].rank() != 2 || c[1].rank() != 2) {
    invalid("A and B must be matrices, but have shapes ", describe(c[0].dims()), " and ", describe(c[1].dims()));
  }
  const Value a = c.integer("transA", 0) != 0 ? transpose(c[0], {1, 0}) : c[0];
  const Value b = c.integer("transB", 0) != 0 ? transpose(c[1], {1, 0}) : c[1];
  const Value product = scaled(matmul(a, b), c.real("alpha", 1.0f));
  const float beta = c.real("beta", 1.0f);
  if (!c.has(2) || beta == 0) return cast(product, a.type());
  bool fits = c[2].rank() <= 2;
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
  std::vector<float> parameters;
  if (c.attribute("activation_alpha") != nullptr) parameters.push_back(c.real("activation_alpha"));
  if (c.attribute("activation_beta") != nullptr) parameters.push_back(c.real("activation_beta"));
  return fused_activation(general_product(c), c.text("activation", ""), parameters);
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

const OperatorTable kOperators = {
    {"MatMul", 1, "", Wrap::kInFloat32, [](Context& c) -> Results { return matmul(c[0], c[1]); }},
    {"Gemm", 1, "alpha beta broadcast transA transB", Wrap::kInFloat32,
     [](Context& c) -> Results { return general_product(c); }},
    {"Gemm", 7, "alpha beta transA transB", Wrap::kInFloat32, [](Context& c) -> Results { return general_product(c); }},
    {"com.microsoft.FusedGemm", 1, "activation activation_alpha activation_beta alpha beta transA transB",
     Wrap::kInFloat32, fused_gemm},
    {"com.microsoft.FusedMatMul", 1, "alpha transA transB transBatchA transBatchB", Wrap::kInFloat32, fused_matmul},
};

}  // namespace
}  // namespace mote::convert
