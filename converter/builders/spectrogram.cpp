#include "converter/builders/spectrogram.h"

#include <numbers>

#include "converter/builders/elementwise.h"
#include "converter/builders/window.h"
#include "converter/graph/params.h"

namespace mote::convert {
namespace {

constexpr int64_t kLongest = 32768;

// Leaves in `points` what they do not divide. The first pass needs no roots, so the largest radix goes there.
std::vector<uint8_t> take_radices(int64_t& points) {
  std::vector<uint8_t> radices;
  for (const uint8_t radix : {5, 4, 3, 2}) {
    for (; points % radix == 0; points /= radix) radices.push_back(radix);
  }
  return radices;
}

// The last pass joins the transforms of the points with each remainder by its radix, and so on inwards.
int64_t digit_reversed(int64_t point, int64_t points, const std::vector<uint8_t>& radices) {
  int64_t place = 0;
  for (auto radix = radices.rbegin(); radix != radices.rend(); ++radix) {
    points /= *radix;
    place += point % *radix * points;
    point /= *radix;
  }
  return place;
}

Window frames_of(int64_t taps, int64_t hop) {
  return {.kernel = {taps}, .strides = {hop}, .dilations = {1}, .pads_before = {0}, .pads_after = {0}};
}

}  // namespace

bool has_real_transform(int64_t length) {
  if (length < 2 || length > kLongest) return false;
  take_radices(length);
  return length == 1;
}

fb::SpectrogramT spectrogram_params(int64_t length, int64_t hop) {
  fb::SpectrogramT params;
  params.hop = static_cast<uint32_t>(std::min<int64_t>(hop, INT32_MAX));
  params.bins = static_cast<uint32_t>(length / 2 + 1);
  const int64_t parts = length % 2 == 0 ? 2 : 1;
  int64_t rest = length / parts;
  params.radices = take_radices(rest);
  std::vector<double> angles;
  for (int64_t i = 0; i < length; ++i) {
    params.places.push_back(
        static_cast<uint16_t>(2 * digit_reversed(i / parts, length / parts, params.radices) + i % parts));
    angles.push_back(2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(length));
  }
  // The runtime's own functions give the same bits on every host.
  const Value turns = constant({length}, angles);
  const std::vector<double> cosines = folded(cos(turns)).array().to_reals(),
                            sines = folded(sin(turns)).array().to_reals();
  for (size_t i = 0; i < angles.size(); ++i) {
    params.roots.insert(params.roots.end(), {static_cast<float>(cosines[i]), static_cast<float>(-sines[i])});
  }
  return params;
}

Value spectrogram(Value x, Value window, const fb::SpectrogramT& params) {
  const auto width = static_cast<Dim>(params.bands.empty() ? params.bins : params.bands.size() / 2);
  Dims dims = windowed_dims(x, frames_of(window.dim(0), params.hop), width);
  if (params.value == fb::BinValue::Complex) dims.push_back(2);
  return emit(make_node(slot::spectrogram_f32, {.x = x, .window = window}, params), Type::kFloat32, dims);
}

Window spectrogram_window(const Node& node) {
  return frames_of(node.in(kSpectrogram.window).dim(0), unpack_params<fb::SpectrogramT>(node).hop);
}

}  // namespace mote::convert
