// Convolutions and dense layers on packed weights.
#include "runtime/kernels/linear/conv.h"

#include "runtime/kernels/linear/results.h"

namespace mote {
namespace {

// Enough rows to repay fetching a panel, and few enough that they and their results stay in cache.
constexpr size_t kMinRows = 64;
constexpr size_t kMaxRows = 512;
constexpr size_t kTileResults = 32 * 1024;
constexpr size_t kTileFloats = 8 * 1024;
// Less than this is not worth handing to another thread.
constexpr size_t kMinThreadWork = 128 * 1024;

// A tile is a patch of the image and a block of output channels.
struct Plan {
  Plan(const Step& step, Sweep& sweep, size_t groups)
      : depth(sweep.taps() * (sweep.channels / groups)),
        columns(groups * step.in(kPackedConv.weights).dims[2]),
        block(columns) {
    const bool frugal = step.settings->frugal;
    // Each tile expands narrow weights anew.
    const size_t least = step.helper_count > 0 ? 2 * kMinRows : kMinRows;
    sweep.cut(frugal ? kTileRows : min(kMaxRows, max(least, kTileFloats / (sweep.channels + columns))));
    const size_t rows = sweep.tile_pixels();
    if (groups == 1) {
      size_t widest = frugal ? kRowWidth : kTileResults / rows;
      if (step.settings->threads > 1) {
        const size_t fewest = kMinThreadWork / rows / (depth + 1);
        widest = min(widest, widest_for_threads(step, columns, sweep.tile_count(), 4, fewest));
      }
      block = min(columns, even_share(columns, widest, kRowWidth));
    }
    blocks = ceil_div(columns, block);
  }

  size_t depth;
  size_t columns;
  size_t block;
  size_t blocks;
};

void list_rows(const Patch& patch, Product& product) {
  const void** row = product.rows;
  for (int32_t y = 0; y < patch.count[1]; ++y) {
    const float* first = patch.data + y * patch.place_step[1];
    for (int32_t x = 0; x < patch.count[2]; ++x) *row++ = first + x * patch.place_step[2];
  }
  product.row_count = patch.pixels();
  product.pad_rows();
}

}  // namespace

bool prepare_conv(Step& step) {
  const auto* params = checked_params(step, kPackedConv);
  Sweep sweep;
  Shape shape;
  if (params == nullptr || !step.expect_widened(Type::kFloat32) || !fit_window(step, *params->window(), sweep, shape)) {
    return false;
  }
  const Tensor& weights = step.in(kPackedConv.weights);
  const int32_t groups = params->groups();
  if (params->layout() != fb::WeightLayout::Panels8 || groups < 1 || weights.rank != 3) return step.malformed();
  if (sweep.channels % groups != 0) return step.fail("% channels do not make % groups", sweep.channels, groups);
  if (!prepare_chain(step, Type::kFloat32, shape.push(int64_t{groups} * weights.dims[2]))) return false;
  if (step.out().count() == 0) return true;
  const Plan plan(step, sweep, groups);
  step.needs.tiles = static_cast<uint32_t>(sweep.tile_count() * plan.blocks);
  step.needs.multiply_adds = uint64_t{step.out().count()} * plan.depth;
  return TileResults::reserve(step, uint64_t{sweep.tile_pixels()} * plan.block) &&
         prepare_weights(step, groups, plan.depth) && step.reserve(row_table_bytes(sweep.tile_pixels())) &&
         step.reserve(sweep.taps() * sizeof(uint32_t)) &&
         step.reserve(sweep.staging_floats(image_of(step)) * sizeof(float));
}

bool run_conv(const Step& step, uint32_t begin, uint32_t end) {
  const auto& params = params_of(step, kPackedConv);
  Sweep sweep;
  Shape shape;
  fit_window(step, *params.window(), sweep, shape);
  const size_t groups = params.groups();
  const size_t group_channels = sweep.channels / groups;
  const Plan plan(step, sweep, groups);
  TileResults results(step, sweep.tile_pixels() * plan.block);
  Weights weights = weights_of(step, plan.depth, results.scratch);
  Product product{
      .rows = take_row_table(results.scratch, sweep.tile_pixels()), .low = params.low(), .high = params.high()};
  auto* segments = take<uint32_t>(results.scratch, sweep.taps());
  auto* staging = take<float>(results.scratch, 0);
  product.segments = segments;

  Patch patch;
  for (uint32_t tile = begin; tile < end; ++tile) {
    const size_t column = tile % plan.blocks * plan.block;
    if (column == 0 || tile == begin) {
      patch = sweep.load(image_of(step), tile / plan.blocks, 0, staging);
      list_rows(patch, product);
      const int32_t across = sweep.axes[2].kernel;
      const int32_t joined = patch.tap_step[2] == group_channels ? across : 1;
      sweep.list_taps(patch, across / joined, segments);
      product.segment_count = sweep.taps() / joined;
      product.segment_length = group_channels * joined;
    }
    const size_t width = min(plan.block, plan.columns - column);
    const size_t offset = patch.pixel * plan.columns + column;
    const size_t group_width = width / groups;
    product.out_stride = results.stride(width, plan.columns);
    for (size_t group = 0; group < groups; ++group) {
      for (size_t i = 0; group > 0 && i < product.segment_count; ++i) segments[i] += group_channels;
      weights.group = group;
      multiply(product, weights, column, column + group_width, results.at(offset) + group * group_width);
    }
    results.finish_rows(results.at(offset), offset, product.row_count, width, plan.columns);
  }
  return true;
}

MOTE_KERNEL(conv_f32, prepare_conv, run_conv);

}  // namespace mote
