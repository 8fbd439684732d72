// Operations on items of strings. Most work on the table, once for each row, and leave the row numbers alone.
#pragma once

#include "converter/graph/item.h"

namespace mote::convert {

// Throws unless the item is a tensor of strings.
const Item& expect_strings(const Item& item);
// uint8 [elements, width].
Value bytes_of(const Item& strings);
// Strings of this shape, from a table with a row for each.
Item strings_from_table(Value table, Value sizes);
// Gives items of strings one table between them, so that their row numbers can be mixed.
void share_string_table(const std::vector<Item*>& items);

Value equal_strings(const Item& a, const Item& b);
Item join_strings(const Item& a, const Item& b);
// The pieces, along a new last axis, and how many each string has. An empty delimiter stands for white space.
Items split_strings(const Item& strings, const std::string& delimiter, std::optional<int64_t> max_splits);

enum class LetterCase : uint8_t { kLower, kUpper };
// By Unicode's one-to-one mappings, whatever the locale.
Item change_case(const Item& strings, LetterCase letter_case);

// ONNX's Cast, where the operand or `type` is kString.
Item cast_strings(const Item& x, Type type, bool saturate = true);

}  // namespace mote::convert
