// Convolution and matrix product: four pixels' patches are gathered, multiplied with the weights and requantised.
#include "format/contracts/int8.h"
#include "runtime/kernels/int8/layer.h"

namespace mote {
namespace int8 {
namespace {

constexpr size_t kPixelsInTile = 64;

// How a step goes about its work, and where its buffers lie in scratch. The sums come first.
struct ConvPlan {
  ConvPlan(const Geometry& geometry, size_t groups)
      : group_channels(geometry.channels / groups),
        depth(geometry.taps() * group_channels),
        direct(geometry.taps() == 1 && !geometry.is_padded()),
        columns(groups == 1 && geometry.columns.dilation == 1 ? 1 : geometry.columns.kernel),
        runs(geometry.rows.kernel * columns),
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
  const Geometry geometry(step.in(kInput), params->rows(), params->columns());
  const size_t outputs = step.in(kBiases).count();
  const auto groups = static_cast<size_t>(params->groups());
  if (params->groups() < 1 || outputs % groups != 0) return step.malformed();
  if (geometry.channels % groups != 0) return step.fail("% does not divide into % groups", step.in(kInput), groups);
  const bool has_offsets = step.has(kWeightZeroPoints);
  if (has_offsets && !step.expect_count(kWeightZeroPoints, Type::kInt8, outputs)) return false;
  const uint64_t depth = uint64_t{geometry.taps()} * (geometry.channels / groups);
  if (!expect_weight_rows(step, outputs + (has_offsets ? 1 : 0), depth)) return false;
  if (depth * groups > kMaxTensorBytes / 8) return step.malformed();

  const ConvPlan plan(geometry, groups);
  const size_t pixels = geometry.pixels();
  step.needs.multiply_adds = uint64_t{pixels} * outputs * depth;
  if (!step.settings->frugal && step.settings->threads > 1) {
    step.needs.tiles = static_cast<uint32_t>(max<size_t>(1, ceil_div(pixels, kPixelsInTile)));
  }
  // A pixel is packed before it is overwritten, but only one group of it.
  const bool in_place = plan.direct ? groups == 1 && outputs <= geometry.channels
                                    : RowCache::allows_in_place(geometry, geometry.columns.places * outputs);
  if (in_place && step.needs.tiles == 1) step.needs.in_place = 1U << kInput;
  return step.reserve(plan.cache_at + (plan.direct ? 0 : RowCache::bytes(geometry)));
}

// Hands out the patches of consecutive output pixels. A patch holds its groups one after the other.
class PatchReader {
 public:
  PatchReader(const Step& step, const Geometry& geometry, const ConvPlan& plan, int8_t padding, size_t first_pixel)
      : geometry_(geometry),
        plan_(plan),
        input_(step.in(kInput).as<int8_t>()),
        taps_(reinterpret_cast<const int8_t**>(step.scratch + plan.taps_at)),
        patches_(reinterpret_cast<int8_t*>(step.scratch + plan.patches_at)),
        cache_(geometry, input_, padding, step.scratch + plan.cache_at),
        column_(first_pixel % geometry.columns.places),
        row_(first_pixel / geometry.columns.places) {
    start_row();
  }

  // Patches beyond `count` repeat the first.
  void read(size_t count, const int8_t* patches[kPixels]) {
    const size_t step = geometry_.columns.stride * geometry_.channels;
    for (size_t i = 0; i < count; ++i) {
      if (column_ == geometry_.columns.places) {
        column_ = 0;
        ++row_;
        start_row();
      }
      const size_t offset = column_++ * step;
      patches[i] = plan_.direct ? direct_row_ + offset : gather(offset, patches_ + i * plan_.patch_pitch);
    }
    for (size_t i = count; i < kPixels; ++i) patches[i] = patches[0];
  }

 private:
  void start_row() {
    const size_t image = row_ / geometry_.rows.places;
    const size_t row = row_ % geometry_.rows.places;
    if (plan_.direct) {
      const size_t input_row = image * geometry_.rows.size + row * geometry_.rows.stride;
      direct_row_ = input_ + input_row * geometry_.columns.size * geometry_.channels;
    } else {
      cache_.point_at(image, row, plan_.columns, taps_);
    }
  }

  const int8_t* gather(size_t offset, int8_t* patch) const {
    int8_t* to = patch;
    for (size_t channel = 0; channel < geometry_.channels; channel += plan_.group_channels, to += plan_.depth) {
      gather_runs(to, taps_, plan_.runs, offset + channel, run_bytes_);
    }
    return patch;
  }

  const Geometry& geometry_;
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

// sum(x * (w - zero)) is sum(x * w) - zero * sum(x).
void subtract_weight_zero_points(const int8_t* zero_points, size_t count, const int32_t* patch_sums, int32_t* sums) {
  for (size_t pixel = 0; pixel < kPixels; ++pixel, sums += kChannels) {
    for (size_t i = 0; i < count; ++i) {
      sums[i] = wrapping_add(sums[i], static_cast<int32_t>(-int64_t{zero_points[i]} * patch_sums[pixel]));
    }
  }
}

bool run(const Step& step, uint32_t begin, uint32_t end) {
  const auto& params = params_of<fb::Int8Conv>(step);
  const Geometry geometry(step.in(kInput), params.rows(), params.columns());
  const auto groups = static_cast<size_t>(params.groups());
  const ConvPlan plan(geometry, groups);
  const Scaling scaling = scaling_of(step, params);
  const auto outputs = static_cast<size_t>(step.in(kBiases).dims[0]);
  const size_t group_outputs = outputs / groups;
  const auto* weights = step.in(kWeights).as<const int8_t>();
  const auto* zero_points = step.in(kWeightZeroPoints).as<const int8_t>();
  const size_t pitch = weight_pitch(plan.depth);
  auto* sums = reinterpret_cast<int32_t*>(step.scratch);
  void* packed = step.scratch + kSumBytes;

  const size_t last = end == step.needs.tiles ? geometry.pixels() : end * kPixelsInTile;
  size_t pixel = begin * kPixelsInTile;
  PatchReader reader(step, geometry, plan, params.input_zero_point(), pixel);
  Block block = {sums, kChannels, nullptr, outputs, 0, 0, 0};
  for (; pixel < last; pixel += kPixels) {
    const int8_t* patches[kPixels];
    block.pixels = min(kPixels, last - pixel);
    reader.read(block.pixels, patches);
    block.out = step.out().as<int8_t>() + pixel * outputs;
    for (block.first_channel = 0;;) {
      pack_patches(patches, plan.depth, packed);
      int32_t patch_sums[kPixels];
      if (zero_points != nullptr) {
        multiply_patches(packed, weights + outputs * pitch, plan.depth, 1, sums);
        for (size_t i = 0; i < kPixels; ++i) patch_sums[i] = sums[i * kChannels];
      }
      for (size_t left = group_outputs; left != 0; left -= block.channels) {
        block.channels = min(kChannels, left);
        multiply_patches(packed, weights + block.first_channel * pitch, plan.depth, block.channels, sums);
        if (zero_points != nullptr) {
          subtract_weight_zero_points(zero_points + block.first_channel, block.channels, patch_sums, sums);
        }
        requantize_block(scaling, block);
        block.first_channel += block.channels;
        block.out += block.channels;
      }
      if (block.first_channel == outputs) break;
      for (const int8_t*& patch : patches) patch += plan.depth;
    }
  }
  return true;
}

}  // namespace
}  // namespace int8

MOTE_KERNEL(conv_i8, int8::prepare, int8::run);

}  // namespace mote
