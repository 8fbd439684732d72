// What the files of the row arm_dsp share.
#pragma once

#include "runtime/product/table.h"

#if defined(__ARM_FEATURE_DSP) && __ARM_ARCH_PROFILE == 'M'

namespace mote::int8::arm_dsp {

inline constexpr size_t kTilePixels = kLoops.tile_pixels;

// Few layers clamp to less than all of int8, so the microkernels saturate, and leave the rest to this second pass.
void clamp_run(int8_t* bytes, size_t count, Range range);

}  // namespace mote::int8::arm_dsp

#endif
