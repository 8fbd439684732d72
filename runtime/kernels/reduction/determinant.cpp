// The determinant of each matrix of x [..., N, N], by elimination with partial pivoting.
#include "format/contracts/reduction.h"
#include "runtime/core/step.h"

namespace mote {
namespace {

bool prepare(Step& step) {
  const Tensor& x = step.in(0);
  if (!step.expect(0, Type::kFloat64)) return false;
  if (x.rank < 2 || x.dim_from_end(0) != x.dim_from_end(1)) return step.fail("% is not a stack of square matrices", x);
  Shape shape;
  for (int axis = 0; axis < x.rank - 2; ++axis) shape.push(x.dims[axis]);
  return step.set_output(0, x.type, shape) && step.reserve(x.count(x.rank - 2, x.rank) * sizeof(double));
}

double eliminate(double* matrix, size_t n) {
  double determinant = 1;
  for (size_t k = 0; k < n; ++k) {
    double* top = matrix + k * n;
    double* pivot = top;
    for (double* row = top + n; row != matrix + n * n; row += n) {
      if (__builtin_fabs(row[k]) > __builtin_fabs(pivot[k]) || __builtin_isnan(row[k])) pivot = row;
    }
    for (size_t column = k; pivot != top && column < n; ++column) {
      const double held = top[column];
      top[column] = pivot[column];
      pivot[column] = held;
    }
    determinant *= pivot == top ? top[k] : -top[k];
    // A singular matrix is still eliminated to the end, so that a NaN anywhere in it reaches the result.
    for (double* row = top + n; row != matrix + n * n; row += n) {
      const double factor = top[k] == 0 ? 0 : row[k] / top[k];
      for (size_t column = k + 1; column < n; ++column) row[column] -= factor * top[column];
    }
  }
  return determinant;
}

bool run(const Step& step, uint32_t, uint32_t) {
  const auto n = static_cast<size_t>(step.in(0).dim_from_end(0));
  auto* matrix = reinterpret_cast<double*>(step.scratch);
  for (size_t i = 0, count = step.out().count(); i < count; ++i) {
    if (n > 0) __builtin_memcpy(matrix, step.in(0).as<const double>() + i * n * n, n * n * sizeof(double));
    step.out().as<double>()[i] = eliminate(matrix, n);
  }
  return true;
}

}  // namespace

MOTE_KERNEL(determinant_f64, prepare, run);

}  // namespace mote
