#include "runtime/product/toom_cook.h"

#include "runtime/simd/scalar.h"
#include "runtime/simd/vector.h"

namespace mote {
namespace {

// Points near 1 and its neighbours lose less precision than the usual whole numbers, and these are exact in binary.
template <size_t kPairs>
constexpr float kPoints[kPairs] = {};
template <>
constexpr float kPoints<2>[2] = {0.625f, 1.5f};
template <>
constexpr float kPoints<3>[3] = {0.5f, 1, 2};

// The product of (s - p * p) over the pairs but one, as a polynomial in s with its lowest power first.
template <size_t kPairs>
struct Vanishing {
  constexpr explicit Vanishing(size_t except) {
    for (size_t pair = 0; pair < kPairs; ++pair) {
      if (pair == except) continue;
      const float root = kPoints<kPairs>[pair] * kPoints<kPairs>[pair];
      ++degree;
      for (size_t i = degree; i > 0; --i) terms[i] = terms[i - 1] - root * terms[i];
      terms[0] *= -root;
    }
  }
  constexpr float at(float s) const {
    float value = 0;
    for (size_t i = degree + 1; i-- > 0;) value = value * s + terms[i];
    return value;
  }
  // Weighs every second value by the terms.
  template <class V>
  MOTE_INLINE V apply(const V* values) const {
    V sum = values[2 * degree];
#pragma GCC unroll 4
    for (size_t i = 0; i < degree; ++i) sum += values[2 * i] * terms[i];
    return sum;
  }

  float terms[kPairs + 1] = {1};
  size_t degree = 0;
};

// Calls `visit.operator()<pair>()` for each pair, so that coefficients are constants.
template <size_t kPairs, class Visit>
MOTE_INLINE void for_each_pair(Visit visit) {
  if constexpr (kPairs > 0) {
    for_each_pair<kPairs - 1>(visit);
    visit.template operator()<kPairs - 1>();
  }
}

template <size_t kPairs>
struct Weights {
  static constexpr size_t kIn = 2 * kPairs - 1;
  static constexpr size_t kOut = 2 * kPairs + 2;

  template <class V>
  static MOTE_INLINE void apply(const V* taps, V* out) {
    constexpr float kAtZero = 1 / Vanishing<kPairs>(kPairs).at(0);
    out[0] = taps[0] * kAtZero;
    out[kOut - 1] = taps[kIn - 1];
    for_each_pair<kPairs>([&]<size_t kPair>() {
      constexpr float kPoint = kPoints<kPairs>[kPair];
      constexpr float kSquare = kPoint * kPoint;
      constexpr float kScale = 1 / (2 * kSquare * Vanishing<kPairs>(kPair).at(kSquare));
      V even = taps[kIn - 1] * kSquare + taps[kIn - 3];
      V odd = taps[kIn - 2];
      if constexpr (kIn == 5) {
        even = even * kSquare + taps[0];
        odd = odd * kSquare + taps[1];
      }
      out[1 + 2 * kPair] = (even + odd * kPoint) * kScale;
      out[2 + 2 * kPair] = (even - odd * kPoint) * kScale;
    });
  }
};

template <size_t kPairs>
struct Inputs {
  static constexpr size_t kIn = 2 * kPairs + 2;
  static constexpr size_t kOut = kIn;

  template <class V>
  static MOTE_INLINE void apply(const V* pixels, V* out) {
    constexpr Vanishing<kPairs> kAll(kPairs);
    out[0] = kAll.apply(pixels);
    out[kOut - 1] = kAll.apply(pixels + 1);
    for_each_pair<kPairs>([&]<size_t kPair>() {
      constexpr Vanishing<kPairs> kOthers(kPair);
      const V even = kOthers.apply(pixels + 2);
      const V odd = kOthers.apply(pixels + 1) * kPoints<kPairs>[kPair];
      out[1 + 2 * kPair] = even + odd;
      out[2 + 2 * kPair] = even - odd;
    });
  }
};

template <size_t kPairs>
struct Outputs {
  static constexpr size_t kIn = 2 * kPairs + 2;
  static constexpr size_t kOut = kCellWidth;

  template <class V>
  static MOTE_INLINE void apply(const V* products, V* out) {
    out[0] = products[0];
    out[3] = products[kIn - 1];
    for_each_pair<kPairs>([&]<size_t kPair>() {
      constexpr float kPoint = kPoints<kPairs>[kPair];
      const V even = products[1 + 2 * kPair] + products[2 + 2 * kPair];
      const V odd = products[1 + 2 * kPair] - products[2 + 2 * kPair];
      out[0] += even;
      out[1] = kPair == 0 ? odd * kPoint : out[1] + odd * kPoint;
      out[2] = kPair == 0 ? even * (kPoint * kPoint) : out[2] + even * (kPoint * kPoint);
      out[3] += odd * (kPoint * kPoint * kPoint);
    });
  }
};

template <class Matrix, class V = Floats>
void transform(const float* from, size_t from_step, float* to, size_t to_step, size_t count) {
  if constexpr (kLanesOf<V> > kLanes) {
    if (count < kLanesOf<V>) return transform<Matrix, F32x4>(from, from_step, to, to_step, count);
  }
  // The last vector overlaps the one before it rather than run past the end.
  for (size_t at = 0;; at = min(at + kLanesOf<V>, count - kLanesOf<V>)) {
    V in[Matrix::kIn];
    V out[Matrix::kOut];
#pragma GCC unroll 8
    for (size_t i = 0; i < Matrix::kIn; ++i) in[i] = load<V>(from + at + i * from_step);
    Matrix::apply(in, out);
#pragma GCC unroll 8
    for (size_t i = 0; i < Matrix::kOut; ++i) store(to + at + i * to_step, out[i]);
    if (at + kLanesOf<V> == count) return;
  }
}

template <size_t kPairs>
constexpr ToomCook kToomCook = {2 * kPairs + 2, transform<Weights<kPairs>>, transform<Inputs<kPairs>>,
                                transform<Outputs<kPairs>>};

}  // namespace

const ToomCook* ToomCook::of_width(size_t kernel) {
  return kernel == 3 ? &kToomCook<2> : kernel == 5 ? &kToomCook<3> : nullptr;
}

}  // namespace mote
