#include "converter/builders/elementwise.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "converter/builders/cast.h"
#include "converter/builders/chain.h"
#include "converter/builders/movement.h"
#include "converter/builders/special_functions.h"
#include "converter/host/slots.h"

namespace mote::convert {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Whether every value of `from` is one of `to`, which is a type that the runtime computes in.
bool holds(Type to, Type from) {
  if (to == from) return true;
  if (is_float(from) || is_float(to)) return is_float(from) && is_float(to) && bits_of(from) < bits_of(to);
  return is_signed_integer(to) && bits_of(from) < bits_of(to);
}

bool has_slot(FunctionId function, Type type) { return function_slot(function, type) != nullptr; }

// The narrowest type that has this function and can stand in for `type`.
Type working_type(FunctionId function, Type type) {
  if (has_slot(function, type)) return type;
  for (const Type wide : {Type::kFloat32, Type::kFloat64, Type::kInt32, Type::kInt64}) {
    if (holds(wide, type) && has_slot(function, wide)) return wide;
  }
  // uint64 has its own slot wherever the sign matters.
  if (type == Type::kUInt64 && has_slot(function, Type::kInt64)) return Type::kInt64;
  invalid("it is not defined for ", type);
}

Value call(FunctionId function, Type working, Type result, const Values& operands, double alpha = 0, double beta = 0) {
  return apply({.slot = function_slot(function, working),
                .type = result,
                .alpha = static_cast<float>(alpha),
                .beta = static_cast<float>(beta)},
               operands);
}

Type common_type(const Operand& a, const Operand& b) {
  if (a.value && b.value && a.value.type() != b.value.type()) {
    invalid("the operands must have one type, but are ", a.value.type(), " and ", b.value.type());
  }
  return a.value ? a.value.type() : b.value ? b.value.type() : Type::kFloat32;
}

Value value_of(const Operand& operand, Type type) {
  return operand.value ? operand.value : scalar(type, operand.number);
}

Value unary(FunctionId function, Value x) {
  const Type working = working_type(function, x.type());
  return cast(call(function, working, working, {cast(x, working)}), x.type());
}

Value binary(FunctionId function, const Operand& a, const Operand& b, bool compares = false) {
  const Type type = common_type(a, b);
  const Type working = working_type(function, type);
  const Values operands = {cast(value_of(a, type), working), cast(value_of(b, type), working)};
  return compares ? call(function, working, Type::kBool, operands)
                  : cast(call(function, working, working, operands), type);
}

// One operation where float32 holds the type, and otherwise `formula`.
template <class Formula>
Value activation(FunctionId function, Value x, double alpha, double beta, const Formula& formula) {
  if (!holds(Type::kFloat32, x.type())) return formula();
  return cast(call(function, Type::kFloat32, Type::kFloat32, {cast(x, Type::kFloat32)}, alpha, beta), x.type());
}

// Formulas of several steps widen first, so that they round to a narrow type once.
Value widened(Value x) { return holds(Type::kFloat32, x.type()) ? cast(x, Type::kFloat32) : x; }

// Null unless there is a cheaper way, with the same special values.
Value constant_power(Value x, double exponent) {
  if (exponent == 1) return x;
  if (exponent == 2) return x * x;
  if (exponent == 3) return x * x * x;
  if (exponent == 4) return (x * x) * (x * x);
  if (!is_float(x.type())) return {};
  if (exponent == -1) return 1 / x;
  if (std::abs(exponent) != 0.5) return {};
  // Unlike a square root, a power turns -0 into 0 and -inf into inf.
  const Value root = abs(sqrt(where(equal(x, -kInfinity), kInfinity, x)));
  return exponent > 0 ? root : 1 / root;
}

// float64 holds the size of an integer exponent well enough, but not whether a large one is odd.
Value power_by_wide_integer(Value x, Value exponent) {
  const Value size = binary(fn::kPow, abs(x), cast(exponent, Type::kFloat64));
  const Value is_negative = less(x, 0) | less(1 / x, 0);
  return where(is_negative & cast(exponent & 1, Type::kBool), -size, size);
}

}  // namespace

Value operator+(Operand a, Operand b) { return binary(fn::kAdd, a, b); }
Value operator-(Operand a, Operand b) { return binary(fn::kSub, a, b); }
Value operator*(Operand a, Operand b) { return binary(fn::kMul, a, b); }
Value operator/(Operand a, Operand b) { return binary(fn::kDiv, a, b); }
Value operator-(Value x) { return is_float(x.type()) ? unary(fn::kNeg, x) : 0 - x; }
Value remainder(Operand a, Operand b) { return binary(fn::kRem, a, b); }
Value maximum(Operand a, Operand b) { return binary(fn::kMax, a, b); }
Value minimum(Operand a, Operand b) { return binary(fn::kMin, a, b); }

Value modulo(Operand a, Operand b) {
  const Type type = common_type(a, b);
  if (!is_float(type)) return binary(is_signed_integer(type) ? fn::kMod : fn::kRem, a, b);
  const Value divisor = widened(value_of(b, type));
  const Value rest = remainder(widened(value_of(a, type)), divisor);
  const Value is_negative = less(divisor, 0);
  const Value moved = where(less(rest, 0) ^ is_negative, rest + divisor, rest);
  return cast(where(equal(rest, 0), where(is_negative, -abs(rest), abs(rest)), moved), type);
}

Value pow(Value base, Operand exponent) {
  const Type type = base.type();
  const std::optional<double> known = exponent.value ? exponent.value.scalar() : exponent.number;
  // An exponent of one element can still add axes.
  const bool keeps_shape =
      known && (!exponent.value || exponent.value.rank() == 0 || exponent.value.rank() <= base.rank());
  const bool is_whole = exponent.value ? is_integer(exponent.value.type()) : std::trunc(*known) == *known;
  // An integer to a float power saturates, where products would wrap.
  if (keeps_shape && (is_float(type) || is_whole)) {
    if (const Value cheap = constant_power(widened(base), *known)) return cast(cheap, type);
  }
  if (!is_float(type) && is_whole) {
    Value power = value_of(exponent, Type::kInt64);
    // Modulo 2^64, powers from the 64th on repeat every 2^62, so this brings any exponent within int64.
    if (power.type() == Type::kUInt64) power = minimum(power, remainder(power, 0x1p62) + 0x1p62);
    return cast(binary(fn::kPow, cast(base, Type::kInt64), cast(power, Type::kInt64)), type);
  }
  const bool is_narrow_exponent = exponent.value && holds(Type::kFloat32, exponent.value.type());
  const bool is_exact_number = known && std::abs(*known) <= 0x1p24 && static_cast<float>(*known) == *known;
  if (holds(Type::kFloat32, type) && (is_narrow_exponent || is_exact_number)) {
    return cast(binary(fn::kPow, widened(base), cast(value_of(exponent, Type::kFloat32), Type::kFloat32)), type);
  }
  const Value x = cast(base, Type::kFloat64);
  const Value y = value_of(exponent, Type::kFloat64);
  const bool may_be_huge = is_integer(y.type()) && bits_of(y.type()) == 64 && !(known && std::abs(*known) < 0x1p53);
  return cast(may_be_huge ? power_by_wide_integer(x, y) : binary(fn::kPow, x, cast(y, Type::kFloat64)), type);
}

Value equal(Operand a, Operand b) { return binary(fn::kEqual, a, b, true); }
Value less(Operand a, Operand b) { return binary(fn::kLess, a, b, true); }
Value less_equal(Operand a, Operand b) { return binary(fn::kLessEqual, a, b, true); }
Value is_nan(Value x) { return ~equal(x, x); }

Value is_inf(Value x, bool negative, bool positive) {
  x = widened(x);
  if (negative && positive) return equal(abs(x), kInfinity);
  if (negative || positive) return equal(x, negative ? -kInfinity : kInfinity);
  return less(x, -kInfinity);
}

Value where(Value condition, Operand if_true, Operand if_false) {
  if (condition.type() != Type::kBool) invalid("the condition must be bool, but is ", condition.type());
  const Type type = common_type(if_true, if_false);
  const Value a = value_of(if_true, type);
  const Value b = value_of(if_false, type);
  if (has_slot(fn::kWhere, type)) return call(fn::kWhere, type, type, {condition, a, b});
  const size_t size = size_of(type);
  const Type bits = size == 1 ? Type::kUInt8 : size == 2 ? Type::kFloat16 : size == 4 ? Type::kInt32 : Type::kInt64;
  return reinterpret(where(condition, reinterpret(a, bits), reinterpret(b, bits)), type);
}

Value operator&(Operand a, Operand b) { return binary(fn::kAnd, a, b); }
Value operator|(Operand a, Operand b) { return binary(fn::kOr, a, b); }
Value operator^(Operand a, Operand b) { return binary(fn::kXor, a, b); }
Value shift_left(Operand a, Operand bits) { return binary(fn::kShiftLeft, a, bits); }
Value shift_right(Operand a, Operand bits) { return binary(fn::kShiftRight, a, bits); }

Value operator~(Value x) {
  if (!is_integer(x.type())) return unary(fn::kNot, x);
  return cast(scalar(Type::kInt64, -1), x.type()) - x;
}

Value abs(Value x) {
  if (is_float(x.type())) return unary(fn::kAbs, x);
  return is_signed_integer(x.type()) ? maximum(x, -x) : x;
}

Value sign(Value x) {
  if (!is_float(x.type())) return clamp(x, -1, 1);
  const Value wide = widened(x);
  return cast(where(less(0, wide), 1, where(less(wide, 0), -1, wide)), x.type());
}

Value floor(Value x) { return is_integer(x.type()) ? x : unary(fn::kFloor, x); }
Value ceil(Value x) { return is_integer(x.type()) ? x : unary(fn::kCeil, x); }
Value round(Value x) { return is_integer(x.type()) ? x : unary(fn::kRound, x); }
Value sqrt(Value x) { return unary(fn::kSqrt, x); }
Value exp(Value x) { return unary(fn::kExp, x); }
Value expm1(Value x) { return unary(fn::kExpm1, x); }
Value log(Value x) { return unary(fn::kLog, x); }
Value log1p(Value x) { return unary(fn::kLog1p, x); }
Value sin(Value x) { return unary(fn::kSin, x); }
Value cos(Value x) { return unary(fn::kCos, x); }
Value atan(Value x) { return unary(fn::kAtan, x); }
Value tanh(Value x) { return unary(fn::kTanh, x); }
Value erf(Value x) { return unary(fn::kErf, x); }

Value clamp(Value x, double low, double high) {
  return activation(fn::kClamp, x, low, high, [&] {
    const Value raised = low == -kInfinity ? x : maximum(x, low);
    return high == kInfinity ? raised : minimum(raised, high);
  });
}

Value relu(Value x) { return clamp(x, 0, kInfinity); }

Value affine(Value x, double alpha, double beta) {
  return activation(fn::kAffine, x, alpha, beta, [&] { return x * alpha + beta; });
}

Value tan(Value x) {
  return activation(fn::kTan, x, 0, 0, [&] { return sin(x) / cos(x); });
}

Value asin(Value x) {
  return activation(fn::kAsin, x, 0, 0, [&] { return atan(x / sqrt((1 - x) * (1 + x))); });
}

Value acos(Value x) {
  return activation(fn::kAcos, x, 0, 0, [&] { return atan(sqrt((1 - x) / (1 + x))) * 2; });
}

Value prelu(Value x, Value slope) {
  if (holds(Type::kFloat32, x.type())) return binary(fn::kPrelu, x, slope);
  return where(less(x, 0), x * slope, x);
}

Value leaky_relu(Value x, double alpha) {
  return activation(fn::kLeakyRelu, x, alpha, 0, [&] { return prelu(x, scalar(x.type(), alpha)); });
}

Value hard_sigmoid(Value x, double alpha, double beta) {
  return activation(fn::kHardSigmoid, x, alpha, beta, [&] { return clamp(affine(x, alpha, beta), 0, 1); });
}

Value hard_swish(Value x, double alpha, double beta) {
  return activation(fn::kHardSwish, x, alpha, beta, [&] { return x * hard_sigmoid(x, alpha, beta); });
}

Value sigmoid(Value x) {
  return activation(fn::kSigmoid, x, 0, 0, [&] {
    const Value small = exp(-abs(x));
    // 1 where x is positive, and otherwise `small`, without the cost of a comparison.
    const Value numerator = maximum(small, minimum(x * 0x1p100, 1));
    return numerator / (small + 1);
  });
}

Value swish(Value x, double alpha) {
  return activation(fn::kSwish, x, alpha, 0, [&] { return x * sigmoid(x * alpha); });
}

Value gelu(Value x) {
  return activation(fn::kGelu, x, 0, 0, [&] { return x * affine(erf(x / std::numbers::sqrt2), 0.5, 0.5); });
}

Value gelu_tanh(Value x) {
  return activation(fn::kGeluTanh, x, 0, 0,
                    [&] { return x * sigmoid((x + x * x * x * 0.044715) * std::sqrt(8 / std::numbers::pi)); });
}

Value softplus(Value x) {
  return activation(fn::kSoftplus, x, 0, 0, [&] {
    const Value excess = log1p(exp(-abs(x)));
    return relu(x) + excess;
  });
}

}  // namespace mote::convert
