// Pack and Unpack, which store small unsigned codes as a stream of bits in 8-bit or 32-bit words.
#include <bit>
#include <numeric>

#include "converter/builders/axes.h"
#include "converter/builders/cast.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/import/context.h"

namespace mote::convert {
namespace {

// A group of codes are the digits of one number, which takes `bits` bits.
struct Grouping {
  int64_t radix;
  // What each digit is worth.
  Ints powers;
  int bits;
};

Grouping grouping_of(const Context& c) {
  const bool has_bits = c.attribute("bits") != nullptr;
  if (has_bits == (c.attribute("radix") != nullptr || c.attribute("group_size") != nullptr)) {
    invalid("either bits, or radix and group_size, must be given");
  }
  const int64_t bits = c.integer("bits", 1);
  if (bits < 1 || bits > 8) invalid("bits must be from 1 to 8, not ", bits);
  const int64_t radix = has_bits ? int64_t{1} << bits : c.integer("radix");
  const int64_t size = has_bits ? 1 : c.integer("group_size");
  if (radix < 2 || radix > 256) invalid("radix must be from 2 to 256, not ", radix);
  if (size < 1) invalid("group_size must be positive, not ", size);
  Ints powers;
  int64_t limit = 1;
  for (; std::ssize(powers) < size; limit *= radix) {
    if (limit > INT64_MAX / radix) invalid(size, " digits in base ", radix, " do not fit in int64");
    powers.push_back(limit);
  }
  return {radix, powers, std::bit_width(static_cast<uint64_t>(limit - 1))};
}

Value divide_up(Value count, size_t divisor) {
  return (count + static_cast<double>(divisor - 1)) / static_cast<double>(divisor);
}

Value with_zeros_after(Value rows, Value count) {
  return pad(rows, shape({constant(Ints(2 * rows.rank() - 1, 0)), count}));
}

// Reads each row, of fields of `from` bits, as `count` int64 fields of `to` bits. The lowest bits come first.
Value regroup(Value rows, int from, int to, Value count) {
  // The most old fields that a new one overlaps.
  const int overlaps = (to + 2 * from - std::gcd(from, to) - 1) / from;
  if (from % to != 0) rows = with_zeros_after(rows, scalar(Type::kInt64, overlaps));
  const Value start = iota(count) * to;
  const Value skipped = modulo(start, from);
  const auto old_field = [&](int index) { return cast(gather(rows, start / from + index, -1), Type::kInt64); };
  Value fields = shift_right(old_field(0), skipped);
  for (int index = 1; index < overlaps; ++index) fields = fields | shift_left(old_field(index), index * from - skipped);
  return fields & constant<int64_t>({}, {INT64_MAX >> (63 - to)});
}

int word_bits(Type type) {
  if (type != Type::kUInt8 && type != Type::kUInt32) invalid("the words must be uint8 or uint32, not ", type);
  return bits_of(type);
}

Results lower_pack(Context& c) {
  if (c[0].type() != Type::kUInt8) invalid("the codes must be uint8, not ", c[0].type());
  const Grouping grouping = grouping_of(c);
  const Type type = c.type("output_type", Type::kUInt8);
  const int64_t axis = c.integer("axis", -1);
  Value rows = move_axis(c[0], axis, -1);
  const int64_t size = std::ssize(grouping.powers);
  const Value groups = divide_up(size_along(rows, -1), size);
  if (size > 1) {
    rows = with_zeros_after(rows, groups * static_cast<double>(size) - size_along(rows, -1));
    const Value digits = cast(split_axis(rows, -1, {groups, size}), Type::kInt64);
    rows = reduce(Reduction::kSum, digits * constant(grouping.powers), {-1}, false);
  }
  const Value words = divide_up(groups * grouping.bits, word_bits(type));
  return move_axis(cast(regroup(rows, grouping.bits, word_bits(type), words), type), -1, axis);
}

Results lower_unpack(Context& c) {
  const Grouping grouping = grouping_of(c);
  const int bits = word_bits(c[0].type());
  const int64_t axis = c.integer("axis", -1);
  const Value rows = move_axis(c[0], axis, -1);
  const Value count = as_scalar(c[1]);
  require(greater_equal(count, 0) & less_equal(count, INT32_MAX), "count is out of range");
  const Value groups = divide_up(count, grouping.powers.size());
  require(equal(size_along(rows, -1), divide_up(groups * grouping.bits, bits)),
          "the input does not have the number of words that count needs");
  const Value numbers = regroup(rows, bits, grouping.bits, groups);
  if (grouping.powers.size() == 1) return move_axis(cast(numbers, Type::kUInt8), -1, axis);
  const Value digits =
      modulo(unsqueeze(numbers, {-1}) / constant(grouping.powers), static_cast<double>(grouping.radix));
  const Value codes = merge_axes(cast(digits, Type::kUInt8), rows.rank() - 1, rows.rank() + 1);
  return move_axis(slice(codes, -1, 0, count), -1, axis);
}

const OperatorTable kOperators = {
    {"Pack", 29, "axis bits group_size output_type radix", Wrap::kNothing, lower_pack},
    {"Unpack", 29, "axis bits group_size radix", Wrap::kNothing, lower_unpack},
};

}  // namespace
}  // namespace mote::convert
