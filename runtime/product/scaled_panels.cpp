#include "runtime/product/float_panels.h"
#include "runtime/simd/bytes.h"

namespace mote {
namespace {

// What turns the rows of one panel into floats, within one block.
struct Scaling {
  // `first` indexes the scales.
  MOTE_INLINE void read(const Weights& weights, size_t first, size_t width, int16_t default_zero_point) {
    const auto* bytes = static_cast<const uint8_t*>(weights.scales);
    if (!weights.bfloat16_scales) {
      scales[0] = bit_cast<F32x4>(load_bytes(bytes + 4 * first, 4 * width));
      scales[1] = width > kLanes ? bit_cast<F32x4>(load_bytes(bytes + 4 * first + 16, 4 * width - 16)) : splat(0);
    } else {
      const U8x16 halves = load_bytes(bytes + 2 * first, 2 * width);
      scales[0] = bit_cast<F32x4>(__builtin_shufflevector(I16x8{}, bit_cast<I16x8>(halves), 0, 8, 1, 9, 2, 10, 3, 11));
      scales[1] =
          bit_cast<F32x4>(__builtin_shufflevector(I16x8{}, bit_cast<I16x8>(halves), 4, 12, 5, 13, 6, 14, 7, 15));
    }
    zero_points = weights.zero_points != nullptr
                      ? load_int8(static_cast<const int8_t*>(weights.zero_points) + first, width)
                      : I16x8{} + default_zero_point;
  }

  // `row` is the stored row that holds row k.
  template <int kBits>
  MOTE_INLINE void apply(I16x8 row, size_t k, F32x4& left, F32x4& right) const {
    if constexpr (kBits == 4) row = (k % 2 == 0 ? row : row >> 4) & 15;
    row -= zero_points;
    left = low_as_floats(row) * scales[0];
    right = high_as_floats(row) * scales[1];
  }

  F32x4 scales[2];
  I16x8 zero_points;
};

template <int kBits>
class Reader {
 public:
  Reader(const Weights& weights, size_t column)
      : weights_(weights),
        stored_rows_(ceil_div(weights.depth, kRowsInByte)),
        panels_(weights.as<int8_t>() + (weights.group * weights.columns + column) * stored_rows_),
        first_scale_(weights.group * weights.blocks * weights.columns + column) {
    for (const size_t least = ceil_div(weights.depth, weights.blocks); block_ < least;) block_ *= 2;
  }

  void expand(size_t depth, size_t width, float* out) const {
    for (size_t k = 0; k < depth;) {
      const Scaling scaling = scaling_at(k, 0, width);
      const size_t end = min(depth, k + block_);
      const auto expand_row = [&](I16x8 row) {
        F32x4 left, right;
        scaling.template apply<kBits>(row, k++, left, right);
        store(out, left);
        store(out + kLanes, right);
        out += kPanelWidth;
      };
      while (k < end && width == kPanelWidth) expand_row(load_int8(panels_ + k / kRowsInByte * kPanelWidth));
      while (k < end) expand_row(load_int8(panels_ + k / kRowsInByte * width, width));
    }
  }

  // Two panels at a time, since their sums, scales and zero points fill the registers.
  void add_row(size_t spacing, const float* row, size_t first, size_t count, float* sums) const {
    const size_t panel_bytes = stored_rows_ * spacing;
    for (size_t panel = 0; panel < kRowWidth / kPanelWidth; panel += 2, sums += 2 * kPanelWidth) {
      const int8_t* stored = panels_ + panel * panel_bytes;
      F32x4 sum[4] = {load(sums), load(sums + 4), load(sums + 8), load(sums + 12)};
      for (size_t k = first; k < first + count;) {
        const Scaling scalings[2] = {scaling_at(k, panel * spacing, kPanelWidth),
                                     scaling_at(k, (panel + 1) * spacing, kPanelWidth)};
        const auto add = [&](size_t at, size_t parity) {
          const F32x4 a = splat(row[at - first]);
#pragma GCC unroll 2
          for (size_t side = 0; side < 2; ++side) {
            F32x4 left, right;
            const I16x8 numbers = load_int8(stored + side * panel_bytes + at / kRowsInByte * kPanelWidth);
            scalings[side].template apply<kBits>(numbers, parity, left, right);
            sum[2 * side] = multiply_add(a, left, sum[2 * side]);
            sum[2 * side + 1] = multiply_add(a, right, sum[2 * side + 1]);
          }
        };
        const size_t end = min(first + count, (k | (block_ - 1)) + 1);
        while (k < end) {
          if (k % 2 == 0) add(k++, 0);
          if (k < end) add(k++, 1);
        }
      }
      for (size_t part = 0; part < 4; ++part) store(sums + part * kLanes, sum[part]);
    }
  }

 private:
  static constexpr size_t kRowsInByte = 8 / kBits;

  MOTE_INLINE Scaling scaling_at(size_t k, size_t column, size_t width) const {
    Scaling scaling;
    scaling.read(weights_, first_scale_ + (k >> __builtin_ctzl(block_)) * weights_.columns + column, width,
                 kBits == 4 ? 8 : 0);
    return scaling;
  }

  const Weights& weights_;
  size_t block_ = 1;
  size_t stored_rows_;
  const int8_t* panels_;
  size_t first_scale_;
};

template <int kBits>
const void* read_panel(const Weights& weights, size_t column, size_t width) {
  Reader<kBits>(weights, column).expand(weights.depth, width, static_cast<float*>(weights.expanded));
  return weights.expanded;
}

template <int kBits>
void add_row(const Weights& weights, size_t column, size_t spacing, const float* row, size_t first, size_t count,
             float* sums) {
  Reader<kBits>(weights, column).add_row(spacing, row, first, count, sums);
}

template <int kBits>
constexpr ProductKernels kKernels =
    kHasVectorUnit ? float_kernels(kTileReader<read_panel<kBits>>, stream_panels<add_row<kBits>>)
                   : float_kernels(read_panel<kBits>, nullptr, 0);

}  // namespace

constinit const Int8Panels kVectorInt8Panels = {kKernels<8>};
constinit const Int4Panels kVectorInt4Panels = {kKernels<4>};

}  // namespace mote
