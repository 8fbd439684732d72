// Rounding, roots, exponentials, and trigonometric and hyperbolic functions.
#include <cmath>
#include <numbers>

#include "converter/builders/elementwise.h"
#include "converter/builders/special_functions.h"
#include "converter/import/context.h"

namespace mote::convert {
namespace {

// `size`, which is not negative, with the sign of x. A zero or a NaN in x passes through.
Value odd(Value x, Value size) { return where(less(0, x), size, where(less(x, 0), -size, x)); }

// Beyond this, x + 1 rounds to x, and a little further on x² overflows float32.
constexpr double kHuge = 0x1p60;

Value reciprocal(Value x) { return 1 / x; }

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

// log(1 + moderate), or for a huge x, log(2x).
Value log_of_hyperbola(Value x, Value moderate) {
  const Value is_moderate = less(x, kHuge);
  return log1p(where(is_moderate, moderate, x)) + where(is_moderate, scalar(x.type(), 0), std::numbers::ln2);
}

Value asinh(Value x) {
  const Value size = abs(x);
  return odd(x, log_of_hyperbola(size, size + size * size / (1 + sqrt(size * size + 1))));
}

Value acosh(Value x) {
  const Value excess = x - 1;
  return where(less(x, 1), NAN, log_of_hyperbola(x, excess + sqrt(excess * (x + 1))));
}

Value atanh(Value x) { return odd(x, log1p(abs(x) * 2 / (1 - abs(x))) * 0.5); }

template <Value kFunction(Value)>
Results on_floats(Context& c) {
  return kFunction(c.floats(0));
}

// Up to opset 12, Erf takes integers too.
Results lower_erf(Context& c) {
  return is_integer(c[0].type()) ? cast(erf(cast(c[0], Type::kFloat64)), c[0].type()) : on_floats<erf>(c);
}

constexpr const char* kOld = "consumed_inputs";
constexpr Wrap kPlain = Wrap::kNothing;
constexpr Wrap kWide = Wrap::kInFloat32;

const OperatorTable kOperators = {
    {"Floor", 1, kOld, kPlain, on_floats<floor>}, {"Ceil", 1, kOld, kPlain, on_floats<ceil>},
    {"Round", 11, "", kPlain, on_floats<round>},  {"Reciprocal", 1, kOld, kPlain, on_floats<reciprocal>},
    {"Sqrt", 1, kOld, kPlain, on_floats<sqrt>},   {"Exp", 1, kOld, kPlain, on_floats<exp>},
    {"Log", 1, kOld, kPlain, on_floats<log>},     {"Erf", 9, "", kPlain, lower_erf},
    {"Expm1", 29, "", kPlain, on_floats<expm1>},  {"Log1p", 29, "", kPlain, on_floats<log1p>},
    {"Sin", 7, "", kPlain, on_floats<sin>},       {"Cos", 7, "", kPlain, on_floats<cos>},
    {"Tan", 7, "", kPlain, on_floats<tan>},       {"Asin", 7, "", kPlain, on_floats<asin>},
    {"Acos", 7, "", kPlain, on_floats<acos>},     {"Atan", 7, "", kPlain, on_floats<atan>},
    {"Sinh", 9, "", kWide, on_floats<sinh>},      {"Cosh", 9, "", kWide, on_floats<cosh>},
    {"Tanh", 1, kOld, kPlain, on_floats<tanh>},   {"Asinh", 9, "", kWide, on_floats<asinh>},
    {"Acosh", 9, "", kWide, on_floats<acosh>},    {"Atanh", 9, "", kWide, on_floats<atanh>},
};

}  // namespace
}  // namespace mote::convert
