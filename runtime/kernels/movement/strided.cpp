#include "runtime/kernels/movement/strided.h"

namespace mote {
namespace {

// The last two axes of a copy: `rows` rows of the result, `row_pitch` elements apart.
struct Plane {
  size_t rows;
  size_t columns;
  size_t row_pitch;
  ptrdiff_t row_stride;
  ptrdiff_t column_stride;
};

template <class Element>
void copy_elements(Element* to, const Element* from, const Plane& plane) {
  for (size_t row = 0; row < plane.rows; ++row) {
    const Element* source = from + static_cast<ptrdiff_t>(row) * plane.row_stride;
    Element* target = to + row * plane.row_pitch;
    for (size_t column = 0; column < plane.columns; ++column) {
      target[column] = source[static_cast<ptrdiff_t>(column) * plane.column_stride];
    }
  }
}

// Four rows at a time, where the source is contiguous down the rows. Returns how many rows are done.
size_t transpose_words(uint32_t* to, const uint32_t* from, const Plane& plane) {
  if (plane.row_stride != 1 || plane.columns < 3) return 0;
  const ptrdiff_t step = plane.column_stride;
  size_t row = 0;
  if (plane.columns == 3) {
    // Colour planes to pixels: each store's fourth lane is overwritten by the next, so the last rows are left over.
    for (; plane.row_pitch == 3 && row + 4 < plane.rows; row += 4) {
      F32x4 lanes[4] = {load(from + row), load(from + row + step), load(from + row + 2 * step), F32x4{}};
      transpose_lanes(lanes[0], lanes[1], lanes[2], lanes[3]);
      for (size_t lane = 0; lane < 4; ++lane) store(to + (row + lane) * 3, lanes[lane]);
    }
    return row;
  }
  for (; row + 4 <= plane.rows; row += 4) {
    for (size_t next = 0; next < plane.columns; next += 4) {
      const size_t column = min(next, plane.columns - 4);
      const uint32_t* source = from + row + static_cast<ptrdiff_t>(column) * step;
      F32x4 lanes[4] = {load(source), load(source + step), load(source + 2 * step), load(source + 3 * step)};
      transpose_lanes(lanes[0], lanes[1], lanes[2], lanes[3]);
      for (size_t lane = 0; lane < 4; ++lane) store(to + (row + lane) * plane.row_pitch + column, lanes[lane]);
    }
  }
  return row;
}

template <class Element>
void copy_elements(uint8_t* to, const uint8_t* from, const Plane& plane) {
  copy_elements(reinterpret_cast<Element*>(to), reinterpret_cast<const Element*>(from), plane);
}

void copy_plane(uint8_t* to, const uint8_t* from, Plane plane, size_t size) {
  const auto signed_size = static_cast<ptrdiff_t>(size);
  if ((plane.column_stride == 1 || plane.column_stride == 0) && plane.columns * size >= 16) {
    for (size_t row = 0; row < plane.rows; ++row) {
      const uint8_t* source = from + static_cast<ptrdiff_t>(row) * plane.row_stride * signed_size;
      if (plane.column_stride == 1) {
        copy_bytes(to + row * plane.row_pitch * size, source, plane.columns * size);
      } else {
        repeat_bytes(to + row * plane.row_pitch * size, source, size, plane.columns * size);
      }
    }
  } else if (size == 4) {
    const size_t done =
        transpose_words(reinterpret_cast<uint32_t*>(to), reinterpret_cast<const uint32_t*>(from), plane);
    plane.rows -= done;
    if (plane.rows != 0) copy_elements<uint32_t>(to + done * plane.row_pitch * size, from + done * size, plane);
  } else if (size == 8) {
    copy_elements<uint64_t>(to, from, plane);
  } else if (size == 2) {
    copy_elements<uint16_t>(to, from, plane);
  } else {
    copy_elements<uint8_t>(to, from, plane);
  }
}

}  // namespace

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
  // Rows follow the axis along which the source is contiguous, if there is one, so that reads stay in cache.
  int row_axis = last - 1;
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
