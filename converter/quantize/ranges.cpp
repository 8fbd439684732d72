#include "converter/quantize/ranges.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace mote::convert {
namespace {

constexpr size_t kBins = 2048;
constexpr size_t kFewestToJudge = 5;
// A sample is wild when it reaches this many times what nine samples in ten stay within.
constexpr double kWild = 4;

// The largest magnitude that is not wild.
double fence_of(std::vector<float> magnitudes) {
  // Silent samples say nothing about how far the others may reach.
  std::erase(magnitudes, 0.0F);
  if (magnitudes.size() < kFewestToJudge) return std::numeric_limits<double>::infinity();
  std::ranges::sort(magnitudes);
  return kWild * magnitudes[magnitudes.size() - 1 - std::max<size_t>(1, magnitudes.size() / 10)];
}

}  // namespace

void RangeObserver::survey(const Array& values) {
  float low = 0;
  float high = 0;
  for (const float value : values.view<float>()) {
    is_finite_ = is_finite_ && std::isfinite(value);
    low = std::min(low, value);
    high = std::max(high, value);
  }
  extremes_.emplace_back(low, high);
}

void RangeObserver::fence() {
  if (!is_finite_) return;
  std::vector<float> magnitudes;
  for (const auto& [low, high] : extremes_) magnitudes.push_back(std::max(-low, high));
  const double fence = fence_of(magnitudes);
  for (const auto& [low, high] : extremes_) {
    if (std::max(-low, high) > fence) continue;
    low_ = std::min<double>(low_, low);
    high_ = std::max<double>(high_, high);
  }
  histogram_.resize(kBins);
}

void RangeObserver::count(const Array& values) {
  const std::span<const float> elements = values.view<float>();
  if (elements.empty() || low_ == high_) return;
  const auto channels = static_cast<size_t>(values.dims.empty() ? 1 : values.dims.back());
  channels_vary_ = channels_vary_ || (rows_ > 0 && channels != channel_sums_.size());
  channel_sums_.resize(channels);

  const double bins_per_unit = kBins / (high_ - low_);
  for (size_t row = 0; row < elements.size(); row += channels, ++rows_) {
    for (size_t channel = 0; channel < channels; ++channel) {
      const double value = elements[row + channel];
      if (!(value >= low_ && value <= high_)) continue;
      channel_sums_[channel] += value;
      // Zero is always exact, so it adds no error.
      if (value != 0) ++histogram_[std::min(kBins - 1, static_cast<size_t>((value - low_) * bins_per_unit))];
    }
  }
}

double RangeObserver::squared_error(double low, double high) const {
  const double step = (high - low) / 255;
  double error = 0;
  for (size_t bin = 0; bin < kBins; ++bin) {
    const double value = low_ + (static_cast<double>(bin) + 0.5) * (high_ - low_) / kBins;
    const double clipped = value - std::clamp(value, low, high);
    error += histogram_[bin] * (clipped * clipped + step * step / 12);
  }
  return error;
}

Encoding RangeObserver::encoding(bool clip) const {
  if (low_ == high_) return {};
  double low = low_;
  double high = high_;
  double least_error = squared_error(low, high);
  // The two ends hardly interact, so each is searched with the other held.
  for (int round = 0; clip && round < 4; ++round) {
    for (int share = 64; share > 0; --share) {
      const double new_low = round % 2 == 0 ? low : low_ * share / 64;
      const double new_high = round % 2 == 0 ? high_ * share / 64 : high;
      const double error = squared_error(new_low, new_high);
      if (error >= least_error) continue;
      least_error = error;
      low = new_low;
      high = new_high;
    }
  }
  const float scale = std::max(static_cast<float>((high - low) / 255), std::numeric_limits<float>::min());
  return {scale, static_cast<int32_t>(std::clamp(std::nearbyint(-low / scale), 0.0, 255.0)) - 128};
}

std::vector<double> RangeObserver::channel_means() const {
  if (channels_vary_) return {};
  std::vector<double> means = channel_sums_;
  for (double& mean : means) mean /= rows_;
  return means;
}

}  // namespace mote::convert
