#include "converter/builders/quantization.h"

#include <cmath>

#include "converter/builders/cast.h"
#include "converter/builders/chain.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/graph/params.h"
#include "format/quantized_generated.h"

namespace mote::convert {

namespace {

bool is_byte(Type type) { return type == Type::kInt8 || type == Type::kUInt8; }
bool is_single(Value value) { return dim_product(value.dims()) == 1; }

// Checks the shape of a scale or a zero point, and gives it rank 0 if it is one number.
Value checked(Value parameter, const char* what, Value x, Granularity granularity) {
  if (!parameter) return {};
  if (granularity.block < 0) invalid("the block size is ", granularity.block, ", but it must not be negative");
  if (is_single(parameter)) return reshape(parameter, constant(Ints{}));
  const int64_t axis = x.axis(granularity.axis);
  Dims expected = {x.dim(axis)};
  if (granularity.block > 0) {
    expected = x.dims();
    if (expected[axis] != 0) expected[axis] = dim_windows(expected[axis], -1, granularity.block);
  }
  bool agree = expected.size() == parameter.dims().size();
  for (size_t index = 0; agree && index < expected.size(); ++index) {
    const Dim found = parameter.dims()[index];
    agree = !is_known(found) || !is_known(expected[index]) || found == expected[index];
  }
  if (!agree) {
    invalid("the ", what, " has the shape ", describe(parameter.dims()), ", but a tensor of shape ", describe(x.dims()),
            " needs ", describe(expected), " along axis ", axis);
  }
  return parameter;
}

// A checked parameter, made to broadcast against x.
Value spread(Value parameter, Value x, Granularity granularity) {
  if (parameter.rank() == 0) return parameter;
  const int64_t axis = x.axis(granularity.axis);
  if (granularity.block > 0) return gather(parameter, iota(size_along(x, axis)) / double(granularity.block), axis);
  Ints sizes(x.rank() - axis, 1);
  sizes[0] = -1;
  return reshape(parameter, constant(sizes));
}

// The operation's alpha and beta, when both are one constant.
std::optional<Operation> per_tensor_operation(const SlotInfo& i8, const SlotInfo& u8, Type stored, Value scale,
                                              Value zero_point) {
  if (!is_byte(stored) || !scale.scalar() || (zero_point && (zero_point.type() != stored || !zero_point.scalar())))
    return {};
  return Operation{.slot = stored == Type::kInt8 ? &i8 : &u8,
                   .alpha = static_cast<float>(*scale.scalar()),
                   .beta = zero_point ? static_cast<float>(*zero_point.scalar()) : 0};
}

Value dequantize_at_load(Value x, Value scale, Value zero_point, Granularity granularity) {
  const Type type = bits_of(x.type()) >= 8 ? x.type() : is_signed_integer(x.type()) ? Type::kInt8 : Type::kUInt8;
  fb::DequantizeT params;
  if (scale.rank() > 0) {
    params.axis = static_cast<uint8_t>(x.axis(granularity.axis));
    params.block = static_cast<uint32_t>(std::min<int64_t>(granularity.block, INT32_MAX));
  }
  InputsOf<kDequantize> inputs = {.x = cast(x, type), .scales = scale};
  if (zero_point && zero_point.array().to_ints() != Ints(zero_point.array().count(), 0)) {
    inputs.zero_points = folded(expand(cast(zero_point, type), shape_of(scale)));
  }
  return emit(make_node(slot::dequantize_tensor_f32, inputs, params), Type::kFloat32, x.dims());
}

}  // namespace

void check_zero_point(Value zero_point, Type stored, const std::string& name) {
  if (!zero_point || zero_point.type() == stored) return;
  invalid("the zero point of ", name, " is ", zero_point.type(), ", but ", name, " is ", stored);
}

Value quantize(Value x, Value scale, Value zero_point, Type type, Granularity granularity, bool saturate) {
  scale = checked(scale, "scale", x, granularity);
  zero_point = checked(zero_point, "zero point", x, granularity);
  x = cast(x, scale.type());
  if (auto operation = per_tensor_operation(slot::quantize_i8, slot::quantize_u8, type, scale, zero_point);
      operation && x.type() == Type::kFloat32) {
    operation->type = type;
    return apply(*operation, {x});
  }

  Value ratio = x / spread(scale, x, granularity);
  if (ratio.type() != Type::kFloat64) ratio = cast(ratio, Type::kFloat32);
  if (is_integer(type)) ratio = where(is_nan(ratio), 0, round(ratio));
  if (zero_point) ratio = ratio + spread(cast(zero_point, ratio.type()), x, granularity);
  if (const int bits = bits_of(type); is_integer(type) && bits < 8) {
    // Casts to these types wrap, where others saturate.
    const double lowest = is_signed_integer(type) ? -std::ldexp(1, bits - 1) : 0;
    ratio = clamp(ratio, lowest, lowest + std::ldexp(1, bits) - 1);
  }
  return cast(ratio, type, saturate);
}

Value quantize(Value x, float scale, int32_t zero_point, Type type) {
  return quantize(x, scalar(Type::kFloat32, scale), scalar(type, zero_point), type);
}

Value dequantize(Value x, Value scale, Value zero_point, Granularity granularity) {
  scale = cast(checked(scale, "scale", x, granularity), Type::kFloat32);
  zero_point = checked(zero_point, "zero point", x, granularity);
  const bool is_quantized_integer = is_integer(x.type()) && (bits_of(x.type()) <= 16 || x.type() == Type::kInt32);
  const bool has_integer_zero_point = !zero_point || (zero_point.is_static() && zero_point.type() == x.type() &&
                                                      (zero_point.rank() == 0 || scale.rank() > 0));
  if (x.is_static() && scale.is_static() && is_quantized_integer && has_integer_zero_point) {
    return dequantize_at_load(x, scale, zero_point, granularity);
  }
  if (auto operation = per_tensor_operation(slot::dequantize_i8, slot::dequantize_u8, x.type(), scale, zero_point)) {
    operation->type = Type::kFloat32;
    return apply(*operation, {x});
  }

  Value real = cast(x, Type::kFloat32);
  if (zero_point) real = real - spread(cast(zero_point, Type::kFloat32), x, granularity);
  return real * spread(scale, x, granularity);
}

Value dequantize(Value x, float scale, int32_t zero_point) {
  return dequantize(x, scalar(Type::kFloat32, scale), scalar(x.type(), zero_point));
}

}  // namespace mote::convert
