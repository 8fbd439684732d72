// Pools rectangles of an image into a grid of bins.
#include "format/contracts/indexing.h"
#include "format/sampling_generated.h"
#include "runtime/core/params.h"

namespace mote {
namespace {

// Along one side of a bin. It bounds the time that a wild region can take.
constexpr int32_t kMaxSamples = 1 << 14;

// One side of a bin.
template <class T>
struct Side {
  T region_start;
  T bin_size;
  int32_t bin;
  int32_t pixels;
  int32_t samples;
};

// The two pixels around a sample, and the weight of the second.
template <class T>
struct Between {
  // False when the sample is more than a pixel outside the image, and so counts as zero.
  bool locate(const Side<T>& side, int32_t sample) {
    T at = side.region_start + side.bin * side.bin_size + (sample + T{0.5}) * side.bin_size / side.samples;
    if (!(at >= -1 && at <= side.pixels) || side.pixels == 0) return false;
    at = min<T>(max<T>(at, 0), side.pixels - 1);
    first = min(static_cast<int32_t>(at), side.pixels - 1);
    second = min(first + 1, side.pixels - 1);
    weight = at - first;
    return true;
  }

  int32_t first;
  int32_t second;
  T weight;
};

// These two clamp to [0, limit], and give 0 for NaN.
template <class T>
int32_t floor_within(T value, int32_t limit) {
  return value >= limit ? limit : value > 0 ? static_cast<int32_t>(value) : 0;
}

template <class T>
int32_t ceil_within(T value, int32_t limit) {
  const int32_t below = floor_within(value, limit);
  return below < limit && below < value ? below + 1 : below;
}

template <class T>
void take_pixel(bool adds, const T* __restrict pixel, T weight, size_t channels, T* __restrict out) {
  if (adds) {
    for (size_t c = 0; c < channels; ++c) out[c] += weight * pixel[c];
    return;
  }
  for (size_t c = 0; c < channels; ++c) {
    const T value = weight * pixel[c];
    if (value > out[c] || __builtin_isnan(value)) out[c] = value;
  }
}

template <class T>
void pool_samples(bool is_mean, const T* image, const Side<T>& y, const Side<T>& x, size_t channels, T* out) {
  const T start = is_mean || y.samples == 0 || x.samples == 0 ? 0 : -__builtin_inff();
  for (size_t c = 0; c < channels; ++c) out[c] = start;
  int32_t inside = 0;
  Between<T> row, column;
  for (int32_t i = 0; i < y.samples; ++i) {
    if (!row.locate(y, i)) continue;
    for (int32_t j = 0; j < x.samples; ++j) {
      if (!column.locate(x, j)) continue;
      ++inside;
      for (int corner = 0; corner < 4; ++corner) {
        const bool low = corner >= 2;
        const bool right = corner % 2 != 0;
        const size_t pixel = (low ? row.second : row.first) * x.pixels + (right ? column.second : column.first);
        const T weight = (low ? row.weight : 1 - row.weight) * (right ? column.weight : 1 - column.weight);
        take_pixel(is_mean, image + pixel * channels, weight, channels, out);
      }
    }
  }
  const int32_t total = y.samples * x.samples;
  for (size_t c = 0; c < channels; ++c) {
    if (is_mean) {
      out[c] /= max(total, 1);
    } else if (inside < total) {
      out[c] = max<T>(out[c], 0);
    }
  }
}

template <class T>
void pool_pixels(const T* image, const Side<T>& y, const Side<T>& x, size_t channels, T* out) {
  const auto edges = [](const Side<T>& side, int32_t& begin, int32_t& end) {
    // Regions start on whole pixels. Rounding before the start is added keeps the edges independent of it.
    constexpr int32_t kLongest = 1 << 24;
    begin = floor_within(side.region_start + floor_within(side.bin * side.bin_size, kLongest), side.pixels);
    end = floor_within(side.region_start + ceil_within((side.bin + 1) * side.bin_size, kLongest), side.pixels);
  };
  int32_t top, bottom, left, right;
  edges(y, top, bottom);
  edges(x, left, right);
  for (size_t c = 0; c < channels; ++c) out[c] = top < bottom && left < right ? -__builtin_inff() : 0;
  for (int32_t row = top; row < bottom; ++row) {
    for (int32_t column = left; column < right; ++column) {
      take_pixel<T>(false, image + (row * x.pixels + column) * channels, 1, channels, out);
    }
  }
}

bool prepare_typed(Step& step, Type type) {
  const auto* params = checked_params(step, kRegionPool);
  if (params == nullptr || !step.expect(kRegionPool.x, type, 4) || !step.expect(kRegionPool.regions, type, 2))
    return false;
  const int32_t regions = step.in(kRegionPool.regions).dims[0];
  if (!step.expect_count(kRegionPool.images, Type::kInt64, regions)) return false;
  if (step.in(kRegionPool.regions).dims[1] != 4 || params->samples() < 0 || params->samples() > kMaxSamples)
    return step.malformed();
  const Shape shape =
      Shape().push(regions).push(params->height()).push(params->width()).push(step.in(kRegionPool.x).dims[3]);
  if (!step.set_output(0, type, shape)) return false;
  // Four pixels make a sample. Where the regions decide how many there are, the work is not known yet.
  step.needs.multiply_adds = uint64_t{step.out().count()} * 4 * params->samples() * params->samples();
  return true;
}

template <class T>
bool prepare(Step& step) {
  return prepare_typed(step, kTypeOf<T>);
}

template <class T>
bool run(const Step& step, uint32_t, uint32_t) {
  const auto& params = params_of(step, kRegionPool);
  const Tensor& images = step.in(kRegionPool.x);
  const Tensor& output = step.out();
  const auto channels = static_cast<size_t>(images.dims[3]);
  if (output.count() == 0) return true;
  T* out = output.as<T>();
  for (int32_t r = 0; r < output.dims[0]; ++r) {
    const int64_t index = step.in(kRegionPool.images).as<const int64_t>()[r];
    if (index < 0 || index >= images.dims[0]) {
      return step.fail("index % is out of range for an axis of length %", index, images.dims[0]);
    }
    const T* image = images.as<const T>() + static_cast<size_t>(index) * images.count(1, 4);
    const T* region = step.in(kRegionPool.regions).as<const T>() + 4 * r;
    Side<T> sides[2];
    for (int axis = 0; axis < 2; ++axis) {
      const T bin_size = region[axis + 2] / output.dims[axis + 1];
      const int32_t samples = params.samples() > 0 ? params.samples() : ceil_within(bin_size, kMaxSamples + 1);
      if (samples > kMaxSamples) return step.fail("region % is too large", r);
      sides[axis] = {region[axis], bin_size, 0, images.dims[axis + 1], samples};
    }
    for (sides[0].bin = 0; sides[0].bin < output.dims[1]; ++sides[0].bin) {
      for (sides[1].bin = 0; sides[1].bin < output.dims[2]; ++sides[1].bin, out += channels) {
        if (params.mode() == fb::RegionMode::LargestPixel) {
          pool_pixels(image, sides[0], sides[1], channels, out);
        } else {
          pool_samples(params.mode() == fb::RegionMode::Mean, image, sides[0], sides[1], channels, out);
        }
      }
    }
  }
  return true;
}

}  // namespace

MOTE_KERNEL(region_pool_f32, prepare<float>, run<float>);
MOTE_KERNEL(region_pool_f64, prepare<double>, run<double>);

}  // namespace mote
