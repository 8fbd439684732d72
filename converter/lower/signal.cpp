// Fourier transforms, windows and mel filters. The lower half of a real signal's spectrum is computed in float32, where
// the kernel takes its length. All else is computed in float64 and rounded once.
#include <numbers>

#include "converter/builders/axes.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/movement.h"
#include "converter/builders/spectrogram.h"
#include "converter/graph/params.h"
#include "converter/import/context.h"
#include "format/contracts/indexing.h"
#include "runtime/core/tensor.h"

namespace mote::convert {
namespace {

Value precise(Value x) { return cast(x, Type::kFloat64); }
Value whole(Value x) { return cast(as_scalar(x), Type::kInt64); }

// Signals are [..., length, parts], with one part for real numbers and two for complex ones.
void require_real_or_complex(Value signals) {
  const Value parts = size_along(signals, -1);
  require(equal(parts, 1) | equal(parts, 2), "the last axis must have length 1, for real numbers, or 2");
}

// Cuts or zero-pads the last two axes.
Value fitted(Value signals, Value length, Value parts) {
  const Value zeros = constant(Ints(2 * signals.rank() - 2, 0));
  const Value padded = pad(signals, shape({zeros, length - size_along(signals, -2), parts - size_along(signals, -1)}));
  return reshape(padded, {shape_of(signals, 0, signals.rank() - 2), length, parts});
}

Value complex_of_length(Value signals, Value length) { return fitted(signals, length, scalar(Type::kInt64, 2)); }

Value forward(Value signals) {
  Dims dims = signals.dims();
  dims.back() = 2;
  return emit(make_node(slot::fourier_f64, {.x = signals}), Type::kFloat64, dims);
}

// Swapping real and imaginary parts on both sides reverses the direction.
Value backward(Value spectra) { return flip(forward(flip(spectra, -1)), -1) / precise(size_along(spectra, -2)); }

Value lower_half(Value spectra) { return slice(spectra, -2, 0, size_along(spectra, -2) / 2 + 1); }

// The whole spectrum of a real signal, from its lower half.
Value with_upper_half(Value spectra, Value length) {
  const Value bins = iota(length);
  const Value mirrored = greater(bins * 2, length);
  const Value all = gather(complex_of_length(spectra, length / 2 + 1), where(mirrored, length - bins, bins), -2);
  return where(unsqueeze(mirrored, {1}) & equal(iota(2), 1), -all, all);
}

// Empty unless the float32 kernel serves these signals [batch, samples, parts]. The window may be empty.
Value real_spectra(Value signals, Value window, Value length, Value hop) {
  if (signals.type() == Type::kFloat64 || signals.dim(2) != 1 || !length.scalar() || !hop.scalar()) return {};
  const int64_t count = length.array().to_ints()[0];
  if (!has_real_transform(count) || (window && window.dims() != Dims{count})) return {};
  window = window ? cast(window, Type::kFloat32) : folded(full(shape({count}), Type::kFloat32, 1));
  const fb::SpectrogramT params = spectrogram_params(count, hop.array().to_ints()[0]);
  return cast(spectrogram(cast(signals, Type::kFloat32), window, params), signals.type());
}

Value real_transform(Value signals, Value length) {
  const int64_t leading = signals.rank() - 2;
  const Value parts = size_along(signals, -1);
  const Value rows = reshape(fitted(signals, length, parts), {size_between(signals, 0, leading), length, parts});
  const Value spectra = real_spectra(rows, {}, length, length);
  return spectra ? reshape(spectra, {shape_of(signals, 0, leading), shape_of(spectra, 2, 4)}) : Value();
}

Value transform_along(const Context& c, Value x, int64_t axis) {
  const bool inverse = c.flag("inverse");
  const bool onesided = c.flag("onesided");
  const Value given = size_along(x, axis);
  const Value length = c.has(1) ? whole(c[1]) : inverse && onesided ? (given - 1) * 2 : given;
  require(greater(length, 0), "the transform's length must be positive");
  if (const Value y = onesided && !inverse ? real_transform(move_axis(x, axis, -2), length) : Value()) {
    return move_axis(y, -2, axis);
  }
  const Value signals = precise(move_axis(x, axis, -2));
  Value y;
  if (inverse && onesided) {
    y = slice(backward(with_upper_half(signals, length)), -1, 0, 1);
  } else {
    y = inverse ? backward(complex_of_length(signals, length)) : forward(fitted(signals, length, size_along(x, -1)));
    if (onesided) y = lower_half(y);
  }
  return move_axis(cast(y, x.type()), -2, axis);
}

Results lower_dft(Context& c) {
  const Value x = c.floats(0);
  expect_rank(x, "the input", 2, kMaxRank);
  require_real_or_complex(x);
  const int64_t last = x.rank() - 1;
  const Value axis = resolve_axes(
      c.has(2) ? as_scalar(c[2]) : constant<int64_t>({}, {c.integer("axis", c.opset < 20 ? 1 : -2)}), x.rank());
  require(less(axis, static_cast<double>(last)),
          "the last axis holds real and imaginary parts, and cannot be the axis");
  if (const auto known = axis.scalar()) return transform_along(c, x, static_cast<int64_t>(*known));

  const Value three = isolate_axis(x, axis);
  const Value parts = size_along(x, last);
  const Value y = transform_along(c, split_axis(three, 2, {size_along(three, 2) / parts, parts}), 1);
  return reshape(y, {where(equal(iota(last), axis), size_along(y, 1), shape_of(x, 0, last)), size_along(y, 3)});
}

Results lower_stft(Context& c) {
  expect_rank(c.floats(0), "the signal", 2, 3);
  const Value signal = c[0].rank() == 2 ? unsqueeze(c[0], {2}) : c[0];
  require_real_or_complex(signal);
  const Value step = whole(c[1]);
  const Value length = c.has(2) ? size_along(c[2], 0) : c.has(3) ? whole(c[3]) : size_along(signal, 1);
  if (c.has(3)) require(equal(length, whole(c[3])), "the window's length is not frame_length");
  require(greater(step, 0) & greater(length, 0), "frame_step and frame_length must be positive");
  if (const Value y = c.flag("onesided", true) ? real_spectra(signal, c.optional(2), length, step) : Value()) return y;
  const Value starts = iota((size_along(signal, 1) - length + step) / step) * step;
  Value frames = precise(gather(signal, unsqueeze(starts, {1}) + iota(length), 1));
  if (c.has(2)) frames = frames * precise(unsqueeze(c[2], {1}));
  const Value spectra = forward(frames);
  return cast(c.flag("onesided", true) ? lower_half(spectra) : spectra, signal.type());
}

// a0 - a1 cos(t) + a2 cos(2t), over one period.
Value cosine_window(const Context& c, double a0, double a1, double a2) {
  const Value size = whole(c[0]);
  const Value period = precise(c.flag("periodic", true) ? size : size - 1);
  const Value angle = precise(iota(size)) * (2 * std::numbers::pi) / period;
  const Value window = a0 - a1 * cos(angle);
  return cast(a2 == 0 ? window : window + a2 * cos(angle * 2), c.type("output_datatype", Type::kFloat32));
}

Results lower_mel_weight_matrix(Context& c) {
  const Value bands = whole(c[0]);
  const Value length = whole(c[1]);
  // The mel scale, but for a constant factor that cancels.
  const auto pitch = [](Value hertz) { return log1p(precise(as_scalar(hertz)) / 700); };
  const Value spacing = (pitch(c[4]) - pitch(c[3])) / precise(bands + 2);
  // The spectrum's bin at which each band starts (0), peaks (1) or ends (2).
  const auto bins_at = [&](double corner) {
    const Value hertz = 700 * expm1((precise(iota(bands)) + corner) * spacing + pitch(c[3]));
    return floor(precise(length + 1) * hertz / precise(whole(c[2])));
  };
  const Value start = bins_at(0);
  const Value peak = bins_at(1);
  const Value end = bins_at(2);
  const Value bin = precise(unsqueeze(iota(length / 2 + 1), {1}));
  const Value slope = where(less(bin, peak), (bin - start) / (peak - start), (end - bin) / (end - peak));
  const Value weights = where(equal(bin, peak), 1, where(greater(slope, 0), slope, 0));
  return cast(weights, c.type("output_datatype", Type::kFloat32));
}

constexpr const char* kWindowAttributes = "periodic output_datatype";

const OperatorTable kOperators = {
    {"DFT", 17, "axis inverse onesided", Wrap::kNothing, lower_dft},
    {"DFT", 20, "inverse onesided", Wrap::kNothing, lower_dft},
    {"STFT", 17, "onesided", Wrap::kNothing, lower_stft},
    {"HannWindow", 17, kWindowAttributes, Wrap::kNothing,
     [](Context& c) -> Results { return cosine_window(c, 0.5, 0.5, 0); }},
    {"HammingWindow", 17, kWindowAttributes, Wrap::kNothing,
     [](Context& c) -> Results { return cosine_window(c, 25.0 / 46, 21.0 / 46, 0); }},
    {"HammingWindow", 29, "alpha beta periodic output_datatype", Wrap::kNothing,
     [](Context& c) -> Results { return cosine_window(c, c.real("alpha", 0.54F), c.real("beta", 0.46F), 0); }},
    {"BlackmanWindow", 17, kWindowAttributes, Wrap::kNothing,
     [](Context& c) -> Results { return cosine_window(c, 0.42, 0.5, 0.08); }},
    {"MelWeightMatrix", 17, "output_datatype", Wrap::kNothing, lower_mel_weight_matrix},
};

}  // namespace
}  // namespace mote::convert
