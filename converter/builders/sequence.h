// Sequences of tensors, held as all their elements end to end and a matrix of their shapes. While the converter can
// see each element, it also keeps them apart, and the joined form is computed only if something reads it.
#pragma once

#include "converter/graph/item.h"

namespace mote::convert {

struct SequenceFacts {
  static constexpr int64_t kNoElements = -2;
  static constexpr int64_t kAnyRank = -1;

  // Of every element, or one of the above.
  int64_t rank;
  std::optional<Items> elements;
};

// Of tensors, not of maps.
bool is_sequence(const Item& item);
const Item& expect_sequence(const Item& item);
int64_t element_rank(const Item& sequence);
// The rank of the elements of two sequences together.
int64_t common_rank(int64_t a, int64_t b);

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
