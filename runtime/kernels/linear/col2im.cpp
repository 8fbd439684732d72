// Sums overlapping windows into an image: the second half of a transposed convolution.
#include "runtime/kernels/linear/results.h"

namespace mote {
namespace {

bool prepare(Step& step) {
  const auto* params = checked_params(step, kCol2Im);
  if (params == nullptr) return false;
  const auto& axes = *params->window()->axes();
  const Tensor& columns = step.in(kCol2Im.columns);
  if (axes.size() < 1 || axes.size() > kMaxRank - 2 || params->groups() < 1) return step.malformed();
  if (!step.expect(kCol2Im.columns, Type::kFloat32, static_cast<int>(axes.size()) + 2) ||
      !step.expect_count(kCol2Im.sizes, Type::kInt64, axes.size()) ||
      !step.expect_count(kCol2Im.crops, Type::kInt64, axes.size()) || !step.read(kCol2Im.sizes)) {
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
    shape.push(step.in(kCol2Im.sizes).as<int64_t>()[index]);
  }
  if (channels % params->groups() != 0) return step.malformed();
  if (!prepare_chain(step, Type::kFloat32, shape.push(channels))) return false;
  const Tensor& out = step.out();
  if (out.count() == 0) return true;
  step.needs.tiles = static_cast<uint32_t>(out.count(0, out.rank - 2));
  return TileResults::reserve(step, out.count(out.rank - 2, out.rank));
}

// Adds `count` runs of `length` floats.
MOTE_NOINLINE void add_runs(const float* from, size_t from_step, float* to, size_t to_step, size_t count,
                            size_t length) {
  for (; count > 0; --count, from += from_step, to += to_step) {
    size_t at = 0;
    for (; at + kLanes <= length; at += kLanes) store(to + at, load(to + at) + load(from + at));
    if (at < length) to[at] += from[at];
    if (at + 1 < length) to[at + 1] += from[at + 1];
    if (at + 2 < length) to[at + 2] += from[at + 2];
  }
}

// Adds up one output row.
struct RowSum {
  // `place` and `tap` number the window and its tap over the axes before `index`.
  void add(uint32_t index, size_t place, size_t tap) const {
    const fb::WindowAxis& axis = *axes[index];
    const int64_t places = columns.dims[1 + index];
    const int64_t stride = axis.stride();
    // Clamping keeps the arithmetic below from overflowing.
    const int64_t crop = min<int64_t>(max<int64_t>(crops[index], INT32_MIN), INT32_MAX);
    const bool is_last = index + 1 == axes.size();
    // Taps that are side by side in both tensors, and never cropped, are added as one.
    const bool whole = crop <= 0 && (places - 1) * stride + axis.kernel() - crop <= width;
    const int32_t joined = is_last && whole && groups == 1 && axis.dilation() == 1 ? axis.kernel() : 1;
    for (int32_t k = 0; k < axis.kernel(); k += joined) {
      const int64_t start = int64_t{k} * axis.dilation() - crop;
      if (is_last) {
        const int64_t first = start < 0 ? ceil_div(-start, stride) : 0;
        const int64_t end = start < width ? min(places, ceil_div(width - start, stride)) : 0;
        if (first >= end) continue;
        add_places(place * places + first, end - first, tap * axis.kernel() + k, joined, start + first * stride,
                   stride);
      } else if (const int64_t distance = position[index] - start;
                 distance >= 0 && distance % stride == 0 && distance / stride < places) {
        add(index + 1, place * places + distance / stride, tap * axis.kernel() + k);
      }
    }
  }

  void add_places(size_t first, size_t count, size_t tap, size_t taps, size_t x, size_t stride) const {
    const size_t length = columns.dim_from_end(0);
    const size_t channels = groups * group_channels;
    for (size_t group = 0; group < groups; ++group) {
      add_runs(columns.as<float>() + first * length + group * (length / groups) + tap * group_channels, length,
               row + x * channels + group * group_channels, stride * channels, count, taps * group_channels);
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
  const auto& params = params_of(step, kCol2Im);
  const Tensor& out = step.out();
  const size_t length = out.count(out.rank - 2, out.rank);
  const size_t groups = params.groups();
  TileResults results(step, length);
  RowSum sum{*params.window()->axes(),     step.in(kCol2Im.columns), step.in(kCol2Im.crops).as<int64_t>(), groups,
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
