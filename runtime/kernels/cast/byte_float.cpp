// The float8, float6 and float4 types. When narrowing, a non-zero `alpha` is ONNX's `saturate`.
#include "runtime/kernels/elementwise/map.h"

namespace mote {
namespace {

constexpr uint32_t kInfinityBits = 0x7f800000;
constexpr uint32_t kNaNBits = 0x7fc00000;

struct ByteFloat {
  Minifloat magnitude;
  uint8_t sign_bit;
  // The largest finite code; what lies beyond it becomes, without saturation; and what a NaN becomes.
  uint8_t largest, overflow, nan;

  // The code of negative zero is then the only NaN.
  bool has_one_zero() const { return nan == 0x80; }
  bool has_infinity() const { return overflow > largest && overflow != nan; }
};

constexpr ByteFloat kE4M3FN = {{3, 7}, 0x80, 0x7e, 0x7f, 0x7f};
constexpr ByteFloat kE4M3FNUZ = {{3, 8}, 0x80, 0x7f, 0x80, 0x80};
constexpr ByteFloat kE5M2 = {{2, 15}, 0x80, 0x7b, 0x7c, 0x7e};
constexpr ByteFloat kE5M2FNUZ = {{2, 16}, 0x80, 0x7f, 0x80, 0x80};
// These have no NaN. ONNX's tests expect negative zero for one.
constexpr ByteFloat kE2M3 = {{3, 1}, 0x20, 0x1f, 0x1f, 0x20};
constexpr ByteFloat kE3M2 = {{2, 3}, 0x20, 0x1f, 0x1f, 0x20};
constexpr ByteFloat kE2M1 = {{1, 1}, 0x08, 0x07, 0x07, 0x08};

MOTE_NOINLINE void decode(const ByteFloat& format, void* out, const void* in, size_t count) {
  MOTE_PLAIN_LOOP
  for (size_t i = 0; i < count; ++i) {
    const auto byte = element_at<uint8_t>(in, i);
    const uint32_t code = byte & (format.sign_bit - 1);
    uint32_t bits = decode_magnitude(code, format.magnitude);
    if (code > format.largest) bits = format.has_infinity() && code == format.overflow ? kInfinityBits : kNaNBits;
    if (format.has_one_zero() && byte == format.nan) bits = kNaNBits;
    store(static_cast<uint32_t*>(out) + i, byte & format.sign_bit ? bits | 0x80000000 : bits);
  }
}

MOTE_NOINLINE void encode(const ByteFloat& format, void* out, const void* in, size_t count, bool saturate) {
  MOTE_PLAIN_LOOP
  for (size_t i = 0; i < count; ++i) {
    const auto bits = element_at<uint32_t>(in, i);
    const uint32_t size = bits & 0x7fffffff;
    uint32_t code = encode_magnitude(size, format.magnitude);
    if (code > format.largest) code = saturate ? format.largest : format.overflow;
    if (size > kInfinityBits) code = format.nan;
    if (bits != size && !(code == 0 && format.has_one_zero())) code |= format.sign_bit;
    static_cast<uint8_t*>(out)[i] = static_cast<uint8_t>(code);
  }
}

template <const ByteFloat& kFormat>
void widen(void* out, const void* a, const void*, const void*, size_t count, float, float) {
  decode(kFormat, out, a, count);
}

template <const ByteFloat& kFormat>
void narrow(void* out, const void* a, const void*, const void*, size_t count, float alpha, float) {
  encode(kFormat, out, a, count, alpha != 0);
}

// e8m0 is an exponent alone: code n stands for 2^(n - 127), and 255 for NaN.
constexpr uint32_t kSmallestPower = 0x00400000;
constexpr uint32_t kLargestPower = 0x7f000000;

uint32_t widen_power(uint8_t code) {
  return code == 0 ? kSmallestPower : code == 255 ? kNaNBits : uint32_t{code} << 23;
}

// The sign of `beta` says whether to round up or down; zero is to nearest, with ties up. The sign of x is ignored.
void narrow_power(void* out, const void* a, const void*, const void*, size_t count, float alpha, float beta) {
  MOTE_PLAIN_LOOP
  for (size_t i = 0; i < count; ++i) {
    const uint32_t size = element_at<uint32_t>(a, i) & 0x7fffffff;
    // The lowest power is a subnormal float32, whose fraction starts one bit lower.
    const uint32_t normal = size < 2 * kSmallestPower ? (size - kSmallestPower) * 2 : size;
    uint32_t code = (normal + (beta > 0 ? 0x7fffff : beta < 0 ? 0 : 0x400000)) >> 23;
    if (size < kSmallestPower) code = alpha != 0 ? 0 : 255;
    if (size > kLargestPower) code = alpha != 0 && size <= kInfinityBits ? 254 : 255;
    static_cast<uint8_t*>(out)[i] = static_cast<uint8_t>(code);
  }
}

}  // namespace

MOTE_CAST(cast_e4m3fn_f32, kFloat8E4M3FN, kFloat32, widen<kE4M3FN>);
MOTE_CAST(cast_e4m3fnuz_f32, kFloat8E4M3FNUZ, kFloat32, widen<kE4M3FNUZ>);
MOTE_CAST(cast_e5m2_f32, kFloat8E5M2, kFloat32, widen<kE5M2>);
MOTE_CAST(cast_e5m2fnuz_f32, kFloat8E5M2FNUZ, kFloat32, widen<kE5M2FNUZ>);
MOTE_CAST(cast_e2m3_f32, kFloat6E2M3, kFloat32, widen<kE2M3>);
MOTE_CAST(cast_e3m2_f32, kFloat6E3M2, kFloat32, widen<kE3M2>);
MOTE_CAST(cast_e2m1_f32, kFloat4E2M1, kFloat32, widen<kE2M1>);
MOTE_CAST(cast_e8m0_f32, kFloat8E8M0, kFloat32, map_scalars<widen_power>);
MOTE_CAST(cast_f32_e4m3fn, kFloat32, kFloat8E4M3FN, narrow<kE4M3FN>);
MOTE_CAST(cast_f32_e4m3fnuz, kFloat32, kFloat8E4M3FNUZ, narrow<kE4M3FNUZ>);
MOTE_CAST(cast_f32_e5m2, kFloat32, kFloat8E5M2, narrow<kE5M2>);
MOTE_CAST(cast_f32_e5m2fnuz, kFloat32, kFloat8E5M2FNUZ, narrow<kE5M2FNUZ>);
MOTE_CAST(cast_f32_e2m3, kFloat32, kFloat6E2M3, narrow<kE2M3>);
MOTE_CAST(cast_f32_e3m2, kFloat32, kFloat6E3M2, narrow<kE3M2>);
MOTE_CAST(cast_f32_e2m1, kFloat32, kFloat4E2M1, narrow<kE2M1>);
MOTE_CAST(cast_f32_e8m0, kFloat32, kFloat8E8M0, narrow_power);

}  // namespace mote
