// Batches whose rows differ in length or in where they are read.
#pragma once

#include "converter/graph/node.h"

namespace mote::convert {

// Entries `positions` [batch or 1, ...] of each row of x [batch, length, ...].
Value gather_in_rows(Value x, Value positions);

// Sequences that lie end to end along a tensor's first axis. Sequence i is [bounds[i], bounds[i + 1]).
class PackedSequences {
 public:
  PackedSequences(Value bounds, Value tokens);

  // int64 [batch, 1].
  Value lengths() const { return lengths_; }
  // A count for each sequence, which is 0 when left out, as int64 [batch, 1] and no more than its length.
  Value clamped(Value counts) const;
  // [tokens, ...] as [batch, longest, ...], with zeros after each sequence's end.
  Value padded(Value x) const;
  // The reverse.
  Value packed(Value x) const;

 private:
  Value lengths_;
  Value live_;
  Value sources_;
};

// The first `capacity` entries of each row of x [batch, length, ...], with `fill` from entry `counts` [batch, 1] on.
Value leading_entries(Value x, Value counts, int64_t capacity, Value fill);

}  // namespace mote::convert
