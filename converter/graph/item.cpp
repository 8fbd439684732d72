#include "converter/graph/item.h"

#include "converter/graph/storage.h"

namespace mote::convert {

Item::Item(Value tensor) {
  if (!tensor) return;
  element = tensor.type();
  parts = {tensor};
}

Item constant_item(const Array& array) {
  if (array.bytes) Graph::active().storage().budget.add_weights(array.bytes->size());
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

}  // namespace mote::convert
