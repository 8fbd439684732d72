// Convolution and matrix product: a few pixels' patches are gathered, multiplied with the weights and requantised.
#include "runtime/kernels/int8/layer.h"

namespace mote {
namespace int8 {
namespace {

constexpr size_t kPixelsInTile = 64;

// How a step goes about its work, and where its buffers lie in scratch. The sums come first.
struct ConvPlan {
  ConvPlan(const Sweep& sweep, size_t groups)
      : group_channels(sweep.channels / groups),
        depth(sweep.taps() * group_channels),
        direct(sweep.taps() == 1 && !sweep.axes[1].is_padded() && !sweep.axes[2].is_padded()),
        columns(groups == 1 && sweep.axes[2].dilation == 1 ? 1 : sweep.axes[2].kernel),
        runs(sweep.axes[1].kernel * columns),
        patch_pitch(round_up<size_t>(depth * groups, 16) + kSlack),
        taps_at(kSumBytes + packed_bytes(depth)),
        patches_at(taps_at + (direct ? 0 : round_up<size_t>(runs * kPointerBytes, 16))),
        cache_at(patches_at + (direct ? 0 : kPixels * patch_pitch)) {}

  size_t group_channels;
  size_t depth;
  // A patch is one pixel of the input, and needs no gathering.
  bool direct;
  // How many separate runs of bytes a patch has in each of its rows, and in all.
  size_t columns;
  size_t runs;
  size_t patch_pitch;
  size_t taps_at;
  size_t patches_at;
  size_t cache_at;
};

bool prepare(Step& step) {
  const fb::Int8Conv* params = prepare_layer(step, fb::Int8Layout::Rows);
  if (params == nullptr) return false;
  const Sweep sweep = sweep_of(step.in(kInt8Conv.x), params->rows(), params->columns());
  const size_t outputs = step.in(kInt8Conv.biases).count();
  const auto groups = static_cast<size_t>(params->groups());
  if (params->groups() < 1 || outputs % groups != 0) return step.malformed();
  if (sweep.channels % groups != 0) return step.fail("% does not divide into % groups", step.in(kInt8Conv.x), groups);
  const bool has_offsets = step.has(kInt8Conv.weight_zero_points);
  if (has_offsets && !step.expect_count(kInt8Conv.weight_zero_points, Type::kInt8, outputs)) return false;
  const uint64_t depth = uint64_t{sweep.taps()} * (sweep.channels / groups);
  if (!expect_weight_rows(step, outputs + (has_offsets ? 1 : 0), depth)) return false;
  if (depth * groups > kMaxTensorBytes / 8) return step.malformed();

  const ConvPlan plan(sweep, groups);
  const size_t pixels = sweep.pixels();
  step.needs.multiply_adds = uint64_t{pixels} * outputs * depth;
  if (!step.settings->frugal && step.settings->threads > 1) {
    step.needs.tiles = static_cast<uint32_t>(max<size_t>(1, ceil_div(pixels, kPixelsInTile)));
  }
  // A pixel is packed before it is overwritten, but only one group of it.
  const bool in_place = plan.direct ? groups == 1 && outputs <= sweep.channels
                                    : RowCache::allows_in_place(sweep, sweep.axes[2].places * outputs);
  if (in_place && step.needs.tiles == 1) step.needs.in_place = 1U << kInt8Conv.x;
  return step.reserve(plan.cache_at + (plan.direct ? 0 : RowCache::bytes(sweep)));
}

// Hands out the patches of consecutive output pixels. A patch holds its groups one after the other.
class PatchReader {
 public:
  PatchReader(const Step& step, const Sweep& sweep, const ConvPlan& plan, int8_t padding, size_t first_pixel)
      : sweep_(sweep),
        plan_(plan),
        input_(step.in(kInt8Conv.x).as<int8_t>()),
        taps_(reinterpret_cast<const int8_t**>(step.scratch + plan.taps_at)),
        patches_(reinterpret_cast<int8_t*>(step.scratch + plan.patches_at)),
        cache_(sweep, input_, padding, step.scratch + plan.cache_at),
        column_(first_pixel % sweep.axes[2].places),
        row_(first_pixel / sweep.axes[2].places) {
    start_row();
  }

  // Patches beyond `count` repeat the first.
  void read(size_t count, const int8_t* patches[kPixels]) {
    const size_t step = sweep_.axes[2].stride * sweep_.channels;
    for (size_t i = 0; i < count; ++i) {
      if (column_ == static_cast<size_t>(sweep_.axes[2].places)) {
        column_ = 0;
        ++row_;
        start_row();
      }
      const size_t offset = column_++ * step;
      patches[i] = plan_.direct ? direct_row_ + offset : gather(offset, patches_ + i * plan_.patch_pitch);
    }
    for (size_t i = count; i < loops().tile_pixels; ++i) patches[i] = patches[0];
  }

  // Packs whole tiles, one after the other.
  MOTE_INLINE void pack(size_t tiles, uint8_t* to, size_t tile_bytes) {
    const size_t count = loops().tile_pixels;
    const size_t step = sweep_.axes[2].stride * sweep_.channels;
    // Most tiles lie within a row, and need no test for each pixel.
    for (; tiles != 0; --tiles, to += tile_bytes) {
      const int8_t* patches[kPixels];
      if (column_ + count > static_cast<size_t>(sweep_.axes[2].places)) {
        read(count, patches);
      } else {
        const size_t offset = column_ * step;
        column_ += count;
#pragma GCC unroll 4
        for (size_t i = 0; i < count; ++i) {
          patches[i] = plan_.direct ? direct_row_ + offset + i * step : patches_ + i * plan_.patch_pitch;
          if (plan_.direct) continue;
          loops().gather_runs(patches_ + i * plan_.patch_pitch, taps_, plan_.runs, offset + i * step, run_bytes_);
        }
      }
      loops().pack_patches(patches, plan_.depth, to);
    }
  }

 private:
  void start_row() {
    const size_t image = row_ / sweep_.axes[1].places;
    const size_t row = row_ % sweep_.axes[1].places;
    if (plan_.direct) {
      const size_t input_row = image * sweep_.axes[1].size + row * sweep_.axes[1].stride;
      direct_row_ = input_ + input_row * sweep_.axes[2].size * sweep_.channels;
    } else {
      cache_.point_at(image, row, plan_.columns, taps_);
    }
  }

  const int8_t* gather(size_t offset, int8_t* patch) const {
    int8_t* to = patch;
    for (size_t channel = 0; channel < sweep_.channels; channel += plan_.group_channels, to += plan_.depth) {
      loops().gather_runs(to, taps_, plan_.runs, offset + channel, run_bytes_);
    }
    return patch;
  }

  const Sweep& sweep_;
  const ConvPlan& plan_;
  const int8_t* input_;
  const int8_t** taps_;
  int8_t* patches_;
  RowCache cache_;
  size_t column_;
  // Counted over all images.
  size_t row_;
  size_t run_bytes_ = plan_.depth / plan_.runs;
  const int8_t* direct_row_ = nullptr;
};

bool run(const Step& step, uint32_t begin, uint32_t end) {
  const auto& params = params_of<fb::Int8Conv>(step);
  const Sweep sweep = sweep_of(step.in(kInt8Conv.x), params.rows(), params.columns());
  const auto groups = static_cast<size_t>(params.groups());
  const ConvPlan plan(sweep, groups);
  const Scaling scaling = scaling_of(step, params);
  RowWeights weights = row_weights_of(step, scaling, plan.depth);
  weights.zero_points = step.in(kInt8Conv.weight_zero_points).data;
  const size_t outputs = weights.columns;
  const size_t group_outputs = outputs / groups;
  Product product = {.out_stride = outputs, .packed = step.scratch + kSumBytes};

  const size_t last = end == step.needs.tiles ? sweep.pixels() : end * kPixelsInTile;
  size_t pixel = begin * kPixelsInTile;
  PatchReader reader(step, sweep, plan, params.input_zero_point(), pixel);
  const size_t tile_pixels = loops().tile_pixels;
  if (loops().multiply_and_requantize != nullptr && groups == 1 && outputs > 1 && weights.zero_points == nullptr &&
      weights.scaling.range.small_multipliers != 0) {
    // With no sums to keep, their room holds more tiles, over which each channel is set up once.
    const size_t tile_bytes = loops().tile_bytes(plan.depth);
    const size_t room = plan.taps_at / tile_bytes;
    while (const size_t tiles = min(room, (last - pixel) / tile_pixels)) {
      reader.pack(tiles, step.scratch, tile_bytes);
      loops().multiply_and_requantize(
          step.scratch, weights.as<int8_t>(), plan.depth, weights.scaling,
          {nullptr, 0, step.out().as<int8_t>() + pixel * outputs, outputs, tiles * tile_pixels, 0, outputs});
      pixel += tiles * tile_pixels;
    }
  }
  for (; pixel < last; pixel += tile_pixels) {
    const int8_t* patches[kPixels];
    product.row_count = min(tile_pixels, last - pixel);
    reader.read(product.row_count, patches);
    for (size_t first = 0;;) {
      loops().pack_patches(patches, plan.depth, product.packed);
      multiply_with(kByPixels, product, weights, first, first + group_outputs,
                    step.out().as<int8_t>() + pixel * outputs + first);
      first += group_outputs;
      if (first == outputs) break;
      for (size_t i = 0; i < tile_pixels; ++i) patches[i] += plan.depth;
    }
  }
  return true;
}

}  // namespace
}  // namespace int8

MOTE_KERNEL(conv_i8, int8::prepare, int8::run);

}  // namespace mote
