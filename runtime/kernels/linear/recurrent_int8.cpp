// Recurrent layers of a calibrated model. The states stay float32, and the hidden one is rounded to meet int8 weights.
#include "runtime/kernels/linear/recurrent.h"

namespace mote {
namespace {

using recurrent::Gru, recurrent::Lstm, recurrent::prepare, recurrent::run;

MOTE_INLINE F32x4 within(F32x4 x, float bound) {
  if constexpr (kHasVectorUnit) return clamp(x, -bound, bound);
  // One comparison, and a branch that is seldom taken.
  const auto limited = [&](float lane) {
    return __builtin_expect(__builtin_fabsf(lane) > bound, 0) ? __builtin_copysignf(bound, lane) : lane;
  };
  return F32x4{limited(x[0]), limited(x[1]), limited(x[2]), limited(x[3])};
}

struct Coarse {
  // A Padé approximant of tanh(x / kStretch) / kStretch, up to where it reaches its bound. Its error, 0.0014, is a
  // third of int8's.
  template <int kStretch>
  static MOTE_INLINE F32x4 ratio(F32x4 unbounded) {
    constexpr float kSquare = kStretch * kStretch;
    const F32x4 x = within(unbounded, 3.6467F * kStretch);
    const F32x4 square = x * x;
    return x * ((square + 105 * kSquare) * square + 945 * kSquare * kSquare) /
           ((15 * kSquare * square + 420 * kSquare * kSquare) * square + 945 * kSquare * kSquare * kSquare);
  }
  static MOTE_INLINE F32x4 squash(F32x4 x) { return ratio<1>(x); }
  static MOTE_INLINE F32x4 gate(F32x4 x) { return ratio<2>(x) + 0.5F; }

  static bool prepare_weights(Step& step, size_t depth) {
    const Tensor& weights = step.in(kRecurrent.weights);
    if (!step.expect(kRecurrent.weights, Type::kInt8, 3)) return false;
    const auto columns = static_cast<size_t>(weights.dims[2]);
    if (depth > int8::kMaxDepth ||
        weights.count() < uint64_t{columns} * int8::weight_pitch(depth) + int8::kWeightSlack) {
      return step.malformed();
    }
    return step.expect_count(kRecurrent.scales, Type::kFloat32, columns) &&
           (!step.has(kRecurrent.bias) || step.expect_count(kRecurrent.bias, Type::kFloat32, columns)) &&
           step.reserve(rounded_row_bytes(depth));
  }

  static Weights weights_of(const Step& step, size_t depth, uint8_t*& scratch) {
    return {.kernels = &choose<Int8Rows>(),
            .data = step.in(kRecurrent.weights).data,
            .depth = depth,
            .bias = step.in(kRecurrent.bias).as<float>(),
            .scales = step.in(kRecurrent.scales).data,
            .expanded = take<uint8_t>(scratch, rounded_row_bytes(depth))};
  }
};

}  // namespace

MOTE_KERNEL(lstm_i8, (prepare<Lstm, Coarse>), (run<Lstm, Coarse>));
MOTE_KERNEL(gru_i8, (prepare<Gru, Coarse>), (run<Gru, Coarse>));

}  // namespace mote
