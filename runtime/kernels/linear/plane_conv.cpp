// A convolution with too few channels to fill vectors. Its images are channels-first, so that pixels do.
#include "runtime/kernels/linear/results.h"

namespace mote {
namespace {

constexpr size_t kTileFloats = 8 * 1024;

// The sweep is of one plane. A tile is a patch of all the outputs of one group.
struct Plan {
  bool fit(const Step& step, const fb::Conv& params) {
    const Tensor& x = step.in(kPlaneConv.x);
    const Tensor& weights = step.in(kPlaneConv.weights);
    if (x.rank < 3 || weights.rank != x.rank || params.groups() < 1) return step.malformed();
    Tensor planes = x;
    for (int axis = 1; axis < x.rank; ++axis) planes.dims[axis] = axis + 1 < x.rank ? x.dims[axis + 1] : 1;
    planes.dims[0] = 1;
    Shape places;
    if (params.window()->axes()->size() + 2 != x.rank) return step.malformed();
    if (!fit_window(step, planes, *params.window(), sweep, places)) return false;
    input_pixels = x.count(2, x.rank);
    groups = params.groups();
    inputs = weights.dim_from_end(1);
    outputs = weights.dim_from_end(0) / groups;
    if (uint64_t{inputs} * groups != static_cast<uint64_t>(x.dims[1])) {
      return step.fail("the input % does not match the weights %", x, weights);
    }
    shape.push(x.dims[0]).push(weights.dim_from_end(0));
    for (int axis = 1; axis < places.rank; ++axis) shape.push(places.dims[axis]);
    return (inputs != 0 && weights.count() == uint64_t{sweep.taps()} * inputs * outputs * groups) || step.malformed();
  }
  void cut(const Step& step) {
    sweep.cut(step.settings->frugal ? kRowWidth : kTileFloats / (inputs + outputs) + kRowWidth);
  }

  Sweep sweep;
  Shape shape;
  size_t input_pixels = 0;
  size_t groups = 0;
  // The channels of a group.
  size_t inputs = 0;
  size_t outputs = 0;
};

bool prepare(Step& step) {
  const auto* params = checked_params(step, kPlaneConv);
  Plan plan;
  if (params == nullptr || !step.expect_widened(Type::kFloat32) || !step.expect(kPlaneConv.weights, Type::kFloat32) ||
      !plan.fit(step, *params) ||
      (step.has(kPlaneConv.bias) && !step.expect_count(kPlaneConv.bias, Type::kFloat32, plan.groups * plan.outputs)) ||
      !prepare_chain(step, Type::kFloat32, plan.shape)) {
    return false;
  }
  if (step.out().count() == 0) return true;
  plan.cut(step);
  const Sweep& sweep = plan.sweep;
  const uint64_t depth = uint64_t{sweep.taps()} * plan.inputs;
  step.needs.tiles = static_cast<uint32_t>(sweep.tile_count() * plan.shape.dims[0] * plan.groups);
  step.needs.multiply_adds = step.out().count() * depth;
  return TileResults::reserve(step, sweep.tile_pixels()) && step.reserve(sweep.taps() * sizeof(uint32_t)) &&
         step.reserve(depth * kPointerBytes) &&
         step.reserve(uint64_t{sweep.staging_floats(image_of(step))} * plan.inputs * sizeof(float));
}

bool run(const Step& step, uint32_t begin, uint32_t end) {
  Plan plan;
  plan.fit(step, params_of(step, kPlaneConv));
  plan.cut(step);
  const Sweep& sweep = plan.sweep;
  const size_t staged = sweep.staging_floats(image_of(step));
  const size_t plane_pixels = step.out().count(2, step.out().rank);
  TileResults results(step, sweep.tile_pixels());
  auto* offsets = take<uint32_t>(results.scratch, sweep.taps());
  const float** taps = take_pointers<float>(results.scratch, sweep.taps() * plan.inputs);
  auto* staging = take<float>(results.scratch, 0);
  for (uint32_t tile = begin; tile < end; ++tile) {
    // It counts through the batch.
    const size_t group = tile / sweep.tile_count();
    Patch patch = {};
    for (size_t c = 0; c < plan.inputs; ++c) {
      Image plane = image_of(step);
      plane.data =
          static_cast<const uint8_t*>(plane.data) + (group * plan.inputs + c) * plan.input_pixels * plane.element_bytes;
      patch = sweep.load(plane, tile % sweep.tile_count(), 0, staging + c * staged);
      sweep.list_taps(patch, sweep.axes[2].kernel, offsets);
      for (size_t tap = 0; tap < sweep.taps(); ++tap) taps[tap * plan.inputs + c] = patch.data + offsets[tap];
    }
    for (size_t plane = group * plan.outputs; plane < (group + 1) * plan.outputs; ++plane) {
      const size_t channel = plane % (plan.groups * plan.outputs);
      const PlaneRow row = {.taps = taps,
                            .tap_count = sweep.taps() * plan.inputs,
                            .step = patch.place_step[2],
                            .weights = step.in(kPlaneConv.weights).as<float>() + channel,
                            .weight_step = plan.groups * plan.outputs,
                            .bias = step.has(kPlaneConv.bias) ? step.in(kPlaneConv.bias).as<float>()[channel] : 0};
      const size_t offset = plane * plane_pixels + patch.pixel;
      for (int32_t y = 0; y < patch.count[1]; ++y) {
        choose<FloatPlanes>().convolve(row, y * patch.place_step[1], patch.count[2],
                                       results.at(offset) + y * patch.count[2]);
      }
      results.finish(offset, patch.pixels());
    }
  }
  return true;
}

}  // namespace

MOTE_KERNEL(plane_conv_f32, prepare, run);

}  // namespace mote
