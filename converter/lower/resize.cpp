// Resize and Upsample, one axis at a time. Tables of source indices and weights are shape arithmetic, so they are
// folded at conversion or worked out once for each input shape.
#include <algorithm>
#include <cmath>

#include "converter/builders/axes.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/builders/sampling.h"
#include "converter/graph/symbols.h"
#include "converter/import/context.h"
#include "runtime/core/tensor.h"

namespace mote::convert {
namespace {

enum class Rounding : uint8_t { kHalfDown, kHalfUp, kFloor, kCeil, kCeilWhenShrinking };
enum class Mapping : uint8_t {
  kHalfPixel,
  kHalfPixelSymmetric,
  kPytorchHalfPixel,
  kAlignCorners,
  kAsymmetric,
  kHalfPixelForNearest,
  kCrop
};

// The defaults are those of Upsample, and of Resize before opset 11.
struct Method {
  Filter filter = Filter::kNearest;
  Mapping mapping = Mapping::kAsymmetric;
  Rounding rounding = Rounding::kCeilWhenShrinking;
  bool antialias = false;
  bool exclude_outside = false;
  double cubic_a = 0;
  double extrapolation = 0;
};

// What happens to one axis. All the values are scalars.
struct Stretch {
  int64_t axis = 0;
  // Lengths, as int64.
  Value from;
  Value to;
  // The scale is their quotient. Kept apart, they give coordinates that are exact wherever rounding could tie.
  Value numerator;
  Value denominator;
  // The scale, where it is certain to be a whole number; otherwise 0.
  int64_t whole_scale = 0;
  // The region that kCrop takes.
  Value start;
  Value end;
};

Stretch stretch_by_scale(Value x, int64_t axis, Value scale) {
  require(greater(scale, 0), "the scales must be positive");
  scale = cast(scale, Type::kFloat32);
  Stretch stretch{
      .axis = axis, .from = size_along(x, axis), .numerator = scale, .denominator = scalar(scale.type(), 1)};
  const double known = scale.scalar().value_or(0);
  if (known >= 1 && known <= INT32_MAX && known == std::floor(known)) {
    stretch.whole_scale = static_cast<int64_t>(known);
    stretch.to = stretch.from * known;
  } else {
    // In float32, as exporters expect: 10 times the float nearest to 0.7 is 7.
    stretch.to = cast(cast(stretch.from, scale.type()) * scale, Type::kInt64);
  }
  return stretch;
}

Stretch stretch_to_size(Value x, int64_t axis, Value size) {
  require(greater_equal(size, 0), "the sizes must not be negative");
  const Value from = size_along(x, axis);
  Stretch stretch{axis, from, size, cast(size, Type::kFloat64), cast(from, Type::kFloat64)};
  if (size->sizes && size->sizes->size() == 1 && is_symbol(size->sizes->front())) {
    stretch.whole_scale = std::max<Dim>(dim_quotient(size->sizes->front(), x.dim(axis)).value_or(0), 0);
  } else if (size.is_constant() && x.dim(axis) > 0 && size.array().to_ints()[0] % x.dim(axis) == 0) {
    stretch.whole_scale = size.array().to_ints()[0] / x.dim(axis);
  }
  return stretch;
}

// Gives every axis the smallest, or the largest, of their scales.
void keep_aspect_ratio(std::vector<Stretch>& stretches, bool largest) {
  Value scale;
  for (const Stretch& stretch : stretches) {
    const Value own = stretch.numerator / stretch.denominator;
    scale = !scale ? own : largest ? maximum(scale, own) : minimum(scale, own);
  }
  for (Stretch& stretch : stretches) {
    stretch = {stretch.axis, stretch.from, cast(scale * stretch.denominator + 0.5, Type::kInt64), scale,
               scalar(scale.type(), 1)};
  }
}

// Where along the input's axis each output index lies.
Value source_coordinates(const Stretch& s, Mapping mapping, Type type) {
  const Value index = cast(iota(s.to), type);
  const Value from = cast(s.from, type);
  const Value numerator = cast(s.numerator, type);
  const Value denominator = cast(s.denominator, type);
  const Value length = cast(s.to, type);
  const auto centres = [&] { return (index + 0.5) * denominator / numerator; };
  switch (mapping) {
    case Mapping::kHalfPixel:
      return centres() - 0.5;
    case Mapping::kHalfPixelSymmetric:
      return from / 2 * (1 - length / (from * numerator / denominator)) + centres() - 0.5;
    case Mapping::kPytorchHalfPixel:
      return where(greater(s.to, 1), centres() - 0.5, 0);
    case Mapping::kAlignCorners:
      return where(greater(s.to, 1), index * (from - 1) / (length - 1), 0);
    case Mapping::kAsymmetric:
      return index * denominator / numerator;
    case Mapping::kHalfPixelForNearest:
      return centres();
    case Mapping::kCrop:
      break;
  }
  const Value start = cast(s.start, type);
  const Value end = cast(s.end, type);
  return where(greater(s.to, 1), start * (from - 1) + index * (end - start) * (from - 1) / (length - 1),
               (start + end) * (from - 1) / 2);
}

Value clamp_to_axis(Value indices, Value length) { return maximum(minimum(indices, length - 1), 0); }

Value nearest_indices(Value coordinates, const Stretch& s, Rounding rounding) {
  if (rounding == Rounding::kCeilWhenShrinking) {
    return cast(where(less(s.numerator, s.denominator), ceil(coordinates), floor(coordinates)), Type::kInt64);
  }
  const Value whole = rounding == Rounding::kHalfDown ? ceil(coordinates - 0.5)
                      : rounding == Rounding::kHalfUp ? floor(coordinates + 0.5)
                      : rounding == Rounding::kFloor  ? floor(coordinates)
                                                      : ceil(coordinates);
  return cast(whole, Type::kInt64);
}

Value interpolate(Value x, const Stretch& s, Value coordinates, const Method& method) {
  const Type type = coordinates.type();
  const Value scale = cast(s.numerator / s.denominator, type);
  // An empty result has no scale worth the name.
  const Value shrink = method.antialias ? where(less(scale, 1) & greater(s.to, 0), scale, 1) : scalar(type, 1);
  const Value reach = cast(ceil((method.filter == Filter::kLinear ? 1 : 2) / shrink), Type::kInt64);
  const Value centres = unsqueeze(coordinates, {1});
  const Value taps = cast(floor(centres), Type::kInt64) + (iota(reach * 2) + (1 - reach));
  Value weights = filter_weight(method.filter, abs(cast(taps, type) - centres) * shrink, method.cubic_a);
  Value indices = clamp_to_axis(taps, s.from);
  if (method.exclude_outside) {
    weights = where(equal(indices, taps), weights, 0);
    indices = taps;
  }
  if (method.exclude_outside || method.antialias) weights = weights / reduce(Reduction::kSum, weights, {1});
  if (method.mapping != Mapping::kCrop) {
    // An axis that turns out not to change must not mix neighbours, even with a weight of zero: they may be infinite.
    indices = where(equal(scale, 1) & equal(weights, 0), -1, indices);
  }
  return resample(x, s.axis, indices, weights);
}

Value resize_axis(Value x, const Stretch& s, const Method& method) {
  // Nearest neighbours are chosen in the precision that the scale was given in.
  const Type type = method.filter == Filter::kNearest ? s.numerator.type() : Type::kFloat64;
  const Value coordinates = source_coordinates(s, method.mapping, type);
  if (method.filter != Filter::kNearest) return interpolate(x, s, coordinates, method);
  return gather(x, clamp_to_axis(nearest_indices(coordinates, s, method.rounding), s.from), s.axis);
}

Value extrapolate(Value y, const std::vector<Stretch>& stretches, const Method& method) {
  for (const Stretch& s : stretches) {
    const Value coordinates = source_coordinates(s, method.mapping, Type::kFloat64);
    const Value outside = less(coordinates, 0) | greater(coordinates, cast(s.from - 1, Type::kFloat64));
    y = where(with_trailing_axes(outside, y.rank() - 1 - s.axis), method.extrapolation, y);
  }
  return y;
}

bool only_repeats(Value x, const std::vector<Stretch>& stretches, const Method& method) {
  const bool to_centres = method.mapping <= Mapping::kPytorchHalfPixel && method.rounding <= Rounding::kHalfUp;
  const bool to_corners = method.mapping == Mapping::kAsymmetric &&
                          (method.rounding == Rounding::kFloor || method.rounding == Rounding::kCeilWhenShrinking);
  return method.filter == Filter::kNearest && (to_centres || to_corners) &&
         x.dims().size() + stretches.size() <= kMaxRank &&
         std::all_of(stretches.begin(), stretches.end(), [](const Stretch& s) { return s.whole_scale > 0; });
}

// The usual upsampling is one strided copy, with no tables. `stretches` are in the order of their axes.
Value repeat_elements(Value x, const std::vector<Stretch>& stretches) {
  Ints new_axes;
  Ints repeats(x.dims().size() + stretches.size(), 1);
  std::vector<Extent> sizes;
  for (int64_t axis = 0; axis < x.rank(); ++axis) sizes.emplace_back(size_along(x, axis));
  for (const Stretch& s : stretches) {
    new_axes.push_back(s.axis + 1 + static_cast<int64_t>(new_axes.size()));
    repeats[new_axes.back()] = s.whole_scale;
    sizes[s.axis] = s.to;
  }
  return reshape(expand(unsqueeze(x, new_axes), constant(repeats)), shape(sizes));
}

// A fixed size for an axis whose length varies is most often an image being reduced for a network.
bool probably_shrinks(const Stretch& s) {
  const std::optional<double> scale = (s.numerator / s.denominator).scalar();
  return scale ? *scale < 1 : s.to.is_constant();
}

Value resize_axes(Value x, const std::vector<Stretch>& stretches, const Method& method) {
  Value y = x;
  if (method.filter != Filter::kNearest) {
    y = cast(x, size_of(x.type()) <= 2 || x.type() == Type::kFloat32 ? Type::kFloat32 : Type::kFloat64);
  }
  // Later axes have shorter runs to work on, so they go while the tensor is smallest.
  std::vector<Stretch> growing;
  for (const Stretch& s : stretches) {
    if (probably_shrinks(s)) {
      y = resize_axis(y, s, method);
    } else {
      growing.insert(growing.begin(), s);
    }
  }
  for (const Stretch& s : growing) y = resize_axis(y, s, method);
  if (method.mapping == Mapping::kCrop) y = extrapolate(y, stretches, method);
  return cast(is_float(y.type()) && !is_float(x.type()) ? round(y) : y, x.type());
}

Value resize(Value x, std::vector<Stretch> stretches, const Method& method) {
  std::erase_if(stretches, [&](const Stretch& s) {
    return s.whole_scale == 1 && (method.mapping != Mapping::kCrop || (s.start.scalar() == 0 && s.end.scalar() == 1));
  });
  if (stretches.empty()) return x;
  std::sort(stretches.begin(), stretches.end(), [](const Stretch& a, const Stretch& b) { return a.axis < b.axis; });
  if (!only_repeats(x, stretches, method)) return resize_axes(x, stretches, method);
  if (x.rank() < 3 || stretches.front().axis < 2) return repeat_elements(x, stretches);
  // Channels-last, as the convolutions around it are. The layout pass does as much for the other methods.
  for (Stretch& s : stretches) --s.axis;
  return channels_first(repeat_elements(channels_last(x), stretches));
}

Value entry(Value list, const char* name, size_t count, size_t index) {
  expect_rank(list, name, 1);
  require(equal(size_along(list, 0), static_cast<double>(count)), text_of(name, " must have ", count, " entries"));
  return pick(list, 0, static_cast<int64_t>(index));
}

std::vector<Stretch> stretches_from(Value x, const Ints& axes, Value scales, Value sizes) {
  std::vector<Stretch> stretches;
  uint32_t seen = 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = x.axis(axes[i]);
    if ((seen >> axis & 1) != 0) invalid("the axes ", axes, " repeat");
    seen |= 1U << axis;
    stretches.push_back(sizes ? stretch_to_size(x, axis, cast(entry(sizes, "sizes", axes.size(), i), Type::kInt64))
                              : stretch_by_scale(x, axis, entry(scales, "scales", axes.size(), i)));
  }
  return stretches;
}

Results lower_upsample(Context& c) {
  Value scales;
  if (c.opset < 7 && c.attribute("scales") == nullptr) {
    scales = constant<float>({4}, {1, 1, c.real("height_scale"), c.real("width_scale")});
  } else if (c.opset < 9) {
    scales = constant({static_cast<int64_t>(c.reals("scales").size())}, c.reals("scales"));
  } else {
    scales = c.floats(1);
  }
  const Method method{c.choice("mode", {"nearest", "linear", "bilinear"}) == 0 ? Filter::kNearest : Filter::kLinear};
  return resize(c[0], stretches_from(c[0], axis_range(0, c[0].rank()), scales, {}), method);
}

Method method_of(const Context& c) {
  return {
      static_cast<Filter>(c.choice("mode", {"nearest", "linear", "cubic"})),
      static_cast<Mapping>(c.choice("coordinate_transformation_mode",
                                    {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                     "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"})),
      static_cast<Rounding>(c.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
      c.flag("antialias"),
      c.flag("exclude_outside"),
      c.real("cubic_coeff_a", -0.75F),
      c.real("extrapolation_value", 0),
  };
}

Results lower_resize(Context& c) {
  const Value x = c[0];
  const Method method = method_of(c);
  // Before opset 13, an empty tensor stands for an input that is left out.
  const auto given = [&](size_t input) { return c.has(input) && dim_product(c[input].dims()) != 0; };
  if (!given(2) && !given(3)) invalid("either scales or sizes must be given");
  if (given(2) && given(3) && all_known(c[2].dims())) invalid("scales and sizes must not both be given");
  const Ints axes = c.integers("axes", axis_range(0, x.rank()));
  std::vector<Stretch> stretches = stretches_from(x, axes, c.optional(2), given(3) ? c[3] : Value());
  const int policy = c.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (given(3) && policy != 0) keep_aspect_ratio(stretches, policy == 2);
  for (size_t i = 0; method.mapping == Mapping::kCrop && i < axes.size(); ++i) {
    stretches[i].start = given(1) ? entry(c.floats(1), "roi", 2 * axes.size(), i) : scalar(Type::kFloat32, 0);
    stretches[i].end = given(1) ? entry(c[1], "roi", 2 * axes.size(), axes.size() + i) : scalar(Type::kFloat32, 1);
  }
  return resize(x, stretches, method);
}

const OperatorTable kOperators = {
    {"Upsample", 1, "mode scales height_scale width_scale", Wrap::kMovesElements, lower_upsample},
    {"Resize", 10, "mode", Wrap::kMovesElements, lower_upsample},
    {"Resize", 11,
     "mode coordinate_transformation_mode nearest_mode antialias exclude_outside cubic_coeff_a extrapolation_value "
     "axes keep_aspect_ratio_policy",
     Wrap::kMovesElements, lower_resize},
};

}  // namespace
}  // namespace mote::convert
