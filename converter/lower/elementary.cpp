// Rounding, roots, exponentials, and trigonometric and hyperbolic functions.
#include <numbers>

#include "converter/builders/elementwise.h"
#include "converter/builders/special_functions.h"
#include "converter/import/context.h"

namespace mote::convert {
namespace {

// `size`, which is not negative, with the sign of x. A zero or a NaN in x passes through.
Value odd(Value x, Value size) { return where(less(0, x), size, where(less(x, 0), -size, x)); }

// Beyond this, x² + 1 rounds to x², and further on it overflows.
constexpr double kHuge = 0x1p28;

Value reciprocal(Value x) { return 1 / x; }
Value tan(Value x) { return sin(x) / cos(x); }
Value asin(Value x) { return atan(x / sqrt((1 - x) * (1 + x))); }
Value acos(Value x) { return atan(sqrt((1 - x) / (1 + x))) * 2; }

// e^|x| / 2, which overflows later than e^|x| does.
Value half_exp(Value x) {
  const Value root = exp(abs(x) * 0.5);
  return root * 0.5 * root;
}

Value sinh(Value x) {
  const Value m = expm1(abs(x));
  return odd(x, where(less(abs(x), 40), (m + m / (m + 1)) * 0.5, half_exp(x)));
}

Value cosh(Value x) {
  const Value e = exp(abs(x));
  return where(less(abs(x), 40), (e + 1 / e) * 0.5, half_exp(x));
}

Value asinh(Value x) {
  const Value size = abs(x);
  const Value moderate = log1p(size + size * size / (1 + sqrt(size * size + 1)));
  return odd(x, where(less(size, kHuge), moderate, log(size) + std::numbers::ln2));
}

Value acosh(Value x) {
  const Value excess = x - 1;
  const Value moderate = log1p(excess + sqrt(excess) * sqrt(x + 1));
  return where(less(x, kHuge), moderate, log(x) + std::numbers::ln2);
}

Value atanh(Value x) { return odd(x, log1p(abs(x) * 2 / (1 - abs(x))) * 0.5); }

template <Value kFunction(Value)>
Results on_floats(Context& c) {
  return kFunction(c.floats(0));
}

// For formulas whose steps would each add an error in float32.
template <Value kFunction(Value)>
Results in_float64(Context& c) {
  return cast(kFunction(cast(c.floats(0), Type::kFloat64)), c[0].type());
}

// Up to opset 12, Erf takes integers too.
Results lower_erf(Context& c) {
  return is_integer(c[0].type()) ? cast(erf(cast(c[0], Type::kFloat64)), c[0].type()) : on_floats<erf>(c);
}

constexpr const char* kOld = "consumed_inputs";
constexpr Wrap kPlain = Wrap::kNothing;

const OperatorTable kOperators = {
    {"Floor", 1, kOld, kPlain, on_floats<floor>}, {"Ceil", 1, kOld, kPlain, on_floats<ceil>},
    {"Round", 11, "", kPlain, on_floats<round>},  {"Reciprocal", 1, kOld, kPlain, on_floats<reciprocal>},
    {"Sqrt", 1, kOld, kPlain, on_floats<sqrt>},   {"Exp", 1, kOld, kPlain, on_floats<exp>},
    {"Log", 1, kOld, kPlain, on_floats<log>},     {"Erf", 9, "", kPlain, lower_erf},
    {"Expm1", 29, "", kPlain, on_floats<expm1>},  {"Log1p", 29, "", kPlain, on_floats<log1p>},
    {"Sin", 7, "", kPlain, on_floats<sin>},       {"Cos", 7, "", kPlain, on_floats<cos>},
    {"Tan", 7, "", kPlain, in_float64<tan>},      {"Asin", 7, "", kPlain, in_float64<asin>},
    {"Acos", 7, "", kPlain, in_float64<acos>},    {"Atan", 7, "", kPlain, on_floats<atan>},
    {"Sinh", 9, "", kPlain, in_float64<sinh>},    {"Cosh", 9, "", kPlain, in_float64<cosh>},
    {"Tanh", 1, kOld, kPlain, on_floats<tanh>},   {"Asinh", 9, "", kPlain, in_float64<asinh>},
    {"Acosh", 9, "", kPlain, in_float64<acosh>},  {"Atanh", 9, "", kPlain, in_float64<atanh>},
};

}  // namespace
}  // namespace mote::convert
