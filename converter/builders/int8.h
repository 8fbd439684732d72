// Integer-only operations on int8 tensors. Each returns nothing when its kernel cannot hold the case, which then stays
// in float.
#pragma once

#include "converter/builders/linear.h"
#include "converter/builders/quantization.h"
#include "format/contracts/int8.h"

namespace mote::convert {

// real = (stored - zero_point) * scale, with a positive, finite scale.
struct Int8Tensor {
  Value stored;
  float scale = 1;
  int32_t zero_point = 0;
};

// How a result is to be stored, and the bounds that it is then clamped to.
struct Int8Target {
  float scale = 1;
  int32_t zero_point = 0;
  int32_t low = -128;
  int32_t high = 127;

  // ONNX's QuantizeLinear, and the clamp.
  int8_t stored(float real) const;
};

// table[the bits of x], for an int8 or uint8 x and 256 entries of either type. Lookups in a row become one, or none.
// A longer table has 256 entries for each index along `axis`.
Value lookup(Value x, const Array& table, int64_t axis = -1);
// Between int8 and uint8, moving every value by 128.
Value with_offset_type(Value x, Type type);

Value rescale(const Int8Tensor& x, const Int8Target& target);

// `weights` are in kConv's layout, and `biases` are real numbers, one for each output.
Value int8_conv(const Int8Tensor& x, const Quantized& weights, const std::vector<double>& biases,
                const ConvFacts& facts, const Int8Target& target);

Value int8_max_pool(Value x, const Window& window);
Value int8_mean_pool(const Int8Tensor& x, const PoolFacts& facts, const Int8Target& target);
// Over axes [begin, end), which are kept with length 1.
Value int8_mean(const Int8Tensor& x, int64_t begin, int64_t end, const Int8Target& target);

// a + b_sign * b.
Value int8_add(const Int8Tensor& a, const Int8Tensor& b, int b_sign, const Int8Target& target);
Value int8_multiply(const Int8Tensor& a, const Int8Tensor& b, const Int8Target& target);
// Along the last axis.
Value int8_softmax(const Int8Tensor& x, const Int8Target& target);

}  // namespace mote::convert
