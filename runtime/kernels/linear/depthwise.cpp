// A convolution of each channel by itself.
//
// It does too little arithmetic to repay copying patches, so it reads pixels in place, through a table of pointers.
#include "runtime/kernels/linear/results.h"

namespace mote {
namespace {

constexpr size_t kTileFloats = 32 * 1024;
// The epilogue follows after this many results, while they are in the nearest cache.
constexpr size_t kChunkFloats = 2 * 1024;

struct Plan {
  Plan(const Step& step, Sweep& sweep) : kernel_rows(sweep.taps() / sweep.axes[2].kernel) {
    const bool frugal = step.settings->frugal;
    const SweepAxis& across = sweep.axes[2];
    const size_t floats = step.settings->threads > 1 ? kTileFloats / 4 : kTileFloats;
    size_t pixels = frugal ? kDepthwisePixels : floats / sweep.channels + kDepthwisePixels;
    // Widened rows serve several rows of the result, if the tile has them.
    if (step.widen != nullptr && !frugal && sweep.axes[1].places > 1) pixels = max<size_t>(pixels, 8U * across.places);
    sweep.cut(pixels);
    chunk = min<size_t>(across.tile, round_up(kChunkFloats / sweep.channels + 1, kDepthwisePixels));
    pitch = (round_up<uint64_t>(across.tile, kDepthwisePixels) - 1) * across.stride +
            uint64_t{static_cast<uint32_t>(across.kernel - 1)} * across.dilation + 1;
    widened_floats = step.widen == nullptr ? 0 : min<uint64_t>(pitch, across.size) * sweep.channels;
  }

  size_t kernel_rows;
  size_t chunk;
  uint64_t pitch;
  size_t widened_floats;
};

bool prepare(Step& step) {
  const auto* params = checked_params(step, kDepthwise);
  Sweep sweep;
  Shape shape;
  if (params == nullptr || !step.expect_widened(Type::kFloat32) || !fit_window(step, *params->window(), sweep, shape)) {
    return false;
  }
  if (params->layout() != fb::WeightLayout::Plain) return step.malformed();
  if (!step.expect_count(kDepthwise.weights, Type::kFloat32, sweep.taps() * sweep.channels) ||
      (step.has(kDepthwise.bias) && !step.expect_count(kDepthwise.bias, Type::kFloat32, sweep.channels)) ||
      !prepare_chain(step, Type::kFloat32, shape.push(step.in(kDepthwise.x).dim_from_end(0)))) {
    return false;
  }
  if (step.out().count() == 0) return true;
  const Plan plan(step, sweep);
  step.needs.tiles = static_cast<uint32_t>(sweep.tile_count());
  step.needs.multiply_adds = uint64_t{step.out().count()} * sweep.taps();
  return TileResults::reserve(step, uint64_t{plan.chunk} * sweep.channels) &&
         step.reserve(sweep.channels * sizeof(float)) &&
         step.reserve(min<uint64_t>(plan.pitch, UINT32_MAX) * plan.kernel_rows * kPointerBytes) &&
         step.reserve(plan.kernel_rows * sizeof(uint32_t)) &&
         step.reserve(uint64_t{plan.widened_floats} * plan.kernel_rows * sizeof(float));
}

// Fills the table of pixels for one row of a tile.
struct PixelTable {
  void point_at(const Patch& patch, int32_t place, DepthwiseRow& row) {
    const SweepAxis* axes = sweep.axes;
    const auto pitch = static_cast<int32_t>(plan.pitch);
    const int32_t left = axes[2].position(patch.first[2], 0);
    const int32_t begin = min(pitch, max(0, -left));
    const int32_t end = max(begin, static_cast<int32_t>(min<int64_t>(pitch, int64_t{axes[2].size} - left)));
    row.even_begin = begin;
    row.even_end = end;
    const float** entry = pixels;
    for (int32_t i = 0; i < axes[0].kernel; ++i) {
      for (int32_t j = 0; j < axes[1].kernel; ++j, entry += pitch) {
        const int32_t z = axes[0].position(patch.first[0], i);
        const int32_t y = axes[1].position(patch.first[1] + place, j);
        int32_t x = 0;
        if (axes[0].holds(z) && axes[1].holds(y) && begin < end) {
          const size_t pixel = ((patch.image * axes[0].size + z) * axes[1].size + y) * axes[2].size + (left + begin);
          const float* from = read(pixel, end - begin, i * axes[1].kernel + y / axes[1].dilation % axes[1].kernel);
          for (; x < begin; ++x) entry[x] = zeros;
          for (const size_t channels = sweep.channels; x < end; ++x, from += channels) entry[x] = from;
        }
        for (; x < pitch; ++x) entry[x] = zeros;
      }
    }
  }

  // A widened row stays in its slot, which no other row of the same window has, for the windows below.
  const float* read(size_t pixel, size_t count, size_t slot) {
    if (image.widen == nullptr) return static_cast<const float*>(image.data) + pixel * sweep.channels;
    float* to = widened + slot * plan.widened_floats;
    if (held[slot] != pixel) {
      image.read(pixel * sweep.channels, count * sweep.channels, to);
      held[slot] = static_cast<uint32_t>(pixel);
    }
    return to;
  }
  void forget() {
    for (size_t slot = 0; slot < plan.kernel_rows; ++slot) held[slot] = UINT32_MAX;
  }

  Image image;
  const Sweep& sweep;
  const Plan& plan;
  float* zeros;
  const float** pixels;
  uint32_t* held;
  float* widened;
};

bool run(const Step& step, uint32_t begin, uint32_t end) {
  const auto& params = params_of(step, kDepthwise);
  Sweep sweep;
  Shape shape;
  fit_window(step, *params.window(), sweep, shape);
  const Plan plan(step, sweep);
  const size_t channels = sweep.channels;
  const auto pitch = static_cast<size_t>(plan.pitch);
  TileResults results(step, plan.chunk * channels);
  PixelTable table{image_of(step),
                   sweep,
                   plan,
                   take<float>(results.scratch, channels),
                   take_pointers<float>(results.scratch, pitch * plan.kernel_rows),
                   take<uint32_t>(results.scratch, plan.kernel_rows),
                   take<float>(results.scratch, 0)};
  __builtin_memset(table.zeros, 0, channels * sizeof(float));
  const SweepAxis& across = sweep.axes[2];
  DepthwiseRow row{.pixels = table.pixels,
                   .pitch = pitch,
                   .kernel_rows = plan.kernel_rows,
                   .kernel_width = static_cast<size_t>(across.kernel),
                   .stride = static_cast<size_t>(across.stride),
                   .dilation = static_cast<size_t>(across.dilation),
                   .channels = channels,
                   .weights = step.in(kDepthwise.weights).as<float>(),
                   .bias = step.has(kDepthwise.bias) ? step.in(kDepthwise.bias).as<float>() : table.zeros,
                   .low = params.low(),
                   .high = params.high()};
  for (uint32_t tile = begin; tile < end; ++tile) {
    const Patch patch = sweep.locate(tile);
    const auto width = static_cast<size_t>(patch.count[2]);
    if (tile == begin || across.tile < across.places) table.forget();
    for (int32_t y = 0; y < patch.count[1]; ++y) {
      table.point_at(patch, y, row);
      for (size_t x = 0; x < width; x += plan.chunk) {
        const size_t count = min(plan.chunk, width - x);
        const size_t offset = (patch.pixel + y * width + x) * channels;
        choose<FloatDepthwise>().convolve(row, x, count, results.at(offset));
        results.finish(offset, count * channels);
      }
    }
  }
  return true;
}

}  // namespace

MOTE_KERNEL(depthwise_f32, prepare, run);

}  // namespace mote
