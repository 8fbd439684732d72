#include "runtime/kernels/linear/sweep.h"

#include "runtime/simd/vector.h"

namespace mote {
namespace {

// Keeps every position, even of a window that overhangs, within an int32_t.
constexpr int64_t kMaxExtent = int64_t{1} << 30;

bool fit_axis(const Step& step, const fb::Window& window, const fb::WindowAxis& given, SweepAxis& axis) {
  const int64_t size = axis.size;
  const int64_t stride = given.stride();
  int64_t before = given.pad_before();
  int64_t after = given.pad_after();
  if (given.kernel() < 1 || stride < 1 || given.dilation() < 1 || before < 0 || after < 0) return step.malformed();
  const int64_t span = int64_t{given.kernel() - 1} * given.dilation() + 1;
  if (window.padding() != fb::WindowPadding::Explicit) {
    const int64_t total = max<int64_t>(0, (ceil_div(size, stride) - 1) * stride + span - size);
    before = (total + (window.padding() == fb::WindowPadding::SameLower ? 1 : 0)) / 2;
    after = total - before;
  }
  const int64_t padded = size + before + after;
  const int64_t room = padded - span + stride + (window.ceil_mode() ? stride - 1 : 0);
  if (room < 0 || padded > kMaxExtent || span > kMaxExtent) {
    return step.fail("a window of % does not fit the input %, padded to %", span, step.in(0), padded);
  }
  int64_t places = room / stride;
  if (window.ceil_mode() && places > 0 && (places - 1) * stride >= size + before) --places;
  axis.places = static_cast<int32_t>(places);
  axis.kernel = given.kernel();
  axis.stride = given.stride();
  axis.dilation = given.dilation();
  axis.before = static_cast<int32_t>(before);
  axis.after = static_cast<int32_t>(after);
  return true;
}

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

void read_floats(const Step& step, size_t offset, size_t count, float* to) {
  const Tensor& x = step.in(0);
  const uint8_t* from = x.as<uint8_t>() + offset * size_of(x.type);
  if (step.widen != nullptr) {
    step.widen->apply(to, from, from, from, count, 0, 0);
  } else if (count != 0) {
    __builtin_memcpy(to, from, count * sizeof(float));
  }
}

}  // namespace

bool Sweep::fit(const Step& step, const fb::Window& window, Shape& shape) {
  const Tensor& x = step.in(0);
  const int count = static_cast<int>(min<uint32_t>(window.axes()->size(), 4));
  if (count > 3 || (count == 0 ? x.rank == 0 : x.rank != count + 2)) return step.malformed();
  const int batch_axes = x.rank - 1 - count;
  for (int axis = 0; axis < batch_axes; ++axis) shape.push(x.dims[axis]);
  images = x.count(0, batch_axes);
  channels = x.dim_from_end(0);
  bool pointwise = true;
  for (int index = 0; index < count; ++index) {
    SweepAxis& axis = axes[3 - count + index];
    axis.size = x.dims[1 + index];
    if (!fit_axis(step, window, *window.axes()->Get(index), axis)) return false;
    shape.push(axis.places);
    pointwise = pointwise && axis.kernel == 1 && axis.stride == 1 && axis.before == 0 && axis.after == 0;
  }
  if (pointwise) {
    axes[0] = axes[1] = axes[2] = {};
    axes[2].size = axes[2].places = static_cast<int32_t>(x.count(0, x.rank - 1));
    images = 1;
  } else if (axes[2].size == 1 && axes[2].before == 0 && axes[2].after == 0 && axes[2].kernel == 1) {
    // A column is a row, whose taps are contiguous.
    axes[2] = axes[1];
    axes[1] = axes[0];
    axes[0] = {};
  }
  const Shape kernel = Shape().push(axes[0].kernel).push(axes[1].kernel).push(axes[2].kernel).push(x.dim_from_end(0));
  return kernel.fits(Type::kFloat32) || step.fail("the window % is too large", kernel);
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

size_t Sweep::staging_floats(const Step& step) const {
  bool needed = step.widen != nullptr;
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

Patch Sweep::load(const Step& step, size_t tile, float fill, float* staging) const {
  Patch patch = locate(tile);
  bool in_place = step.widen == nullptr;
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
    patch.data =
        step.in(0).as<float>() + offset_of(staged[0].position(0), staged[1].position(0), staged[2].position(0));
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
          read_floats(step, offset_of(z, y, x), run * channels, staging);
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

}  // namespace mote
