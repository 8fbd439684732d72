// Weighted sums of entries along one axis.
#include "format/contracts/indexing.h"
#include "format/sampling_generated.h"
#include "runtime/core/params.h"
#include "runtime/kernels/elementwise/chain.h"
#include "runtime/kernels/reduction/axis.h"
#include "runtime/simd/vector.h"

namespace mote {
namespace {

// Results are finished once there are this many, which is also the most that one call of `blend` makes.
constexpr size_t kBatch = 512;

struct Taps {
  const int32_t* indices;
  const float* weights;
  size_t count;
};

bool prepare(Step& step) {
  const auto* params = checked_params(step, kResample);
  if (params == nullptr || !step.expect(kResample.x, Type::kFloat32) ||
      !step.expect(kResample.indices, Type::kInt32, 2) || !step.expect(kResample.weights, Type::kFloat32, 2)) {
    return false;
  }
  const Tensor& x = step.in(kResample.x);
  if (params->axis() >= x.rank || !step.in(kResample.indices).same_shape(step.in(kResample.weights)))
    return step.malformed();
  Shape shape = x;
  shape.dims[params->axis()] = step.in(kResample.indices).dims[0];
  if (!prepare_chain(step, Type::kFloat32, shape)) return false;
  const AroundAxes axes(step.out(), params->axis());
  const size_t rows = axes.outer * axes.length;
  step.needs.tiles = static_cast<uint32_t>(max<size_t>(ceil_div(rows, pieces_per_tile(axes.inner)), 1));
  step.needs.multiply_adds = uint64_t{step.out().count()} * step.in(kResample.indices).dims[1];
  return step.reserve((min(2 * kBatch, step.out().count()) + kLanes) * sizeof(float));
}

// One output row's `width` elements, from the input rows that start at x[offset].
void blend(const float* x, size_t offset, const AroundAxes& axes, const Taps& taps, size_t width, float* out) {
  const auto for_each_tap = [&](size_t column, auto add) {
    for (size_t tap = 0; tap < taps.count; ++tap) {
      const auto index = static_cast<uint32_t>(taps.indices[tap]);
      if (index < axes.length) add(x + offset + index * axes.inner + column, taps.weights[tap]);
    }
  };
  size_t column = 0;
  for (; column + 4 * kLanes <= width; column += 4 * kLanes) {
    F32x4 a = {}, b = {}, c = {}, d = {};
    for_each_tap(column, [&](const float* from, float weight) {
      a = multiply_add(load(from), splat(weight), a);
      b = multiply_add(load(from + kLanes), splat(weight), b);
      c = multiply_add(load(from + 2 * kLanes), splat(weight), c);
      d = multiply_add(load(from + 3 * kLanes), splat(weight), d);
    });
    store(out + column, a);
    store(out + column + kLanes, b);
    store(out + column + 2 * kLanes, c);
    store(out + column + 3 * kLanes, d);
  }
  for (; column + kLanes <= width; column += kLanes) {
    F32x4 sum = {};
    for_each_tap(column, [&](const float* from, float weight) { sum = multiply_add(load(from), splat(weight), sum); });
    store(out + column, sum);
  }
  if (column < width) {
    F32x4 sum = {};
    for_each_tap(column, [&](const float* from, float weight) {
      sum = multiply_add(load_first(from, width - column), splat(weight), sum);
    });
    store_first(out + column, sum, width - column);
  }
}

// Consecutive results along the last axis, where each row is one element.
MOTE_NOINLINE void blend_elements(const float* x, size_t offset, size_t length, Taps taps, size_t count, float* out) {
  for (size_t i = 0; i < count; ++i, taps.indices += taps.count, taps.weights += taps.count) {
    float sum = 0;
    for (size_t tap = 0; tap < taps.count; ++tap) {
      const auto index = static_cast<uint32_t>(taps.indices[tap]);
      if (index < length) sum += x[offset + index] * taps.weights[tap];
    }
    out[i] = sum;
  }
}

// Consecutive rows of at most a vector, such as pixels. It writes whole vectors, and reads them where x has room.
MOTE_NOINLINE void blend_narrow(const float* x, size_t room, const AroundAxes& axes, Taps taps, size_t rows,
                                float* out) {
  const size_t length = axes.length;
  const size_t width = axes.inner;
  for (; rows > 0; --rows, out += width, taps.indices += taps.count, taps.weights += taps.count) {
    F32x4 sum = {};
    for (size_t tap = 0; tap < taps.count; ++tap) {
      const auto index = static_cast<uint32_t>(taps.indices[tap]);
      if (index >= length) continue;
      const size_t at = index * width;
      sum = multiply_add(at + kLanes <= room ? load(x + at) : load_first(x + at, width), splat(taps.weights[tap]), sum);
    }
    store(out, sum);
  }
}

bool run(const Step& step, uint32_t begin, uint32_t end) {
  const AroundAxes axes(step.in(kResample.x), params_of(step, kResample).axis());
  const auto entries = static_cast<size_t>(step.in(kResample.indices).dims[0]);
  const auto tap_count = static_cast<size_t>(step.in(kResample.indices).dims[1]);
  const float* x = step.in(kResample.x).as<const float>();
  const int32_t* indices = step.in(kResample.indices).as<const int32_t>();
  const float* weights = step.in(kResample.weights).as<const float>();
  Chain chain(step);
  auto* results = reinterpret_cast<float*>(chain.scratch_end());
  const size_t tile_rows = pieces_per_tile(axes.inner);
  const size_t last = min(end * tile_rows, axes.outer * entries);
  size_t row = begin * tile_rows;
  size_t finished = row * axes.inner;
  size_t pending = 0;
  for (size_t outer = row / entries, entry = row % entries, column = 0; row < last;) {
    if (pending >= kBatch) {
      chain.finish(results, finished, pending);
      finished += pending;
      pending = 0;
    }
    const Taps taps{indices + entry * tap_count, weights + entry * tap_count, tap_count};
    const size_t offset = outer * axes.length * axes.inner + column;
    size_t rows = 1;
    if (axes.inner == 1) {
      rows = min(kBatch, min(entries - entry, last - row));
      blend_elements(x, offset, axes.length, taps, rows, results + pending);
      pending += rows;
    } else if (kHasVectorUnit && axes.inner <= kLanes) {
      rows = min(kBatch / kLanes, min(entries - entry, last - row));
      blend_narrow(x + offset, step.in(kResample.x).count() - offset, axes, taps, rows, results + pending);
      pending += rows * axes.inner;
    } else {
      const size_t width = min(kBatch, axes.inner - column);
      blend(x, offset, axes, taps, width, results + pending);
      pending += width;
      column += width;
      if (column < axes.inner) continue;
      column = 0;
    }
    row += rows;
    entry += rows;
    if (entry == entries) {
      entry = 0;
      ++outer;
    }
  }
  chain.finish(results, finished, pending);
  return true;
}

}  // namespace

MOTE_KERNEL(resample_f32, prepare, run);

}  // namespace mote
