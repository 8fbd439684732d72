// The functions that work on a double's integer significand.
#include "runtime/math/float64.h"
#include "runtime/simd/math.h"

namespace mote {

#ifdef MOTE_SOFT_SQRT_F32
// A double has more than twice a float's digits, so rounding twice does no harm.
float sqrt(float x) { return static_cast<float>(f64::sqrt(x)); }
#endif

namespace f64 {
namespace {

constexpr uint64_t kLeadingBit = uint64_t{1} << 52;

// significand 2^(exponent - 1075), with the significand's bit 52 set.
struct Parts {
  uint64_t significand;
  int exponent;
};

// For a finite x other than zero; ignores the sign.
Parts split(double x) {
  const auto bits = bit_cast<uint64_t>(abs(x));
  if (bits >= kLeadingBit) return {(bits & (kLeadingBit - 1)) | kLeadingBit, static_cast<int>(bits >> 52)};
  const int shift = __builtin_clzll(bits) - 11;
  return {bits << shift, 1 - shift};
}

// The number must be exactly representable.
double join(uint64_t significand, int exponent) {
  if (exponent < 1) return bit_cast<double>(significand >> (1 - exponent));
  return bit_cast<double>((static_cast<uint64_t>(exponent - 1) << 52) + significand);
}

}  // namespace

double soft_sqrt(double x) {
  if (x < 0) return kNaN;
  if (!(x > 0 && x < kInfinity)) return x;
  const auto [significand, exponent] = split(x);
  // Long division, a bit at a time, to one bit more than is kept. A root is never halfway between two doubles.
  uint64_t rest = exponent % 2 == 0 ? significand << 2 : significand << 1;
  uint64_t root = 0;
  for (uint64_t bit = kLeadingBit << 1; bit != 0; bit >>= 1, rest <<= 1) {
    if (2 * root + bit > rest) continue;
    rest -= 2 * root + bit;
    root += bit;
  }
  return join((root + 1) >> 1, (exponent + 1023) / 2);
}

double sqrt(double x) {
#if defined(__wasm__) || defined(__x86_64__) || defined(__aarch64__)
  return __builtin_sqrt(x);
#else
  return soft_sqrt(x);
#endif
}

double fmod(double x, double y) {
  if (!(abs(x) < kInfinity && abs(y) > 0)) return kNaN;
  if (abs(x) < abs(y)) return x;
  const Parts dividend = split(x);
  const Parts divisor = split(y);
  uint64_t rest = dividend.significand % divisor.significand;
  // A significand leaves eleven bits free.
  for (int gap = dividend.exponent - divisor.exponent; gap > 0; gap -= 11) {
    rest = (rest << (gap < 11 ? gap : 11)) % divisor.significand;
  }
  if (rest == 0) return with_sign_of(0, x);
  const int shift = __builtin_clzll(rest) - 11;
  return with_sign_of(join(rest << shift, divisor.exponent - shift), x);
}

}  // namespace f64
}  // namespace mote
