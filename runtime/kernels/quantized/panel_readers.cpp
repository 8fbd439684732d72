// Lets the float kernels multiply by int8 and int4 weights, which stay that small in memory.
//
// Input 1 holds the weights in panels: int8 [groups, depth, columns]; or uint8 [groups, ceil(depth / 2), columns], with
// an even row in the low four bits and the next in the high. Input 3 holds float32 or bfloat16 scales [groups, blocks,
// columns], each for a run of rows whose length is a power of two. Input 4, if there, holds an int8 zero point for each
// scale; the default is 0 for int8 and 8 for int4.
//
// A weight is (stored - zero_point) * scale, rounded as DequantizeLinear does, whichever task reads it.
#include "format/contracts/linear.h"
#include "runtime/kernels/linear/product.h"
#include "runtime/simd/bytes.h"

namespace mote {
namespace {

constexpr int kScales = 3;
constexpr int kZeroPoints = 4;

template <int kBits>
constexpr size_t stored_rows(size_t depth) {
  return kBits == 8 ? depth : ceil_div<size_t>(depth, 2);
}

// The shortest power of two that covers `depth` in as many blocks as there are scales.
size_t block_length(const Step& step, size_t depth) {
  const size_t least = ceil_div<size_t>(depth, step.in(kScales).dims[1]);
  size_t length = 1;
  while (length < least) length *= 2;
  return length;
}

// What turns the rows of one panel into floats, within one block.
struct Scaling {
  // `first` indexes the scales.
  MOTE_INLINE void read(const Step& step, size_t first, size_t width, int16_t default_zero_point) {
    const Tensor& stored = step.in(kScales);
    if (stored.type == Type::kFloat32) {
      load_floats(stored.as<float>() + first, width);
    } else {
      const U8x16 halves = load_bytes(stored.as<uint8_t>() + 2 * first, 2 * width);
      scales[0] = bit_cast<F32x4>(__builtin_shufflevector(I16x8{}, bit_cast<I16x8>(halves), 0, 8, 1, 9, 2, 10, 3, 11));
      scales[1] =
          bit_cast<F32x4>(__builtin_shufflevector(I16x8{}, bit_cast<I16x8>(halves), 4, 12, 5, 13, 6, 14, 7, 15));
    }
    zero_points = step.has(kZeroPoints) ? load_int8(step.in(kZeroPoints).as<int8_t>() + first, width)
                                        : I16x8{} + default_zero_point;
  }

  MOTE_INLINE void load_floats(const float* from, size_t width) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(from);
    scales[0] = bit_cast<F32x4>(load_bytes(bytes, 4 * width));
    scales[1] = width > kLanes ? bit_cast<F32x4>(load_bytes(bytes + 16, 4 * width - 16)) : splat(0);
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
  Reader(const Step& step, const PanelRequest& request)
      : step_(step),
        columns_(step.in(1).dims[2]),
        block_(block_length(step, request.depth)),
        panel_bytes_(stored_rows<kBits>(request.depth) * kPanelWidth),
        panels_(step.in(1).as<int8_t>() +
                (request.group * columns_ + request.column) * stored_rows<kBits>(request.depth)),
        first_scale_(request.group * step.in(kScales).dims[1] * columns_ + request.column) {}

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
  void multiply_row(const float* row, size_t first, size_t count, float* sums) const {
    for (size_t panel = 0; panel < kRowWidth / kPanelWidth; panel += 2, sums += 2 * kPanelWidth) {
      const int8_t* stored = panels_ + panel * panel_bytes_;
      F32x4 sum[4] = {load(sums), load(sums + 4), load(sums + 8), load(sums + 12)};
      for (size_t k = first; k < first + count;) {
        const Scaling scalings[2] = {scaling_at(k, panel, kPanelWidth), scaling_at(k, panel + 1, kPanelWidth)};
        const auto add_row = [&](size_t at, size_t parity) {
          const F32x4 a = splat(row[at - first]);
#pragma GCC unroll 2
          for (size_t side = 0; side < 2; ++side) {
            F32x4 left, right;
            const I16x8 numbers = load_int8(stored + side * panel_bytes_ + at / kRowsInByte * kPanelWidth);
            scalings[side].template apply<kBits>(numbers, parity, left, right);
            sum[2 * side] = multiply_add(a, left, sum[2 * side]);
            sum[2 * side + 1] = multiply_add(a, right, sum[2 * side + 1]);
          }
        };
        const size_t end = min(first + count, (k | (block_ - 1)) + 1);
        while (k < end) {
          if (k % 2 == 0) add_row(k++, 0);
          if (k < end) add_row(k++, 1);
        }
      }
      for (size_t part = 0; part < 4; ++part) store(sums + part * kLanes, sum[part]);
    }
  }

 private:
  static constexpr size_t kRowsInByte = 8 / kBits;

  MOTE_INLINE Scaling scaling_at(size_t k, size_t panel, size_t width) const {
    Scaling scaling;
    scaling.read(step_, first_scale_ + (k >> __builtin_ctzl(block_)) * columns_ + panel * kPanelWidth, width,
                 kBits == 4 ? 8 : 0);
    return scaling;
  }

  const Step& step_;
  size_t columns_;
  size_t block_;
  size_t panel_bytes_;
  const int8_t* panels_;
  size_t first_scale_;
};

bool operands_fit(const Step& step, Type type, size_t rows) {
  const Tensor& weights = step.in(1);
  const Tensor& scales = step.in(kScales);
  const Tensor& zero_points = step.in(kZeroPoints);
  return weights.type == type && static_cast<size_t>(weights.dims[1]) == rows &&
         (scales.type == Type::kFloat32 || scales.type == Type::kBFloat16) && scales.rank == 3 &&
         scales.dims[0] == weights.dims[0] && scales.dims[1] > 0 && scales.dims[2] == weights.dims[2] &&
         (!step.has(kZeroPoints) || (zero_points.type == Type::kInt8 && zero_points.same_shape(scales)));
}

bool prepare(Step& /*step*/) { return true; }

template <int kBits>
void read_panels(const Step& step, void* arguments) {
  auto& request = *static_cast<PanelRequest*>(arguments);
  if (request.task == PanelRequest::Task::kCheck) {
    request.done = operands_fit(step, kBits == 8 ? Type::kInt8 : Type::kUInt8, stored_rows<kBits>(request.depth));
    return;
  }
  const Reader<kBits> reader(step, request);
  if (request.task == PanelRequest::Task::kExpand) {
    reader.expand(request.depth, request.width, request.out);
  } else if constexpr (kHasVectorUnit) {
    reader.multiply_row(request.row, request.first, request.count, request.out);
    request.done = true;
  }
}

}  // namespace

MOTE_HELPER(panels_i8, kPanelReader, prepare, read_panels<8>);
MOTE_HELPER(panels_i4, kPanelReader, prepare, read_panels<4>);

}  // namespace mote
