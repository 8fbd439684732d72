// Functions of bools, and selection by them.
#include "runtime/kernels/elementwise/map.h"

namespace mote {
namespace {

constexpr auto kBoth = [](auto a, auto b) { return (a != 0) & (b != 0); };
constexpr auto kEither = [](auto a, auto b) { return (a | b) != 0; };
constexpr auto kDiffer = [](auto a, auto b) { return (a != 0) != (b != 0); };
constexpr auto kOpposite = [](auto x) { return x == 0; };

// Selection moves bits, so one function serves all types of a width.
template <class Bits>
Bits choose(Bool condition, Bits if_true, Bits if_false) {
  // A branch would be mispredicted as often as the conditions change.
  return static_cast<Bits>(if_false ^ ((if_true ^ if_false) * (condition != 0)));
}

void choose_words(void* out, const void* a, const void* b, const void* c, size_t count, float, float) {
  auto* to = static_cast<uint32_t*>(out);
  const auto* condition = static_cast<const Bool*>(a);
  const auto* if_true = static_cast<const uint32_t*>(b);
  const auto* if_false = static_cast<const uint32_t*>(c);
  size_t i = 0;
  MOTE_PLAIN_LOOP
  for (; kHasVectorUnit && i + kLanes <= count; i += kLanes) {
    const I32x4 is_false = __builtin_convertvector(load<U8x4>(condition + i), I32x4) == 0;
    store(to + i, select(is_false, load(if_false + i), load(if_true + i)));
  }
  map_each(choose<uint32_t>, to + i, condition + i, if_true + i, if_false + i, count - i);
}

}  // namespace

MOTE_BINARY(and_bool, kBool, map_lanes<Bool, Bool, kBoth>);
MOTE_BINARY(or_bool, kBool, map_lanes<Bool, Bool, kEither>);
MOTE_BINARY(xor_bool, kBool, map_lanes<Bool, Bool, kDiffer>);
MOTE_UNARY(not_bool, kBool, map_lanes<Bool, Bool, kOpposite>);

#define MOTE_WHERE(id, type, function) \
  MOTE_ELEMENT_FUNCTION(id, function, Type::type, Type::kBool, Type::type, Type::type)

MOTE_WHERE(where_bool, kBool, map_scalars<choose<uint8_t>>);
MOTE_WHERE(where_u8, kUInt8, map_scalars<choose<uint8_t>>);
MOTE_WHERE(where_f16, kFloat16, map_scalars<choose<uint16_t>>);
MOTE_WHERE(where_bf16, kBFloat16, map_scalars<choose<uint16_t>>);
MOTE_WHERE(where_f32, kFloat32, choose_words);
MOTE_WHERE(where_i32, kInt32, choose_words);
MOTE_WHERE(where_f64, kFloat64, map_scalars<choose<uint64_t>>);
MOTE_WHERE(where_i64, kInt64, map_scalars<choose<uint64_t>>);

}  // namespace mote
