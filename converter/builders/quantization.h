// Linear quantisation: real = (stored - zero_point) * scale.
#pragma once

#include "converter/graph/node.h"
#include "format/contracts/quantized.h"

namespace mote::convert {

// Which elements share a scale: all of them when there is one scale; those with the same index along `axis` when the
// scales are a vector; or, given `block`, runs of that many along `axis`, the scales having the tensor's rank.
struct Granularity {
  int64_t axis = 0;
  int64_t block = 0;
};

// Throws unless `zero_point` is empty or has the type of the tensor that messages call `name`.
void check_zero_point(Value zero_point, Type stored, const std::string& name);

// ONNX's QuantizeLinear to `type`, dividing in the scale's type. `zero_point` may be empty. From float32 to int8 or
// uint8 with one constant scale, it is the one elementwise operation "quantize" (alpha: scale, beta: zero point).
Value quantize(Value x, Value scale, Value zero_point, Type type, Granularity granularity = {}, bool saturate = true);
Value quantize(Value x, float scale, int32_t zero_point, Type type);

// ONNX's DequantizeLinear to float32. Static integers with static scales give a kDequantize node, however small they
// are. Otherwise int8 or uint8 with one constant scale is the one elementwise operation "dequantize".
Value dequantize(Value x, Value scale, Value zero_point, Granularity granularity = {});
Value dequantize(Value x, float scale, int32_t zero_point);

// The two sides of a quantisation with constant parameters.
struct Quantized {
  Value stored;
  Value real;
  // Equally many: one; or one for each index along `axis`; or, with `block`, an array of the shape of `stored` but for
  // ceil(size / block) along `axis`. Nothing is promised of a scale: it may be zero, negative or not finite.
  std::vector<float> scales;
  std::vector<int32_t> zero_points;
  // Of `stored`; -1 when there is one scale.
  int64_t axis = -1;
  int64_t block = 0;

  bool per_tensor() const { return axis < 0; }
};

// Set when `stored` is the result of the operation "quantize", alone in its node.
std::optional<Quantized> match_quantize(Value stored);

// Set when `real` is the result of the operation "dequantize", alone in its node, or of a kDequantize node. The latter
// is also seen through transposes and views: `stored` is then a new constant of the shape of `real`, to which `axis`
// refers. It is int8 or uint8 (as which narrower types come), int16, uint16 or int32.
std::optional<Quantized> match_dequantize(Value real);

}  // namespace mote::convert
