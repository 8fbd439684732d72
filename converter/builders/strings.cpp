#include "converter/builders/strings.h"

#include <algorithm>

#include "converter/builders/axes.h"
#include "converter/builders/case_rules.h"
#include "converter/builders/container.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/graph/params.h"
#include "format/contracts/text.h"
#include "format/text_generated.h"

namespace mote::convert {
namespace {

Value widened(Value table, Value width) {
  return concat({table, full(shape({size_along(table, 0), width - size_along(table, 1)}), Type::kUInt8, 0)}, 1);
}

Item broadcast(const Item& strings, const Item& other) {
  return strings_item(expand(strings.parts[0], shape_of(other.parts[0])), strings.parts[1]);
}

Value count_along_rows(Value mask) { return reduce(Reduction::kSum, cast(mask, Type::kInt32), {1}); }

Item format_numbers(Value x) {
  Type wide = is_float(x.type()) ? Type::kFloat64 : Type::kInt64;
  if (x.type() == Type::kUInt64) wide = Type::kUInt64;
  const Value numbers = flat(cast(x, wide));
  const auto& for_integers = wide == Type::kUInt64 ? slot::format_u64 : slot::format_i64;
  const Node node = make_node(is_float(wide) ? slot::format_f64 : for_integers, {.x = numbers});
  return strings_from_table(emit(node, Type::kUInt8, {numbers.dim(0), unknown_dim()}), shape_of(x));
}

// Only the rows in use are parsed: others in the table need not be numbers.
Value parse_numbers(const Item& strings, Type type, bool saturate) {
  const Type wide = is_integer(type) ? Type::kInt64 : Type::kFloat64;
  const Value bytes = bytes_of(strings);
  const Value numbers =
      emit(make_node(is_float(wide) ? slot::parse_f64 : slot::parse_i64, {.x = bytes}), wide, {bytes.dim(0)});
  return reshape(cast(numbers, type, saturate), shape_of(strings.parts[0]));
}

}  // namespace

const Item& expect_strings(const Item& item) {
  if (!item.is_strings()) invalid("expected a tensor of strings, but found ", describe(item));
  return item;
}

void share_string_table(const std::vector<Item*>& items) {
  Value width;
  bool already_shared = true;
  for (const Item* item : items) {
    const Value own = size_along(item->parts[1], 1);
    width = width ? maximum(width, own) : own;
    already_shared &= item->parts[1] == items[0]->parts[1];
  }
  if (already_shared) return;

  Values tables;
  Value rows_before = scalar(Type::kInt64, 0);
  for (Item* item : items) {
    const Value table = item->parts[1];
    tables.push_back(widened(table, width));
    item->parts[0] = item->parts[0] + cast(rows_before, Type::kInt32);
    rows_before = rows_before + size_along(table, 0);
  }
  const Value shared = concat(tables, 0);
  for (Item* item : items) item->parts[1] = shared;
}

Value bytes_of(const Item& strings) { return gather(expect_strings(strings).parts[1], flat(strings.parts[0])); }

Item strings_from_table(Value table, Value sizes) {
  return strings_item(reshape(cast(iota(size_along(table, 0)), Type::kInt32), sizes), table);
}

Value equal_strings(const Item& a, const Item& b) {
  const Item wide_a = broadcast(expect_strings(a), expect_strings(b));
  const Value left = bytes_of(wide_a);
  const Value right = bytes_of(broadcast(b, a));
  const Value width = maximum(size_along(left, 1), size_along(right, 1));
  const Value padded = widened(left, width);
  const Value differences = count_along_rows(~equal(padded, widened(right, width)));
  return reshape(equal(differences, 0), shape_of(wide_a.parts[0]));
}

Item join_strings(const Item& a, const Item& b) {
  const Item wide_a = broadcast(expect_strings(a), expect_strings(b));
  const Value left = bytes_of(wide_a);
  const Value both = concat({left, bytes_of(broadcast(b, a))}, 1);
  // Each row skips the padding in its middle, and then repeats a last column of zeros.
  const Value width = size_along(both, 1);
  const Value length = cast(count_along_rows(~equal(left, 0)), Type::kInt64);
  const Value column = iota(width);
  const Value source = where(less(column, length), column, minimum(column - length + size_along(left, 1), width));
  const Value table = gather_elements(widened(both, width + 1), source, 1);
  return strings_from_table(table, shape_of(wide_a.parts[0]));
}

Items split_strings(const Item& strings, const std::string& delimiter, std::optional<int64_t> max_splits) {
  fb::SplitTextT params;
  params.delimiter = delimiter;
  if (max_splits && *max_splits >= 0) params.max_splits = std::min<int64_t>(*max_splits, UINT32_MAX);
  const Value bytes = bytes_of(strings);
  const Node node = make_node(slot::split_text, {.table = bytes}, params);
  const Values split =
      emit(node, {{Type::kUInt8, {bytes.dim(0), unknown_dim(), unknown_dim()}}, {Type::kInt64, {bytes.dim(0)}}});
  const Value sizes = shape_of(strings.parts[0]);
  const Value table = merge_axes(split[0], 0, 2);
  return {strings_from_table(table, shape({sizes, size_along(split[0], 1)})), reshape(split[1], sizes)};
}

Item change_case(const Item& strings, LetterCase letter_case) {
  const std::vector<int32_t> rules = letter_case == LetterCase::kLower ? lower_case_rules() : upper_case_rules();
  const Value table = expect_strings(strings).parts[1];
  const Node node = make_node(slot::map_characters,
                              {.table = table, .rules = constant({static_cast<int64_t>(rules.size() / 4), 4}, rules)});
  return strings_item(strings.parts[0], emit(node, Type::kUInt8, {table.dim(0), unknown_dim()}));
}

Item cast_strings(const Item& x, Type type, bool saturate) {
  if (x.is_tensor()) return format_numbers(x.parts[0]);
  return type == Type::kString ? expect_strings(x) : parse_numbers(x, type, saturate);
}

}  // namespace mote::convert
