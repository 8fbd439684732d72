// Sequences of tensors, held as all their elements end to end, a vector of where each starts, and a matrix of their
// shapes. While the converter can see each element, it also keeps them apart, and the joined form is computed only if
// something reads it.
#pragma once

#include <bitset>

#include "converter/graph/item.h"
#include "runtime/core/tensor.h"

namespace mote::convert {

using RankSet = std::bitset<kMaxRank + 1>;

struct SequenceFacts {
  // Those that an element may have: none when it is certain to be empty.
  RankSet ranks;
  std::optional<Items> elements;
};

// Of tensors, not of maps.
bool is_sequence(const Item& item);
const Item& expect_sequence(const Item& item);
RankSet element_ranks(const Item& sequence);
// The matrix of shapes, exactly as wide as the highest rank.
Value padded_shapes(const Item& sequence);

// A port leaves out where a sequence's elements start. Other items pass unchanged.
Item from_port(Item item);
Values port_parts(Item item);

Item empty_sequence(Type element);
// There must be at least one.
Item sequence_of(const Items& elements);
// An int64 scalar.
Value length_of(const Item& sequence);

// Positions hold one integer, which counts from the end when negative. One out of range fails the run.
Item element_at(const Item& sequence, Value position);
// Without a position, the element goes last.
Item with_element(const Item& sequence, const Item& element, Value position = {});
Item without_element(const Item& sequence, Value position);

// Cuts an axis into pieces of these int64 `lengths`. Without `keep_axis` they must all be 1.
Item split_to_sequence(const Item& x, int64_t axis, Value lengths, bool keep_axis);
Item concat_sequence(const Item& sequence, int64_t axis, bool new_axis);

}  // namespace mote::convert
