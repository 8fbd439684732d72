// Operators that ONNX has dropped from its default domain, or never had there, but that onnxruntime still runs.
#include "converter/builders/axes.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/builders/window.h"
#include "converter/import/context.h"
#include "converter/lower/fused_activation.h"
#include "runtime/core/tensor.h"

namespace mote::convert {
namespace {

Results named_activation(Context& c) {
  return fused_activation(c.floats(0), c.node.op, {c.real("alpha"), c.real("beta")});
}

Results crop(Context& c) {
  Value x = c[0];
  expect_rank(x, "the input", 4);
  const Ints border = c.integers("border");
  const Ints sizes = c.integers("scale");
  if (border.size() != 4) invalid("border is ", border, " but must give the left, top, right and bottom");
  if (!sizes.empty() && sizes.size() != 2) invalid("scale is ", sizes, " but must give the height and the width");
  for (const int64_t axis : {2, 3}) {
    const Value size = size_along(x, axis);
    const Value start = integer(border[3 - axis]);
    const Value end = sizes.empty() ? size - integer(border[5 - axis]) : start + integer(sizes[axis - 2]);
    require(less_equal(0, start) & less_equal(start, end) & less_equal(end, size), "the crop lies outside the image");
    x = slice(x, axis, start, end);
  }
  return x;
}

Results image_scaler(Context& c) {
  expect_rank(c.floats(0), "the input", 4);
  const Value scaled = c[0] * c.real("scale", 1);
  const std::vector<float> bias = c.reals("bias");
  if (bias.empty()) return scaled;
  require(equal(size_along(scaled, 1), integer(std::ssize(bias))), "bias must have an entry for each channel");
  return scaled + cast(constant({std::ssize(bias), 1, 1}, bias), scaled.type());
}

// Unlike the later version, this one has no epsilon.
Results mean_variance_normalization(Context& c) {
  expect_rank(c.floats(0), "the input", 2, kMaxRank);
  Ints axes = axis_range(0, std::min<int64_t>(c[0].rank(), 4));
  if (!c.flag("across_channels")) axes.erase(axes.begin() + 1);
  const Value centred = c[0] - reduce(Reduction::kMean, c[0], axes);
  if (!c.flag("normalize_variance", true)) return centred;
  return centred / sqrt(reduce(Reduction::kMean, centred * centred, axes));
}

Results same(Context& c) { return c.item(0); }

const OperatorTable kOperators = {
    {"Affine", 1, "alpha beta", Wrap::kInFloat32,
     [](Context& c) -> Results { return affine(c.floats(0), c.real("alpha", 1), c.real("beta", 0)); }},
    {"Crop", 1, "border scale", Wrap::kNothing, crop},
    {"DynamicSlice", 1, "", Wrap::kMovesElements,
     [](Context& c) -> Results { return slice(c[0], c[1], c[2], c.optional(3), {}); }},
    {"ImageScaler", 1, "bias scale", Wrap::kInFloat32, image_scaler},
    {"MeanVarianceNormalization", 1, "across_channels normalize_variance", Wrap::kInFloat32,
     mean_variance_normalization},
    {"MemcpyFromHost", 1, "", Wrap::kNothing, same},
    {"MemcpyToHost", 1, "", Wrap::kNothing, same},
    {"ParametricSoftplus", 1, "alpha beta", Wrap::kInFloat32, named_activation},
    {"Scale", 1, "scale", Wrap::kInFloat32, [](Context& c) -> Results { return c.floats(0) * c.real("scale", 1); }},
    {"ScaledTanh", 1, "alpha beta", Wrap::kInFloat32, named_activation},
};

}  // namespace
}  // namespace mote::convert
