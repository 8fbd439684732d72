#pragma once

#include "converter/builders/linear.h"

namespace mote::convert {

// The columns of a transposed convolution: each pixel of x [N, places..., C] times a matrix [C / groups, columns].
Value project_pixels(Value x, Value matrix, int64_t groups);

// Sums overlapping windows into an image [N, sizes..., groups * C], from columns [N, places..., groups * taps * C].
// `sizes` has an int64 scalar for each spatial axis, and so has `crops`: how much of the start of the whole sum to
// leave out. The window's own padding is ignored.
Value col2im(Value columns, const Window& window, int64_t groups, const Values& sizes, const Values& crops);

// The same with general operations, for any type, and with int64 scalars in place of the window's `kernel`.
Value col2im_by_scatter(Value columns, const Window& window, const Values& kernel, int64_t groups, const Values& sizes,
                        const Values& crops);

}  // namespace mote::convert
