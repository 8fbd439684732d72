#include "runtime/kernels/int8/window.h"

#include "runtime/product/int8/microkernels.h"

namespace mote::int8 {
namespace {

void set_axis(Axis& axis, const fb::Int8Axis& given, int32_t size) {
  axis.size = static_cast<size_t>(size);
  axis.kernel = given.kernel();
  axis.stride = given.stride();
  axis.dilation = given.dilation();
  axis.pad_before = given.pad_before();
  axis.padded = axis.size + axis.pad_before + given.pad_after();
  axis.places = axis.padded < axis.span() ? 0 : (axis.padded - axis.span()) / axis.stride + 1;
}

bool is_valid(const fb::Int8Axis* axis) {
  return axis == nullptr || (axis->kernel() > 0 && axis->stride() > 0 && axis->dilation() > 0);
}

size_t pitch_of(const Geometry& geometry) { return geometry.columns.padded * geometry.channels; }

}  // namespace

Geometry::Geometry(const Tensor& x, const fb::Int8Axis* row_axis, const fb::Int8Axis* column_axis)
    : channels(static_cast<size_t>(x.dims[x.rank - 1])) {
  if (row_axis == nullptr) {
    columns.size = columns.padded = columns.places = x.count(0, x.rank - 1);
    return;
  }
  images = static_cast<size_t>(x.dims[0]);
  set_axis(rows, *row_axis, x.dims[1]);
  if (column_axis != nullptr) set_axis(columns, *column_axis, x.dims[2]);
}

bool prepare_window(Step& step, const fb::Int8Axis* rows, const fb::Int8Axis* columns, int64_t output_channels) {
  if (!is_valid(rows) || !is_valid(columns) || (columns != nullptr && rows == nullptr)) return step.malformed();
  const int rank = columns != nullptr ? 4 : 3;
  if (!step.expect(0, Type::kInt8, rows != nullptr ? rank : -1)) return false;
  const Tensor& x = step.in(0);
  if (x.rank == 0) return step.malformed();

  const Geometry geometry(x, rows, columns);
  Shape shape(x);
  if (rows != nullptr) {
    if (geometry.rows.places == 0 || geometry.columns.places == 0) {
      return step.fail("the window is larger than the padded input, %", x);
    }
    shape.dims[1] = static_cast<int64_t>(geometry.rows.places);
    if (columns != nullptr) shape.dims[2] = static_cast<int64_t>(geometry.columns.places);
  }
  shape.dims[x.rank - 1] = output_channels;
  return step.set_output(0, Type::kInt8, shape);
}

uint64_t RowCache::bytes(const Geometry& geometry) {
  const uint64_t pitch = min<uint64_t>(uint64_t{geometry.columns.padded} * geometry.channels, kMaxTensorBytes);
  return pitch * geometry.rows.span() + kSlack;
}

bool RowCache::allows_in_place(const Geometry& geometry, size_t output_row_bytes) {
  const Axis& rows = geometry.rows;
  if (rows.span() <= rows.pad_before) return false;
  // With more images, each one's output must also end before the next one's input starts.
  const uint64_t input_row_bytes = uint64_t{geometry.columns.size} * geometry.channels;
  return output_row_bytes <= input_row_bytes * min(rows.stride, rows.span() - rows.pad_before) &&
         uint64_t{output_row_bytes} * rows.places <= input_row_bytes * rows.size;
}

RowCache::RowCache(const Geometry& geometry, const int8_t* input, int8_t padding, uint8_t* memory)
    : geometry_(geometry),
      input_(input),
      memory_(reinterpret_cast<int8_t*>(memory)),
      pitch_(pitch_of(geometry)),
      padding_(padding) {
  if (geometry.columns.padded != geometry.columns.size) {
    __builtin_memset(memory_, padding_, pitch_ * geometry.rows.span());
  }
}

void RowCache::point_at(size_t image, size_t output_row, size_t columns, const int8_t** taps) {
  const Axis& rows = geometry_.rows;
  const size_t span = rows.span();
  const size_t top = output_row * rows.stride;
  const size_t row_bytes = geometry_.columns.size * geometry_.channels;
  if (image != image_ || next_ < top) next_ = top;
  image_ = image;
  for (; next_ < top + span; ++next_) {
    int8_t* to = memory_ + next_ % span * pitch_ + geometry_.columns.pad_before * geometry_.channels;
    // Wraps around for the padding above.
    const size_t row = next_ - rows.pad_before;
    if (row < rows.size && row_bytes != 0) {
      copy_bytes(to, input_ + (image * rows.size + row) * row_bytes, row_bytes);
    } else {
      __builtin_memset(to, padding_, row_bytes);
    }
  }
  const size_t column_step = geometry_.columns.dilation * geometry_.channels;
  for (size_t i = 0; i < rows.kernel; ++i) {
    const int8_t* row = memory_ + (top + i * rows.dilation) % span * pitch_;
    for (size_t j = 0; j < columns; ++j) *taps++ = row + j * column_step;
  }
}

}  // namespace mote::int8
