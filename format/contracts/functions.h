// Elementwise functions and casts, and the kernel that runs programs of them. Slots differ in their operands' types.
#pragma once

#include "format/contract.h"

// Declares the FunctionId fn::ID, and its slots.
#define MOTE_FUNCTION(id, ...)                                \
  namespace fn {                                              \
  inline constexpr Contract id##Contract = {.name = &#id[1]}; \
  inline constexpr FunctionId id = &id##Contract;             \
  }                                                           \
  MOTE_SLOTS(fn::id##Contract, __VA_ARGS__)

namespace mote {

// Runs the step's program on x and the program's inputs, which broadcast.
MOTE_CONTRACT(kElementwise, None, (x), .overwrites = Overwrites::kAny, .rows = Rows::kSame, .takes_epilogue = true);
MOTE_SLOTS(kElementwise, elementwise);

MOTE_FUNCTION(kClamp, clamp_f32);
MOTE_FUNCTION(kAffine, affine_f32);
MOTE_FUNCTION(kPrelu, prelu_f32);
MOTE_FUNCTION(kLeakyRelu, leaky_relu_f32);
MOTE_FUNCTION(kHardSigmoid, hard_sigmoid_f32);
MOTE_FUNCTION(kHardSwish, hard_swish_f32);
MOTE_FUNCTION(kSigmoid, sigmoid_f32);
MOTE_FUNCTION(kSwish, swish_f32);
MOTE_FUNCTION(kGelu, gelu_f32);
MOTE_FUNCTION(kGeluTanh, gelu_tanh_f32);
MOTE_FUNCTION(kSoftplus, softplus_f32);
MOTE_FUNCTION(kAdd, add_f32, add_f64, add_i32, add_i64);
MOTE_FUNCTION(kSub, sub_f32, sub_f64, sub_i32, sub_i64);
MOTE_FUNCTION(kMul, mul_f32, mul_f64, mul_i32, mul_i64);
MOTE_FUNCTION(kDiv, div_f32, div_f64, div_i32, div_i64, div_u64);
MOTE_FUNCTION(kPow, pow_f32, pow_f64, pow_i64);
MOTE_FUNCTION(kMax, max_f32, max_f64, max_i32, max_i64, max_u64);
MOTE_FUNCTION(kMin, min_f32, min_f64, min_i32, min_i64, min_u64);
MOTE_FUNCTION(kNeg, neg_f32, neg_f64);
MOTE_FUNCTION(kAbs, abs_f32, abs_f64);
MOTE_FUNCTION(kFloor, floor_f32, floor_f64);
MOTE_FUNCTION(kCeil, ceil_f32, ceil_f64);
MOTE_FUNCTION(kRound, round_f32, round_f64);
MOTE_FUNCTION(kSqrt, sqrt_f32, sqrt_f64);
MOTE_FUNCTION(kExp, exp_f32, exp_f64);
MOTE_FUNCTION(kExpm1, expm1_f32, expm1_f64);
MOTE_FUNCTION(kLog, log_f32, log_f64);
MOTE_FUNCTION(kSin, sin_f32, sin_f64);
MOTE_FUNCTION(kCos, cos_f32, cos_f64);
MOTE_FUNCTION(kTan, tan_f32);
MOTE_FUNCTION(kAsin, asin_f32);
MOTE_FUNCTION(kAcos, acos_f32);
MOTE_FUNCTION(kAtan, atan_f32, atan_f64);
MOTE_FUNCTION(kTanh, tanh_f32, tanh_f64);
MOTE_FUNCTION(kErf, erf_f32, erf_f64);
MOTE_FUNCTION(kEqual, equal_f32, equal_f64, equal_i32, equal_i64);
MOTE_FUNCTION(kLess, less_f32, less_f64, less_i32, less_i64, less_u64);
MOTE_FUNCTION(kLessEqual, less_equal_f32, less_equal_f64, less_equal_i32, less_equal_i64, less_equal_u64);
MOTE_FUNCTION(kRem, rem_f64, rem_i64, rem_u64);
MOTE_FUNCTION(kLog1p, log1p_f32, log1p_f64);
MOTE_FUNCTION(kMod, mod_i64);
MOTE_FUNCTION(kAnd, and_i64, and_bool);
MOTE_FUNCTION(kOr, or_i64, or_bool);
MOTE_FUNCTION(kXor, xor_i64, xor_bool);
MOTE_FUNCTION(kShiftLeft, shift_left_i64);
MOTE_FUNCTION(kShiftRight, shift_right_i64, shift_right_u64);
MOTE_FUNCTION(kNot, not_bool);
MOTE_FUNCTION(kWhere, where_bool, where_u8, where_f16, where_bf16, where_f32, where_i32, where_f64, where_i64);
MOTE_FUNCTION(kCast, cast_e4m3fn_f32, cast_e4m3fnuz_f32, cast_e5m2_f32, cast_e5m2fnuz_f32, cast_e2m1_f32, cast_e2m3_f32,
              cast_e3m2_f32, cast_e8m0_f32, cast_f32_e4m3fn, cast_f32_e4m3fnuz, cast_f32_e5m2, cast_f32_e5m2fnuz,
              cast_f32_e2m1, cast_f32_e2m3, cast_f32_e3m2, cast_f32_e8m0, cast_f16_f32, cast_f32_f16, cast_bf16_f32,
              cast_f32_bf16, cast_f32_f64, cast_f64_f32, cast_u8_f32, cast_i8_f32, cast_i32_f32, cast_i64_f32,
              cast_u64_f32, cast_i64_f64, cast_u64_f64, cast_f32_i32, cast_f32_i64, cast_f64_i64, cast_f64_u64,
              cast_bool_i32, cast_i32_bool, cast_i64_bool, cast_f32_bool, cast_f64_bool, cast_i2_i32, cast_u2_i32,
              cast_i4_i32, cast_u4_i32, cast_i8_i32, cast_u8_i32, cast_i16_i32, cast_u16_i32, cast_i32_i2, cast_i32_u2,
              cast_i32_i4, cast_i32_u4, cast_i32_i8, cast_i32_u8, cast_i32_i16, cast_i32_u16, cast_i32_i64,
              cast_u32_i64, cast_u64_i64, cast_i64_i32, cast_i64_u32, cast_i64_u64);
MOTE_FUNCTION(kRoundToHalf, round_f16_f32, round_bf16_f32);
MOTE_FUNCTION(kRoundToOdd, round_to_odd_f64);
MOTE_FUNCTION(kQuantize, quantize_i8, quantize_u8);
MOTE_FUNCTION(kDequantize, dequantize_i8, dequantize_u8);

}  // namespace mote
