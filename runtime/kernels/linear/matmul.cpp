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

bool prepare(Step& step) {
  const auto* params = checked_params(step, kMatMul);
  Operands operands;
  if (params == nullptr || !step.expect_widened(Type::kFloat32) || !step.expect(kMatMul.b, Type::kFloat32) ||
      !operands.fit(step, *params) || !prepare_chain(step, Type::kFloat32, operands.result())) {
    return false;
  }
  const Tensor& out = step.out();
  if (out.count() == 0) return true;
  const Plan plan(step, operands);
  const uint64_t depth = operands.a.columns();
  step.needs.tiles = static_cast<uint32_t>(out.count(0, out.rank - 2) * plan.down * plan.across);
  step.needs.multiply_adds = out.count() * depth;
  return TileResults::reserve(step, plan.rows * plan.columns) && step.reserve(row_table_bytes(plan.rows)) &&
         step.reserve(depth * kPanelWidth * sizeof(float)) &&
         (step.widen == nullptr || step.reserve(depth * plan.rows * sizeof(float)));
}

bool run(const Step& step, uint32_t begin, uint32_t end) {
  Operands operands;
  operands.fit(step, params_of(step, kMatMul));
  const auto& [a, b, batch] = operands;
  const Plan plan(step, operands);
  const size_t depth = a.columns();
  TileResults results(step, plan.rows * plan.columns);
  Product product{.rows = take_row_table(results.scratch, plan.rows), .segment_length = depth};
  auto* panel = take<float>(results.scratch, depth * kPanelWidth);
  auto* widened = take<float>(results.scratch, 0);
  for (uint32_t tile = begin; tile < end; ++tile) {
    const size_t matrix = tile / plan.across / plan.down;
    const size_t row = tile / plan.across % plan.down * plan.rows;
    const size_t column = tile % plan.across * plan.columns;
    const size_t height = min(plan.rows, a.rows() - row);
    const size_t width = min(plan.columns, b.columns() - column);
    read_rows(product, image_of(step), a.offset(batch, matrix) + row * a.row_stride(), a.row_stride(), height, widened);
    const size_t offset = (matrix * a.rows() + row) * b.columns() + column;
    const float* right = step.in(kMatMul.b).as<float>() + b.offset(batch, matrix);
    product.out_stride = results.stride(width, b.columns());
    multiply(product, b.as_weights(choose<Float32Matrix>(), right, panel), column, column + width, results.at(offset));
    results.finish_rows(results.at(offset), offset, height, width, b.columns());
  }
  return true;
}

template <Type kType>
bool prepare_plain(Step& step) {
  const auto* params = checked_params(step, kMatMul);
  Operands operands;
  return params != nullptr && step.expect(kMatMul.a, kType) && step.expect(kMatMul.b, kType) &&
         operands.fit(step, *params) && step.set_output(0, kType, operands.result());
}

// For the rare types.
template <class T>
bool run_plain(const Step& step, uint32_t, uint32_t) {
  Operands operands;
  operands.fit(step, params_of(step, kMatMul));
  const auto& [a, b, batch] = operands;
  T* out = step.out().as<T>();
  for (size_t row = 0; row < step.out().count() / b.columns(); ++row) {
    const T* left = step.in(kMatMul.a).as<T>() + a.offset(batch, row / a.rows()) + row % a.rows() * a.row_stride();
    const T* right = step.in(kMatMul.b).as<T>() + b.offset(batch, row / a.rows());
    for (size_t column = 0; column < b.columns(); ++column) {
      T sum = 0;
      for (size_t k = 0; k < a.columns(); ++k) sum += left[k] * right[k * b.row_stride() + column * b.column_stride()];
      out[row * b.columns() + column] = sum;
    }
  }
  return true;
}

}  // namespace

MOTE_KERNEL(matmul_f32, prepare, run);
MOTE_KERNEL(matmul_f64, prepare_plain<Type::kFloat64>, run_plain<double>);
// Unsigned arithmetic wraps.
MOTE_KERNEL(matmul_i64, prepare_plain<Type::kInt64>, run_plain<uint64_t>);

}  // namespace mote
