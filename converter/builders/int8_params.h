// The parts of format/int8.fbs that several builders fill in.
#pragma once

#include "converter/builders/int8.h"
#include "format/int8_generated.h"
#include "runtime/product/int8/requantize.h"

namespace mote::convert {

// Empty unless the number is from zero up to 2^30.
std::optional<int8::Ratio> ratio_of(double number);

std::unique_ptr<fb::Int8Range> range_of(const Int8Target& target, bool small_multipliers = false);

struct Int8Window {
  std::unique_ptr<fb::Int8Axis> rows;
  std::unique_ptr<fb::Int8Axis> columns;
  // Of the result, with the channels of x.
  Dims dims;
};

// Empty for more than two axes, or padding that is not known yet. Ceil mode becomes more padding.
std::optional<Int8Window> int8_window(Value x, const Window& window);

}  // namespace mote::convert
