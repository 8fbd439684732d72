// A quantised convolution between the pass that finds it and the one that packs it.
#pragma once

#include "converter/builders/int8_params.h"

namespace mote {

// As kInt8Conv, but the weights are int16 [outputs, taps * channels / groups], less their zero points, and each output
// has a multiplier and a shift. It has no slot.
MOTE_CONTRACT(kInt8Layer, Int8Conv, (x, weights, biases, multipliers, shifts), .rows = Rows::kWindow);

}  // namespace mote

namespace mote::convert {

// One output channel: requantize(bias + the sum of weight * stored input). Padding reads as the input's zero point.
struct Int8Filter {
  // In the order [kernel..., channels of its group]. They span no more than an int8 does.
  std::vector<int16_t> weights;
  int32_t bias = 0;
  int8::Ratio ratio = {};
};

struct Int8Layer {
  // All but `layout` and the range's `small_multipliers`, which packing chooses.
  fb::Int8ConvT params;
  std::vector<Int8Filter> filters;
};

inline int64_t taps_of(const fb::Int8ConvT& params) {
  return int64_t{params.rows ? params.rows->kernel() : 1} * (params.columns ? params.columns->kernel() : 1);
}

// `dims` are the result's, but for the last.
Value emit_int8_layer(Value x, const Int8Layer& layer, Dims dims);
Int8Layer int8_layer_of(const Node& node);
// What a kInt8Layer computes, by the kernel that suits it.
Value packed_int8_layer(const Node& node);

}  // namespace mote::convert
