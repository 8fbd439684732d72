#include "runtime/math/float64.h"
#include "runtime/math/series.h"
#include "runtime/simd/vector.h"

namespace mote::f64 {
namespace {

// What kPi / 2 lacks.
constexpr double kHalfPiLow = 0x1.1a62633145c07p-54;

// In powers of -x²: (x - sin x) / x³, (1 - cos x) / x² and (x - atan x) / x³.
constexpr Series<8> kSinTail([](int n) { return 1 / factorial(2 * n + 3); });
constexpr Series<9> kCosTail([](int n) { return 1 / factorial(2 * n + 2); });
constexpr Series<26> kAtanTail([](int n) { return 1.0 / (2 * n + 3); });

// The binary digits of 2 / pi, starting 64 places before the point.
constexpr uint32_t kTwoOverPi[] = {0,          0,          0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599,
                                   0x3c439041, 0xfe5163ab, 0xdebbc561, 0xb7246e3a, 0x424dd2e0, 0x06492eea, 0x09d1921c,
                                   0xfe1deb1c, 0xb129a73e, 0xe88235f5, 0x2ebb4484, 0xe99c7026, 0xb45f7e41, 0x3991d639,
                                   0x835339f4, 0x9c845f8b, 0xbdf9283b, 0x1ff897ff, 0xde05980f, 0xef2f118b, 0x5a0a6d1f,
                                   0x6d367ecf, 0x27cb09b7, 0x4f463f66, 0x9e5fea2d, 0x7527bac7, 0xebe5f17b, 0x3d0739f7,
                                   0x8a5292ea, 0x6bfb5fb1, 0x1f8d5d08, 0x56033046, 0xfc7b6bab};

// quadrant pi/2 + rest, with the rest within pi/4 of zero.
struct Angle {
  uint32_t quadrant;
  double rest;
};

// Payne and Hanek's method: only a window of the digits of 2 / pi affects x 2/pi modulo 4.
Angle reduce(double size) {
  if (size <= kPi / 4) return {0, size};
  const auto bits = bit_cast<uint64_t>(size);
  const uint64_t significand = (bits & 0xfffffffffffff) | (uint64_t{1} << 52);
  const int first_digit = static_cast<int>(bits >> 52) - 1075 + 62;

  // The product modulo 2^192, most significant word first. Its top two bits lie before the point.
  constexpr int kWords = 6;
  uint32_t product[kWords];
  uint64_t carry = 0;
  for (int i = kWords - 1; i >= 0; --i) {
    const uint32_t* digits = kTwoOverPi + first_digit / 32 + i;
    const uint64_t word = (((uint64_t{digits[0]} << 32) | digits[1]) << (first_digit % 32)) >> 32;
    const uint64_t low = word * (significand & 0xffffffff) + (carry & 0xffffffff);
    product[i] = static_cast<uint32_t>(low);
    carry = (low >> 32) + (carry >> 32) + word * (significand >> 32);
  }

  // Past half a quadrant, measure back from the next one.
  const uint32_t past_half = (product[0] >> 29) & 1;
  const uint32_t quadrant = (product[0] >> 30) + past_half;
  double fraction = 0;
  for (int i = kWords - 1; i >= 0; --i) {
    const uint32_t word = past_half ? ~product[i] : product[i];
    fraction = fraction * 0x1p-32 + (i == 0 ? word & 0x3fffffff : word);
  }
  const double rest = fraction * (kPi * 0x1p-31);
  return {quadrant, past_half ? -rest : rest};
}

// sin(size + turn pi/2).
double turned_sin(double size, uint32_t turn) {
  if (!(size < kInfinity)) return kNaN;
  const auto [quadrant, rest] = reduce(size);
  const double z = -rest * rest;
  const double value = (quadrant + turn) & 1 ? 1 + z * kCosTail(z) : rest + rest * z * kSinTail(z);
  return (quadrant + turn) & 2 ? -value : value;
}

// For x within 1/2 of zero.
double small_atan(double x) { return x - x * x * x * kAtanTail(-x * x); }

}  // namespace

double sin(double x) { return with_sign_of(1, x) * turned_sin(abs(x), 0); }

double cos(double x) { return turned_sin(abs(x), 1); }

double atan(double x) {
  const double size = abs(x);
  const double quarters = size > 2 ? 2 : size > 0.5 ? 1 : 0;
  const double rest = size > 2 ? -1 / size : size > 0.5 ? (size - 1) / (size + 1) : size;
  return with_sign_of(quarters * (kPi / 4) + (small_atan(rest) + quarters * (kHalfPiLow / 2)), x);
}

}  // namespace mote::f64
