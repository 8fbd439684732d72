// Reshape lets a size that is computed as 0 copy another, so each such view wraps its symbols in a choice. That hides
// which sizes are equal from a pattern whose tensors would be empty in any case.
#pragma once

#include <map>

#include "converter/graph/node.h"

namespace mote::convert {

// Gives dimensions as they are when no computed size is 0.
class PlainSizes {
 public:
  Dim operator()(Dim dim) { return simplified(dim, 0); }
  Dims operator()(Dims dims);
  Dims operator()(Value value) { return (*this)(value.dims()); }

 private:
  Dim simplified(Dim dim, int depth);

  std::map<Dim, Dim> known_;
};

}  // namespace mote::convert
