// The exact int32 product of two 8-bit matrices, less their zero points.
#include "format/contracts/quantized.h"
#include "runtime/kernels/elementwise/chain.h"
#include "runtime/kernels/linear/operands.h"
#include "runtime/product/byte_matrix.h"

namespace mote {
namespace {

// Less than this is not worth handing to another thread.
constexpr size_t kMinThreadWork = 512 * 1024;

ByteCoding coding_of(const Tensor& matrix, const Tensor& zero_points) {
  return {zero_points.as<uint8_t>(), zero_points.count() > 1 ? 1U : 0U,
          static_cast<uint8_t>(matrix.type == Type::kInt8 ? 0x80 : 0)};
}

struct Plan {
  explicit Plan(const Step& step) {
    const Tensor& a = step.in(kMatMulInteger.a);
    const Tensor& b = step.in(kMatMulInteger.b);
    batches = b.count(0, b.rank - 2);
    rows = a.count(b.rank - 2, a.rank - 1);
    depth = b.dim_from_end(1);
    columns = b.dim_from_end(0);
    padded_depth = round_up(depth, kByteDepth);

    // A block's widened rows and its sums stay in the second-level cache.
    const size_t most_rows =
        step.settings->frugal ? kTileRows : min<size_t>(128, kTileRows + (192 << 10) / (padded_depth + 1));
    block_rows = even_share(max<size_t>(1, rows), most_rows, kTileRows);
    row_blocks = ceil_div(rows, block_rows);
    size_t widest = step.settings->frugal ? kByteStrip : rows <= kFewByteRows ? 2048 : 384;
    if (step.settings->threads > 1) {
      const size_t fewest = kMinThreadWork / block_rows / (depth + 1);
      widest = min(widest, widest_for_threads(step, columns, max<size_t>(1, batches * row_blocks), 1, fewest));
    }
    block_columns = even_share(max<size_t>(1, columns), widest, kByteStrip);
    column_blocks = ceil_div(columns, block_columns);
  }

  size_t batches, rows, depth, columns, padded_depth;
  size_t block_rows, block_columns, row_blocks, column_blocks;
};

// `out` may be `sums`.
MOTE_NOINLINE void scale_row(float* out, const uint32_t* sums, const float* scales, const float* biases, size_t count) {
  const auto scaled = [&](size_t at) {
    return __builtin_convertvector(load<IntsOf<Floats>>(sums + at), Floats) * load<Floats>(scales + at);
  };
  size_t index = 0;
  for (; biases != nullptr && index + 2 * kWideLanes <= count; index += 2 * kWideLanes) {
    const Floats first = scaled(index) + load<Floats>(biases + index);
    const Floats second = scaled(index + kWideLanes) + load<Floats>(biases + index + kWideLanes);
    store(out + index, first);
    store(out + index + kWideLanes, second);
  }
  for (; biases == nullptr && index + kWideLanes <= count; index += kWideLanes) store(out + index, scaled(index));
  for (; index < count; ++index) {
    const float product = static_cast<float>(static_cast<int32_t>(sums[index])) * scales[index];
    const float result = biases != nullptr ? product + biases[index] : product;
    __builtin_memcpy(out + index, &result, sizeof result);
  }
}

// `offset` is that of the block's first result in the output.
void finish_block(const Step& step, Chain& chain, const Plan& plan, uint32_t* sums, size_t height, size_t width,
                  size_t offset) {
  const size_t column = offset % plan.columns;
  const bool is_direct = step.has(kMatMulInteger.scales) && step.out().type == Type::kFloat32;
  void* results = is_direct ? static_cast<void*>(step.out().as<float>() + offset) : sums;
  const size_t stride = is_direct ? plan.columns : plan.block_columns;
  const size_t rows_at_once = width == plan.columns && stride == plan.columns ? kTileRows : 1;
  for (size_t first = 0; first < height; first += rows_at_once) {
    const size_t rows = min(rows_at_once, height - first);
    for (size_t row = first; step.has(kMatMulInteger.scales) && row < first + rows; ++row) {
      scale_row(static_cast<float*>(results) + row * stride, sums + row * plan.block_columns,
                step.in(kMatMulInteger.scales).as<float>() + column,
                step.has(kMatMulInteger.biases) ? step.in(kMatMulInteger.biases).as<float>() + column : nullptr, width);
    }
    if (is_direct && step.program_length == 0) continue;
    chain.finish(static_cast<float*>(results) + first * stride, offset + first * plan.columns, rows * width);
  }
}

bool expect_operand(const Step& step, int index, size_t zero_points) {
  const Type type = step.in(index).type == Type::kInt8 ? Type::kInt8 : Type::kUInt8;
  return step.expect(index, type) &&
         (!step.has(index + 2) ||
          step.expect_count(index + 2, type, step.in(index + 2).count() == 1 ? 1 : zero_points));
}

bool prepare(Step& step) {
  const Tensor& a = step.in(kMatMulInteger.a);
  const Tensor& b = step.in(kMatMulInteger.b);
  if (a.rank == 0 || b.rank < 2 || (b.rank > 2 && b.rank != a.rank)) return step.malformed();
  bool agree = a.dim_from_end(0) == b.dim_from_end(1);
  for (int axis = 0; axis < b.rank - 2; ++axis) agree = agree && a.dims[axis] == b.dims[axis];
  if (!agree) return step.fail("cannot multiply % by %", a, b);

  const Plan plan(step);
  Shape shape = a;
  shape.dims[a.rank - 1] = b.dim_from_end(0);
  if (!expect_operand(step, 0, plan.batches * plan.rows) || !expect_operand(step, 1, plan.batches * plan.columns) ||
      (step.has(kMatMulInteger.scales) && !step.expect_count(kMatMulInteger.scales, Type::kFloat32, plan.columns)) ||
      (step.has(kMatMulInteger.biases) && !step.expect_count(kMatMulInteger.biases, Type::kFloat32, plan.columns)) ||
      !prepare_chain(step, step.has(kMatMulInteger.scales) ? Type::kFloat32 : Type::kInt32, shape)) {
    return false;
  }
  step.needs.tiles = max<size_t>(1, plan.batches * plan.row_blocks * plan.column_blocks);
  step.needs.multiply_adds = uint64_t{a.count()} * plan.columns;
  return step.reserve(row_table_bytes(plan.block_rows)) &&
         step.reserve(plan.block_rows * plan.block_columns * sizeof(int32_t)) &&
         reserve_panels(step, uint64_t{plan.padded_depth} * kByteStrip * sizeof(int16_t)) &&
         step.reserve(uint64_t{plan.padded_depth} * plan.block_rows * sizeof(int16_t));
}

bool run(const Step& step, uint32_t begin, uint32_t end) {
  const Plan plan(step);
  Chain chain(step);
  uint8_t* scratch = chain.scratch_end();
  ByteRows a = {{.rows = take_row_table(scratch, plan.block_rows),
                 .segment_length = plan.depth,
                 .out_stride = plan.block_columns},
                coding_of(step.in(kMatMulInteger.a), step.in(kMatMulInteger.a_zero_points))};
  ByteWeights b = {{.kernels = &choose<ByteMatrix>(), .depth = plan.depth, .row_stride = plan.columns},
                   coding_of(step.in(kMatMulInteger.b), step.in(kMatMulInteger.b_zero_points))};
  auto* sums = take<uint32_t>(scratch, plan.block_rows * plan.block_columns);
  b.expanded = take<int16_t>(scratch, plan.padded_depth * kByteStrip * kPanelsAtOnce);
  a.packed = scratch;
  for (size_t tile = begin; tile < end; ++tile) {
    const size_t column = tile % plan.column_blocks * plan.block_columns;
    const size_t row_in_batch = tile / plan.column_blocks % plan.row_blocks * plan.block_rows;
    const size_t batch = tile / plan.column_blocks / plan.row_blocks;
    const size_t first_row = batch * plan.rows + row_in_batch;
    if (tile == begin || column == 0) {
      a.set_rows(step.in(kMatMulInteger.a).as<uint8_t>() + first_row * plan.depth, plan.depth,
                 min(plan.block_rows, plan.rows - row_in_batch));
      a.coding.first = first_row;
      b.kernels->pack_rows(a);
    }
    b.data = step.in(kMatMulInteger.b).as<uint8_t>() + batch * plan.depth * plan.columns + column;
    b.columns = min(plan.block_columns, plan.columns - column);
    b.coding.first = batch * plan.columns + column;
    multiply(a, b, 0, b.columns, sums);
    finish_block(step, chain, plan, sums, a.row_count, b.columns, first_row * plan.columns + column);
  }
  return true;
}

}  // namespace

MOTE_KERNEL(matmul_integer, prepare, run);

}  // namespace mote
