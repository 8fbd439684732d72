#include "converter/builders/col2im.h"

#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/movement.h"
#include "converter/builders/window.h"
#include "converter/graph/params.h"
#include "format/linear_generated.h"

namespace mote::convert {

Value project_pixels(Value x, Value matrix, int64_t groups) {
  const Ints ones(x.rank() - 2, 1), zeros(x.rank() - 2, 0);
  return conv(x, reshape(matrix, {constant(ones), shape_of(matrix)}), {}, {{ones, ones, ones, zeros, zeros}, groups});
}

Value col2im_by_scatter(Value columns, const Window& window, const Values& kernel, int64_t groups, const Values& sizes,
                        const Values& crops) {
  const auto rank = static_cast<int64_t>(window.kernel.size());
  Value taps = integer(1);
  for (const Value size : kernel) taps = taps * size;
  Value inner_taps = taps;
  Value pixel = integer(0);
  Value pixels = integer(1);
  Value inside = scalar(Type::kBool, 1);
  for (int64_t axis = 0; axis < rank; ++axis) {
    const Value starts = iota(size_along(columns, 1 + axis)) * integer(window.strides[axis]) - crops[axis];
    Ints later_axes;
    for (int64_t later = 1; later <= rank - axis; ++later) later_axes.push_back(later);
    inner_taps = inner_taps / kernel[axis];
    const Value offsets = modulo(iota(taps) / inner_taps, kernel[axis]) * integer(window.dilations[axis]);
    const Value position = unsqueeze(starts, later_axes) + offsets;
    pixel = pixel * sizes[axis] + position;
    pixels = pixels * sizes[axis];
    inside = inside & greater_equal(position, 0) & less(position, sizes[axis]);
  }
  const Value batch = size_along(columns, 0);
  const Value channels = size_along(columns, -1) / taps;
  const Value rows = merge_axes(columns, 1, 1 + rank);
  const Value by_tap = transpose(split_axis(rows, 2, {groups, taps, channels / integer(groups)}), {1, 3, 0, 2, 4});
  // What is cropped lands on a spare pixel.
  const Value zeros = full(shape({pixels + 1, shape_of(by_tap, 2, 5)}), columns.type(), 0);
  const Value targets = unsqueeze(merge_axes(where(inside, pixel, pixels), 0, rank + 1), {1});
  const Value sums = slice(scatter_nd(zeros, targets, merge_axes(by_tap, 0, 2), Combine::kAdd), 0, 0, pixels);
  return reshape(move_axis(sums, 1, 0), {batch, shape({sizes.begin(), sizes.end()}), channels});
}

Value col2im(Value columns, const Window& window, int64_t groups, const Values& sizes, const Values& crops) {
  if (columns.type() != Type::kFloat32) {
    Values kernel;
    for (const int64_t size : window.kernel) kernel.push_back(integer(size));
    return col2im_by_scatter(columns, window, kernel, groups, sizes, crops);
  }
  const Value image = shape({sizes.begin(), sizes.end()});
  Dims dims = image->sizes ? *image->sizes : unknown_dims(sizes.size());
  if (image.is_constant()) {
    dims = image.array().to_ints();
    if (!all_known(dims)) invalid("the output would have the sizes ", dims);
  }
  dims.insert(dims.begin(), columns.dim(0));
  dims.push_back(dim_quotient(columns.dim(-1), taps_of(window)).value_or(unknown_dim()));
  fb::Col2ImT params;
  params.window = pack_window(window);
  params.groups = static_cast<int32_t>(groups);
  return emit(make_node(slot::col2im_f32,
                        {.columns = columns, .sizes = image, .crops = shape({crops.begin(), crops.end()})}, params),
              Type::kFloat32, dims);
}

}  // namespace mote::convert
