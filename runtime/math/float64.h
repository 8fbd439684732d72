// Elementary functions of doubles, with C's special values. They need no libm, and give the same bits on every target.
// Their polynomials interpolate at the Chebyshev points of the intervals named beside them.
#pragma once

#include "runtime/simd/doubles.h"

namespace mote::f64 {

inline constexpr double kPi = 0x1.921fb54442d18p+1;
inline constexpr double kInfinity = __builtin_inf();
inline constexpr double kNaN = __builtin_nan("");

inline double abs(double x) { return __builtin_fabs(x); }
inline double with_sign_of(double magnitude, double source) { return __builtin_copysign(magnitude, source); }

// To the nearest integer, ties to even.
inline double round(double x) { return abs(x) < 0x1p52 ? with_sign_of((abs(x) + 0x1p52) - 0x1p52, x) : x; }

inline double floor(double x) {
  const double nearest = round(x);
  return nearest > x ? nearest - 1 : nearest;
}

inline double ceil(double x) { return -floor(-x); }

// These three are exact, or correctly rounded. The second is the first in integer arithmetic, for boards.
double sqrt(double x);
double soft_sqrt(double x);
double fmod(double x, double y);

// exp and log are in runtime/math/exponential.h.
Doubles expm1(Doubles x);
Doubles log1p(Doubles x);
Doubles pow(Doubles x, Doubles y);
Doubles tanh(Doubles x);
Doubles erf(Doubles x);

// Accurate for arguments of any size.
Doubles sin(Doubles x);
Doubles cos(Doubles x);
Doubles atan(Doubles x);
inline double sine(double x) { return sin(splat(x))[0]; }
inline double cosine(double x) { return cos(splat(x))[0]; }

// quadrant pi/2 + rest, with the rest within pi/4 of zero.
struct Angle {
  uint32_t quadrant;
  double rest;
};

// For any size above 1. An infinity leaves NaN.
Angle reduce_large_angle(double size);

}  // namespace mote::f64
