// A convolution in which each channel has a filter of its own.
#include "runtime/kernels/int8/layer.h"

namespace mote {
namespace int8 {
namespace {

// Narrow blocks leave room for more pixels, over which each channel's requantisation is set up once.
constexpr size_t kBlockChannels = 16;

size_t cache_offset(const Sweep& sweep) { return kSumBytes + round_up<size_t>(sweep.taps() * kPointerBytes, 16); }

bool prepare(Step& step) {
  const fb::Int8Conv* params = prepare_layer(step, fb::Int8Layout::Depthwise8);
  if (params == nullptr) return false;
  const Sweep sweep = sweep_of(step.in(kInt8Conv.x), params->rows(), params->columns());
  if (params->rows() == nullptr || sweep.taps() > kMaxDepth) return step.malformed();
  if (sweep.channels != step.in(kInt8Conv.biases).count()) {
    return step.fail("the weights have % channels but the input is %", step.in(kInt8Conv.biases).count(),
                     step.in(kInt8Conv.x));
  }
  const uint64_t weights = uint64_t{round_up(sweep.channels, kDepthwiseGroup)} * sweep.taps();
  if (!step.expect(kInt8Conv.weights, Type::kInt16, 1)) return false;
  // Arm loads them two words at a time.
  const bool is_aligned = reinterpret_cast<uintptr_t>(step.in(kInt8Conv.weights).data) % 4 == 0;
  if (step.in(kInt8Conv.weights).count() != weights || !is_aligned) return step.malformed();

  step.needs.multiply_adds = uint64_t{step.out().count()} * sweep.taps();
  if (!step.settings->frugal && step.settings->threads > 1) {
    step.needs.tiles = static_cast<uint32_t>(max<size_t>(1, sweep.images * sweep.axes[1].places));
  }
  if (step.needs.tiles == 1 && RowCache::allows_in_place(sweep, sweep.axes[2].places * sweep.channels)) {
    step.needs.in_place = 1U << kInt8Conv.x;
  }
  return step.reserve(cache_offset(sweep) + RowCache::bytes(sweep));
}

bool run(const Step& step, uint32_t begin, uint32_t end) {
  const auto& params = params_of<fb::Int8Conv>(step);
  const Sweep sweep = sweep_of(step.in(kInt8Conv.x), params.rows(), params.columns());
  const Scaling scaling = scaling_of(step, params);
  const size_t channels = sweep.channels;
  const size_t width = sweep.axes[2].places;
  const auto* weights = step.in(kInt8Conv.weights).as<const int16_t>();
  auto* sums = reinterpret_cast<int32_t*>(step.scratch);
  auto* taps = reinterpret_cast<const int8_t**>(step.scratch + kSumBytes);
  RowCache cache(sweep, step.in(kInt8Conv.x).as<int8_t>(), params.input_zero_point(),
                 step.scratch + cache_offset(sweep));

  // Short rows take more channels at a time instead.
  size_t block_channels = channels <= kDepthwiseGroup ? kDepthwiseGroup : kBlockChannels;
  while (block_channels * 2 * round_up<size_t>(width, 2) <= kSumCount) block_channels *= 2;
  const size_t block_pixels = kSumCount / block_channels;

  DepthwiseRun part = {taps, sweep.taps(), 0, sweep.axes[2].stride * channels, 0, nullptr, 0};
  Block block = {sums, 0, nullptr, channels, 0, 0, 0};
  const bool slides = loops().depthwise_3x3 != nullptr && sweep.axes[1].kernel == 3 && sweep.axes[2].kernel == 3 &&
                      sweep.axes[2].dilation == 1 && scaling.range.small_multipliers != 0;
  const size_t last = end == step.needs.tiles ? sweep.images * sweep.axes[1].places : end;
  for (size_t row = begin; row < last; ++row) {
    cache.point_at(row / sweep.axes[1].places, row % sweep.axes[1].places, sweep.axes[2].kernel, taps);
    if (slides) {
      const int8_t* const rows[] = {taps[0], taps[3], taps[6]};
      const Block whole = {nullptr, 0, step.out().as<int8_t>() + row * width * channels, channels, width, 0, channels};
      if (loops().depthwise_3x3(rows, sweep.axes[2].stride, weights, scaling, whole)) continue;
    }
    for (size_t column = 0; column < width; column += block_pixels) {
      part.pixels = block.pixels = min(block_pixels, width - column);
      for (size_t channel = 0; channel < channels; channel += block_channels) {
        block.first_channel = channel;
        block.channels = min(block_channels, channels - channel);
        block.sums_pitch = round_up(block.channels, kDepthwiseGroup);
        block.out = step.out().as<int8_t>() + (row * width + column) * channels + channel;
        part.offset = column * part.step + channel;
        part.weights = weights + channel * part.tap_count;
        part.groups = block.sums_pitch / kDepthwiseGroup;
        loops().multiply_depthwise(part, sums);
        requantize_block(scaling, block);
      }
    }
  }
  return true;
}

}  // namespace
}  // namespace int8

MOTE_KERNEL(depthwise_i8, int8::prepare, int8::run);

}  // namespace mote
