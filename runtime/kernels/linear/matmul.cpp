// The product of two computed batches of matrices.
#include "runtime/kernels/linear/matrices.h"
#include "runtime/kernels/linear/results.h"

namespace mote {
namespace {

struct Operands {
  bool fit(const Step& step, const fb::MatMul& params) {
    if (!a.view(step.in(kMatMul.a), params.a_axes()) || !b.view(step.in(kMatMul.b), params.b_axes()) ||
        a.column_stride() > 1) {
      return step.malformed();
    }
    if (a.columns() != b.rows() || !a.broadcast_into(batch) || !b.broadcast_into(batch)) {
      return step.fail("matrices % and % cannot be multiplied", a.shape, b.shape);
    }
    return true;
  }
  Shape result() const { return Shape(batch).push(a.shape.dim_from_end(1)).push(b.shape.dim_from_end(0)); }

  Matrices a;
  Matrices b;
  Shape batch;
};

// A tile is a block of one result matrix.
struct Plan {
  Plan(const Step& step, const Operands& operands)
      : rows(min<size_t>(operands.a.rows(), step.settings->frugal ? kTileRows : 64)),
        columns(min<size_t>(operands.b.columns(), step.settings->frugal ? kRowWidth : 512)),
        down(ceil_div(operands.a.rows(), rows)),
        across(ceil_div(operands.b.columns(), columns)) {}

  size_t rows;
  size_t columns;
  size_t down;
  size_t across;
};

struct Tile {
  Tile(const Plan& plan, const Operands& operands, size_t index) : column(index % plan.across * plan.columns) {
    const auto& [a, b, batch] = operands;
    const size_t matrix = index / plan.across / plan.down;
    const size_t row = index / plan.across % plan.down * plan.rows;
    height = min(plan.rows, a.rows() - row);
    width = min(plan.columns, b.columns() - column);
    a_offset = a.offset(batch, matrix) + row * a.row_stride();
    b_offset = b.offset(batch, matrix);
    offset = (matrix * a.rows() + row) * b.columns() + column;
  }

  size_t column, height, width;
  // Of its first row, of its right matrix, and of its first result.
  size_t a_offset, b_offset, offset;
};

// Reserves the table of rows, and a panel, whose rows are as long in every type.
bool plan_tiles(Step& step, const Operands& operands) {
  const Tensor& out = step.out();
  const Plan plan(step, operands);
  const uint64_t depth = operands.a.columns();
  step.needs.tiles = static_cast<uint32_t>(out.count(0, out.rank - 2) * plan.down * plan.across);
  step.needs.multiply_adds = out.count() * depth;
  return step.reserve(row_table_bytes(plan.rows)) && reserve_panels(step, depth * kPanelWidth * sizeof(float));
}

bool prepare(Step& step) {
  const auto* params = checked_params(step, kMatMul);
  Operands operands;
  if (params == nullptr || !step.expect_widened(Type::kFloat32) || !step.expect(kMatMul.b, Type::kFloat32) ||
      !operands.fit(step, *params) || !prepare_chain(step, Type::kFloat32, operands.result())) {
    return false;
  }
  if (step.out().count() == 0) return true;
  const Plan plan(step, operands);
  return TileResults::reserve(step, plan.rows * plan.columns) && plan_tiles(step, operands) &&
         (step.widen == nullptr || step.reserve(uint64_t{operands.a.columns()} * plan.rows * sizeof(float)));
}

bool run(const Step& step, uint32_t begin, uint32_t end) {
  Operands operands;
  operands.fit(step, params_of(step, kMatMul));
  const auto& [a, b, batch] = operands;
  const Plan plan(step, operands);
  const size_t depth = a.columns();
  TileResults results(step, plan.rows * plan.columns);
  Product product{.rows = take_row_table(results.scratch, plan.rows), .segment_length = depth};
  auto* panel = take<float>(results.scratch, depth * kTileWidth);
  auto* widened = take<float>(results.scratch, 0);
  for (uint32_t index = begin; index < end; ++index) {
    const Tile tile(plan, operands, index);
    read_rows(product, image_of(step), tile.a_offset, a.row_stride(), tile.height, widened);
    product.out_stride = results.stride(tile.width, b.columns());
    multiply(product, b.as_weights(choose<Float32Matrix>(), step.in(kMatMul.b).as<float>() + tile.b_offset, panel),
             tile.column, tile.column + tile.width, results.at(tile.offset));
    results.finish_rows(results.at(tile.offset), tile.offset, tile.height, tile.width, b.columns());
  }
  return true;
}

// The other types take no epilogue, and no transposes.
bool prepare_plain(Step& step, Type type) {
  const auto* params = checked_params(step, kPlainMatMul);
  Operands operands;
  if (params == nullptr || !step.expect(kPlainMatMul.a, type) || !step.expect(kPlainMatMul.b, type) ||
      !operands.fit(step, *params) || !step.set_output(0, type, operands.result())) {
    return false;
  }
  if (operands.b.column_stride() > 1) return step.malformed();
  return step.out().count() == 0 || plan_tiles(step, operands);
}

bool run_plain(const Step& step, uint32_t begin, uint32_t end, const ProductKernels& kernels) {
  Operands operands;
  operands.fit(step, params_of(step, kPlainMatMul));
  const auto& [a, b, batch] = operands;
  const Plan plan(step, operands);
  const size_t size = kernels.result_bytes;
  uint8_t* scratch = step.scratch;
  Product product{.rows = take_row_table(scratch, plan.rows), .segment_length = a.columns(), .out_stride = b.columns()};
  for (uint32_t index = begin; index < end; ++index) {
    const Tile tile(plan, operands, index);
    product.set_rows(step.in(kPlainMatMul.a).as<uint8_t>() + tile.a_offset * size, a.row_stride() * size, tile.height);
    multiply(product, b.as_weights(kernels, step.in(kPlainMatMul.b).as<uint8_t>() + tile.b_offset * size, scratch),
             tile.column, tile.column + tile.width, step.out().as<uint8_t>() + tile.offset * size);
  }
  return true;
}

template <Type kType>
bool prepare_plain(Step& step) {
  return prepare_plain(step, kType);
}

template <class Kind>
bool run_plain(const Step& step, uint32_t begin, uint32_t end) {
  return run_plain(step, begin, end, choose<Kind>());
}

}  // namespace

MOTE_KERNEL(matmul_f32, prepare, run);
MOTE_KERNEL(matmul_f64, prepare_plain<Type::kFloat64>, run_plain<Float64Matrix>);
MOTE_KERNEL(matmul_i32, prepare_plain<Type::kInt32>, run_plain<Int32Matrix>);
MOTE_KERNEL(matmul_i64, prepare_plain<Type::kInt64>, run_plain<Int64Matrix>);

}  // namespace mote
