#include "converter/builders/lookup.h"

#include <cmath>
#include <map>

#include "converter/builders/container.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/builders/strings.h"
#include "converter/graph/params.h"
#include "format/contracts/text.h"

namespace mote::convert {
namespace {

// A column in which equal numbers have equal bits.
Value canonical_column(Value x) {
  if (is_float(x.type())) x = where(is_nan(x), NAN, where(equal(x, 0), 0, x));
  return reshape(x, {size_between(x, 0, x.rank()), 1});
}

}  // namespace

Value find_rows(Value rows, const Array& keys) {
  const auto row_bytes = static_cast<ptrdiff_t>(keys.dims[1] * size_of(keys.type));
  std::map<Bytes, int32_t> first_places;
  for (int32_t place = 0; place < keys.dims[0]; ++place) {
    const auto row = keys.bytes->begin() + place * row_bytes;
    first_places.emplace(Bytes(row, row + row_bytes), place);
  }
  Bytes sorted;
  std::vector<int32_t> places;
  for (const auto& [row, place] : first_places) {
    sorted.insert(sorted.end(), row.begin(), row.end());
    places.push_back(place);
  }
  const Value table = constant(Array::of_bytes(keys.type, {std::ssize(places), keys.dims[1]}, std::move(sorted)));
  const Node node = make_node(slot::lookup, {.keys = rows, .table = table});
  places.push_back(static_cast<int32_t>(keys.dims[0]));
  return gather(constant(vector_of(places)), emit(node, Type::kInt32, {rows.dim(0)}));
}

Value find(const Item& x, const Array& keys) {
  if (!x.containers.empty() || x.element != keys.type) {
    invalid("the keys are of type ", keys.type, " but the input is ", describe(x));
  }
  if (x.is_strings()) return gather(find_rows(x.parts[1], bytes_of(constant_item(keys)).array()), x.parts[0]);
  const Value column = canonical_column(x.parts[0]);
  return reshape(find_rows(column, canonical_column(constant(keys)).array()), shape_of(x.parts[0]));
}

Item gather_item(const Item& x, Value indices, int64_t axis) {
  Item result = expect_plain(x);
  result.parts[0] = gather(x.parts[0], indices, axis);
  return result;
}

Array joined(const Array& a, const Array& b) {
  if (a.type != b.type) invalid("expected values of type ", a.type, ", but found ", b.type);
  if (a.type == Type::kString) {
    std::vector<std::string> strings = a.strings;
    strings.insert(strings.end(), b.strings.begin(), b.strings.end());
    return vector_of(strings);
  }
  Bytes bytes = *a.bytes;
  bytes.insert(bytes.end(), b.bytes->begin(), b.bytes->end());
  return Array::of_bytes(a.type, {static_cast<int64_t>(a.count() + b.count())}, std::move(bytes));
}

Array vector_of(const std::vector<std::string>& strings) {
  return {.type = Type::kString, .dims = {std::ssize(strings)}, .bytes = nullptr, .strings = strings};
}

}  // namespace mote::convert
