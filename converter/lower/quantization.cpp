// Conversions between real and quantised tensors, and products that stay in integers.
#include "converter/builders/quantization.h"

#include "converter/builders/elementwise.h"
#include "converter/builders/integer_product.h"
#include "converter/builders/movement.h"
#include "converter/import/context.h"
#include "converter/lower/window_attributes.h"

namespace mote::convert {
namespace {

Granularity granularity_of(const Context& c) { return {c.integer("axis", 1), c.integer("block_size", 0)}; }

// These attributes spell "not given" as 0.
Type type_or(const Context& c, const std::string& name, Type fallback) {
  return c.integer(name, 0) == 0 ? fallback : c.type(name);
}

// Scales may also be int32 or float8e8m0, in which nothing is computed.
Type arithmetic_type(Value scale) { return is_half(scale.type()) ? scale.type() : Type::kFloat32; }

Results quantize_linear(Context& c) {
  const Value zero_point = c.optional(2);
  const Type type = type_or(c, "output_dtype", zero_point ? zero_point.type() : Type::kUInt8);
  check_zero_point(zero_point, type, "the output");
  const Type precision = type_or(c, "precision", arithmetic_type(c[1]));
  if (!is_float(precision)) invalid("precision is ", precision, ", but it must be a float type");
  return quantize(c[0], cast(c[1], precision), zero_point, type, granularity_of(c), c.flag("saturate", true));
}

Results dequantize_linear(Context& c) {
  check_zero_point(c.optional(2), c[0].type(), "the input");
  return cast(dequantize(c[0], c[1], c.optional(2), granularity_of(c)),
              type_or(c, "output_dtype", arithmetic_type(c[1])));
}

Results dynamic_quantize_linear(Context& c) {
  const auto [stored, scale, zero_point] = quantize_dynamically(c.floats(0));
  return {stored, scale, zero_point};
}

Results matmul_integer_node(Context& c) { return matmul_integer(c[0], c[1], c.optional(2), c.optional(3)); }

Results conv_integer_node(Context& c) {
  const ConvFacts facts = {read_window_over(c, read_conv_kernel(c), c[0]), read_groups(c)};
  const Value weights = move_axis(channels_last(c[1]), 0, -1);
  return channels_first(conv_integer(channels_last(c[0]), weights, c.optional(2), c.optional(3), facts));
}

Value with_bias(Value product, Value bias) { return bias ? product + bias : product; }

Results matmul_integer_to_float(Context& c) {
  return with_bias(matmul_scaled({c[0], c.floats(2), c.optional(4)}, {c[1], c.floats(3), c.optional(5)}),
                   c.optional(6));
}

Results dynamic_quantize_matmul(Context& c) {
  return with_bias(matmul_scaled(quantize_dynamically(c.floats(0)), {c[1], c.floats(2), c.optional(3)}), c.optional(4));
}

const OperatorTable kOperators = {
    {"QuantizeLinear", 10, "axis block_size output_dtype precision saturate", Wrap::kNothing, quantize_linear},
    {"DequantizeLinear", 10, "axis block_size output_dtype", Wrap::kNothing, dequantize_linear},
    {"DynamicQuantizeLinear", 11, "", Wrap::kNothing, dynamic_quantize_linear},
    {"MatMulInteger", 10, "", Wrap::kNothing, matmul_integer_node},
    {"ConvInteger", 10, "auto_pad dilations group kernel_shape pads strides", Wrap::kNothing, conv_integer_node},
    {"com.microsoft.QuantizeLinear", 1, "axis", Wrap::kNothing, quantize_linear},
    {"com.microsoft.DequantizeLinear", 1, "axis", Wrap::kNothing, dequantize_linear},
    {"com.microsoft.MatMulIntegerToFloat", 1, "", Wrap::kInFloat32, matmul_integer_to_float},
    {"com.microsoft.DynamicQuantizeMatMul", 1, "", Wrap::kNothing, dynamic_quantize_matmul},
};

}  // namespace
}  // namespace mote::convert
