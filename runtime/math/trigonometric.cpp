#include "runtime/math/float64.h"

namespace mote::f64 {
namespace {

// What kPi / 2 lacks.
constexpr double kHalfPiLow = 0x1.1a62633145c07p-54;

// The binary digits of 2 / pi, starting 64 places before the point.
constexpr uint32_t kTwoOverPi[] = {0,          0,          0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599,
                                   0x3c439041, 0xfe5163ab, 0xdebbc561, 0xb7246e3a, 0x424dd2e0, 0x06492eea, 0x09d1921c,
                                   0xfe1deb1c, 0xb129a73e, 0xe88235f5, 0x2ebb4484, 0xe99c7026, 0xb45f7e41, 0x3991d639,
                                   0x835339f4, 0x9c845f8b, 0xbdf9283b, 0x1ff897ff, 0xde05980f, 0xef2f118b, 0x5a0a6d1f,
                                   0x6d367ecf, 0x27cb09b7, 0x4f463f66, 0x9e5fea2d, 0x7527bac7, 0xebe5f17b, 0x3d0739f7,
                                   0x8a5292ea, 0x6bfb5fb1, 0x1f8d5d08, 0x56033046, 0xfc7b6bab};

// sin(size + turn pi/2).
MOTE_NOINLINE Doubles turned_sin(Doubles size, uint64_t turn) {
  const Doubles rounded = size * (2 / kPi) + kRounder;
  const Doubles n = rounded - kRounder;
  // pi/2 in parts of 33 bits, whose products with an n below 2^20 are exact.
  const Doubles first = size - n * 0x1.921fb544p0;
  const Doubles second = first - n * 0x1.0b4611a6p-34;
  const Doubles lost = (first - second) - n * 0x1.0b4611a6p-34;
  Doubles r = (second - n * 0x1.3198a2ep-69) + (lost - n * 0x1.b839a252049c1p-104);
  Words quadrant = bits_of(rounded);
  for (size_t lane = 0; any(size > 0x1p20) && lane < kWidth; ++lane) {
    if (!(size[lane] > 0x1p20)) continue;
    const Angle angle = reduce_large_angle(size[lane]);
    r[lane] = angle.rest;
    quadrant[lane] = angle.quadrant;
  }
  quadrant += turn;
  // Both fits are for r within pi/4 of zero.
  const Doubles z = r * r;
  const Doubles sine = r + r * z *
                               polynomial(z, -0.16666666666666666, 0.008333333333330948, -0.0001984126983675712,
                                          2.755731610179909e-06, -2.5051131688000297e-08, 1.5918117983848815e-10);
  const Doubles cosine = polynomial(z, 1.0, -0.5, 0.041666666666666664, -0.0013888888888887398, 2.4801587298764778e-05,
                                    -2.7557317271258515e-07, 2.0876146170183976e-09, -1.1382625349447592e-11);
  return from_bits(bits_of((quadrant & 1U) == 0U ? sine : cosine) ^ (quadrant >> 1 << 63));
}

}  // namespace

// Payne and Hanek's method: only a window of the digits of 2 / pi affects x 2/pi modulo 4.
MOTE_NOINLINE Angle reduce_large_angle(double size) {
  if (size == kInfinity) return {0, kNaN};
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

Doubles sin(Doubles x) { return from_bits(bits_of(turned_sin(abs(x), 0)) ^ (bits_of(x) & kSignBit)); }

Doubles cos(Doubles x) { return turned_sin(abs(x), 1); }

Doubles atan(Doubles x) {
  // Turning by pi/4 or pi/2 leaves an angle within pi/8 of zero.
  const Doubles size = abs(x);
  const auto is_small = size < 0.41421356;
  const auto is_large = size > 2.41421357;
  const Doubles one = splat(1);
  const Doubles r = (is_small ? size : is_large ? -one : size - 1) / (is_small ? one : is_large ? size : size + 1);
  const Doubles turns = is_small ? Doubles{} : is_large ? splat(2) : one;
  const Doubles z = r * r;
  const Doubles tail = r * z *
                       polynomial(z, -0.3333333333333333, 0.19999999999995513, -0.1428571428466518, 0.11111111015146714,
                                  -0.0909090457366906, 0.07692183087342026, -0.06664509989818045, 0.058581362519061465,
                                  -0.05085383488842831, 0.03922974453661223, -0.019174543572021332);
  return with_sign_of(turns * (kPi / 4) + (r + (tail + turns * (kHalfPiLow / 2))), x);
}

}  // namespace mote::f64
