// Broadcasting arithmetic on every element type that has a meaning for it, with the special values of
// docs/numerics.md. Operands must agree in type; a plain number takes the other operand's. A float16 or bfloat16
// operation computes in float32 and rounds its result, and narrow integers wrap.
#pragma once

#include "converter/graph/node.h"

namespace mote::convert {

// A value, or a number that becomes a scalar constant.
struct Operand {
  // NOLINTBEGIN(google-explicit-constructor): so that formulas can mix the two
  Operand(Value value) : value(value) {}
  Operand(double number) : number(number) {}
  // NOLINTEND(google-explicit-constructor)

  Value value;
  double number = 0;
};

// A constant of rank 0.
Value scalar(Type type, double number);
// ONNX's Cast between any two numeric types. `saturate` concerns only float8.
Value cast(Value x, Type type, bool saturate = true);

Value operator+(Operand a, Operand b);
Value operator-(Operand a, Operand b);
Value operator*(Operand a, Operand b);
// Integers truncate.
Value operator/(Operand a, Operand b);
Value operator-(Value x);
// With the sign of the divisor, and of the dividend.
Value modulo(Operand a, Operand b);
Value remainder(Operand a, Operand b);
Value maximum(Operand a, Operand b);
Value minimum(Operand a, Operand b);
// The exponent may have another type. Constant exponents such as 2 and 0.5 become cheaper operations.
Value pow(Value base, Operand exponent);

Value equal(Operand a, Operand b);
Value less(Operand a, Operand b);
Value less_equal(Operand a, Operand b);
inline Value greater(Operand a, Operand b) { return less(b, a); }
inline Value greater_equal(Operand a, Operand b) { return less_equal(b, a); }
Value is_nan(Value x);
Value is_inf(Value x, bool negative = true, bool positive = true);
Value where(Value condition, Operand if_true, Operand if_false);

// Logical on bool, bitwise on integers.
Value operator&(Operand a, Operand b);
Value operator|(Operand a, Operand b);
Value operator^(Operand a, Operand b);
Value operator~(Value x);
Value shift_left(Operand a, Operand bits);
// Arithmetic on signed types.
Value shift_right(Operand a, Operand bits);

Value abs(Value x);
Value sign(Value x);
Value floor(Value x);
Value ceil(Value x);
// Ties go to even.
Value round(Value x);
Value sqrt(Value x);
Value exp(Value x);
Value expm1(Value x);
Value log(Value x);
Value log1p(Value x);
Value sin(Value x);
Value cos(Value x);
Value tanh(Value x);
Value erf(Value x);

// On float32, each of the following is one operation of the same name, which passes match and emit.

// Either bound may be infinite.
Value clamp(Value x, double low, double high);
// clamp(x, 0, inf).
Value relu(Value x);
// x * alpha + beta, rounded twice.
Value affine(Value x, double alpha, double beta);
Value leaky_relu(Value x, double alpha);
// clamp(x * alpha + beta, 0, 1), and x times that.
Value hard_sigmoid(Value x, double alpha, double beta);
Value hard_swish(Value x, double alpha, double beta);
Value sigmoid(Value x);
// x * sigmoid(x * alpha).
Value swish(Value x, double alpha);
Value gelu(Value x);
Value gelu_tanh(Value x);
Value softplus(Value x);

}  // namespace mote::convert
