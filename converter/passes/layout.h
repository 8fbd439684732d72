#pragma once

#include "converter/graph/node.h"

namespace mote::convert {

// A view of a transposed tensor, as the transpose of a view; empty if x is no transpose, or there is no such form.
Value view_before_transpose(Value x, Dims dims);

}  // namespace mote::convert
