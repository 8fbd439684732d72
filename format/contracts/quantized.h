// Kernels between float and quantised tensors.
#pragma once

#include "format/contract.h"

namespace mote {

// Integers, float32 scales and, optionally, as many zero points, which have the integers' type.
MOTE_CONTRACT(kDequantize, Dequantize, (x, scales, zero_points), .runs_at_load = true);
MOTE_SLOTS(kDequantize, dequantize_tensor_f32);
// Gives uint8 of the same shape, its scale and its zero point.
MOTE_CONTRACT(kDynamicQuantize, None, (x));
MOTE_SLOTS(kDynamicQuantize, dynamic_quantize_u8);
// a [..., M, K], and b [K, N] or [..., K, N], are int8 or uint8. Their optional zero points have the same types: one,
// or one for each row of a and column of b. Given float32 scales [N], the result is sum * scale + bias, and not int32.
MOTE_CONTRACT(kMatMulInteger, None, (a, b, a_zero_points, b_zero_points, scales, biases), .takes_epilogue = true);
MOTE_SLOTS(kMatMulInteger, matmul_integer);
// A dense layer that rounds x [..., K] to 16 or 8 bits, for 8-bit or 4-bit weights. The uint16 weights, float32 or
// bfloat16 scales and optional uint8 zero points are laid out as runtime/product/strips.h says. The bias is optional.
MOTE_CONTRACT(kStripDense, Strips, (x, weights, bias, scales, zero_points), .takes_epilogue = true,
              .widens_input = true);
MOTE_SLOTS(kStripDense, dense_w8a16, dense_w4a16, dense_w4a8);

}  // namespace mote
