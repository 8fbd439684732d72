// Conv, ConvTranspose and Col2Im.
#include "converter/builders/col2im.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/builders/ranks.h"
#include "converter/builders/window.h"
#include "converter/lower/fused_activation.h"
#include "converter/lower/window_attributes.h"
#include "runtime/core/tensor.h"

namespace mote::convert {
namespace {

Value convolve(const Context& c) {
  ConvFacts facts{read_window_over(c, read_conv_kernel(c), c[0]), read_groups(c)};
  Value x = channels_last(c.floats(0));
  Ints order;
  for (int64_t axis = 2; axis < c[1].rank(); ++axis) order.push_back(axis);
  order.insert(order.end(), {1, 0});
  const Value weights = transpose(c[1], order);
  const Dim outputs = weights.dim(-1);
  if (facts.groups > 1 && x.dim(-1) == facts.groups && weights.dim(-2) == 1 && outputs > facts.groups &&
      outputs % facts.groups == 0 && outputs / facts.groups < 8) {
    // Groups this narrow are faster as a depthwise convolution of repeated channels.
    x = gather(x, iota(outputs) / integer(outputs / facts.groups), -1);
    facts.groups = outputs;
  }
  return channels_first(conv(x, weights, c.optional(2), facts));
}

Results fused_conv(Context& c) {
  const Value y = c.has(3) ? convolve(c) + c[3] : convolve(c);
  return fused_activation(y, c.text("activation", ""), c.reals("activation_params"));
}

// Each input pixel times the weights gives a window of output pixels, and col2im adds those up.
// `pads` takes the place of the attribute, unless it is empty.
Value transposed_conv(const Context& c, Value pads, Value bias) {
  const Window window = read_window(c, read_conv_kernel(c));
  const size_t rank = window.kernel.size();
  const int64_t groups = read_groups(c);
  const AutoPad mode = read_auto_pad(c);
  const Ints extra = c.integers("output_padding", Ints(rank, 0));
  Ints wanted = c.integers("output_shape");
  if (wanted.size() == rank + 2) wanted.erase(wanted.begin(), wanted.begin() + 2);
  if (extra.size() != rank) invalid("output_padding is ", extra, " but must have ", rank, " entries");
  if (!wanted.empty() && wanted.size() != rank)
    invalid("output_shape is ", wanted, " but must have ", rank, " entries");
  if (is_known(c[1].dim(0)) && c[1].dim(0) % groups != 0) {
    invalid(c[1].dim(0), " input channels do not make ", groups, " groups");
  }

  Values sizes, crops;
  for (size_t axis = 0; axis < rank; ++axis) {
    if (extra[axis] < 0 || extra[axis] > INT32_MAX) invalid("output_padding is ", extra, ", which is out of range");
    const Value strided = size_along(c[0], static_cast<int64_t>(2 + axis)) * integer(window.strides[axis]);
    const int64_t overhang = span_of(window, axis) - window.strides[axis] + extra[axis];
    Value size, crop;
    if (!wanted.empty() || mode == AutoPad::kSameUpper || mode == AutoPad::kSameLower) {
      size = wanted.empty() ? strided : integer(wanted[axis]);
      const Value total = maximum(wanted.empty() ? integer(overhang) : strided + integer(overhang) - size, 0);
      crop = (total + (mode == AutoPad::kSameUpper ? 0 : 1)) / 2;
    } else {
      const auto amount = [&](size_t index, int64_t listed) {
        if (mode == AutoPad::kValid) return integer(0);
        return pads ? pick(pads, 0, static_cast<int64_t>(index)) : integer(listed);
      };
      crop = amount(axis, window.pads_before[axis]);
      size = strided + (integer(overhang) - crop - amount(rank + axis, window.pads_after[axis]));
    }
    sizes.push_back(size);
    crops.push_back(crop);
  }

  const Value x = channels_last(c[0]);
  Value y;
  if (groups > 1 && c[1].dim(0) == groups && c[1].dim(1) == 1 && x.dim(-1) == groups && x.rank() < kMaxRank) {
    // Each channel by itself: with the channels side by side, they fill vectors.
    const Value by_tap = transpose(reshape(c[1], {groups, taps_of(window)}), {1, 0});
    y = col2im(merge_axes(unsqueeze(x, {-2}) * by_tap, x.rank() - 1, x.rank() + 1), window, 1, sizes, crops);
  } else {
    const Value depth = size_along(c[1], 0) / integer(groups);
    const Value by_group = reshape(c[1], {groups, depth, size_along(c[1], 1), taps_of(window)});
    const Value matrix = merge_axes(transpose(by_group, {1, 0, 3, 2}), 1, 4);
    y = col2im(project_pixels(x, matrix, groups), window, groups, sizes, crops);
  }
  if (!bias) return channels_first(y);
  if (bias.rank() != 1 || (is_known(bias.dim(0)) && is_known(y.dim(-1)) && bias.dim(0) != y.dim(-1))) {
    invalid("the bias has shape ", describe(bias.dims()), " but there are ", y.dim(-1), " output channels");
  }
  return channels_first(y + bias);
}

Results conv_transpose_with_dynamic_pads(Context& c) {
  require(equal(size_along(c[2], 0), integer(2 * (c[0].rank() - 2))) & greater_equal(c[2], 0),
          "Pads must have two entries for each spatial axis, and none below 0");
  return transposed_conv(c, c[2], c.optional(3));
}

Results columns_to_image(Context& c) {
  if (c[0].rank() != 3 || c[1].rank() != 1 || c[2].rank() != 1) {
    invalid("the input must have rank 3, and image_shape and block_shape rank 1");
  }
  const int64_t rank = rank_like_size(is_known(c[1].dim(0)) ? c[1] : c[2], 0);
  const bool fixed = c[2].is_static();
  const Window window = read_window(c, fixed ? c[2].array().to_ints() : Ints(rank, 1));
  if (std::ssize(window.kernel) != rank) invalid("image_shape and block_shape must be equally long");
  Values sizes, crops, kernel, places;
  Value blocks = integer(1);
  Value taps = integer(1);
  for (int64_t axis = 0; axis < rank; ++axis) {
    sizes.push_back(pick(c[1], 0, axis));
    kernel.push_back(pick(c[2], 0, axis));
    crops.push_back(integer(window.pads_before[axis]));
    const Value span = (kernel[axis] - 1) * integer(window.dilations[axis]) + 1;
    const Value padded = sizes[axis] + integer(window.pads_before[axis] + window.pads_after[axis]);
    places.push_back((padded - span) / integer(window.strides[axis]) + 1);
    blocks = blocks * places[axis];
    taps = taps * kernel[axis];
  }
  require(equal(blocks, size_along(c[0], 2)), "the input's last axis must be the number of blocks in the image");
  const Value by_tap = transpose(split_axis(c[0], 1, {size_along(c[0], 1) / taps, taps}), {0, 3, 2, 1});
  const Value columns = split_axis(merge_axes(by_tap, 2, 4), 1, {places.begin(), places.end()});
  return channels_first(fixed ? col2im(columns, window, 1, sizes, crops)
                              : col2im_by_scatter(columns, window, kernel, 1, sizes, crops));
}

const OperatorTable kOperators = {
    {"Conv", 1, "auto_pad dilations group kernel_shape pads strides", Wrap::kInFloat32,
     [](Context& c) -> Results { return convolve(c); }},
    {"ConvTranspose", 1, "auto_pad dilations group kernel_shape output_padding output_shape pads strides",
     Wrap::kInFloat32, [](Context& c) -> Results { return transposed_conv(c, {}, c.optional(2)); }},
    {"com.microsoft.ConvTransposeWithDynamicPads", 1, "auto_pad dilations group kernel_shape output_padding strides",
     Wrap::kInFloat32, conv_transpose_with_dynamic_pads},
    {"Col2Im", 18, "dilations pads strides", Wrap::kInFloat32, columns_to_image},
    {"com.microsoft.FusedConv", 1, "activation activation_params auto_pad dilations group kernel_shape pads strides",
     Wrap::kInFloat32, fused_conv},
};

}  // namespace
}  // namespace mote::convert
