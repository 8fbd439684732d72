#include "runtime/kernels/linear/matrices.h"

#include "runtime/kernels/linear/product.h"

namespace mote {
namespace {

MOTE_NOINLINE void multiply_by_rows(const float* row, const float* from, size_t stride, size_t depth, float* out) {
  for (size_t j = 0; j < kRowWidth; j += kLanes) store(out + j, splat(0));
  accumulate_row(row, depth, out, [=](size_t panel, size_t k, F32x4& left, F32x4& right) {
    left = load(from + k * stride + panel * kPanelWidth);
    right = load(from + k * stride + panel * kPanelWidth + kLanes);
  });
}

// Transposes as it goes: dot products would be quicker, but would add in another order.
MOTE_NOINLINE void multiply_by_columns(const float* row, const float* from, size_t stride, size_t depth, float* out) {
  F32x4 sum = {};
  for (size_t k = 0; k < depth; k += kLanes) {
    F32x4 lines[kLanes];
#pragma GCC unroll 4
    for (size_t j = 0; j < kLanes; ++j) lines[j] = load(from + j * stride + k);
    transpose_lanes(lines[0], lines[1], lines[2], lines[3]);
#pragma GCC unroll 4
    for (size_t i = 0; i < kLanes; ++i) sum = multiply_add(splat(row[k + i]), lines[i], sum);
  }
  store(out, sum);
}

// Copies `depth` rows of `width` columns to a panel. One of the two strides is usually 1.
MOTE_NOINLINE void gather_panel(float* panel, const float* from, size_t row_stride, size_t column_stride, size_t depth,
                                size_t width) {
  if (column_stride == 1) return fill_panel(panel, from, row_stride, depth, width);
  for (size_t j = 0; j < kPanelWidth; j += kLanes) {
    // Spare lanes repeat the last column.
    const float* columns[kLanes];
    for (size_t lane = 0; lane < kLanes; ++lane) columns[lane] = from + min(j + lane, width - 1) * column_stride;
    size_t k = 0;
    for (; row_stride == 1 && k + kLanes <= depth; k += kLanes) {
      F32x4 a = load(columns[0] + k), b = load(columns[1] + k), c = load(columns[2] + k), d = load(columns[3] + k);
      transpose_lanes(a, b, c, d);
      float* to = panel + k * kPanelWidth + j;
      store(to, a);
      store(to + kPanelWidth, b);
      store(to + 2 * kPanelWidth, c);
      store(to + 3 * kPanelWidth, d);
    }
    for (; k < depth; ++k) {
      for (size_t lane = 0; lane < kLanes; ++lane) panel[k * kPanelWidth + j + lane] = columns[lane][k * row_stride];
    }
  }
}

// Packing would cost more than one row's product, so this reads the matrix in place. It writes as many columns as it
// has a quick way to, and returns how many.
size_t multiply_row(const float* row, const float* from, size_t row_stride, size_t column_stride, size_t depth,
                    size_t width, float* out) {
  size_t done = 0;
  if (column_stride == 1) {
    for (; done + kRowWidth <= width; done += kRowWidth)
      multiply_by_rows(row, from + done, row_stride, depth, out + done);
  } else if (row_stride == 1 && depth % kLanes == 0) {
    for (; done + kLanes <= width; done += kLanes) {
      multiply_by_columns(row, from + done * column_stride, column_stride, depth, out + done);
    }
  }
  return done;
}

}  // namespace

bool Matrices::view(const Tensor& tensor, const flatbuffers::Vector<uint8_t>* axes) {
  if (tensor.rank < 2 || (axes != nullptr && axes->size() != tensor.rank)) return false;
  shape = tensor;
  uint32_t seen = 0;
  for (int index = 0; index < tensor.rank; ++index) {
    const int axis = axes != nullptr ? axes->Get(index) : index;
    if (axis >= tensor.rank || (seen >> axis & 1) != 0) return false;
    seen |= 1u << axis;
    shape.dims[index] = tensor.dims[axis];
    strides[index] = tensor.dims[axis] == 1 ? 0 : tensor.count(axis + 1, tensor.rank);
  }
  return true;
}

bool Matrices::broadcast_into(Shape& batch) const {
  Tensor leading = shape;
  leading.rank -= 2;
  return batch.broadcast(leading);
}

size_t Matrices::offset(const Shape& batch, size_t index) const {
  size_t total = 0;
  for (int axis = shape.rank - 3, outer = batch.rank - 1; axis >= 0; --axis, --outer) {
    const auto size = static_cast<size_t>(batch.dims[outer]);
    total += index % size * strides[axis];
    index /= size;
  }
  return total;
}

void multiply_matrix(Product& product, const Matrices& matrices, const float* from, size_t width, float* panel,
                     float* out) {
  const size_t row_stride = matrices.row_stride();
  const size_t column_stride = matrices.column_stride();
  const size_t depth = product.segment_length = matrices.rows();
  size_t column = 0;
  for (size_t row = 0; product.row_count < kTileRows && row < product.row_count; ++row) {
    column =
        multiply_row(product.rows[row], from, row_stride, column_stride, depth, width, out + row * product.out_stride);
  }
  for (; column < width; column += kPanelWidth) {
    const size_t lanes = min(kPanelWidth, width - column);
    gather_panel(panel, from + column * column_stride, row_stride, column_stride, depth, lanes);
    multiply_panel(product, panel, nullptr, out + column, lanes);
  }
}

}  // namespace mote
