#include "runtime/product/float_panels.h"
#include "runtime/simd/half.h"

namespace mote {
namespace {

using WidenEight = void(const uint16_t* from, F32x4& left, F32x4& right);

MOTE_INLINE void widen_eight_bf16(const uint16_t* from, F32x4& left, F32x4& right) {
  left = widen_bf16(load<U16x4>(from));
  right = widen_bf16(load<U16x4>(from + kLanes));
}

template <WidenEight kWiden>
const void* read_panel(const Weights& weights, size_t column, size_t width) {
  const uint16_t* from = weights.as<uint16_t>() + (weights.group * weights.columns + column) * weights.depth;
  if (!kHasVectorUnit && width == kPanelWidth) {
    // A board's tiles are few rows tall, so this loop is a large part of its products.
    auto* to = static_cast<float*>(weights.expanded);
#pragma GCC unroll 2
    for (const uint16_t* end = from + weights.depth * kPanelWidth; from != end;
         from += kPanelWidth, to += kPanelWidth) {
      F32x4 left, right;
      kWiden(from, left, right);
      store(to, left);
      store(to + kLanes, right);
    }
    return weights.expanded;
  }
  uint16_t padded[kPanelWidth] = {};
  for (auto *to = static_cast<float*>(weights.expanded), *end = to + weights.depth * kPanelWidth; to != end;
       to += kPanelWidth, from += width) {
    const uint16_t* row = from;
    if (width < kPanelWidth) {
      for (size_t j = 0; j < width; ++j) padded[j] = from[j];
      row = padded;
    }
    F32x4 left, right;
    kWiden(row, left, right);
    store(to, left);
    store(to + kLanes, right);
  }
  return weights.expanded;
}

template <WidenEight kWiden>
void add_row(const Weights& weights, size_t column, size_t spacing, const float* row, size_t first, size_t count,
             float* sums) {
  const uint16_t* from =
      weights.as<uint16_t>() + (weights.group * weights.columns + column) * weights.depth + first * kPanelWidth;
  const size_t panel_step = weights.depth * spacing;
  accumulate_row(row, count, sums, [=](size_t panel, size_t k, F32x4& left, F32x4& right) {
    kWiden(from + panel * panel_step + k * kPanelWidth, left, right);
  });
}

template <WidenEight kWiden>
constexpr ProductKernels kKernels = float_kernels(read_panel<kWiden>, stream_panels<add_row<kWiden>>);

}  // namespace

constinit const Float16Panels kVectorFloat16Panels = {kKernels<widen_f16>};
constinit const BFloat16Panels kVectorBFloat16Panels = {kKernels<widen_eight_bf16>};

}  // namespace mote
