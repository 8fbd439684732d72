#include "runtime/kernels/movement/strided.h"

#include "runtime/simd/bytes.h"

namespace mote {
namespace {

// Takes every `step`th element, for a step so small that whole vectors are worth loading. Returns how many are done:
// never the last, beyond which a load might reach.
size_t take_every(uint8_t* to, const uint8_t* from, size_t count, size_t size, size_t step) {
  constexpr U8x16 kLanesInOrder = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  U8x16 places = kLanesInOrder;
  for (size_t skipped = 1; skipped < step; ++skipped) places += kLanesInOrder & static_cast<uint8_t>(0 - size);
  size_t done = 0;
  for (; done + 16 < count * size; done += 16, from += 16 * step) {
    U8x16 taken = look_up_bytes(load<U8x16>(from), places) | look_up_bytes(load<U8x16>(from + 16), places - 16);
    if (step > 2) taken |= look_up_bytes(load<U8x16>(from + 32), places - 32);
    if (step > 3) taken |= look_up_bytes(load<U8x16>(from + 48), places - 48);
    store(to + done, taken);
  }
  return done >> __builtin_ctz(static_cast<unsigned>(size));
}

template <class Element>
void copy_line_of(uint8_t* to, size_t pitch, const uint8_t* from, ptrdiff_t stride, size_t count) {
  auto* target = reinterpret_cast<Element*>(to);
  const auto* source = reinterpret_cast<const Element*>(from);
  size_t at = 0;
  ptrdiff_t source_at = 0;
  const auto copy_next = [&]() __attribute__((always_inline)) {
    store(target + at, load<Element>(source + source_at));
    at += pitch;
    source_at += stride;
  };
  for (; kHasVectorUnit && count >= 4; count -= 4) {
    copy_next();
    copy_next();
    copy_next();
    copy_next();
  }
  for (; count > 0; --count) copy_next();
}

void copy_line(uint8_t* to, size_t pitch, const uint8_t* from, ptrdiff_t stride, size_t count, size_t size) {
  if (pitch == 1 && count * size >= 16) {
    if (stride == 1) return copy_bytes(to, from, count * size);
    if (stride == 0) return repeat_bytes(to, from, size, count * size);
    if (kLooksUpBytes && stride >= 2 && stride <= 4) {
      const size_t done = take_every(to, from, count, size, static_cast<size_t>(stride));
      to += done * size;
      from += done * size * static_cast<size_t>(stride);
      count -= done;
    }
  }
  if (size == 4) return copy_line_of<uint32_t>(to, pitch, from, stride, count);
  if (size == 8) return copy_line_of<uint64_t>(to, pitch, from, stride, count);
  if (size == 2) return copy_line_of<uint16_t>(to, pitch, from, stride, count);
  copy_line_of<uint8_t>(to, pitch, from, stride, count);
}

// For rows of a few vectors, beside which a call for each would count.
void copy_short_runs(uint8_t* to, const uint8_t* from, const Plane& plane, size_t size) {
  const size_t last = plane.columns * size - 16;
  const size_t pitch = plane.row_pitch * size;
  const ptrdiff_t stride = plane.row_stride * static_cast<ptrdiff_t>(size);
  for (size_t row = 0, rows = plane.rows; row < rows; ++row) {
    const uint8_t* source = from + static_cast<ptrdiff_t>(row) * stride;
    for (size_t at = 0; at < last; at += 16) store(to + row * pitch + at, load<U8x16>(source + at));
    store(to + row * pitch + last, load<U8x16>(source + last));
  }
}

// In blocks of four by four, where the source is contiguous down the rows. Returns how many rows are done.
size_t transpose_words(uint32_t* to, const uint32_t* from, const Plane& plane) {
  if (plane.row_stride != 1 || plane.columns < 3 || plane.rows < 4) return 0;
  const ptrdiff_t step = plane.column_stride;
  const size_t pitch = plane.row_pitch;
  const size_t rows = plane.rows;
  if (plane.columns == 3) {
    // Colour planes to pixels: each store's fourth lane is overwritten by the next, so the last rows are left over.
    size_t row = 0;
    for (; pitch == 3 && row + 4 < rows; row += 4) {
      F32x4 a = load(from + row), b = load(from + row + step), c = load(from + row + 2 * step), d = {};
      transpose_lanes(a, b, c, d);
      store(to + row * 3, a);
      store(to + row * 3 + 3, b);
      store(to + row * 3 + 6, c);
      store(to + row * 3 + 9, d);
    }
    return row;
  }
  // A band of rows uses up each cache line that it reads. The last blocks overlap those before them.
  constexpr size_t kBand = 16;
  for (size_t band = 0; band < rows; band += kBand) {
    for (size_t next_column = 0; next_column < plane.columns; next_column += 4) {
      const size_t column = min(next_column, plane.columns - 4);
      for (size_t next_row = band, end = min(band + kBand, rows); next_row < end; next_row += 4) {
        const size_t row = min(next_row, rows - 4);
        const uint32_t* source = from + row + static_cast<ptrdiff_t>(column) * step;
        uint32_t* target = to + row * pitch + column;
        F32x4 a = load(source), b = load(source + step), c = load(source + 2 * step), d = load(source + 3 * step);
        transpose_lanes(a, b, c, d);
        store(target, a);
        store(target + pitch, b);
        store(target + 2 * pitch, c);
        store(target + 3 * pitch, d);
      }
    }
  }
  return rows;
}

}  // namespace

void copy_plane(void* to, const void* from, Plane plane, size_t size) {
  const bool moves_runs = plane.column_stride == 0 || plane.column_stride == 1;
  const bool is_thin = plane.columns * (moves_runs ? size : 1) < 16 && plane.rows > plane.columns;
  const size_t row_bytes = plane.columns * size;
  if (kHasVectorUnit && plane.column_stride == 1 && row_bytes >= 16 && row_bytes <= 128) {
    return copy_short_runs(static_cast<uint8_t*>(to), static_cast<const uint8_t*>(from), plane, size);
  }
  size_t row = 0;
  if (size == 4 && !moves_runs)
    row = transpose_words(static_cast<uint32_t*>(to), static_cast<const uint32_t*>(from), plane);
  // Short rows go a column at a time, and few enough at once to stay in cache.
  const size_t band = is_thin ? 256 : 1;
  const auto signed_size = static_cast<ptrdiff_t>(size);
  for (; row < plane.rows; row += band) {
    uint8_t* target = static_cast<uint8_t*>(to) + row * plane.row_pitch * size;
    const uint8_t* source =
        static_cast<const uint8_t*>(from) + static_cast<ptrdiff_t>(row) * plane.row_stride * signed_size;
    if (!is_thin) copy_line(target, 1, source, plane.column_stride, plane.columns, size);
    for (size_t column = 0; is_thin && column < plane.columns; ++column) {
      copy_line(target + column * size, plane.row_pitch,
                source + static_cast<ptrdiff_t>(column) * plane.column_stride * signed_size, plane.row_stride,
                min(band, plane.rows - row), size);
    }
  }
}

void StridedSource::add_axis(int32_t length, int32_t stride) {
  if (length == 1) return;
  if (rank > 0 && strides[rank - 1] == int64_t{length} * stride) {
    dims[rank - 1] *= length;
    strides[rank - 1] = stride;
  } else {
    dims[rank] = length;
    strides[rank++] = stride;
  }
}

uint32_t copy_tiles(const Tensor& output) {
  constexpr size_t kBytesPerTile = 65536;
  return static_cast<uint32_t>(ceil_div(output.bytes(), kBytesPerTile));
}

void copy_strided(const Step& step, const StridedSource& source, uint32_t begin, uint32_t end) {
  const size_t size = source.element_size;
  const int last = source.rank - 1;
  size_t pitches[kMaxRank];
  size_t count = 1;
  // Rows follow the axis along which the source is contiguous, if there is one, so that reads stay in cache. Otherwise
  // they follow the innermost that is long enough to be worth a call.
  int row_axis = last - 1;
  while (row_axis > 0 && source.dims[row_axis] < 8 && source.dims[row_axis - 1] >= source.dims[row_axis]) --row_axis;
  for (int axis = last; axis >= 0; --axis) {
    pitches[axis] = count;
    count *= static_cast<size_t>(source.dims[axis]);
    if (axis < last && source.strides[axis] == 1 && source.strides[last] != 0) row_axis = axis;
  }
  Plane plane{1, 1, 0, 0, 0};
  if (last >= 0) plane = {1, static_cast<size_t>(source.dims[last]), 0, 0, source.strides[last]};
  size_t rows = 1;
  if (row_axis >= 0) {
    rows = static_cast<size_t>(source.dims[row_axis]);
    plane.row_pitch = pitches[row_axis];
    plane.row_stride = source.strides[row_axis];
  }

  const uint64_t all_rows = count / plane.columns;
  const auto end_row = static_cast<size_t>(all_rows * end / step.needs.tiles);
  for (auto row = static_cast<size_t>(all_rows * begin / step.needs.tiles); row < end_row; row += plane.rows) {
    plane.rows = min(rows - row % rows, end_row - row);
    size_t to = row % rows * plane.row_pitch;
    ptrdiff_t from = static_cast<ptrdiff_t>(row % rows) * plane.row_stride;
    size_t outer = row / rows;
    for (int axis = last - 1; axis >= 0; --axis) {
      if (axis == row_axis) continue;
      const size_t index = outer % static_cast<size_t>(source.dims[axis]);
      outer /= static_cast<size_t>(source.dims[axis]);
      to += index * pitches[axis];
      from += static_cast<ptrdiff_t>(index) * source.strides[axis];
    }
    copy_plane(step.out().as<uint8_t>() + to * size, source.first + from * static_cast<ptrdiff_t>(size), plane, size);
  }
}

}  // namespace mote
