// A convolution of each channel by itself. Inputs: x [N, spatial..., C]; weights [kernel..., 1, C]; a bias [C].
#include "runtime/core/params.h"
#include "runtime/kernels/linear/results.h"
#include "runtime/kernels/linear/sweep.h"

namespace mote {
namespace {

constexpr size_t kTileFloats = 32 * 1024;

void cut(const Step& step, Sweep& sweep) { sweep.cut(step.settings->frugal ? 4 : kTileFloats / sweep.channels + 4); }

bool prepare(Step& step) {
  const auto* params = checked_params<fb::Conv>(step);
  Sweep sweep;
  Shape shape;
  if (params == nullptr || !step.expect_widened(Type::kFloat32) || !sweep.fit(step, *params->window(), shape)) {
    return false;
  }
  if (params->layout() != fb::WeightLayout::Plain) return step.malformed();
  if (!step.expect_count(1, Type::kFloat32, sweep.taps() * sweep.channels) ||
      (step.has(2) && !step.expect_count(2, Type::kFloat32, sweep.channels)) ||
      !prepare_chain(step, Type::kFloat32, shape.push(step.in(0).dim_from_end(0)))) {
    return false;
  }
  if (step.out().count() == 0) return true;
  cut(step, sweep);
  step.needs.tiles = static_cast<uint32_t>(sweep.tile_count());
  step.needs.multiply_adds = uint64_t{step.out().count()} * sweep.taps();
  return TileResults::reserve(step, uint64_t{sweep.tile_pixels()} * sweep.channels) &&
         step.reserve(sweep.taps() * sizeof(uint32_t)) && step.reserve(sweep.staging_floats(step) * sizeof(float));
}

bool run(const Step& step, uint32_t begin, uint32_t end) {
  const auto& params = params_of<fb::Conv>(step);
  Sweep sweep;
  Shape shape;
  sweep.fit(step, *params.window(), shape);
  cut(step, sweep);
  const size_t channels = sweep.channels;
  const size_t tap_count = sweep.taps();
  TileResults results(step, sweep.tile_pixels() * channels);
  auto* taps = take<uint32_t>(results.scratch, tap_count);
  auto* staging = take<float>(results.scratch, 0);
  const float* weights = step.in(1).as<float>();
  const float* bias = step.has(2) ? step.in(2).as<float>() : nullptr;
  const F32x4 low = splat(params.low());
  const F32x4 high = splat(params.high());
  for (uint32_t tile = begin; tile < end; ++tile) {
    const Patch patch = sweep.load(step, tile, 0, staging);
    sweep.list_taps(patch, sweep.axes[2].kernel, taps);
    float* to = results.at(patch.pixel * channels);
    for (int32_t y = 0; y < patch.count[1]; ++y) {
      for (int32_t x = 0; x < patch.count[2]; ++x, to += channels) {
        const float* from = patch.data + y * patch.place_step[1] + x * patch.place_step[2];
        for (size_t c = 0; c < channels; c += kLanes) {
          const size_t lanes = channels - c;
          const auto read = [&](const float* at) { return lanes >= kLanes ? load(at + c) : load_first(at + c, lanes); };
          F32x4 sum = bias != nullptr ? read(bias) : splat(0);
          for (size_t tap = 0; tap < tap_count; ++tap) {
            sum = multiply_add(read(from + taps[tap]), read(weights + tap * channels), sum);
          }
          sum = at_most(at_least(sum, low), high);
          lanes >= kLanes ? store(to + c, sum) : store_first(to + c, sum, lanes);
        }
      }
    }
    results.finish(patch.pixel * channels, patch.pixels() * channels);
  }
  return true;
}

}  // namespace

MOTE_KERNEL(depthwise_f32, prepare, run);

}  // namespace mote
