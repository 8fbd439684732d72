// The largest element, or the mean, of each window or of a whole image.
#include "format/contracts/int8.h"
#include "runtime/core/params.h"
#include "runtime/kernels/int8/window.h"

namespace mote {
namespace int8 {
namespace {

// No sum of this many elements, less their zero point, overflows.
constexpr size_t kMaxWindow = size_t{1} << 23;

Sweep pool_sweep(const Tensor& x, const fb::Int8Pool& params) {
  Sweep sweep = sweep_of(x, params.rows(), params.columns());
  if (params.rows() == nullptr) {
    sweep.images = static_cast<size_t>(x.dims[0]);
    sweep.axes[2].size = sweep.axes[2].kernel = static_cast<int32_t>(x.count(1, x.rank - 1));
    sweep.axes[2].places = 1;
  }
  return sweep;
}

bool prepare(Step& step) {
  const auto* params = checked_params<fb::Int8Pool>(step);
  if (params == nullptr || !step.expect(0, Type::kInt8)) return false;
  const Tensor& x = step.in(0);
  if (params->range() == nullptr || params->multiplier() < 0 || x.rank < 3) return step.malformed();
  if (params->rows() != nullptr || params->columns() != nullptr) {
    if (!prepare_window(step, params->rows(), params->columns(), x.dim_from_end(0))) return false;
  } else {
    Shape shape(x);
    for (int axis = 1; axis < x.rank - 1; ++axis) shape.dims[axis] = 1;
    if (!step.set_output(0, Type::kInt8, shape)) return false;
  }
  if (pool_sweep(x, *params).taps() > kMaxWindow) return step.fail("the window over % is too large for int8", x);
  return step.reserve(kChannels * sizeof(int32_t));
}

// The input pixels under one window.
struct Place {
  // Calls `take` with each one's channels, and returns how many there were.
  template <class Take>
  uint32_t visit(Take take) const {
    const SweepAxis& rows = sweep.axes[1];
    const SweepAxis& columns = sweep.axes[2];
    uint32_t count = 0;
    for (int32_t i = 0, y = rows.position(row, 0); i < rows.kernel; ++i, y += rows.dilation) {
      if (!rows.holds(y)) continue;
      for (int32_t j = 0, x = columns.position(column, 0); j < columns.kernel; ++j, x += columns.dilation) {
        if (!columns.holds(x)) continue;
        take(input + ((image * rows.size + y) * columns.size + x) * sweep.channels);
        ++count;
      }
    }
    return count;
  }

  const Sweep& sweep;
  const int8_t* input;
  size_t image;
  int32_t row;
  int32_t column;
};

template <class Pool>
bool for_each_place(const Step& step, const fb::Int8Pool& params, Pool pool) {
  const Sweep sweep = pool_sweep(step.in(0), params);
  auto* out = step.out().as<int8_t>();
  Place place = {sweep, step.in(0).as<int8_t>(), 0, 0, 0};
  for (; place.image < sweep.images; ++place.image) {
    for (place.row = 0; place.row < sweep.axes[1].places; ++place.row) {
      for (place.column = 0; place.column < sweep.axes[2].places; ++place.column, out += sweep.channels) {
        pool(place, sweep.channels, out);
      }
    }
  }
  return true;
}

bool run_max(const Step& step, uint32_t, uint32_t) {
  const auto& params = params_of<fb::Int8Pool>(step);
  return for_each_place(step, params, [](const Place& place, size_t channels, int8_t* out) {
    __builtin_memset(out, -128, channels);
    place.visit([=](const int8_t* x) {
      for (size_t i = 0; i < channels; ++i) out[i] = max(out[i], x[i]);
    });
  });
}

// Halves are common in a mean that keeps its scale, so it divides exactly, and rounds them to even as ONNX does.
int8_t exact_mean(int32_t sum, uint32_t count, Range range) {
  const auto magnitude = static_cast<uint32_t>(sum < 0 ? -sum : sum);
  const uint32_t whole = magnitude / count;
  const auto rounded = static_cast<int32_t>(whole + (2 * (magnitude % count) + whole % 2 > count ? 1 : 0));
  return static_cast<int8_t>(
      min<int32_t>(max<int32_t>((sum < 0 ? -rounded : rounded) + range.zero_point, range.low), range.high));
}

bool run_mean(const Step& step, uint32_t, uint32_t) {
  const auto& params = params_of<fb::Int8Pool>(step);
  auto* sums = reinterpret_cast<int32_t*>(step.scratch);
  const Range range = range_of(*params.range());
  const bool keeps_scale = params.multiplier() == 1 << 30 && params.shift() == 30;
  uint32_t last_divisor = 0;
  Ratio ratio = {};
  return for_each_place(step, params, [&](const Place& place, size_t channels, int8_t* out) {
    for (size_t first = 0; first < channels; first += kChannels) {
      const size_t count = min(kChannels, channels - first);
      __builtin_memset(sums, 0, round_up<size_t>(count, 4) * sizeof *sums);
      const uint32_t taken = place.visit([=](const int8_t* x) { loops().accumulate(x + first, count, sums); });
      const int32_t offset = static_cast<int32_t>(taken) * params.input_zero_point();
      for (size_t i = 0; i < count; ++i) sums[i] -= offset;
      // The mean of nothing is NaN, which quantises to the zero point, as a sum of zero does.
      const auto divisor = max<uint32_t>(1, params.counts_padding() ? place.sweep.taps() : taken);
      if (keeps_scale) {
        for (size_t i = 0; i < count; ++i) out[first + i] = exact_mean(sums[i], divisor, range);
        continue;
      }
      if (divisor != last_divisor) ratio = divided({params.multiplier(), params.shift()}, divisor);
      last_divisor = divisor;
      requantize_run(sums, out + first, count, ratio, range);
    }
  });
}

}  // namespace
}  // namespace int8

MOTE_KERNEL(max_pool_i8, int8::prepare, int8::run_max);
MOTE_KERNEL(mean_pool_i8, int8::prepare, int8::run_mean);

}  // namespace mote
