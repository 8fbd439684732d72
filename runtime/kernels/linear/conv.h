// The direct convolution, for kernels that fall back on it.
#pragma once

#include "runtime/core/step.h"

namespace mote {

bool prepare_conv(Step& step);
bool run_conv(const Step& step, uint32_t begin, uint32_t end);

}  // namespace mote
