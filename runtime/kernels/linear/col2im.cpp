// Sums overlapping windows into an image: the second half of a transposed convolution. Inputs: columns
// [N, places..., groups * taps * channels of a group]; the image's sizes; and how much to crop from the start of each.
#include "format/linear_generated.h"
#include "runtime/core/params.h"
#include "runtime/kernels/linear/results.h"

namespace mote {
namespace {

bool prepare(Step& step) {
  const auto* params = checked_params<fb::Col2Im>(step);
  if (params == nullptr) return false;
  const auto& axes = *params->window()->axes();
  const Tensor& columns = step.in(0);
  if (axes.size() < 1 || axes.size() > kMaxRank - 2 || params->groups() < 1) return step.malformed();
  if (!step.expect(0, Type::kFloat32, static_cast<int>(axes.size()) + 2) ||
      !step.expect_count(1, Type::kInt64, axes.size()) || !step.expect_count(2, Type::kInt64, axes.size()) ||
      !step.read(1)) {
    return false;
  }
  Shape shape;
  shape.push(columns.dims[0]);
  int32_t channels = columns.dim_from_end(0);
  for (uint32_t index = 0; index < axes.size(); ++index) {
    const fb::WindowAxis& axis = *axes[index];
    if (axis.kernel() < 1 || axis.stride() < 1 || axis.dilation() < 1) return step.malformed();
    if (channels % axis.kernel() != 0) return step.fail("the columns % do not hold whole windows", columns);
    channels /= axis.kernel();
    shape.push(step.in(1).as<int64_t>()[index]);
  }
  if (channels % params->groups() != 0) return step.malformed();
  if (!prepare_chain(step, Type::kFloat32, shape.push(channels))) return false;
  const Tensor& out = step.out();
  if (out.count() == 0) return true;
  step.needs.tiles = static_cast<uint32_t>(out.count(0, out.rank - 2));
  return TileResults::reserve(step, out.count(out.rank - 2, out.rank));
}

// Adds up one output row, in order of taps.
struct RowSum {
  // `place` and `tap` number the window and its tap over the axes before `index`.
  void add(uint32_t index, size_t place, size_t tap) const {
    const fb::WindowAxis& axis = *axes[index];
    const int64_t places = columns.dims[1 + index];
    // Clamping keeps the arithmetic below from overflowing.
    const int64_t crop = min<int64_t>(max<int64_t>(crops[index], INT32_MIN), INT32_MAX);
    for (int32_t k = 0; k < axis.kernel(); ++k) {
      const int64_t start = int64_t{k} * axis.dilation() - crop;
      if (index + 1 < axes.size()) {
        const int64_t distance = position[index] - start;
        if (distance < 0 || distance % axis.stride() != 0 || distance / axis.stride() >= places) continue;
        add(index + 1, place * places + distance / axis.stride(), tap * axis.kernel() + k);
        continue;
      }
      for (int64_t i = 0, x = start; i < places && x < width; ++i, x += axis.stride()) {
        if (x >= 0) add_pixel(place * places + i, tap * axis.kernel() + k, static_cast<size_t>(x));
      }
    }
  }

  void add_pixel(size_t place, size_t tap, size_t x) const {
    const size_t length = columns.dim_from_end(0);
    for (size_t group = 0; group < groups; ++group) {
      const float* from = columns.as<float>() + place * length + group * (length / groups) + tap * group_channels;
      float* to = row + (x * groups + group) * group_channels;
      size_t c = 0;
      for (; c + kLanes <= group_channels; c += kLanes) store(to + c, load(to + c) + load(from + c));
      for (; c < group_channels; ++c) to[c] += from[c];
    }
  }

  const flatbuffers::Vector<const fb::WindowAxis*>& axes;
  const Tensor& columns;
  const int64_t* crops;
  size_t groups;
  size_t group_channels;
  int64_t width;
  float* row = nullptr;
  int32_t position[kMaxRank] = {};
};

bool run(const Step& step, uint32_t begin, uint32_t end) {
  const auto& params = params_of<fb::Col2Im>(step);
  const Tensor& out = step.out();
  const size_t length = out.count(out.rank - 2, out.rank);
  const size_t groups = params.groups();
  TileResults results(step, length);
  RowSum sum{*params.window()->axes(),     step.in(0),         step.in(2).as<int64_t>(), groups,
             out.dim_from_end(0) / groups, out.dim_from_end(1)};
  for (uint32_t tile = begin; tile < end; ++tile) {
    size_t image = tile;
    for (int axis = out.rank - 3; axis >= 1; --axis) {
      sum.position[axis - 1] = static_cast<int32_t>(image % out.dims[axis]);
      image /= out.dims[axis];
    }
    sum.row = results.at(tile * length);
    __builtin_memset(sum.row, 0, length * sizeof(float));
    sum.add(0, image, 0);
    results.finish(tile * length, length);
  }
  return true;
}

}  // namespace

MOTE_KERNEL(col2im_f32, prepare, run);

}  // namespace mote
