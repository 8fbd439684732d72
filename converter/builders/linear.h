// Matrix products and windows. The kernels are channels-last; a pass cancels the transposes that lowerings add.
#pragma once

#include "converter/graph/node.h"

namespace mote::convert {

// Inputs: a [..., M, K] and b [..., K, N].
extern const Primitive kMatMul;
// A convolution before its weights are packed: this is what lowerings emit and what passes match. Inputs: x [N,
// spatial..., C]; weights [kernel..., C / groups, M]; and, optionally, a bias [M]. With no spatial axes in its Window
// it is a dense layer: x [..., K] and weights [K, M]. The pass in converter/passes/pack_weights.cpp picks its kernel.
extern const Primitive kConv;
// Input: x [N, spatial..., C].
extern const Primitive kPool;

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
