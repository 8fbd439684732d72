// The attributes that convolutions and pools share.
#pragma once

#include "converter/builders/linear.h"
#include "converter/import/context.h"

namespace mote::convert {

enum class AutoPad : uint8_t { kNotSet, kSameUpper, kSameLower, kValid };
AutoPad read_auto_pad(const Context& context);

// The spatial shape of a convolution's weights, input 1, checked against input 0 and kernel_shape.
Ints read_conv_kernel(const Context& c);
int64_t read_groups(const Context& c);

// Checks and reads strides, dilations and explicit pads, for a kernel of this shape.
Window read_window(const Context& context, const Ints& kernel);
// As read_window, with auto_pad and ceil_mode, for an image x [N, C, spatial...].
Window read_window_over(const Context& context, const Ints& kernel, Value x);

}  // namespace mote::convert
