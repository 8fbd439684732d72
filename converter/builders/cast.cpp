// The runtime casts only to and from a few hub types. Each route here between two others still rounds at most once.
#include "converter/builders/cast.h"

#include <cmath>

#include "converter/builders/chain.h"
#include "converter/builders/elementwise.h"
#include "converter/host/slots.h"

namespace mote::convert {
namespace {

Value step(Value x, Type type, float alpha = 0, float beta = 0) {
  if (x.type() == type) return x;
  return apply({.slot = function_slot(fn::kCast, x.type(), type), .type = type, .alpha = alpha, .beta = beta}, {x});
}

// The type that an integer type or bool has direct casts with.
Type hub_of(Type type) { return bits_of(type) == 64 || type == Type::kUInt32 ? Type::kInt64 : Type::kInt32; }

// Keeps the low bits.
Value wrap(Value x, Type type) {
  if (x.type() == type) return x;
  return step(step(step(x, hub_of(x.type())), hub_of(type)), type);
}

double lowest(Type type) { return is_signed_integer(type) ? -std::ldexp(1, bits_of(type) - 1) : 0; }
double highest(Type type) { return std::ldexp(1, bits_of(type) - (is_signed_integer(type) ? 1 : 0)) - 1; }

// For float32 and float64.
Value truncate(Value x, Type type) {
  if (bits_of(type) < 8) return wrap(truncate(x, Type::kInt32), type);
  if (type == Type::kInt64) return step(x, type);
  if (type == Type::kUInt64) return step(step(x, Type::kFloat64), type);
  // float32 does not hold the largest uint32.
  if (type == Type::kUInt32) x = step(x, Type::kFloat64);
  if (x.type() == Type::kFloat64) return wrap(step(clamp(x, lowest(type), highest(type)), Type::kInt64), type);
  if (type == Type::kInt32) return step(x, type);
  return wrap(step(clamp(x, lowest(type), highest(type)), Type::kInt32), type);
}

// From an integer type or bool, to float32 or float64.
Value to_wide_float(Value x, Type type) {
  const Type from = x.type();
  const bool is_direct = from == Type::kUInt64 || (type == Type::kFloat32 && bits_of(from) == 8);
  return step(is_direct ? x : wrap(x, type == Type::kFloat64 ? Type::kInt64 : hub_of(from)), type);
}

// A float32 that rounds to this narrower type as x itself does: x, or else its neighbour whose last bit is set.
Value before_narrowing(Value x, Type type) {
  const bool reaches_large_integers = type == Type::kBFloat16 || type == Type::kFloat8E8M0;
  if (is_integer(x.type()) && bits_of(x.type()) >= 32 && reaches_large_integers) {
    Value wide = cast(x, Type::kFloat64);
    if (bits_of(x.type()) == 64) {
      // The same idea one level up: fold the eleven bits that float64 may lack into the one above them.
      const Value low = x & 0x7ff;
      wide = where(less(abs(wide), 0x1p53), wide, cast((x - low) | ((low + 0x7ff) & 0x800), Type::kFloat64));
    }
    x = wide;
  }
  if (x.type() != Type::kFloat64) return cast(x, Type::kFloat32);
  return apply({.slot = &slot::round_to_odd_f64, .type = Type::kFloat32}, {x});
}

}  // namespace

int bits_of(Type type) {
  if (type == Type::kBool) return 1;
  if (type == Type::kInt2 || type == Type::kUInt2) return 2;
  if (type == Type::kInt4 || type == Type::kUInt4 || type == Type::kFloat4E2M1) return 4;
  if (type == Type::kFloat6E2M3 || type == Type::kFloat6E3M2) return 6;
  return 8 * static_cast<int>(size_of(type));
}

Value cast_to_e8m0(Value x, bool saturate, RoundMode mode) {
  constexpr Type kType = Type::kFloat8E8M0;
  if (x.type() == kType) return x;
  return step(before_narrowing(x, kType), kType, saturate ? 1 : 0, static_cast<float>(mode));
}

Value cast(Value x, Type type, bool saturate) {
  const Type from = x.type();
  if (from == type) return x;
  if (size_of(type) == 0) invalid("cannot cast ", from, " to ", type);
  if (is_float(from) && bits_of(from) < 32) return cast(step(x, Type::kFloat32), type, saturate);

  if (type == Type::kBool) return step(is_float(from) ? x : step(x, hub_of(from)), type);
  if (is_integer(type)) return is_float(from) ? truncate(x, type) : wrap(x, type);
  if (bits_of(type) >= 32) return is_float(from) ? step(x, type) : to_wide_float(x, type);
  if (type == Type::kFloat8E8M0) return cast_to_e8m0(x, saturate, RoundMode::kUp);
  return step(before_narrowing(x, type), type, saturate && !is_half(type) ? 1 : 0);
}

Value scalar(Type type, double number) {
  if (type == Type::kFloat64) return constant<double>({}, {number});
  if (type == Type::kFloat32) return constant<float>({}, {static_cast<float>(number)});
  if (type == Type::kBool) return constant(Array::of_bytes(type, {}, {number != 0}));
  if (is_integer(type) && number >= lowest(type) && number < highest(type) + 1) {
    const auto bits = number < 0 ? static_cast<uint64_t>(static_cast<int64_t>(number)) : static_cast<uint64_t>(number);
    Bytes bytes(size_of(type));
    for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<uint8_t>(bits >> (8 * i));
    return constant(Array::of_bytes(type, {}, std::move(bytes)));
  }
  return folded(cast(scalar(Type::kFloat64, number), type));
}

}  // namespace mote::convert
