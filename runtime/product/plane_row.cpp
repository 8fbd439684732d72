#include "runtime/product/table.h"

namespace mote {
namespace {

// `read(tap, i)` gives what the tap reads for vector i of the results.
template <class V, size_t kVectors, class Read>
MOTE_INLINE void weigh(const PlaneRow& row, size_t offset, float* out, Read read) {
  V sums[kVectors];
#pragma GCC unroll 8
  for (V& sum : sums) sum = splat<V>(row.bias);
  const float* weight = row.weights;
  for (const float *const *tap = row.taps, *const *end = tap + row.tap_count; tap != end;
       ++tap, weight += row.weight_step) {
    const V factor = splat<V>(*weight);
    const float* from = opaque(*tap + offset);
#pragma GCC unroll 8
    for (size_t i = 0; i < kVectors; ++i) sums[i] = multiply_add(read(from, i), factor, sums[i]);
  }
#pragma GCC unroll 8
  for (size_t i = 0; i < kVectors; ++i) store(out + i * kLanesOf<V>, sums[i]);
}

// The last block overlaps the one before it rather than run past the end.
template <size_t kVectors, class V = F32x4>
MOTE_NOINLINE void weigh_adjacent(const PlaneRow& row, size_t offset, size_t count, float* out) {
  constexpr size_t kBlock = kVectors * kLanesOf<V>;
  for (size_t x = 0;; x = min(x + kBlock, count - kBlock)) {
    weigh<V, kVectors>(row, offset + x, out + x,
                       [](const float* from, size_t i) { return load<V>(from + i * kLanesOf<V>); });
    if (x + kBlock == count) return;
  }
}

void convolve(const PlaneRow& row, size_t offset, size_t count, float* out) {
  constexpr size_t kMany = 6, kFew = 2;
  if constexpr (kWideLanes > kLanes) {
    constexpr size_t kSome = 4;
    if (row.step == 1 && count >= kSome * kWideLanes) return weigh_adjacent<kSome, Floats>(row, offset, count, out);
  }
  if (row.step == 1 && count >= kMany * kLanes) return weigh_adjacent<kMany>(row, offset, count, out);
  if (row.step == 1 && count >= kFew * kLanes) return weigh_adjacent<kFew>(row, offset, count, out);
  for (size_t x = 0; x < count; x += kLanes) {
    // Spare lanes repeat the last pixel.
    const size_t last = min(kLanes, count - x) - 1;
    const size_t second = min<size_t>(1, last) * row.step, third = min<size_t>(2, last) * row.step,
                 fourth = last * row.step;
    float results[kLanes];
    weigh<F32x4, 1>(row, offset + x * row.step, results,
                    [=](const float* from, size_t) { return F32x4{*from, from[second], from[third], from[fourth]}; });
    last + 1 == kLanes ? store(out + x, load(results)) : store_first(out + x, load(results), last + 1);
  }
}

}  // namespace

constinit const FloatPlanes kVectorFloatPlanes = {convolve};

}  // namespace mote
