// The parameters of the int8 kernels, as runtime/product takes them.
#pragma once

#include "format/int8_generated.h"
#include "runtime/core/step.h"
#include "runtime/product/table.h"
#include "runtime/product/window.h"

namespace mote::int8 {

// x as [images, rows, columns, channels]. With no axes given, it is one row of all its pixels.
Sweep sweep_of(const Tensor& x, const fb::Int8Axis* rows, const fb::Int8Axis* columns);

// Checks input 0 and the axes, after which a Sweep may be made of them, and sets the output's shape.
bool prepare_window(Step& step, const fb::Int8Axis* rows, const fb::Int8Axis* columns, int64_t output_channels);

inline Range range_of(const fb::Int8Range& range) {
  Range copy;
  __builtin_memcpy(&copy, &range, sizeof copy);
  return copy;
}

}  // namespace mote::int8
