#include "converter/builders/wide_types.h"

#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"

namespace mote::convert {
namespace {

Value flip_top_bit(Value x) { return x ^ constant<int64_t>({}, {INT64_MIN}); }

}  // namespace

Value for_arithmetic(Value x) {
  if (x.type() == Type::kFloat64) return x;
  return cast(x, is_float(x.type()) ? Type::kFloat32 : Type::kInt64);
}

Value for_ordering(Value x) {
  if (x.type() == Type::kUInt64) return flip_top_bit(reinterpret(x, Type::kInt64));
  if (size_of(x.type()) <= 2) return cast(x, Type::kFloat32);
  return x.type() == Type::kInt32 || x.type() == Type::kUInt32 ? cast(x, Type::kFloat64) : x;
}

Value from_ordering(Value x, Type type) {
  if (type == Type::kUInt64) return reinterpret(flip_top_bit(x), type);
  return type == Type::kBool ? greater(x, 0) : cast(x, type);
}

}  // namespace mote::convert
