// Folds of contiguous float32 elements, shared by the reduction, softmax and normalisation kernels.
#pragma once

#include "runtime/core/slot.h"
#include "runtime/simd/vector.h"

namespace mote {

// `take` adds elements to a partial result, and `merge` joins two partial results.
struct SumFold {
  static constexpr float kIdentity = 0;
  static MOTE_INLINE auto merge(auto a, auto b) { return a + b; }
  static MOTE_INLINE auto take(auto partial, auto x) { return partial + x; }
};

struct SquareSumFold : SumFold {
  // Fused, it would round a row's last elements differently once the row is turned.
  static MOTE_INLINE auto take(auto partial, auto x) { return partial + x * x; }
};

struct MaxFold {
  static constexpr float kIdentity = -__builtin_inff();
  static MOTE_INLINE auto merge(auto a, auto b) { return maximum(a, b); }
  static MOTE_INLINE auto take(auto partial, auto x) { return maximum(partial, x); }
};

struct MinFold {
  static constexpr float kIdentity = __builtin_inff();
  static MOTE_INLINE auto merge(auto a, auto b) { return minimum(a, b); }
  static MOTE_INLINE auto take(auto partial, auto x) { return minimum(partial, x); }
};

// Longer rows are halved until they are this short, so rounding error grows with the logarithm of their length.
inline constexpr size_t kLeafLength = 512;

// Elements stored as float32, or in a type that `widen` turns into it by way of `buffer`.
struct FloatSource {
  const void* data;
  const Slot* widen = nullptr;
  float* buffer = nullptr;

  // Elements [offset, offset + count). They are written to `into` only if they need widening.
  const float* read(size_t offset, size_t count, float* into) const {
    if (widen == nullptr) return static_cast<const float*>(data) + offset;
    const uint8_t* stored = static_cast<const uint8_t*>(data) + offset * size_of(widen->types[1]);
    widen->apply(into, stored, nullptr, nullptr, count, 0, 0);
    return into;
  }
};

// Folds as many pairs of the widest vectors as there are, and moves past them.
template <class Fold>
MOTE_INLINE F32x4 fold_wide(const float*& x, size_t& count) {
  Floats a = splat<Floats>(Fold::kIdentity), b = a;
  for (; count >= 2 * kWideLanes; count -= 2 * kWideLanes, x += 2 * kWideLanes) {
    a = Fold::take(a, load<Floats>(x));
    b = Fold::take(b, load<Floats>(x + kWideLanes));
  }
  return fold_to_four(Fold::merge(a, b), [](auto low, auto high) { return Fold::merge(low, high); });
}

// Folds elements [offset, offset + count). The source's buffer holds min(count, kLeafLength) elements.
template <class Fold>
MOTE_NOINLINE float fold_row(const FloatSource& source, size_t offset, size_t count) {
  if (count > kLeafLength) {
    const size_t half = count / (8 * kLanes) * (4 * kLanes);
    const float first = fold_row<Fold>(source, offset, half);
    return Fold::merge(splat(first), splat(fold_row<Fold>(source, offset + half, count - half)))[0];
  }
  const float* x = source.read(offset, count, source.buffer);
  // As floats, since without a vector unit GCC keeps on the stack any vector that a loop carries.
  float lanes[4][kLanes];
#pragma GCC unroll 4
  for (float* partial : lanes) store(partial, splat(Fold::kIdentity));
  const auto take = [&](size_t part, F32x4 values)
                        __attribute__((always_inline)) { store(lanes[part], Fold::take(load(lanes[part]), values)); };
  if constexpr (kWideLanes > kLanes) store(lanes[0], fold_wide<Fold>(x, count));
  for (; count >= 4 * kLanes; count -= 4 * kLanes, x += 4 * kLanes) {
#pragma GCC unroll 4
    for (size_t part = 0; part < 4; ++part) take(part, load(x + part * kLanes));
  }
  for (; count >= kLanes; count -= kLanes, x += kLanes) take(0, load(x));
  if (count > 0) take(1, load_first(x, count, Fold::kIdentity));
  F32x4 a = Fold::merge(Fold::merge(load(lanes[0]), load(lanes[1])), Fold::merge(load(lanes[2]), load(lanes[3])));
  a = Fold::merge(a, F32x4{a[2], a[3], a[0], a[1]});
  return Fold::merge(a, F32x4{a[1], a[0], a[3], a[2]})[0];
}

}  // namespace mote
