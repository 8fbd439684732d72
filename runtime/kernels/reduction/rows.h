#pragma once

#include <stddef.h>

namespace mote {

// The softmax of one row, for kernels that make their rows themselves. `out` may be `x`.
void softmax_row(const float* x, float* out, size_t length);

}  // namespace mote
