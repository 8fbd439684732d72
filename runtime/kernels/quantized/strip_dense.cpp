// Dense layers on 4-bit and 8-bit weights, in integer arithmetic.
#include "format/contracts/quantized.h"
#include "format/quantized_generated.h"
#include "runtime/kernels/linear/results.h"
#include "runtime/product/strips.h"

namespace mote {
namespace {

// Enough rows to repay expanding a panel, and few enough results that the epilogue finds them in cache.
constexpr size_t kMostRows = 128;
constexpr size_t kTileResults = 32 * 1024;
// Less than this is not worth handing to another thread.
constexpr size_t kMinThreadWork = 256 * 1024;

// A tile is a block of rows and of columns.
struct Plan {
  Plan(const Step& step, const fb::Strips& params) : rows(step.out().count() / params.columns()) {
    const size_t columns = params.columns();
    const size_t most_rows = step.settings->frugal ? kTileRows : kMostRows;
    height = min(rows, even_share(rows, most_rows, kTileRows));
    down = ceil_div(rows, height);
    size_t widest = step.settings->frugal ? kStripBlock : kTileResults / height;
    if (step.settings->threads > 1) {
      widest = min(widest, widest_for_threads(step, columns, down, 2, kMinThreadWork / height / params.depth()));
    }
    width = min(columns, even_share(columns, widest, kStripBlock));
    across = ceil_div(columns, width);
  }

  size_t rows, height, down, width, across;
};

bool prepare(Step& step, size_t bits, int row_bits) {
  const auto* params = checked_params(step, kStripDense);
  if (params == nullptr || !step.expect_widened(Type::kFloat32)) return false;
  const Tensor& x = step.in(kStripDense.x);
  const Tensor& scales = step.in(kStripDense.scales);
  const size_t depth = params->depth();
  const size_t columns = params->columns();
  // The bound keeps a padded depth, which is at most eight times as long, within 32 bits.
  if (x.rank == 0 || params->block() == 0 || params->block() > depth || depth > kMaxTensorBytes / 32 || columns == 0) {
    return step.malformed();
  }
  if (static_cast<size_t>(x.dim_from_end(0)) != depth) {
    return step.fail("the input % does not match weights of % rows", x, depth);
  }
  const Runs runs(depth, params->block(), longest_run(row_bits));
  const uint64_t padded = round_up<uint64_t>(columns, kStripWidth);
  if (step.in(kStripDense.weights).count() != padded * runs.count * runs.length * bits / 16 ||
      scales.count() != padded * ceil_div(depth, runs.block)) {
    return step.malformed();
  }
  Shape shape = x;
  shape.dims[x.rank - 1] = params->columns();
  if (!step.expect(kStripDense.weights, Type::kUInt16) ||
      (scales.type != Type::kBFloat16 && !step.expect(kStripDense.scales, Type::kFloat32)) ||
      (step.has(kStripDense.zero_points) &&
       !step.expect_count(kStripDense.zero_points, Type::kUInt8, scales.count())) ||
      (step.has(kStripDense.bias) && !step.expect_count(kStripDense.bias, Type::kFloat32, columns)) ||
      !prepare_chain(step, Type::kFloat32, shape)) {
    return false;
  }
  if (step.out().count() == 0) return true;
  const Plan plan(step, *params);
  step.needs.tiles = static_cast<uint32_t>(plan.down * plan.across);
  step.needs.multiply_adds = uint64_t{step.out().count()} * depth;
  return TileResults::reserve(step, plan.height * plan.width) && step.reserve(row_table_bytes(plan.height)) &&
         step.reserve(uint64_t{runs.packed_vectors()} * ceil_div(plan.height, kTileRows) * sizeof(F32x4)) &&
         reserve_panels(step, uint64_t{runs.panel_vectors()} * sizeof(F32x4)) &&
         (step.widen == nullptr || step.reserve(uint64_t{depth} * plan.height * sizeof(float)));
}

bool run(const Step& step, uint32_t begin, uint32_t end, const ProductKernels& kernels, size_t bits, int row_bits) {
  const auto& params = params_of(step, kStripDense);
  const Plan plan(step, params);
  const size_t depth = params.depth();
  const size_t columns = params.columns();
  const Runs runs(depth, params.block(), longest_run(row_bits));
  TileResults results(step, plan.height * plan.width);
  StripRows product = {
      {.rows = take_row_table(results.scratch, plan.height),
       .segment_length = depth,
       .packed = take<F32x4>(results.scratch, runs.packed_vectors() * ceil_div(plan.height, kTileRows))},
      runs};
  const StripWeights weights = {{.kernels = &kernels,
                                 .data = step.in(kStripDense.weights).data,
                                 .depth = depth,
                                 .bias = step.in(kStripDense.bias).as<float>(),
                                 .scales = step.in(kStripDense.scales).data,
                                 .zero_points = step.in(kStripDense.zero_points).data,
                                 .blocks = ceil_div(depth, runs.block),
                                 .bfloat16_scales = step.in(kStripDense.scales).type == Type::kBFloat16,
                                 .expanded = take<F32x4>(results.scratch, runs.panel_vectors() * kPanelsAtOnce)},
                                runs,
                                bits};
  for (uint32_t tile = begin; tile < end; ++tile) {
    const size_t row = tile / plan.across * plan.height;
    const size_t column = tile % plan.across * plan.width;
    if (tile == begin || column == 0) {
      read_rows(product, image_of(step), row * depth, depth, min(plan.height, plan.rows - row),
                take<float>(results.scratch, 0));
      kernels.pack_rows(product);
    }
    const size_t width = min(plan.width, columns - column);
    const size_t offset = row * columns + column;
    product.out_stride = results.stride(width, columns);
    multiply(product, weights, column, column + width, results.at(offset));
    mend_infinities(product, weights, column, column + width, results.at(offset));
    results.finish_rows(results.at(offset), offset, product.row_count, width, columns);
  }
  return true;
}

template <size_t kBits, int kRowBits>
bool prepare(Step& step) {
  return prepare(step, kBits, kRowBits);
}

template <class Kind, size_t kBits, int kRowBits>
bool run(const Step& step, uint32_t begin, uint32_t end) {
  return run(step, begin, end, choose<Kind>(), kBits, kRowBits);
}

}  // namespace

MOTE_KERNEL(dense_w8a16, (prepare<8, 16>), (run<W8A16Strips, 8, 16>));
MOTE_KERNEL(dense_w4a16, (prepare<4, 16>), (run<W4A16Strips, 4, 16>));
MOTE_KERNEL(dense_w4a8, (prepare<4, 8>), (run<W4A8Strips, 4, 8>));

}  // namespace mote
