#include "runtime/product/table.h"

namespace mote {
namespace {

// `read(tap, i)` gives what the tap reads for vector i of the results.
template <size_t kVectors, class Read>
MOTE_INLINE void weigh(const PlaneRow& row, size_t offset, float* out, Read read) {
  F32x4 sums[kVectors];
#pragma GCC unroll 8
  for (F32x4& sum : sums) sum = splat(row.bias);
  const float* weight = row.weights;
  for (const float *const *tap = row.taps, *const *end = tap + row.tap_count; tap != end;
       ++tap, weight += row.weight_step) {
    const F32x4 factor = splat(*weight);
    const float* from = opaque(*tap + offset);
#pragma GCC unroll 8
    for (size_t i = 0; i < kVectors; ++i) sums[i] = multiply_add(read(from, i), factor, sums[i]);
  }
#pragma GCC unroll 8
  for (size_t i = 0; i < kVectors; ++i) store(out + i * kLanes, sums[i]);
}

// The last block overlaps the one before it rather than run past the end.
template <size_t kVectors>
MOTE_NOINLINE void weigh_adjacent(const PlaneRow& row, size_t offset, size_t count, float* out) {
  constexpr size_t kBlock = kVectors * kLanes;
  for (size_t x = 0;; x = min(x + kBlock, count - kBlock)) {
    weigh<kVectors>(row, offset + x, out + x, [](const float* from, size_t i) { return load(from + i * kLanes); });
    if (x + kBlock == count) return;
  }
}

void convolve(const PlaneRow& row, size_t offset, size_t count, float* out) {
  constexpr size_t kMany = 6, kFew = 2;
  if (row.step == 1 && count >= kMany * kLanes) return weigh_adjacent<kMany>(row, offset, count, out);
  if (row.step == 1 && count >= kFew * kLanes) return weigh_adjacent<kFew>(row, offset, count, out);
  for (size_t x = 0; x < count; x += kLanes) {
    // Spare lanes repeat the last pixel.
    const size_t last = min(kLanes, count - x) - 1;
    const size_t second = min<size_t>(1, last) * row.step, third = min<size_t>(2, last) * row.step,
                 fourth = last * row.step;
    float results[kLanes];
    weigh<1>(row, offset + x * row.step, results,
             [=](const float* from, size_t) { return F32x4{*from, from[second], from[third], from[fourth]}; });
    last + 1 == kLanes ? store(out + x, load(results)) : store_first(out + x, load(results), last + 1);
  }
}

}  // namespace

constinit const FloatPlanes kVectorFloatPlanes = {convolve};

}  // namespace mote
