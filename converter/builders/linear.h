// Matrix products and windows. The kernels are channels-last; a pass cancels the transposes that lowerings add.
#pragma once

#include "converter/graph/node.h"
#include "format/contracts/linear.h"

namespace mote {

// A convolution before its weights are packed: this is what lowerings emit and what passes match. The weights are
// [kernel..., C / groups, M], and the optional bias [M]. With no spatial axes in its Window it is a dense layer: x
// [..., K] and weights [K, M]. It has no slot: the pass in converter/passes/pack_weights.cpp picks its kernel.
MOTE_CONTRACT(kConv, Conv, (x, weights, bias), .rows = Rows::kWindow);

}  // namespace mote

namespace mote::convert {

// One entry for each spatial axis.
struct Window {
  enum class Padding : uint8_t { kExplicit, kSameUpper, kSameLower };

  Ints kernel;
  Ints strides;
  Ints dilations;
  Ints pads_before;
  Ints pads_after;
  // Other than kExplicit only where the amounts depend on a size that is not yet known.
  Padding padding = Padding::kExplicit;
  bool ceil_mode = false;
};

struct ConvFacts {
  Window window;
  int64_t groups = 1;
};

enum class Pooling : uint8_t { kMax, kMean, kMeanWithPadding, kSum };

struct PoolFacts {
  Window window;
  Pooling pooling = Pooling::kMax;
};

// NumPy's matmul, on any numeric type. A static float32 matrix `b` makes it a dense kConv.
Value matmul(Value a, Value b);
// The same, where the model allows `a` to be rounded to 8 bits.
Value coarse_matmul(Value a, Value b);

Value conv(Value x, Value weights, Value bias, const ConvFacts& facts);
ConvFacts conv_facts(const Node& node);
Value pool(Value x, const PoolFacts& facts);
PoolFacts pool_facts(const Node& node);

Value channels_last(Value x);
Value channels_first(Value x);

// softmax(scale * q k^T + mask) v, for float32 q [..., Q, D], k [..., K, D] and v [..., K, E]. The leading axes and the
// mask, which may be empty, broadcast.
Value attention(Value q, Value k, Value v, Value mask, float scale);

}  // namespace mote::convert
