// Values whose rank only the run decides. Such a value lists the shapes that it may have, one for each possible rank.
#pragma once

#include "converter/graph/node.h"

namespace mote::convert {

// At most one of each rank, lowest first.
using Shapes = std::vector<Dims>;

// A size that decides a rank, such as the length of a list of axes, is not known. The importer answers this too.
struct UnknownSize : UnknownRank {
  UnknownSize(Value value, Dim size) : UnknownRank(value), size(size) {}

  Dim size;
};

// The size of an axis that a rank follows from, and that is therefore at most the highest rank. Throws UnknownSize.
int64_t rank_like_size(Value x, int64_t axis);

Shapes possible_shapes(Value x);
// Adds a shape. Where one of its rank is there already, the sizes on which the two differ become unknown.
void include(Shapes& shapes, const Dims& dims);
// Ranked when there is only one shape.
ResultType one_of(Type type, Shapes shapes);
// Throws when no shapes of the operands broadcast.
Shapes broadcast_shapes(const Values& operands);

// An int64 scalar.
Value rank_of(Value x);
// `x`, at a place where it is certain to have the shape of `like`, and to hold the same sizes if it is a list of them.
Value narrow(Value x, Value like);
// `x` with the int64 `sizes`, which are certain to be one of `shapes`.
Value reshape_to_one_of(Value x, Value sizes, Shapes shapes);

}  // namespace mote::convert
