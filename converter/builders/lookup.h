// Finding run-time values among keys that are known at conversion, and choosing by the place found.
#pragma once

#include "converter/graph/item.h"

namespace mote::convert {

// For each row of `rows` [N, width], the int32 index of the first equal row of `keys` [M, any width], or M when there
// is none. Bits are compared, and the narrower row counts as padded with zeros.
Value find_rows(Value rows, const Array& keys);

// The same for each element of a tensor of numbers or strings, among a vector of keys. Here zeros of either sign are
// equal, and so are all NaNs.
Value find(const Item& x, const Array& keys);

// ONNX's Gather, on numbers or strings.
Item gather_item(const Item& x, Value indices, int64_t axis = 0);

// A vector of the elements of both, which must have the same type.
Array joined(const Array& a, const Array& b);

Array vector_of(const std::vector<std::string>& strings);
template <class T>
Array vector_of(const std::vector<T>& numbers) {
  return Array::of({static_cast<int64_t>(numbers.size())}, numbers);
}

}  // namespace mote::convert
