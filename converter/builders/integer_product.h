// Exact products of int8 and uint8 tensors, and the quantisation at run time that feeds them.
#pragma once

#include "converter/builders/linear.h"
#include "format/contracts/quantized.h"

namespace mote::convert {

struct DynamicallyQuantized {
  Value stored;
  Value scale;
  Value zero_point;
};

// ONNX's DynamicQuantizeLinear, to uint8.
DynamicallyQuantized quantize_dynamically(Value x);

// The int32 matmul(a - a_zero, b - b_zero). A zero point may be empty, one number, or one for each row of a or column
// of b, as in MatMulInteger. Scaling the result afterwards costs no further step.
Value matmul_integer(Value a, Value b, Value a_zero, Value b_zero);

// A matrix of floats; or, given `scale`, of bytes with one scale and zero point or one for each column. `zero_point`
// may be empty.
struct StoredMatrix {
  Value stored;
  Value scale;
  Value zero_point;
};

// The float32 product of the real numbers that both stand for.
Value matmul_scaled(const DynamicallyQuantized& a, const StoredMatrix& b);

// The int32 conv(x - x_zero, weights - weights_zero), with the layouts of kConv. `weights_zero` may have an entry for
// each output channel.
Value conv_integer(Value x, Value weights, Value x_zero, Value weights_zero, const ConvFacts& facts);

// Splits each uint8 along the last axis into 8 / bits, low bits first. `bits` is 2, 4 or 8.
Value unpack_bits(Value bytes, int64_t bits);

}  // namespace mote::convert
