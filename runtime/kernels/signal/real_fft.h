// The Fourier transform of real samples, in place, for lengths made of 2, 3 and 5. A `Real` is a float, or a vector
// with a signal in each lane; both round alike.
#pragma once

#include "runtime/simd/vector.h"

namespace mote::fft {

template <class Real>
struct Complex {
  Real re;
  Real im;

  MOTE_INLINE Complex operator+(Complex other) const { return {re + other.re, im + other.im}; }
  MOTE_INLINE Complex operator-(Complex other) const { return {re - other.re, im - other.im}; }
  MOTE_INLINE Complex operator*(float factor) const { return {re * factor, im * factor}; }
  MOTE_INLINE Complex operator*(Complex<float> root) const {
    return {re * root.re - im * root.im, re * root.im + im * root.re};
  }
};

using Root = Complex<float>;

// a - ib and a + ib.
template <class Real>
MOTE_INLINE void turn_both_ways(Complex<Real> a, Complex<Real> b, Complex<Real>& minus, Complex<Real>& plus) {
  minus = {a.re + b.im, a.im - b.re};
  plus = {a.re - b.im, a.im + b.re};
}

// Writes the transform of `x` to points `span` apart.
template <size_t kRadix, class Real>
MOTE_INLINE void butterfly(const Complex<Real> (&x)[kRadix], Complex<Real>* out, size_t span) {
  if constexpr (kRadix == 2) {
    out[0] = x[0] + x[1];
    out[span] = x[0] - x[1];
  } else if constexpr (kRadix == 3) {
    constexpr float kSine = 0.866025403784F;
    const auto sum = x[1] + x[2];
    out[0] = x[0] + sum;
    turn_both_ways(x[0] - sum * 0.5F, (x[1] - x[2]) * kSine, out[span], out[2 * span]);
  } else if constexpr (kRadix == 4) {
    const auto even = x[0] + x[2];
    const auto odd = x[1] + x[3];
    out[0] = even + odd;
    out[2 * span] = even - odd;
    turn_both_ways(x[0] - x[2], x[1] - x[3], out[span], out[3 * span]);
  } else {
    // Of a fifth of a turn, and of two fifths.
    constexpr float kCosines[] = {0.309016994375F, -0.809016994375F};
    constexpr float kSines[] = {0.951056516295F, 0.587785252292F};
    const Complex<Real> sums[] = {x[1] + x[4], x[2] + x[3]};
    const Complex<Real> differences[] = {x[1] - x[4], x[2] - x[3]};
    out[0] = x[0] + (sums[0] + sums[1]);
    turn_both_ways(x[0] + (sums[0] * kCosines[0] + sums[1] * kCosines[1]),
                   differences[0] * kSines[0] + differences[1] * kSines[1], out[span], out[4 * span]);
    turn_both_ways(x[0] + (sums[0] * kCosines[1] + sums[1] * kCosines[0]),
                   differences[0] * kSines[1] - differences[1] * kSines[0], out[2 * span], out[3 * span]);
  }
}

struct Plan {
  // Of the real signal.
  size_t length;
  const Root* roots;
  const uint8_t* radices;
  size_t passes;

  size_t points() const { return length % 2 == 0 ? length / 2 : length; }
};

// Joins each kRadix neighbouring transforms of `span` points into one. Points that share their roots are taken
// together, so that the roots stay in registers.
template <size_t kRadix, class Real>
MOTE_NOINLINE void join(const Plan& plan, size_t span, Complex<Real>* data) {
  const size_t points = plan.points();
  const size_t root_step = plan.length / (span * kRadix);
  for (size_t offset = 0; offset < span; ++offset) {
    Root roots[kRadix];
#pragma GCC unroll 4
    for (size_t i = 1; i < kRadix; ++i) roots[i] = plan.roots[i * offset * root_step];
    for (size_t at = offset; at < points; at += span * kRadix) {
      Complex<Real> x[kRadix];
#pragma GCC unroll 5
      for (size_t i = 0; i < kRadix; ++i) x[i] = data[at + i * span];
      if (offset != 0) {
#pragma GCC unroll 4
        for (size_t i = 1; i < kRadix; ++i) x[i] = x[i] * roots[i];
      }
      butterfly(x, data + at, span);
    }
  }
}

// Separates the transforms of the even and the odd samples, which were a point's two parts, and joins them.
template <class Real>
MOTE_NOINLINE void unpair(const Plan& plan, Complex<Real>* data) {
  const size_t points = plan.points();
  const Complex<Real> first = data[0];
  data[0] = {first.re + first.im, Real{}};
  data[points] = {first.re - first.im, Real{}};
  for (size_t low = 1, high = points - 1; low <= high; ++low, --high) {
    const Complex<Real> a = data[low];
    const Complex<Real> b = data[high];
    const auto even = Complex<Real>{a.re + b.re, a.im - b.im} * 0.5F;
    const auto odd = Complex<Real>{a.im + b.im, b.re - a.re} * 0.5F * plan.roots[low];
    data[high] = {even.re - odd.re, odd.im - even.im};
    data[low] = even + odd;
  }
}

// From the points in digit-reversed order to bins 0 to length / 2. `data` has room for one more point.
template <class Real>
void transform(const Plan& plan, Complex<Real>* data) {
  for (size_t pass = 0, span = 1; pass < plan.passes; span *= plan.radices[pass++]) {
    const uint8_t radix = plan.radices[pass];
    (radix == 4   ? join<4, Real>
     : radix == 2 ? join<2, Real>
     : radix == 3 ? join<3, Real>
                  : join<5, Real>)(plan, span, data);
  }
  if (plan.length % 2 == 0) unpair(plan, data);
}

}  // namespace mote::fft
