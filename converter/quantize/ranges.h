// Chooses an int8 scale and zero point for a tensor from the values that it takes on the samples.
#pragma once

#include "converter/host/array.h"

namespace mote::convert {

// real = (stored - zero_point) * scale, for int8.
struct Encoding {
  float scale = 1;
  int32_t zero_point = 0;
};

// Sees every sample twice: all of them through `survey`, then `fence`, then all of them through `count`.
class RangeObserver {
 public:
  void survey(const Array& values);
  // Sets aside what lies far beyond the extremes of nearly all samples, so that a few wild ones cannot spoil the rest.
  void fence();
  void count(const Array& values);

  bool is_finite() const { return is_finite_; }
  // The largest magnitude within the fence.
  double reach() const { return -low_ > high_ ? -low_ : high_; }
  // The one with the least squared error, rounding and clipping together. Without `clip`, the one that covers all.
  Encoding encoding(bool clip) const;
  // Along the last axis; empty if its length varied.
  std::vector<double> channel_means() const;

 private:
  double squared_error(double low, double high) const;

  bool is_finite_ = true;
  // Each sample's lowest and highest value, zero included.
  std::vector<std::pair<float, float>> extremes_;
  double low_ = 0;
  double high_ = 0;
  std::vector<double> histogram_;
  std::vector<double> channel_sums_;
  double rows_ = 0;
  bool channels_vary_ = false;
};

}  // namespace mote::convert
