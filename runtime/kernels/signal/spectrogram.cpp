// Takes a frame at a time through the window, the transform, the power and the bands, so that the spectrum never exists
// whole. With a vector unit and memory to spare, four frames go together, one in each lane.
#include "format/contracts/signal.h"
#include "format/signal_generated.h"
#include "runtime/core/params.h"
#include "runtime/kernels/elementwise/chain.h"
#include "runtime/kernels/signal/real_fft.h"
#include "runtime/simd/math.h"

namespace mote {
namespace {

constexpr size_t kFramesPerTile = 4 * kLanes;

bool is_finite(float x) { return __builtin_isfinite(x); }
bool is_finite(F32x4 x) { return !any_lane(x * 0.0F != 0); }

class Frames {
 public:
  explicit Frames(const Step& step)
      : params_(params_of(step, kSpectrogram)),
        x_(step.in(kSpectrogram.x)),
        window_(step.in(kSpectrogram.window).as<const float>()),
        taps_(step.in(kSpectrogram.window).count()),
        plan_{params_.places()->size(), reinterpret_cast<const fft::Root*>(params_.roots()->data()),
              params_.radices()->data(), params_.radices()->size()},
        bins_(params_.bins()),
        bands_(params_.bands()->size() / 2) {}

  bool has_sound_tables() const {
    const size_t length = plan_.length;
    uint64_t product = 1;
    for (size_t pass = 0; pass < plan_.passes; ++pass) {
      if (plan_.radices[pass] < 2 || plan_.radices[pass] > 5 || product > length) return false;
      product *= plan_.radices[pass];
    }
    for (const size_t place : *params_.places()) {
      if (place >= 2 * plan_.points()) return false;
    }
    uint64_t weights = 0;
    for (const uint16_t *band = params_.bands()->data(), *end = band + 2 * bands_; band != end; band += 2) {
      if (size_t{band[0]} + band[1] > bins_) return false;
      weights += band[1];
    }
    return product == plan_.points() && params_.roots()->size() == 2 * length && taps_ <= length && params_.hop() > 0 &&
           bins_ <= length / 2 + 1 && weights == params_.band_weights()->size() &&
           params_.exceptions()->size() == params_.exception_coefficients()->size() && !(is_complex() && bands_ > 0);
  }

  bool is_complex() const { return params_.value() == fb::BinValue::Complex; }
  // The floats of one frame: in the output, and while it is worked on.
  size_t width() const { return bands_ > 0 ? bands_ : is_complex() ? 2 * bins_ : bins_; }
  size_t working_floats() const { return 2 * (plan_.points() + 1) + bands_; }

  Shape shape() const {
    const auto samples = static_cast<size_t>(x_.dims[1]);
    Shape shape = Shape().push(x_.dims[0]).push(samples < taps_ ? 0 : (samples - taps_) / params_.hop() + 1);
    return is_complex() ? shape.push(bins_).push(2) : shape.push(width());
  }

  // Writes frames [first, end) of the whole batch, of which each row has `frames`.
  template <class Real>
  MOTE_NOINLINE void run(size_t first, size_t end, size_t frames, Chain& chain) const {
    constexpr size_t kTogether = sizeof(Real) / sizeof(float);
    auto* work = reinterpret_cast<Real*>(chain.scratch_end());
    auto* lanes = reinterpret_cast<float*>(work);
    for (; first < end; first += kTogether) {
      const float* samples[kTogether];
      for (size_t lane = 0; lane < kTogether; ++lane) {
        const size_t frame = min(first + lane, end - 1);
        samples[lane] = x_.as<const float>() + frame / frames * x_.dims[1] + frame % frames * params_.hop();
      }
      place_samples(samples, work);
      fft::transform(plan_, reinterpret_cast<fft::Complex<Real>*>(work));
      // The first bin is the sum of all the samples.
      for (size_t lane = 0; lane < kTogether; ++lane) {
        if (!is_finite(lanes[lane])) transform_by_definition(samples[lane], lanes + lane, kTogether);
      }
      const auto* results = reinterpret_cast<const float*>(is_complex() ? work : real_results(work));
      const size_t count = width();
      for (size_t lane = 0; lane < min(kTogether, end - first); ++lane) {
        float* row = lanes + kTogether * working_floats();
        for (size_t i = 0; kTogether > 1 && i < count; ++i) row[i] = results[i * kTogether + lane];
        chain.finish(kTogether > 1 ? row : results, (first + lane) * count, count);
      }
    }
  }

 private:
  template <class Real, size_t kTogether>
  MOTE_INLINE void place_samples(const float* const (&samples)[kTogether], Real* work) const {
    if (taps_ < 2 * plan_.points()) __builtin_memset(work, 0, 2 * plan_.points() * sizeof(Real));
    const uint16_t* places = params_.places()->data();
    const float* window = window_;
    for (size_t i = 0, taps = taps_; i < taps; ++i) {
      if constexpr (kTogether == 1) {
        work[places[i]] = samples[0][i] * window[i];
      } else {
        work[places[i]] = Real{samples[0][i], samples[1][i], samples[2][i], samples[3][i]} * window[i];
      }
    }
  }

  // A fast transform would mix NaN and infinities otherwise than a sum of products does.
  MOTE_NOINLINE void transform_by_definition(const float* samples, float* out, size_t stride) const {
    const uint32_t* exceptions = params_.exceptions()->data();
    const size_t exception_count = params_.exceptions()->size();
    for (size_t bin = 0, next = 0; bin < bins_; ++bin) {
      float sums[2] = {};
      for (size_t i = 0, power = 0; i < taps_ && !(__builtin_isnan(sums[0]) && __builtin_isnan(sums[1])); ++i) {
        const float parts[2] = {plan_.roots[power].re, plan_.roots[power].im};
        for (size_t part = 0; part < 2; ++part) {
          const size_t term = (bin * plan_.length + i) * 2 + part;
          while (next < exception_count && exceptions[next] < term) ++next;
          const bool is_exception = next < exception_count && exceptions[next] == term;
          sums[part] +=
              samples[i] * (is_exception ? params_.exception_coefficients()->data()[next] : window_[i] * parts[part]);
        }
        power += bin;
        if (power >= plan_.length) power -= plan_.length;
      }
      out[2 * bin * stride] = sums[0];
      out[(2 * bin + 1) * stride] = sums[1];
    }
  }

  // From complex bins to their powers or magnitudes, and on to the bands.
  template <class Real>
  MOTE_INLINE const Real* real_results(Real* work) const {
    const size_t bins = bins_;
    Real total{};
    for (size_t bin = 0; bin < bins; ++bin) {
      total += work[bin] = work[2 * bin] * work[2 * bin] + work[2 * bin + 1] * work[2 * bin + 1];
    }
    if (params_.value() == fb::BinValue::Magnitude) {
      const float offset = params_.power_offset();
      total = Real{};
      for (size_t bin = 0; bin < bins; ++bin) total += work[bin] = sqrt(work[bin] + offset);
    }
    if (bands_ == 0) return work;

    Real* sums = work + 2 * (plan_.points() + 1);
    const float* weights = params_.band_weights()->data();
    const uint16_t* band = params_.bands()->data();
    const bool zeros_count = !is_finite(total);
    for (size_t index = 0; index < bands_; ++index, band += 2) {
      const size_t begin = band[0];
      const size_t end = begin + band[1];
      Real sum{};
      for (size_t bin = begin; bin < end; ++bin) sum += work[bin] * *weights++;
      for (size_t bin = 0; zeros_count && bin < bins; ++bin) {
        if (bin < begin || bin >= end) sum += work[bin] * 0.0F;
      }
      sums[index] = sum;
    }
    return sums;
  }

  const fb::Spectrogram& params_;
  const Tensor& x_;
  const float* window_;
  size_t taps_;
  fft::Plan plan_;
  size_t bins_;
  size_t bands_;
};

bool prepare(Step& step) {
  if (checked_params(step, kSpectrogram) == nullptr || !step.expect(kSpectrogram.x, Type::kFloat32, 3) ||
      !step.expect(kSpectrogram.window, Type::kFloat32, 1)) {
    return false;
  }
  const Frames frames(step);
  if (step.in(kSpectrogram.x).dims[2] != 1 || !frames.has_sound_tables()) return step.malformed();
  if (!prepare_chain(step, Type::kFloat32, frames.shape())) return false;
  step.needs.tiles = static_cast<uint32_t>(max<size_t>(ceil_div(step.out().count(0, 2), kFramesPerTile), 1));
  const uint64_t floats = frames.working_floats();
  return step.reserve((step.settings->frugal ? floats : kLanes * floats + frames.width()) * sizeof(float));
}

bool run(const Step& step, uint32_t begin, uint32_t end) {
  const Frames frames(step);
  Chain chain(step);
  const size_t first = begin * kFramesPerTile;
  const size_t last = min(end * kFramesPerTile, step.out().count(0, 2));
  const auto each_row = static_cast<size_t>(step.out().dims[1]);
  if (kHasVectorUnit && !step.settings->frugal && last > first + 1) {
    frames.run<F32x4>(first, last, each_row, chain);
  } else {
    frames.run<float>(first, last, each_row, chain);
  }
  return true;
}

}  // namespace

MOTE_KERNEL(spectrogram_f32, prepare, run);

}  // namespace mote
