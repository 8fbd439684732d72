// Relaxed SIMD multiplies sixteen pairs of bytes at once, and is exact while one side has only seven bits.
#include "runtime/product/strip_panels.h"

#ifdef __wasm_relaxed_simd__

namespace mote {
namespace {

// Two parts to a vector, whose 16-bit totals may wrap on the way to sums that fit.
struct Bytes {
  static constexpr int kBits = 4;
  static constexpr size_t kParts = 4;
  static constexpr bool kCentres = false;
  static constexpr bool kStartsBoth = true;

  static MOTE_INLINE void mix(const I16x8* parts, I16x8* to) {
    to[0] = wasm_u8x16_narrow_i16x8(parts[0] + 8, parts[1] + 8);
    to[1] = wasm_u8x16_narrow_i16x8(parts[2] + 8, parts[3] + 8);
  }
  static MOTE_INLINE U32x4 start(U32x4 row_sums) {
    const U32x4 low = -(row_sums * 8) & 0xffff;
    return low | low << 16;
  }
  static MOTE_INLINE U32x4 add(U32x4 total, I16x8 a, I16x8 b) {
    return wasm_i16x8_add(total, wasm_i16x8_relaxed_dot_i8x16_i7x16(a, b));
  }
  static MOTE_INLINE void unmix(const U32x4* totals, U32x4* parts) {
    parts[0] = wasm_i32x4_extend_low_i16x8(totals[0]);
    parts[1] = wasm_i32x4_extend_high_i16x8(totals[0]);
    parts[2] = wasm_i32x4_extend_low_i16x8(totals[1]);
    parts[3] = wasm_i32x4_extend_high_i16x8(totals[1]);
  }
};

void pack_rows(const Product& product) { pack_strip_rows(product, INT8_MAX, product.row_count > kFewStripRows); }

}  // namespace

constinit const W4A8Strips kRelaxedW4A8Strips = {strip_kernels<Bytes>(pack_rows)};

}  // namespace mote

#endif
