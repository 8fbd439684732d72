// Random operators, all made from uniform numbers.
#include <bit>
#include <numbers>

#include "converter/builders/axes.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/builders/wide_types.h"
#include "converter/graph/params.h"
#include "converter/import/context.h"
#include "format/contracts/indexing.h"
#include "format/sampling_generated.h"

namespace mote::convert {
namespace {

// The shape of a draw, and the node's seed.
struct Draw {
  Value sizes;
  Dims dims;
  uint32_t seed;
};

uint32_t seed_of(const Context& c) { return std::bit_cast<uint32_t>(c.real("seed", 0)); }

Draw draw_like(Value x, uint32_t seed) { return {shape_of(x), x.dims(), seed}; }

// In [0, 1), as float64 for that type and as float32 for any other.
Value uniform(const Draw& draw, Type type) {
  if (type == Type::kFloat64) {
    const Value coarse = cast(uniform(draw, Type::kFloat32), type);
    return coarse + cast(uniform(draw, Type::kFloat32), type) * 0x1p-24;
  }
  fb::RandomT params;
  params.seed = draw.seed;
  return emit(make_node(slot::random_f32, {.sizes = draw.sizes}, params), Type::kFloat32, draw.dims);
}

Value uniform_between(const Context& c, const Draw& draw, Type type) {
  const double low = c.real("low", 0);
  return uniform(draw, type) * (c.real("high", 1) - low) + low;
}

// The Box-Muller transform.
Value normal(const Context& c, const Draw& draw, Type type) {
  const Value radius = sqrt(-2 * log(1 - uniform(draw, type)));
  const Value angle = uniform(draw, type) * (2 * std::numbers::pi);
  return radius * cos(angle) * c.real("scale", 1) + c.real("mean", 0);
}

template <Value (*kDistribution)(const Context&, const Draw&, Type), bool kLikeInput>
Results lower_distribution(Context& c) {
  const Type type = c.type("dtype", kLikeInput ? c[0].type() : Type::kFloat32);
  if (!is_float(type)) invalid("dtype must be a float type, not ", type);
  const Ints dims = c.integers("shape");
  for (const int64_t dim : dims) {
    if (dim < 0) invalid("the shape ", dims, " has a negative dimension");
  }
  const Draw draw = kLikeInput ? draw_like(c[0], seed_of(c)) : Draw{constant(dims), dims, seed_of(c)};
  return cast(kDistribution(c, draw, type), type);
}

Results lower_bernoulli(Context& c) {
  const Value chance = for_arithmetic(c.floats(0));
  return cast(less(uniform(draw_like(chance, seed_of(c)), chance.type()), chance), c.type("dtype", c[0].type()));
}

Results lower_multinomial(Context& c) {
  expect_rank(c.floats(0), "the input", 2);
  const int64_t samples = c.integer("sample_size", 1);
  if (samples < 0) invalid("sample_size must not be negative");
  const Value logits = cast(c[0], Type::kFloat64);
  const Value running = unsqueeze(cumulative_sum(exp(logits - reduce(Reduction::kMax, logits, {1})), 1), {1});
  const Draw draw{shape({size_along(logits, 0), samples, 1}), {logits.dim(0), samples, 1}, seed_of(c)};
  const Value mark = uniform(draw, Type::kFloat64) * gather(running, constant(Ints{-1}), 2);
  const Value first_beyond = arg_extreme(greater(running, mark), 2, true);
  return cast(squeeze(first_beyond, {2}), c.type("dtype", Type::kInt32));
}

Results lower_dropout(Context& c) {
  const Value x = c.floats(0);
  if (!c.has(2) || c[2].scalar() == 0 || (c.has(1) && c[1].scalar() == 0)) {
    if (!c.wants(1)) return x;
    return Values{x, full(shape_of(x), c.opset < 10 ? x.type() : Type::kBool, 1)};
  }
  const Value wide = for_arithmetic(x);
  const Value given = c.has(1) ? cast(as_scalar(c[1]), wide.type()) : scalar(wide.type(), 0.5);
  const Value ratio = where(as_scalar(c[2]), given, 0);
  require(greater_equal(ratio, 0) & less(ratio, 1), "the ratio must be at least 0 and less than 1");
  const auto seed = static_cast<uint32_t>(c.integer("seed", 0));
  const Value kept = greater_equal(uniform(draw_like(x, seed), wide.type()), ratio);
  return Values{cast(wide * cast(kept, wide.type()) * (1 / (1 - ratio)), x.type()), kept};
}

const OperatorTable kOperators = {
    {"RandomUniform", 1, "dtype high low seed shape", Wrap::kNothing, lower_distribution<uniform_between, false>},
    {"RandomUniformLike", 1, "dtype high low seed", Wrap::kNothing, lower_distribution<uniform_between, true>},
    {"RandomNormal", 1, "dtype mean scale seed shape", Wrap::kNothing, lower_distribution<normal, false>},
    {"RandomNormalLike", 1, "dtype mean scale seed", Wrap::kNothing, lower_distribution<normal, true>},
    {"Bernoulli", 15, "dtype seed", Wrap::kNothing, lower_bernoulli},
    {"Multinomial", 7, "dtype sample_size seed", Wrap::kNothing, lower_multinomial},
    {"Dropout", 1, "ratio is_test consumed_inputs", Wrap::kNothing, lower_dropout},
    {"Dropout", 12, "seed", Wrap::kNothing, lower_dropout},
};

}  // namespace
}  // namespace mote::convert
