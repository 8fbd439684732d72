#pragma once

#include "runtime/core/slot.h"

namespace mote {

// The element function `quantize_u8`: saturate(round(in[i] / scale) + zero_point). A NaN gives the zero point.
void quantize_to_uint8(void* out, const void* in, const void* /*unused*/, const void* /*unused*/, size_t count,
                       float scale, float zero_point);

}  // namespace mote
