#include "runtime/product/float_panels.h"
#include "runtime/simd/bytes.h"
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

// With no subnormal, infinity or NaN, a float16 whose fields are moved to a float32's is just this much too small.
constexpr float kShortfall = 0x1p112F / kRaisedBy;
constexpr uint32_t kMovedFields = 0x8fffe000;

MOTE_INLINE void move_fields(const uint16_t* from, F32x4& even, F32x4& odd) {
  const auto halves = load<I16x8>(from);
  even = from_bits(dot_pairs(halves, bit_cast<I16x8>(I32x4{} + (1 << 13))) & kMovedFields);
  odd = from_bits(bit_cast<U32x4>(bit_cast<I32x4>(halves) >> 3) & kMovedFields);
}

MOTE_INLINE void interleave(F32x4 even, F32x4 odd, F32x4& left, F32x4& right) {
  left = __builtin_shufflevector(even, odd, 0, 4, 1, 5);
  right = __builtin_shufflevector(even, odd, 2, 6, 3, 7);
}

MOTE_INLINE void widen_raised(const uint16_t* from, F32x4& left, F32x4& right) {
  move_fields(from, left, right);
  interleave(left * kShortfall, right * kShortfall, left, right);
}

// The row makes up the shortfall, and sums stay parted into even and odd columns until the end.
void add_raised_row(const Weights& weights, size_t column, size_t spacing, const float* row, size_t first, size_t count,
                    float* sums) {
  const uint16_t* from =
      weights.as<uint16_t>() + (weights.group * weights.columns + column) * weights.depth + first * kPanelWidth;
  const size_t panel_step = weights.depth * spacing;
  // Two panels at a time, or the sums would spill.
  for (const float* end = sums + kRowWidth; sums != end; sums += 2 * kPanelWidth, from += 2 * panel_step) {
    F32x4 parted[4];
#pragma GCC unroll 2
    for (size_t i = 0; i < 4; i += 2) {
      const F32x4 left = load(sums + i * kLanes), right = load(sums + i * kLanes + kLanes);
      parted[i] = __builtin_shufflevector(left, right, 0, 2, 4, 6);
      parted[i + 1] = __builtin_shufflevector(left, right, 1, 3, 5, 7);
    }
    const uint16_t* panels[2] = {from, from + panel_step};
    const auto add = [&](F32x4 a, size_t k) __attribute__((always_inline)) {
#pragma GCC unroll 2
      for (size_t side = 0; side < 2; ++side) {
        F32x4 even, odd;
        move_fields(panels[side] + k * kPanelWidth, even, odd);
        parted[2 * side] = multiply_add(a, even, parted[2 * side]);
        parted[2 * side + 1] = multiply_add(a, odd, parted[2 * side + 1]);
      }
    };
    const float* x = row;
    for (const float* pairs_end = row + count / 2 * 2; x != pairs_end; x = opaque(x + 2)) {
      add(splat(*x) * kShortfall, 0);
      add(splat(x[1]) * kShortfall, 1);
      for (const uint16_t*& panel : panels) panel = opaque(panel + 2 * kPanelWidth);
    }
    if (count % 2 != 0) add(splat(*x) * kShortfall, 0);
#pragma GCC unroll 2
    for (size_t i = 0; i < 4; i += 2) {
      interleave(parted[i], parted[i + 1], parted[i], parted[i + 1]);
      store(sums + i * kLanes, parted[i]);
      store(sums + i * kLanes + kLanes, parted[i + 1]);
    }
  }
}

// Leaves rows that the shortfall would overflow to the tile.
size_t stream_raised(const Product& product, const Weights& weights, size_t begin, size_t end, void* out) {
  I32x4 overflows = {};
  const size_t length = product.segment_length;
  for (size_t index = 0; index < product.row_count * product.segment_count; ++index) {
    const float* x =
        product.row<float>(index / product.segment_count) + product.segments[index % product.segment_count];
    for (size_t k = 0; k < length; k += kLanes) {
      overflows |= abs(k + kLanes <= length ? load(x + k) : load_first(x + k, length - k)) * kShortfall == kInfinity;
    }
  }
  return any_lane(overflows) ? begin : stream_panels(product, weights, begin, end, out, add_raised_row);
}

template <WidenEight kWiden>
constexpr ProductKernels kKernels = float_kernels(kTileReader<read_panel<kWiden>>, stream_panels<add_row<kWiden>>);

}  // namespace

constinit const Float16Panels kVectorFloat16Panels = {kKernels<widen_f16>};
constinit const RaisedFloat16Panels kVectorRaisedFloat16Panels = {
    float_kernels(kTileReader<read_panel<widen_raised>>, stream_raised)};
constinit const BFloat16Panels kVectorBFloat16Panels = {kKernels<widen_eight_bf16>};

}  // namespace mote
