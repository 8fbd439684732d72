#include "converter/graph/item.h"

#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"

namespace mote::convert {

Item::Item(Value tensor) {
  if (!tensor) return;
  element = tensor.type();
  parts = {tensor};
}

Item constant_item(const Array& array) {
  if (array.type != Type::kString) return constant(array);
  const std::vector<Array> parts = string_parts(array);
  return strings_item(constant(parts[0]), constant(parts[1]));
}

Item strings_item(Value rows, Value table) {
  Item item;
  item.element = Type::kString;
  item.parts = {rows, table};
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
    const Value padding = full(shape({size_along(table, 0), width - size_along(table, 1)}), Type::kUInt8, 0);
    tables.push_back(concat({table, padding}, 1));
    item->parts[0] = item->parts[0] + cast(rows_before, Type::kInt32);
    rows_before = rows_before + size_along(table, 0);
  }
  const Value shared = concat(tables, 0);
  for (Item* item : items) item->parts[1] = shared;
}

}  // namespace mote::convert
