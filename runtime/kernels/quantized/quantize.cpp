// Elementwise functions between float32 and 8-bit integers, with the scale in alpha and the zero point in beta.
#include "runtime/kernels/quantized/quantize.h"

#include "format/contracts/functions.h"
#include "runtime/simd/bytes.h"
#include "runtime/simd/math.h"

namespace mote {
namespace {

MOTE_INLINE void quantize(uint8_t* out, const float* in, size_t count, float scale, float zero_point, float lowest) {
  size_t index = 0;
  if constexpr (kHasVectorUnit) {
    const float low = lowest - zero_point;
    const float high = low + 255;
    const auto levels = [&](size_t at) {
      const Floats ratio = load<Floats>(in + at) / scale;
      const Floats bounded = clamp(select(ratio == ratio, ratio, Floats{}), low, high);
      return bit_cast<IntsOf<Floats>>(bounded + kRounder + zero_point) & 0xff;
    };
    for (; index + 4 * kWideLanes <= count; index += 4 * kWideLanes) {
      store(out + index, narrow_to_bytes(levels(index), levels(index + kWideLanes), levels(index + 2 * kWideLanes),
                                         levels(index + 3 * kWideLanes)));
    }
  }
  // Small processors compare integers far quicker than floats, and the bits of these sums are in their order.
  const auto least = bit_cast<int32_t>(kRounder + lowest), zero = bit_cast<int32_t>(kRounder + zero_point);
  for (; index < count; ++index) {
    const auto level = bit_cast<int32_t>(in[index] / scale + kRounder + zero_point);
    const bool is_nan = (level & INT32_MAX) > 0x7f800000;
    out[index] = static_cast<uint8_t>(is_nan                ? zero
                                      : level < least       ? least
                                      : level > least + 255 ? least + 255
                                                            : level);
  }
}

void quantize_to_int8(void* out, const void* in, const void* /*unused*/, const void* /*unused*/, size_t count,
                      float scale, float zero_point) {
  quantize(static_cast<uint8_t*>(out), static_cast<const float*>(in), count, scale, zero_point, -128);
}

template <class Stored>
void dequantize(void* out, const void* in, const void* /*unused*/, const void* /*unused*/, size_t count, float scale,
                float zero_point) {
  auto* reals = static_cast<float*>(out);
  const auto* stored = static_cast<const Stored*>(in);
  size_t index = 0;
  for (; index + kLanes <= count; index += kLanes) {
    store(reals + index, (load_as_floats(stored + index) - zero_point) * scale);
  }
  for (; index < count; ++index) reals[index] = (static_cast<float>(stored[index]) - zero_point) * scale;
}

}  // namespace

void quantize_to_uint8(void* out, const void* in, const void* /*unused*/, const void* /*unused*/, size_t count,
                       float scale, float zero_point) {
  quantize(static_cast<uint8_t*>(out), static_cast<const float*>(in), count, scale, zero_point, 0);
}

MOTE_ELEMENT_FUNCTION(quantize_i8, quantize_to_int8, Type::kInt8, Type::kFloat32);
MOTE_ELEMENT_FUNCTION(quantize_u8, quantize_to_uint8, Type::kUInt8, Type::kFloat32);
MOTE_ELEMENT_FUNCTION(dequantize_i8, dequantize<int8_t>, Type::kFloat32, Type::kInt8);
MOTE_ELEMENT_FUNCTION(dequantize_u8, dequantize<uint8_t>, Type::kFloat32, Type::kUInt8);

}  // namespace mote
