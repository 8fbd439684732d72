// Max and mean pooling.
#include "runtime/kernels/linear/results.h"

namespace mote {
namespace {

constexpr size_t kTileFloats = 4 * 1024;

void cut(const Step& step, Sweep& sweep) { sweep.cut(step.settings->frugal ? 4 : kTileFloats / sweep.channels + 4); }

bool prepare(Step& step) {
  const auto* params = checked_params(step, kPool);
  Sweep sweep;
  Shape shape;
  if (params == nullptr || !step.expect_widened(Type::kFloat32) || !fit_window(step, *params->window(), sweep, shape) ||
      !prepare_chain(step, Type::kFloat32, shape.push(step.in(kPool.x).dim_from_end(0)))) {
    return false;
  }
  if (step.out().count() == 0) return true;
  cut(step, sweep);
  step.needs.tiles = static_cast<uint32_t>(sweep.tile_count());
  return TileResults::reserve(step, uint64_t{sweep.tile_pixels()} * sweep.channels) &&
         step.reserve(sweep.taps() * sizeof(uint32_t)) &&
         step.reserve(sweep.staging_floats(image_of(step)) * sizeof(float));
}

struct Max {
  static constexpr float kStart = -kInfinity;
  static bool treats_places_alike(const Sweep&) { return true; }
  static auto combine(auto a, auto b) { return maximum(a, b); }
  static float divisor(const fb::Pool&, const Sweep&, const Patch&, int32_t, int32_t) { return 1; }
  static auto finish(auto value, float) { return value; }
};

struct Mean {
  static constexpr float kStart = 0;
  static bool treats_places_alike(const Sweep& sweep) {
    bool inside = true;
    for (const SweepAxis& axis : sweep.axes) {
      inside = inside && axis.before == 0 && axis.position(axis.places - 1, axis.kernel - 1) < axis.size;
    }
    return inside;
  }
  static auto combine(auto a, auto b) { return a + b; }
  static auto finish(auto value, float divisor) { return value / divisor; }

  // What a window overhangs beyond the padding is never counted.
  static float divisor(const fb::Pool& params, const Sweep& sweep, const Patch& patch, int32_t y, int32_t x) {
    if (params.divisor() == fb::PoolDivisor::One) return 1;
    const bool padded = params.divisor() == fb::PoolDivisor::Padded;
    const int32_t places[3] = {patch.first[0], patch.first[1] + y, patch.first[2] + x};
    int32_t product = 1;
    for (int index = 0; index < 3; ++index) {
      const SweepAxis& axis = sweep.axes[index];
      const int32_t low = padded ? -axis.before : 0;
      const int32_t high = axis.size + (padded ? axis.after : 0);
      const bool is_inside =
          axis.position(places[index], 0) >= low && axis.position(places[index], axis.kernel - 1) < high;
      int32_t count = is_inside ? axis.kernel : 0;
      for (int32_t tap = count; tap < axis.kernel; ++tap) {
        const int32_t position = axis.position(places[index], tap);
        count += position >= low && position < high ? 1 : 0;
      }
      product *= count;
    }
    return static_cast<float>(product);
  }
};

template <class Pooling>
MOTE_NOINLINE void pool_pixel(const float* from, const uint32_t* taps, size_t tap_count, size_t channels, float divisor,
                              float* to) {
  size_t c = 0;
  const auto pool_pairs = [&]<class V>() __attribute__((always_inline)) {
    for (; c + 2 * kLanesOf<V> <= channels; c += 2 * kLanesOf<V>) {
      V left = splat<V>(Pooling::kStart);
      V right = left;
      for (size_t tap = 0; tap < tap_count; ++tap) {
        const float* pixel = from + c + taps[tap];
        left = Pooling::combine(left, load<V>(pixel));
        right = Pooling::combine(right, load<V>(pixel + kLanesOf<V>));
      }
      store(to + c, Pooling::finish(left, divisor));
      store(to + c + kLanesOf<V>, Pooling::finish(right, divisor));
    }
  };
  if constexpr (kWideLanes > kLanes) pool_pairs.template operator()<Floats>();
  pool_pairs.template operator()<F32x4>();
  if (__is_same(Pooling, Mean) && channels - c > 1 && channels - c < kLanes) {
    // The colours of a pixel share a vector.
    F32x4 value = splat(Pooling::kStart);
    for (size_t tap = 0; tap < tap_count; ++tap)
      value = Pooling::combine(value, load_first(from + c + taps[tap], channels - c));
    return store_first(to + c, Pooling::finish(value, divisor), channels - c);
  }
  for (; c < channels; ++c) {
    F32x4 value = splat(Pooling::kStart);
    for (size_t tap = 0; tap < tap_count; ++tap) value = Pooling::combine(value, splat(from[c + taps[tap]]));
    to[c] = Pooling::finish(value, divisor)[0];
  }
}

template <class Pooling>
bool run(const Step& step, uint32_t begin, uint32_t end) {
  const auto& params = params_of(step, kPool);
  Sweep sweep;
  Shape shape;
  fit_window(step, *params.window(), sweep, shape);
  cut(step, sweep);
  const size_t channels = sweep.channels;
  TileResults results(step, sweep.tile_pixels() * channels);
  auto* taps = take<uint32_t>(results.scratch, sweep.taps());
  auto* staging = take<float>(results.scratch, 0);
  const bool alike = Pooling::treats_places_alike(sweep);
  for (uint32_t tile = begin; tile < end; ++tile) {
    const Patch patch = sweep.load(image_of(step), tile, Pooling::kStart, staging);
    sweep.list_taps(patch, sweep.axes[2].kernel, taps);
    float* to = results.at(patch.pixel * channels);
    // Adjacent windows are as one with more channels, which fills vectors however few there are.
    const int32_t joined = alike && patch.place_step[2] == channels ? patch.count[2] : 1;
    const float common = Pooling::divisor(params, sweep, patch, 0, 0);
    for (int32_t y = 0; y < patch.count[1]; ++y) {
      for (int32_t x = 0; x < patch.count[2]; x += joined, to += joined * channels) {
        pool_pixel<Pooling>(patch.data + y * patch.place_step[1] + x * patch.place_step[2], taps, sweep.taps(),
                            joined * channels, alike ? common : Pooling::divisor(params, sweep, patch, y, x), to);
      }
    }
    results.finish(patch.pixel * channels, patch.pixels() * channels);
  }
  return true;
}

}  // namespace

MOTE_KERNEL(max_pool_f32, prepare, run<Max>);
MOTE_KERNEL(mean_pool_f32, prepare, run<Mean>);

}  // namespace mote
