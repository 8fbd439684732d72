// Power series whose coefficients the compiler works out.
#pragma once

namespace mote::f64 {

template <int kTerms>
struct Series {
  template <class Formula>
  explicit consteval Series(Formula coefficient) {
    for (int n = 0; n < kTerms; ++n) coefficients[n] = coefficient(n);
  }

  double operator()(double x) const {
    double sum = 0;
#pragma GCC unroll 1
    for (int n = kTerms - 1; n >= 0; --n) sum = sum * x + coefficients[n];
    return sum;
  }

  double coefficients[kTerms] = {};
};

constexpr double factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }

}  // namespace mote::f64
