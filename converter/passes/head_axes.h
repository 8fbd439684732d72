// Exporters fold attention's heads into the batch, and copy keys for each head that shares them. Both are undone by
// splitting the last batch axis of every operand, the third from the end, in two.
#pragma once

#include "converter/passes/plain_sizes.h"

namespace mote::convert {

// [..., A, rows, columns] as [..., A / length, length, rows, columns], with ones for an A of 1. Empty if A is known and
// does not divide.
std::optional<Dims> split_heads_axis(Dims dims, Dim length);

struct HeadAxes {
  // The length of the axis that a view has merged into the last batch axis of x, if undoing that would let a transpose
  // be read in place. Otherwise 0.
  Dim merged_heads(Value x);
  // How often x repeats each entry of its last batch axis, by an Expand and a view. Otherwise 0.
  Dim repeats_of(Value x);
  // As split_heads_axis(), from before the view that merged those axes if there is one. A matrix stays as it is.
  Value split(Value x, Dim length);
  // x without an Expand that broadcasting against `queries` would do as well.
  Value unexpanded(Value x, Value queries);

  // What x is a view of, if that has one more axis and may well be x with its last batch axis split.
  Value merged_source(Value x);

  PlainSizes plain;
};

}  // namespace mote::convert
