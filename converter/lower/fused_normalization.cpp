// The layer normalisations that onnxruntime's optimiser writes.
#include "converter/builders/elementwise.h"
#include "converter/builders/heads.h"
#include "converter/builders/movement.h"
#include "converter/builders/quantization.h"
#include "converter/builders/reduction.h"
#include "converter/import/context.h"

namespace mote::convert {
namespace {

constexpr float kFusedEpsilon = 1e-12F;

Value inverse_deviation(Value centred, const Ints& axes, float epsilon) {
  return 1 / sqrt(reduce(Reduction::kMean, centred * centred, axes) + epsilon);
}

// These compute in float32 by themselves, because their statistics stay float32 whatever the input's type.
Value widened(const Context& c, size_t input) {
  const Value x = c.floats(input);
  return is_half(x.type()) ? cast(x, Type::kFloat32) : x;
}

Results simplified_layer_normalization(Context& c) {
  const Value x = widened(c, 0);
  const int64_t axis = x.axis(c.integer("axis", -1));
  const float epsilon = c.real("epsilon", 1e-5F);
  const Value rows = merge_axes(x, axis, x.rank());
  const Value y = reshape(normalize(rows, epsilon, false), shape_of(x)) * cast(c[1], x.type());
  Value statistic;
  if (c.wants(1)) {
    Ints axes;
    for (int64_t i = axis; i < x.rank(); ++i) axes.push_back(i);
    statistic = cast(inverse_deviation(x, axes, epsilon), c.type("stash_type", Type::kFloat32));
  }
  return Values{cast(y, c[1].type()), statistic};
}

template <bool kCentre>
Results skip_layer_normalization(Context& c) {
  constexpr size_t kBias = kCentre ? 4 : 3;
  const float epsilon = c.real("epsilon", kFusedEpsilon);
  Value sum = widened(c, 0) + widened(c, 1);
  if (c.has(kBias)) sum = sum + widened(c, kBias);
  Value y = normalize(sum, epsilon, kCentre) * widened(c, 2);
  if (kCentre && c.has(3)) y = y + widened(c, 3);

  Value mean;
  Value statistic;
  if (c.wants(1) || c.wants(2)) {
    mean = kCentre ? reduce(Reduction::kMean, sum, {-1}) : full(shape({shape_of(sum, 0, -1), 1}), sum.type(), 0);
    statistic = inverse_deviation(sum - mean, {-1}, epsilon);
  }
  return Values{cast(y, c[0].type()), mean, statistic, cast(sum, c[0].type())};
}

// Inputs 2 to 6 are the tables, the scale and the bias. `real(input, stored)` gives a part of one as float32.
template <class Real>
Values embed_and_normalize(const Context& c, Value positions, Type type, Real real) {
  const Value ids = with_rank(c[0], 2, "input_ids");
  // Gathering first keeps a table narrow.
  const auto embedding = [&](size_t table, Value rows) { return real(table, gather(c[table], rows)); };
  Value sum = embedding(2, ids);
  sum = sum + embedding(3, positions ? positions : iota(size_along(ids, 1)));
  if (c.has(1) || c.has(4)) sum = sum + embedding(4, c[1]);
  Value y = normalize(sum, c.real("epsilon", kFusedEpsilon)) * real(5, c[5]);
  y = y + real(6, c[6]);
  const Value lengths = c.has(7) ? reduce(Reduction::kSum, cast(equal(c[7], 1), Type::kInt32), {1}, false)
                                 : full(shape_of(ids, 0, 1), Type::kInt32, 0);
  return {cast(y, type), lengths, cast(sum, type)};
}

Results embed_layer_normalization(Context& c) {
  for (size_t input = 2; input <= 6; ++input) {
    if (c.has(input)) c.floats(input);
  }
  return embed_and_normalize(c, c.optional(8), c[2].type(), [](size_t, Value x) { return cast(x, Type::kFloat32); });
}

// The five scales follow the mask, and then come the five zero points.
Results quantized_embed_layer_normalization(Context& c) {
  return embed_and_normalize(c, {}, Type::kFloat32, [&](size_t input, Value stored) {
    return dequantize(stored, c.floats(input + 6), c.optional(input + 11));
  });
}

const OperatorTable kTable = {
    {"SimplifiedLayerNormalization", 1, "axis epsilon stash_type", Wrap::kNothing, simplified_layer_normalization},
    {"com.microsoft.EmbedLayerNormalization", 1, "epsilon mask_index_type", Wrap::kNothing, embed_layer_normalization},
    {"com.microsoft.QEmbedLayerNormalization", 1, "epsilon", Wrap::kNothing, quantized_embed_layer_normalization},
    {"com.microsoft.SimplifiedLayerNormalization", 1, "axis epsilon stash_type", Wrap::kNothing,
     simplified_layer_normalization},
    {"com.microsoft.SkipLayerNormalization", 1, "epsilon", Wrap::kNothing, skip_layer_normalization<true>},
    {"com.microsoft.SkipSimplifiedLayerNormalization", 1, "epsilon", Wrap::kNothing, skip_layer_normalization<false>},
};

}  // namespace
}  // namespace mote::convert
