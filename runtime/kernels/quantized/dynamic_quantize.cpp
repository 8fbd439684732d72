// ONNX's DynamicQuantizeLinear.
#include "format/contracts/quantized.h"
#include "runtime/core/step.h"
#include "runtime/kernels/quantized/quantize.h"
#include "runtime/simd/vector.h"

namespace mote {
namespace {

struct Range {
  float low;
  float high;
};

// Includes zero. `high` is NaN if any element is.
MOTE_NOINLINE Range range_of(const float* values, size_t count) {
  Floats low = splat<Floats>(0);
  Floats high = splat<Floats>(0);
  IntsOf<Floats> unordered = {};
  const auto include = [&](Floats x) {
    low = at_most(low, x);
    high = at_least(high, x);
    unordered |= x != x;
  };
  size_t index = 0;
  for (; index + kWideLanes <= count; index += kWideLanes) include(load<Floats>(values + index));
  include(load_first<Floats>(values + index, count - index));

  Range range = {0, 0};
  for (size_t lane = 0; lane < kWideLanes; ++lane) range = {min(range.low, low[lane]), max(range.high, high[lane])};
  if (any_lane(unordered)) range.high = __builtin_nanf("");
  return range;
}

bool prepare(Step& step) {
  return step.expect(kDynamicQuantize.x, Type::kFloat32) &&
         step.set_output(0, Type::kUInt8, step.in(kDynamicQuantize.x)) && step.set_output(1, Type::kFloat32, {}) &&
         step.set_output(2, Type::kUInt8, {});
}

bool run(const Step& step, uint32_t /*begin*/, uint32_t /*end*/) {
  const Tensor& x = step.in(kDynamicQuantize.x);
  const Range range = range_of(x.as<float>(), x.count());
  // Any scale serves a tensor of zeros, but the formula's own would divide by zero.
  const float scale = range.high == range.low ? 1 : (range.high - range.low) / 255;
  const float negated_low = -range.low;
  auto* zero_point = step.out(2).as<uint8_t>();
  quantize_to_uint8(zero_point, &negated_low, nullptr, nullptr, 1, scale, 0);
  *step.out(1).as<float>() = scale;
  quantize_to_uint8(step.out(0).data, x.data, nullptr, nullptr, x.count(), scale, *zero_point);
  return true;
}

}  // namespace

MOTE_KERNEL(dynamic_quantize_u8, prepare, run);

}  // namespace mote
