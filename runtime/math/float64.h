// Elementary functions of one double, with C's special values. They need no libm, and give the same bits on every
// target. They favour size over speed: vector functions of floats are in runtime/simd/math.h.
#pragma once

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

double exp(double x);
double expm1(double x);
double log(double x);
double log1p(double x);
double pow(double x, double y);
double tanh(double x);
double erf(double x);

// Accurate for arguments of any size.
double sin(double x);
double cos(double x);
double atan(double x);

}  // namespace mote::f64
