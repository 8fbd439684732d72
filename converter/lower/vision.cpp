// Operators that sample images at computed places, and that choose among detected boxes.
#include "converter/builders/axes.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/builders/ranks.h"
#include "converter/builders/sampling.h"
#include "converter/builders/wide_types.h"
#include "converter/graph/params.h"
#include "converter/import/context.h"
#include "format/contracts/indexing.h"
#include "format/sampling_generated.h"
#include "runtime/core/tensor.h"

namespace mote::convert {
namespace {

void require_size(Value x, int64_t axis, const Extent& size, const std::string& message) {
  require(equal(size_along(x, axis), size.value), message);
}

Results lower_grid_sample(Context& c) {
  expect_rank(c[0], "the input", 3, kMaxRank);
  expect_rank(c[1], "the grid", c[0].rank());
  const Type type = c[0].type() != Type::kFloat32 && size_of(c[0].type()) > 2 ? Type::kFloat64 : Type::kFloat32;
  const Value x = cast(c[0], type);
  const int64_t spatial = x.rank() - 2;
  require_same_size(x, 0, c[1], 0, "the input and the grid differ in batch size");
  require_size(c[1], -1, spatial, text_of("each point of the grid must have ", spatial, " coordinates"));
  constexpr Filter kFilters[] = {Filter::kLinear, Filter::kNearest, Filter::kCubic, Filter::kLinear, Filter::kCubic};
  const Filter filter = kFilters[c.choice("mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"})];
  const bool align_corners = c.flag("align_corners");
  auto beyond = static_cast<Beyond>(c.choice("padding_mode", {"zeros", "border", "reflection"}));
  if (beyond == Beyond::kMirrorAtCentre && !align_corners) beyond = Beyond::kMirrorAtEdge;

  const Value points = merge_axes(cast(c.floats(1), type), 1, spatial + 1);
  Values coordinates;
  for (int64_t axis = 0; axis < spatial; ++axis) {
    const Value length = cast(size_along(x, axis + 2), type);
    const Value place = pick(points, 2, spatial - 1 - axis) + 1;
    coordinates.push_back(align_corners ? place / 2 * (length - 1) : (place * length - 1) / 2);
  }
  const Value sampled = sample_points(channels_last(x), coordinates, filter, beyond);
  return cast(channels_first(reshape(sampled, {shape_of(c[1], 0, spatial + 1), size_along(x, 1)})), c[0].type());
}

Results lower_affine_grid(Context& c) {
  const Value theta = c.floats(0);
  expect_rank(theta, "theta", 3);
  expect_rank(c[1], "size", 1);
  const int64_t spatial = is_known(c[1].dim(0)) ? c[1].dim(0) - 2 : rank_like_size(theta, 1);
  if (spatial != 2 && spatial != 3) invalid("theta must be [N, 2, 3] or [N, 3, 4], with a size of 4 or 5 entries");
  require_size(theta, 1, spatial, "theta does not fit the size");
  require_size(theta, 2, spatial + 1, "theta does not fit the size");
  // Column j of theta, as [N, 1..., spatial].
  const auto column = [&](int64_t j) { return unsqueeze(pick(theta, 2, j), axis_range(1, spatial + 1)); };
  Value grid = column(spatial);
  for (int64_t axis = 0; axis < spatial; ++axis) {
    const Value count = pick(c[1], 0, axis + 2);
    const Value length = cast(count, theta.type());
    const Value twice = cast(iota(count), theta.type()) * 2;
    const Value place = (c.flag("align_corners") ? twice / maximum(length - 1, 1) : (twice + 1) / length) - 1;
    grid = grid + with_trailing_axes(place, spatial - axis) * column(spatial - 1 - axis);
  }
  return grid;
}

// `corner` and `size` are [R, 2], as x and then y.
Value pool_regions(Value x, Value corner, Value size, Value images, const fb::RegionPoolT& params) {
  const Value regions = concat({flip(corner, 1), flip(size, 1)}, 1);
  const Node node =
      make_node(x.type() == Type::kFloat64 ? slot::region_pool_f64 : slot::region_pool_f32,
                {.x = channels_last(x), .regions = regions, .images = cast(images, Type::kInt64)}, params);
  return channels_first(emit(node, x.type(), {corner.dim(0), params.height, params.width, x.dim(1)}));
}

int32_t within(int64_t value, const char* name, int64_t lowest, int64_t highest) {
  if (value < lowest || value > highest) invalid(name, " must be from ", lowest, " to ", highest, ", not ", value);
  return static_cast<int32_t>(value);
}

Results lower_roi_align(Context& c) {
  expect_rank(c.floats(0), "the input", 4);
  expect_rank(c[1], "rois", 2);
  require_size(c[1], 1, 4, "each region must have 4 coordinates");
  fb::RegionPoolT params;
  params.mode =
      c.choice("mode", {"avg", "max", "AVG", "MAX"}) % 2 == 0 ? fb::RegionMode::Mean : fb::RegionMode::LargestCorner;
  params.height = within(c.integer("output_height", 1), "output_height", 1, INT32_MAX);
  params.width = within(c.integer("output_width", 1), "output_width", 1, INT32_MAX);
  params.samples = within(std::max<int64_t>(c.integer("sampling_ratio", 0), 0), "sampling_ratio", 0, 1 << 14);
  const char* transformation = "coordinate_transformation_mode";
  const bool half_pixel = (c.opset >= 16 || c.attribute(transformation) != nullptr) &&
                          c.choice(transformation, {"half_pixel", "output_half_pixel"}) == 0;
  const Value boxes = c[1] * c.real("spatial_scale", 1) - (half_pixel ? 0.5 : 0);
  const Value corner = slice(boxes, 1, 0, 2);
  const Value size = slice(boxes, 1, 2, 4) - corner;
  return pool_regions(c[0], corner, half_pixel ? size : maximum(size, 1), c[2], params);
}

Results lower_max_roi_pool(Context& c) {
  expect_rank(c.floats(0), "the input", 4);
  expect_rank(c[1], "rois", 2);
  require_size(c[1], 1, 5, "each region must have an image number and 4 coordinates");
  const Ints bins = c.integers("pooled_shape");
  if (bins.size() != 2) invalid("pooled_shape must have 2 entries, not ", bins);
  fb::RegionPoolT params;
  params.mode = fb::RegionMode::LargestPixel;
  params.height = within(bins[0], "pooled_shape", 1, INT32_MAX);
  params.width = within(bins[1], "pooled_shape", 1, INT32_MAX);
  params.samples = 1;
  const Value scaled = slice(c[1], 1, 1, 5) * c.real("spatial_scale", 1);
  const Value boxes = sign(scaled) * floor(abs(scaled) + 0.5);
  const Value corner = slice(boxes, 1, 0, 2);
  return pool_regions(c[0], corner, maximum(slice(boxes, 1, 2, 4) - corner + 1, 1), pick(c[1], 1, 0), params);
}

// Where, along one axis, an ordinary convolution would read for each tap and output pixel: [K, P].
Value regular_places(const Context& c, int64_t axis) {
  const int64_t spatial = c[0].rank() - 2;
  const auto setting = [&](const char* name, int64_t count, int64_t lowest) {
    const Ints list = c.integers(name, Ints(count, lowest));
    if (std::ssize(list) != count) invalid(name, " must have ", count, " entries, not ", list);
    for (const int64_t value : list) within(value, name, lowest, INT32_MAX);
    return list;
  };
  const Ints pads = setting("pads", 2 * spatial, 0);
  const auto stride = static_cast<double>(setting("strides", spatial, 1)[axis]);
  const auto dilation = static_cast<double>(setting("dilations", spatial, 1)[axis]);
  const Value room = size_along(c[0], axis + 2) + static_cast<double>(pads[axis] + pads[axis + spatial]) -
                     (size_along(c[1], axis + 2) - 1) * dilation - 1;
  require_size(c[2], axis + 2, room / stride + 1, "the offsets do not have the size of the output");
  const auto flat_positions = [&](Value x) {
    const Value positions = expand(positions_along(x, axis + 2), shape_of(x, 2, x.rank()));
    return merge_axes(positions, 0, spatial);
  };
  const Value taps = unsqueeze(flat_positions(c[1]), {1}) * dilation - static_cast<double>(pads[axis]);
  return cast(taps + flat_positions(c[2]) * stride, c[0].type());
}

// Samples every tap of every output pixel, and multiplies by the weights.
Results lower_deform_conv(Context& c) {
  const Value x = c.floats(0);
  const Value weights = c[1];
  expect_rank(x, "the input", 3, kMaxRank - 1);
  expect_rank(weights, "the weights", x.rank());
  expect_rank(c[2], "the offsets", x.rank());
  const int64_t spatial = x.rank() - 2;
  const int64_t groups = within(c.integer("group", 1), "group", 1, INT32_MAX);
  const int64_t offset_groups = within(c.integer("offset_group", 1), "offset_group", 1, INT32_MAX);
  const Value batch = size_along(x, 0);
  const Value planes = batch * static_cast<double>(offset_groups);
  const Value plane_channels = size_along(x, 1) / static_cast<double>(offset_groups);
  const Value taps = size_between(weights, 2, x.rank());
  const Value pixels = size_between(c[2], 2, x.rank());
  require_size(x, 1, size_along(weights, 1) * static_cast<double>(groups),
               "the weights do not fit the input's channels");

  const Value offsets = reshape(c[2], {planes, taps, spatial, pixels});
  Values coordinates;
  for (int64_t axis = 0; axis < spatial; ++axis) {
    coordinates.push_back(merge_axes(pick(offsets, 2, axis) + regular_places(c, axis), 1, 3));
  }
  const Value images = channels_last(reshape(x, {planes, plane_channels, shape_of(x, 2, x.rank())}));
  Value sampled = sample_points(images, coordinates, Filter::kLinear, Beyond::kZeros);
  if (c.has(4)) sampled = sampled * reshape(c[4], {planes, taps * pixels, 1});

  sampled = transpose(reshape(sampled, {batch, offset_groups, taps, pixels, plane_channels}), {0, 3, 1, 4, 2});
  const Value depth = size_between(weights, 1, x.rank());
  const Value patches = transpose(reshape(sampled, {batch * pixels, groups, depth}), {1, 0, 2});
  const Value filters = reshape(weights, {groups, size_along(weights, 0) / static_cast<double>(groups), depth});
  const Value matrices = transpose(filters, {0, 2, 1});
  Value y = transpose(matmul(patches, groups == 1 ? squeeze(matrices, {0}) : matrices), {1, 0, 2});
  y = reshape(y, {batch, shape_of(c[2], 2, x.rank()), size_along(weights, 0)});
  return channels_first(c.has(3) ? y + c[3] : y);
}

Results lower_non_max_suppression(Context& c) {
  expect_rank(c[0], "boxes", 3);
  expect_rank(c[1], "scores", 3);
  require_size(c[0], 2, 4, "each box must have 4 coordinates");
  const Value a = slice(c[0], 2, 0, 2);
  const Value b = slice(c[0], 2, 2, 4);
  const Value boxes =
      concat(c.flag("center_point_box") ? Values{a - b / 2, a + b / 2} : Values{minimum(a, b), maximum(a, b)}, 2);
  const Value most = c.has(2) ? c[2] : scalar(Type::kInt64, 0);
  const Value overlap = c.has(3) ? c[3] : scalar(Type::kFloat32, 0);
  const Node node =
      make_node(slot::suppress_overlaps_f32,
                {.boxes = boxes, .scores = c[1], .most = most, .overlap = overlap, .threshold = c.optional(4)});
  const Value kept = emit(node, Type::kInt32, {c[1].dim(0), c[1].dim(1), unknown_dim()});
  const Value flat = merge_axes(kept, 0, 3);
  const Value places = unsqueeze(true_positions(greater_equal(flat, 0)), {1});
  const Value lists = places / size_along(kept, 2);
  const Value classes = size_along(kept, 1);
  return concat({lists / classes, modulo(lists, classes), cast(gather(flat, places), Type::kInt64)}, 1);
}

const OperatorTable kOperators = {
    {"GridSample", 16, "mode padding_mode align_corners", Wrap::kNothing, lower_grid_sample},
    {"AffineGrid", 20, "align_corners", Wrap::kInFloat32, lower_affine_grid},
    {"RoiAlign", 10, "mode output_height output_width sampling_ratio spatial_scale coordinate_transformation_mode",
     Wrap::kInFloat32, lower_roi_align},
    {"MaxRoiPool", 1, "pooled_shape spatial_scale", Wrap::kInFloat32, lower_max_roi_pool},
    {"DeformConv", 19, "dilations group kernel_shape offset_group pads strides", Wrap::kInFloat32, lower_deform_conv},
    {"NonMaxSuppression", 10, "center_point_box", Wrap::kInFloat32, lower_non_max_suppression},
};

}  // namespace
}  // namespace mote::convert
