// Trigonometric functions of float32, and their inverses.
#include "runtime/kernels/elementwise/map.h"
#include "runtime/math/float64.h"

namespace mote {
namespace {

// pi/4 in two parts.
constexpr float kEighthTurn = 0.785398185f;
constexpr float kEighthTurnLow = -2.18556950e-8f;

MOTE_INLINE Floats times_sign_of(Floats value, Floats x) {
  return from_bits(bits_of(value) ^ (bits_of(x) & 0x80000000u));
}

// |x| = quadrant pi/2 + rest, with the rest within pi/4 of zero.
struct Angles {
  BitsOf<Floats> quadrant;
  Floats rest;
};

MOTE_INLINE Angles reduce(Floats x) {
  const Floats size = abs(x);
  const Floats rounded = size * 0.636619772f + kRounder;
  const Floats n = rounded - kRounder;
  // pi/2 in parts of twelve bits, whose products with an n below 2^12 are exact.
  const Floats first = size - n * 0x1.922p0f;
  const Floats second = first + n * 0x1.2aep-18f;
  const Floats third = second + n * 0x1.deap-31f;
  const Floats lost = ((first - second) + n * 0x1.2aep-18f) + ((second - third) + n * 0x1.deap-31f);
  Angles angles = {bits_of(rounded), third + (lost - n * 0x1.184698p-44f)};

  constexpr float kLargest = 6400;
  if (any_lane(size > kLargest)) {
    MOTE_PLAIN_LOOP
    for (size_t lane = 0; lane < kWideLanes; ++lane) {
      if (!(size[lane] > kLargest)) continue;
      const f64::Angle angle = f64::reduce_large_angle(size[lane]);
      angles.quadrant[lane] = angle.quadrant;
      angles.rest[lane] = static_cast<float>(angle.rest);
    }
  }
  return angles;
}

// sin(|x| + turn pi/2).
MOTE_NOINLINE Floats turned_sin(Floats x, uint32_t turn) {
  const auto [start, r] = reduce(x);
  const Floats z = r * r;
  const Floats sine = r + r * z * detail::polynomial(z, -0.166666538f, 0.00833210163f, -0.000195067973f);
  const Floats cosine = detail::polynomial(z, 1.0f, -0.5f, 0.0416666456f, -0.00138873013f, 2.44306648e-05f);
  const BitsOf<Floats> quadrant = start + turn;
  return from_bits(bits_of(select((quadrant & 1u) == 0u, sine, cosine)) ^ ((quadrant & 2u) << 30));
}

MOTE_INLINE Floats sine(Floats x) { return times_sign_of(turned_sin(x, 0), x); }
MOTE_INLINE Floats cosine(Floats x) { return turned_sin(x, 1); }

MOTE_INLINE Floats tangent(Floats x) {
  const auto [quadrant, r] = reduce(x);
  const Floats z = r * r;
  const Floats near = r + r * z *
                              detail::polynomial(z, 0.333333343f, 0.133332297f, 0.0539946333f, 0.0216198061f,
                                                 0.0099667795f, 0.00117792515f, 0.00384752639f);
  return times_sign_of(select((quadrant & 1u) == 0u, near, -1.0f / near), x);
}

// The arc sine of |x| up to 1/2. Beyond, it is half the arc cosine of |x|, which is an arc sine of at most 1/2 too.
MOTE_NOINLINE Floats small_arc(Floats x) {
  const Floats size = abs(x);
  const IntsOf<Floats> is_small = size <= 0.5f;
  const Floats z = select(is_small, size * size, (1.0f - size) * 0.5f);
  const Floats r = select(is_small, size, sqrt(z));
  return r + r * z *
                 detail::polynomial(z, 0.166666657f, 0.0750009418f, 0.0445994027f, 0.0311006624f, 0.0171492379f,
                                    0.0336908475f);
}

MOTE_INLINE Floats complement(Floats angle) { return 2 * kEighthTurn - (angle - 2 * kEighthTurnLow); }

MOTE_INLINE Floats arc_sine(Floats x) {
  const Floats arc = small_arc(x);
  return times_sign_of(select(abs(x) <= 0.5f, arc, complement(arc + arc)), x);
}

MOTE_INLINE Floats arc_cosine(Floats x) {
  const Floats arc = small_arc(x);
  return select(x > 0.5f, arc + arc, select(x < -0.5f, complement(arc) * 2.0f, complement(times_sign_of(arc, x))));
}

MOTE_INLINE Floats arc_tangent(Floats x) {
  // Turning by pi/4 or pi/2 leaves an angle within pi/8 of zero.
  const Floats size = abs(x);
  const IntsOf<Floats> is_small = size < 0.414213562f;
  const IntsOf<Floats> is_large = size > 2.41421356f;
  const Floats r = select(is_small, size, select(is_large, splat<Floats>(-1.0f), size - 1.0f)) /
                   select(is_small, splat<Floats>(1.0f), select(is_large, size, size + 1.0f));
  const Floats turns =
      select(is_small, splat<Floats>(0.0f), select(is_large, splat<Floats>(2.0f), splat<Floats>(1.0f)));
  const Floats z = r * r;
  const Floats tail =
      r * z * detail::polynomial(z, -0.333333164f, 0.199985564f, -0.142448038f, 0.106015585f, -0.0609482676f);
  return with_sign_of(abs(turns * kEighthTurn + (r + (tail + turns * kEighthTurnLow))), x);
}

}  // namespace

MOTE_UNARY(sin_f32, kFloat32, map_floats<sine>);
MOTE_UNARY(cos_f32, kFloat32, map_floats<cosine>);
MOTE_UNARY(tan_f32, kFloat32, map_floats<tangent>);
MOTE_UNARY(asin_f32, kFloat32, map_floats<arc_sine>);
MOTE_UNARY(acos_f32, kFloat32, map_floats<arc_cosine>);
MOTE_UNARY(atan_f32, kFloat32, map_floats<arc_tangent>);

}  // namespace mote
