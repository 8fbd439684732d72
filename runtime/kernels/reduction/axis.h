#pragma once

#include "runtime/core/tensor.h"

namespace mote {

// A tensor seen as [outer, length, inner], where the axes [begin, end) make up `length`.
struct AroundAxes {
  AroundAxes(const Tensor& x, int begin, int end)
      : outer(x.count(0, begin)), length(x.count(begin, end)), inner(x.count(end, x.rank)) {}
  AroundAxes(const Tensor& x, int axis) : AroundAxes(x, axis, axis + 1) {}

  size_t outer;
  size_t length;
  size_t inner;
};

// How many pieces of work, each of so many elements, make a tile that is worth handing to a thread.
inline size_t pieces_per_tile(size_t elements) { return ceil_div<size_t>(8192, max<size_t>(elements, 1)); }

}  // namespace mote
