// The spectrogram kernel by itself. Its results on whole models are checked in tests/converter/passes.
#include <gtest/gtest.h>

#include <complex>
#include <functional>
#include <numbers>
#include <random>

#include "format/signal_generated.h"
#include "tests/support/kernel_call.h"

namespace mote::testing {
namespace {

constexpr int32_t kLength = 12;
constexpr int32_t kSamples = 75;
constexpr int32_t kHop = 3;

std::complex<double> root(int power) { return std::polar(1.0, -2 * std::numbers::pi * power / kLength); }

// The powers of seven bins, in two bands.
fb::SpectrogramT two_bands() {
  fb::SpectrogramT params;
  params.hop = kHop;
  params.bins = 7;
  params.value = fb::BinValue::Power;
  params.radices = {3, 2};
  params.places = {0, 1, 6, 7, 2, 3, 8, 9, 4, 5, 10, 11};
  for (int i = 0; i < kLength; ++i) {
    params.roots.insert(params.roots.end(), {static_cast<float>(root(i).real()), static_cast<float>(root(i).imag())});
  }
  params.bands = {1, 2, 6, 1};
  params.band_weights = {1, 2, 3};
  return params;
}

std::vector<float> signal() {
  std::mt19937 random(1);
  std::vector<float> samples(2 * kSamples);
  for (float& sample : samples) sample = std::uniform_real_distribution<float>(-1, 1)(random);
  return samples;
}

KernelCall& fill(KernelCall& call, const fb::SpectrogramT& params) {
  return call.input({2, kSamples, 1}, signal())
      .input({kLength}, std::vector<float>(kLength, 1))
      .output(Type::kFloat32)
      .params(params);
}

TEST(Spectrogram, GivesTheSameBitsOneFrameAtATimeAsFour) {
  KernelCall together("spectrogram_f32");
  KernelCall alone("spectrogram_f32");
  alone.settings.frugal = true;
  ASSERT_TRUE(fill(together, two_bands()).run()) << together.message();
  ASSERT_TRUE(fill(alone, two_bands()).run()) << alone.message();
  ASSERT_EQ(alone.dims(), (std::vector<int32_t>{2, 22, 2}));
  EXPECT_EQ(alone.result<float>(), together.result<float>());
  EXPECT_LT(alone.needs().scratch_bytes * 3, together.needs().scratch_bytes);

  const std::vector<float> samples = signal();
  const std::vector<float> bands = alone.result<float>();
  for (int frame = 0; frame < 44; ++frame) {
    const auto power = [&](int bin) {
      std::complex<double> sum;
      for (int i = 0; i < kLength; ++i)
        sum += root(bin * i) * double{samples[frame / 22 * kSamples + frame % 22 * kHop + i]};
      return std::norm(sum);
    };
    EXPECT_NEAR(bands[2 * frame], power(1) + 2 * power(2), 1e-4);
    EXPECT_NEAR(bands[2 * frame + 1], 3 * power(6), 1e-4);
  }
}

TEST(Spectrogram, RefusesTablesThatWouldLeaveItsMemory) {
  const std::function<void(fb::SpectrogramT&)> faults[] = {
      [](auto& params) { params.hop = 0; },
      [](auto& params) { params.bins = 8; },
      [](auto& params) { params.radices = {6}; },
      [](auto& params) { params.radices = {3, 2, 2}; },
      [](auto& params) { params.places[3] = kLength; },
      [](auto& params) { params.roots.pop_back(); },
      [](auto& params) { params.bands[2] = 7; },
      [](auto& params) { params.band_weights.pop_back(); },
      [](auto& params) { params.exceptions = {1}; },
      [](auto& params) { params.value = fb::BinValue::Complex; },
  };
  for (const auto& fault : faults) {
    fb::SpectrogramT params = two_bands();
    fault(params);
    KernelCall call("spectrogram_f32");
    EXPECT_FALSE(fill(call, params).run()) << "case " << &fault - faults;
  }
}

}  // namespace
}  // namespace mote::testing
