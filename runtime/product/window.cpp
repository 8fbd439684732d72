#include "runtime/product/window.h"

#include "runtime/product/table.h"

namespace mote {
namespace {

bool stays_inside(const SweepAxis& axis, int32_t first, int32_t count) {
  return axis.position(first, 0) >= 0 && axis.position(first + count - 1, axis.kernel - 1) < axis.size;
}

// How a patch holds one axis: every position between the first and the last, or, where long strides or dilations would
// make that larger, each place's taps side by side.
struct StagedAxis {
  StagedAxis() = default;
  StagedAxis(const SweepAxis& axis, int32_t first, int32_t count) : axis(&axis), first(first) {
    const int32_t spanned = axis.position(count - 1, axis.kernel - 1) + axis.before + 1;
    gathered = int64_t{count} * axis.kernel < spanned;
    length = gathered ? count * axis.kernel : spanned;
  }
  int32_t position(int32_t index) const {
    return gathered ? axis->position(first + index / axis->kernel, index % axis->kernel)
                    : axis->position(first, 0) + index;
  }

  const SweepAxis* axis;
  int32_t first;
  int32_t length;
  bool gathered;
};

void fill_floats(float* to, size_t count, float value) {
  for (; count >= kLanes; count -= kLanes, to += kLanes) store(to, splat(value));
  store_first(to, splat(value), count);
}

}  // namespace

void Image::read(size_t offset, size_t count, float* to) const {
  const uint8_t* from = static_cast<const uint8_t*>(data) + offset * element_bytes;
  if (widen != nullptr) {
    widen(to, from, from, from, count, 0, 0);
  } else if (count != 0) {
    __builtin_memcpy(to, from, count * sizeof(float));
  }
}

void Sweep::cut(size_t pixels) {
  const size_t width = axes[2].places;
  const size_t height = axes[1].places;
  if (width > pixels) {
    axes[2].tile = static_cast<int32_t>(min(width, round_up<size_t>(ceil_div(width, ceil_div(width, pixels)), 4)));
  } else {
    axes[2].tile = static_cast<int32_t>(width);
    axes[1].tile = static_cast<int32_t>(ceil_div(height, ceil_div(height, pixels / width)));
  }
}

size_t Sweep::tile_count() const {
  size_t count = images;
  for (const SweepAxis& axis : axes) count *= ceil_div<size_t>(axis.places, axis.tile);
  return count;
}

size_t Sweep::staging_floats(const Image& image) const {
  bool needed = image.widen != nullptr;
  uint64_t floats = channels;
  for (const SweepAxis& axis : axes) {
    needed = needed || !stays_inside(axis, 0, axis.places);
    floats = min<uint64_t>(floats * StagedAxis(axis, 0, axis.tile).length, uint64_t{1} << 29);
  }
  return needed ? static_cast<size_t>(floats) : 0;
}

Patch Sweep::locate(size_t tile) const {
  Patch patch;
  for (int index = 2; index >= 0; --index) {
    const SweepAxis& axis = axes[index];
    const size_t tiles = ceil_div<size_t>(axis.places, axis.tile);
    patch.first[index] = static_cast<int32_t>(tile % tiles) * axis.tile;
    patch.count[index] = min(axis.tile, axis.places - patch.first[index]);
    tile /= tiles;
  }
  patch.image = patch.pixel = tile;
  for (int index = 0; index < 3; ++index) patch.pixel = patch.pixel * axes[index].places + patch.first[index];
  return patch;
}

Patch Sweep::load(const Image& image, size_t tile, float fill, float* staging) const {
  Patch patch = locate(tile);
  bool in_place = image.widen == nullptr;
  StagedAxis staged[3];
  for (int index = 0; index < 3; ++index) {
    in_place = in_place && stays_inside(axes[index], patch.first[index], patch.count[index]);
    staged[index] = StagedAxis(axes[index], patch.first[index], patch.count[index]);
  }
  size_t pitch = channels;
  for (int index = 2; index >= 0; --index) {
    const SweepAxis& axis = axes[index];
    const bool gathered = !in_place && staged[index].gathered;
    patch.place_step[index] = pitch * (gathered ? axis.kernel : axis.stride);
    patch.tap_step[index] = pitch * (gathered ? 1 : axis.dilation);
    pitch *= in_place ? axis.size : staged[index].length;
  }
  const auto offset_of = [&](int32_t z, int32_t y, int32_t x) {
    return (((patch.image * axes[0].size + z) * axes[1].size + y) * axes[2].size + x) * channels;
  };
  if (in_place) {
    patch.data = static_cast<const float*>(image.data) +
                 offset_of(staged[0].position(0), staged[1].position(0), staged[2].position(0));
    return patch;
  }
  patch.data = staging;
  for (int32_t i = 0; i < staged[0].length; ++i) {
    for (int32_t j = 0; j < staged[1].length; ++j) {
      const int32_t z = staged[0].position(i);
      const int32_t y = staged[1].position(j);
      const bool row_inside = axes[0].holds(z) && axes[1].holds(y);
      for (int32_t k = 0, run = 0; k < staged[2].length; k += run, staging += run * channels) {
        const int32_t x = staged[2].position(k);
        run = row_inside && staged[2].gathered ? 1 : staged[2].length - k;
        if (row_inside && axes[2].holds(x)) {
          run = min(run, axes[2].size - x);
          image.read(offset_of(z, y, x), run * channels, staging);
        } else {
          if (row_inside && x < 0) run = min(run, -x);
          fill_floats(staging, run * channels, fill);
        }
      }
    }
  }
  return patch;
}

void Sweep::list_taps(const Patch& patch, int32_t last_axis_taps, uint32_t* offsets) const {
  for (int32_t i = 0; i < axes[0].kernel; ++i) {
    for (int32_t j = 0; j < axes[1].kernel; ++j) {
      for (int32_t k = 0; k < last_axis_taps; ++k) {
        *offsets++ = static_cast<uint32_t>(i * patch.tap_step[0] + j * patch.tap_step[1] + k * patch.tap_step[2]);
      }
    }
  }
}

uint64_t RowCache::bytes(const Sweep& sweep) {
  const uint64_t pitch = min<uint64_t>(uint64_t{sweep.axes[2].padded()} * sweep.channels, INT32_MAX);
  return pitch * sweep.axes[1].span() + int8::kSlack;
}

bool RowCache::allows_in_place(const Sweep& sweep, size_t output_row_bytes) {
  const SweepAxis& rows = sweep.axes[1];
  const size_t before = rows.before;
  if (rows.span() <= before) return false;
  // With more images, each one's output must also end before the next one's input starts.
  const uint64_t input_row_bytes = uint64_t{sweep.channels} * sweep.axes[2].size;
  return output_row_bytes <= input_row_bytes * min<size_t>(rows.stride, rows.span() - before) &&
         uint64_t{output_row_bytes} * rows.places <= input_row_bytes * rows.size;
}

RowCache::RowCache(const Sweep& sweep, const int8_t* input, int8_t padding, uint8_t* memory)
    : sweep_(sweep),
      input_(input),
      memory_(reinterpret_cast<int8_t*>(memory)),
      pitch_(sweep.axes[2].padded() * sweep.channels),
      padding_(padding) {
  if (sweep.axes[2].is_padded()) {
    __builtin_memset(memory_, padding_, pitch_ * sweep.axes[1].span());
  }
}

void RowCache::point_at(size_t image, size_t output_row, size_t columns, const int8_t** taps) {
  const SweepAxis& rows = sweep_.axes[1];
  const size_t span = rows.span();
  const size_t top = output_row * rows.stride;
  const size_t row_bytes = sweep_.axes[2].size * sweep_.channels;
  if (image != image_ || next_ < top) next_ = top;
  image_ = image;
  for (; next_ < top + span; ++next_) {
    int8_t* to = memory_ + next_ % span * pitch_ + sweep_.axes[2].before * sweep_.channels;
    // Wraps around for the padding above.
    const size_t row = next_ - rows.before;
    if (rows.holds(static_cast<int32_t>(row)) && row_bytes != 0) {
      int8::loops().copy_bytes(to, input_ + (image * rows.size + row) * row_bytes, row_bytes);
    } else {
      __builtin_memset(to, padding_, row_bytes);
    }
  }
  const size_t column_step = sweep_.axes[2].dilation * sweep_.channels;
  for (int32_t i = 0; i < rows.kernel; ++i) {
    const int8_t* row = memory_ + (top + i * rows.dilation) % span * pitch_;
    for (size_t j = 0; j < columns; ++j) *taps++ = row + j * column_step;
  }
}

}  // namespace mote
