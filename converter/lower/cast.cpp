#include "converter/builders/cast.h"

#include <limits>

#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/builders/strings.h"
#include "converter/import/context.h"

namespace mote::convert {
namespace {

Value cast_numbers(const Context& c, Value x, Type type) {
  const bool saturate = c.flag("saturate", true);
  constexpr RoundMode kModes[] = {RoundMode::kUp, RoundMode::kDown, RoundMode::kNearest};
  const RoundMode mode = kModes[c.choice("round_mode", {"up", "down", "nearest"})];
  if (type == Type::kFloat8E8M0) return cast_to_e8m0(x, saturate, mode);
  // Before opset 24, these two types saturate only finite numbers.
  if (c.opset < 24 && (type == Type::kFloat8E4M3FNUZ || type == Type::kFloat8E5M2FNUZ) && is_float(x.type())) {
    return where(is_inf(x), std::numeric_limits<double>::quiet_NaN(), cast(x, type, saturate));
  }
  return cast(x, type, saturate);
}

// Input 0 as this type, for Cast and CastLike.
Results cast_input(const Context& c, Type type) {
  if (type == Type::kString || c.item(0).is_strings()) return cast_strings(c.item(0), type, c.flag("saturate", true));
  return cast_numbers(c, c[0], type);
}

Results bit_cast(Context& c) {
  const Value x = c[0];
  const Type type = c.type("to");
  const auto width = [](Type of) { return of == Type::kBool ? 8 : bits_of(of); };
  if (width(x.type()) != width(type))
    invalid("cannot reinterpret ", x.type(), " as ", type, ", which has another width");
  if (width(type) > 4) return reinterpret(x, type);
  // These take a byte each, whose spare bits depend on the type.
  const auto as_integer = [](Type of) { return of == Type::kFloat4E2M1 ? Type::kUInt4 : of; };
  return reinterpret(cast(reinterpret(x, as_integer(x.type())), as_integer(type)), type);
}

const OperatorTable kOperators = {
    {"Cast", 6, "to saturate round_mode", Wrap::kNothing, [](Context& c) { return cast_input(c, c.type("to")); }},
    {"CastLike", 15, "saturate round_mode", Wrap::kNothing,
     [](Context& c) { return cast_input(c, c.item(1).element); }},
    {"BitCast", 26, "to", Wrap::kNothing, bit_cast},
};

}  // namespace
}  // namespace mote::convert
