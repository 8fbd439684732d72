// A convolution with a half to a quarter of the products, by Toom-Cook transforms across the image, and for a nested
// kernel also down it.
//
// The transforms would spread a NaN or an infinity over a whole cell, but they cannot lose one. So a tile with any
// result that is not finite is computed again, directly.
#include "runtime/kernels/linear/conv.h"
#include "runtime/kernels/linear/results.h"
#include "runtime/product/toom_cook.h"

namespace mote {
namespace {

// Output channels whose products are held at once.
constexpr size_t kStrip = 32;

// A cell is the 1x4 or 4x4 outputs of one transform. A tile is a block of cells and of output channels.
struct Plan {
  // False when the direct kernel is the one to use.
  bool choose(const Step& step, const fb::Conv& params) {
    const Tensor& transformed = step.in(kFastConv.transformed);
    if (step.settings->deterministic || transformed.type != Type::kFloat32 || transformed.rank != 4 ||
        transformed.count() == 0 || params.groups() != 1 || step.in(kFastConv.x).count() == 0) {
      return false;
    }
    SweepAxis& down = sweep.axes[1];
    SweepAxis& across = sweep.axes[2];
    method = ToomCook::of_width(across.kernel);
    if (method == nullptr || sweep.axes[0].kernel != 1 || sweep.channels < kLanes) return false;
    for (const SweepAxis& axis : sweep.axes) {
      if (axis.stride != 1 || axis.dilation != 1 || axis.places == 0) return false;
    }
    points = transformed.dims[0];
    nested = points != method->points;
    columns = step.in(kFastConv.weights).dims[2];
    kernel_rows = nested ? 1 : down.kernel;
    if ((nested && (points != method->points * method->points || down.kernel != across.kernel)) ||
        static_cast<size_t>(transformed.dims[1]) != ceil_div(columns, kPanelWidth) ||
        static_cast<size_t>(transformed.dims[2]) != kernel_rows ||
        static_cast<size_t>(transformed.dims[3]) != sweep.channels * kPanelWidth) {
      return false;
    }
    height = down.places;
    width = across.places;
    cell_height = nested ? kCellWidth : 1;
    const size_t all_down = ceil_div(height, cell_height);
    const size_t all_across = ceil_div(width, kCellWidth);
    // The larger weights repay their fetching only when they meet enough cells.
    if (all_down * all_across < kTileRows) return false;
    const size_t wanted = nested ? 16 : 32;
    cells_across = min(all_across, kernel_rows > 1 ? 8 : wanted);
    if (all_across < 2 * cells_across) cells_across = all_across;
    cells_down = min(all_down, ceil_div(wanted, cells_across));
    if (all_down < 2 * cells_down) cells_down = all_down;
    down.places = static_cast<int32_t>(all_down * cell_height);
    down.tile = static_cast<int32_t>(cells_down * cell_height);
    across.places = static_cast<int32_t>(all_across * kCellWidth);
    across.tile = static_cast<int32_t>(cells_across * kCellWidth);
    const size_t threads = step.settings->threads;
    block = round_up(ceil_div(columns, threads > 1 ? ceil_div(2 * threads, sweep.tile_count()) : 1), kStrip);
    blocks = ceil_div(columns, block);
    return true;
  }

  size_t cells() const { return round_up(cells_down * cells_across, kTileRows); }
  size_t results() const { return sweep.tile_pixels() * min(block, columns); }
  // Floats after the transform across, and after the one down.
  uint64_t across_floats() const {
    return uint64_t{method->points} * (sweep.axes[1].tile + sweep.axes[1].kernel - 1) * cells_across * sweep.channels;
  }
  uint64_t down_floats() const { return nested ? uint64_t{points} * cells() * sweep.channels : 0; }
  // The products, and the results of one or two transforms of them.
  size_t product_floats() const { return 2 * points * cells() * kStrip; }

  Sweep sweep;
  const ToomCook* method = nullptr;
  bool nested = false;
  size_t points = 0;
  size_t columns = 0;
  size_t kernel_rows = 0;
  // The result's own size; the sweep's is rounded up to whole cells.
  size_t height = 0;
  size_t width = 0;
  size_t cell_height = 0;
  size_t cells_down = 0;
  size_t cells_across = 0;
  size_t block = 0;
  size_t blocks = 0;
};

bool prepare(Step& step) {
  // The direct kernel checks the operands, and sets the output.
  if (!prepare_conv(step)) return false;
  const auto& params = params_of<fb::Conv>(step);
  Plan plan;
  Shape shape;
  fit_window(step, *params.window(), plan.sweep, shape);
  if (!plan.choose(step, params)) return true;
  const Sweep& sweep = plan.sweep;
  step.needs.scratch_bytes = 0;
  step.needs.tiles = static_cast<uint32_t>(sweep.tile_count() * plan.blocks);
  return prepare_chain(step, Type::kFloat32, step.out()) &&
         TileResults::reserve(step, uint64_t{sweep.tile_pixels()} * min(plan.block, plan.columns)) &&
         prepare_weights(step, 1, sweep.taps() * sweep.channels) &&
         step.reserve(row_table_bytes(sweep.tile_pixels())) && step.reserve(sweep.axes[1].kernel * sizeof(uint32_t)) &&
         step.reserve(plan.across_floats() * sizeof(float)) && step.reserve(plan.down_floats() * sizeof(float)) &&
         step.reserve(plan.product_floats() * sizeof(float)) &&
         step.reserve(sweep.staging_floats(image_of(step)) * sizeof(float));
}

class Tile {
 public:
  Tile(const Step& step, const fb::Conv& params, const Plan& plan)
      : step_(step),
        params_(params),
        plan_(plan),
        results_(step, plan.results()),
        weights_(weights_of(step, plan.sweep.taps() * plan.sweep.channels, results_.scratch)),
        rows_(take_row_table(results_.scratch, plan.sweep.tile_pixels())),
        segments_(take<uint32_t>(results_.scratch, plan.sweep.axes[1].kernel)),
        across_(take<float>(results_.scratch, plan.across_floats())),
        down_(take<float>(results_.scratch, plan.down_floats())),
        products_(take<float>(results_.scratch, plan.product_floats())),
        staging_(take<float>(results_.scratch, 0)) {}

  void read(size_t index) {
    patch_ = plan_.sweep.load(image_of(step_), index, 0, staging_);
    cells_across_ = patch_.count[2] / kCellWidth;
    cells_ = patch_.count[1] / plan_.cell_height * cells_across_;
    height_ = min<size_t>(patch_.count[1], plan_.height - patch_.first[1]);
    width_ = min<size_t>(patch_.count[2], plan_.width - patch_.first[2]);
    const size_t plane = patch_.image * plan_.sweep.axes[0].places + patch_.first[0];
    pixel_ = (plane * plan_.height + patch_.first[1]) * plan_.width + patch_.first[2];
    transform_inputs();
  }

  void compute(size_t begin, size_t end) {
    const size_t offset = pixel_ * plan_.columns + begin;
    float* out = results_.at(offset);
    pixel_step_ = results_.stride(end - begin, plan_.columns);
    row_step_ = results_.stride(width_, plan_.width) * pixel_step_;
    bool finite = true;
    for (size_t column = begin; finite && column < end; column += kStrip) {
      const size_t count = min(kStrip, end - column);
      multiply_points(column, count);
      finite = write(transform_products(round_up(count, kPanelWidth)), column, count, out + (column - begin));
    }
    if (!finite) compute_directly(begin, end, out);
    for (size_t y = 0; y < height_; ++y) {
      results_.finish_rows(out + y * row_step_, offset + y * plan_.width * plan_.columns, width_, end - begin,
                           plan_.columns);
    }
  }

 private:
  // Leaves [points, rows, cells across, channels] at `inputs_`.
  void transform_inputs() {
    const ToomCook& method = *plan_.method;
    const size_t channels = plan_.sweep.channels;
    const size_t line = cells_across_ * channels;
    const size_t rows = patch_.count[1] + plan_.sweep.axes[1].kernel - 1;
    for (size_t y = 0; y < rows; ++y) {
      for (size_t x = 0; x < cells_across_; ++x) {
        method.inputs(patch_.data + y * patch_.tap_step[1] + x * kCellWidth * channels, channels,
                      across_ + y * line + x * channels, rows * line, channels);
      }
    }
    inputs_ = plan_.nested ? down_ : across_;
    point_step_ = plan_.nested ? cells_ * channels : rows * line;
    for (size_t point = 0; plan_.nested && point < method.points; ++point) {
      for (size_t y = 0; y < cells_ / cells_across_; ++y) {
        method.inputs(across_ + (point * rows + y * kCellWidth) * line, line, down_ + point * point_step_ + y * line,
                      method.points * point_step_, line);
      }
    }
  }

  // Leaves [points, cells, count rounded up to panels] at `products_`.
  void multiply_points(size_t column, size_t count) {
    const size_t channels = plan_.sweep.channels;
    const size_t padded = round_up(count, kPanelWidth);
    const Tensor& transformed = step_.in(kFastConv.transformed);
    Product product{.rows = rows_,
                    .segments = segments_,
                    .segment_count = plan_.kernel_rows,
                    .segment_length = channels,
                    .out_stride = padded};
    product.set_rows(inputs_, channels, cells_);
    product.row_count = round_up(cells_, kTileRows);
    for (size_t point = 0; point < plan_.points; ++point) {
      for (size_t row = 0; row < plan_.kernel_rows; ++row) {
        segments_[row] = static_cast<uint32_t>(point * point_step_ + row * cells_across_ * channels);
      }
      const float* panels = transformed.as<float>() + point * transformed.count(1, 4);
      for (size_t j = 0; j < count; j += kTileWidth) {
        choose<FloatTile>().multiply(product, panels + (column + j) * product.depth(), nullptr,
                                     products_ + point * product.row_count * padded + j,
                                     kIsWide ? min(kTileWidth, padded - j) : kTileWidth);
      }
    }
  }

  // Gives [cell height, kCellWidth, cells, padded].
  const float* transform_products(size_t padded) {
    const ToomCook& method = *plan_.method;
    const size_t plane = round_up(cells_, kTileRows) * padded;
    float* from = products_;
    float* to = products_ + plan_.points * plane;
    if (plan_.nested) {
      method.outputs(from, method.points * plane, to, method.points * plane, method.points * plane);
      from = to;
      to = products_;
    }
    for (size_t y = 0; y < plan_.cell_height; ++y) {
      method.outputs(from + y * method.points * plane, plane, to + y * kCellWidth * plane, plane, plane);
    }
    return to;
  }

  // Adds the bias and clamps. False when a result is not finite.
  MOTE_NOINLINE bool write(const float* cells, size_t column, size_t count, float* out) const {
    const size_t padded = round_up(count, kPanelWidth);
    const size_t plane = round_up(cells_, kTileRows) * padded;
    float bias[kStrip] = {};
    for (size_t j = 0; step_.has(kFastConv.bias) && j < count; ++j)
      bias[j] = step_.in(kFastConv.bias).as<float>()[column + j];
    using Part = VectorOf<float, min(kWideLanes, kPanelWidth)>;
    const Part low = splat<Part>(params_.low());
    const Part high = splat<Part>(params_.high());
    // Zero until it meets a NaN or an infinity.
    BitsOf<Part> poison = {};
    for (size_t y = 0; y < height_; ++y) {
      const float* line =
          cells + y % plan_.cell_height * kCellWidth * plane + y / plan_.cell_height * cells_across_ * padded;
      for (size_t x = 0; x < width_; ++x) {
        const float* from = line + x % kCellWidth * plane + x / kCellWidth * padded;
        float* to = out + y * row_step_ + x * pixel_step_;
        for (size_t j = 0; j < count; j += kLanesOf<Part>) {
          const Part sum = load<Part>(from + j) + load<Part>(bias + j);
          poison |= bits_of(sum - sum);  // NOLINT(misc-redundant-expression): zero only if finite
          const Part result = at_most(at_least(sum, low), high);
          j + kLanesOf<Part> <= count ? store(to + j, result) : store_first(to + j, result, count - j);
        }
      }
    }
    return !any_lane(poison != 0);
  }

  void compute_directly(size_t begin, size_t end, float* out) {
    const Sweep& sweep = plan_.sweep;
    Product product{.rows = rows_,
                    .segments = segments_,
                    .segment_count = static_cast<size_t>(sweep.axes[1].kernel),
                    .segment_length = sweep.axes[2].kernel * sweep.channels,
                    .out_stride = pixel_step_,
                    .low = params_.low(),
                    .high = params_.high()};
    sweep.list_taps(patch_, 1, segments_);
    for (size_t y = 0; y < height_; ++y) {
      product.set_rows(patch_.data + y * patch_.place_step[1], sweep.channels, width_);
      multiply(product, weights_, begin, end, out + y * row_step_);
    }
  }

  const Step& step_;
  const fb::Conv& params_;
  const Plan& plan_;
  TileResults results_;
  const Weights weights_;
  const void** rows_;
  uint32_t* segments_;
  float* across_;
  float* down_;
  float* products_;
  float* staging_;

  Patch patch_ = {};
  size_t cells_across_ = 0;
  size_t cells_ = 0;
  // The tile's part of the result.
  size_t height_ = 0;
  size_t width_ = 0;
  size_t pixel_ = 0;
  size_t pixel_step_ = 0;
  size_t row_step_ = 0;
  const float* inputs_ = nullptr;
  size_t point_step_ = 0;
};

bool run(const Step& step, uint32_t begin, uint32_t end) {
  const auto& params = params_of<fb::Conv>(step);
  Plan plan;
  Shape shape;
  fit_window(step, *params.window(), plan.sweep, shape);
  if (!plan.choose(step, params)) return run_conv(step, begin, end);
  Tile tile(step, params, plan);
  for (uint32_t index = begin; index < end; ++index) {
    const size_t column = index % plan.blocks * plan.block;
    if (column == 0 || index == begin) tile.read(index / plan.blocks);
    tile.compute(column, min(column + plan.block, plan.columns));
  }
  return true;
}

}  // namespace

MOTE_KERNEL(fast_conv_f32, prepare, run);

}  // namespace mote
