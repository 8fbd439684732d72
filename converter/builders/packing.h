// Turns a kConv node into a step that the runtime has, with its weights in the layout that the kernel reads.
#pragma once

#include "converter/graph/node.h"
#include "format/contracts/linear.h"

namespace mote::convert {

struct PackedWeights {
  // [groups, anything, columns of a group].
  Value data;
  // For weights that are not float32: the helper that reads them, and its inputs.
  const SlotInfo* helper = nullptr;
  Value scales;
  Value zero_points;
};

// A kConv's weights, of any type, as row-major matrices [groups, depth, columns].
Value weight_matrices(Value weights, int64_t groups);
// Those matrices, of any type, as panels.
Value pack_panels(Value matrices);
// Float32 matrices as panels. Static ones are folded, and stay in 16 bits if that is how the model holds them.
PackedWeights pack_floats(Value matrices);

// Static panels of float16 or bfloat16, in the form that is quickest to read.
PackedWeights half_panels(Value panels);
// Float32 scales as bfloat16, if that is exact.
Value in_fewest_bits(Value scales);

// Whether each channel of a kConv is convolved by itself.
bool is_depthwise(const Node& conv);

// Emits a step that computes what the kConv node does.
Value emit_in_place_of(const Node& conv, Node node);
// Each of these computes what the kConv node does, with other weights.
Value packed_conv(const Node& conv, const PackedWeights& weights);
// `weights` are float32, in the kConv's shape. Left unfolded, they are computed at load.
Value depthwise_conv(const Node& conv, Value weights);
// Between two transposes, for a convolution with few channels.
Value plane_conv(const Node& conv);

}  // namespace mote::convert
