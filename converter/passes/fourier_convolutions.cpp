// Replaces a convolution whose filters are a windowed Fourier basis by a fast transform. Exporters write one with the
// cosines and then the sines, or a pair of them on the same signal; the sines have either sign.
#include <algorithm>
#include <cmath>
#include <map>

#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/movement.h"
#include "converter/builders/spectrogram.h"
#include "converter/passes/matching.h"
#include "converter/passes/passes.h"

namespace mote::convert {
namespace {

// With fewer, the products are as quick.
constexpr int64_t kFewestBins = 8;
// A few roundings to float32, of the window's own weight and of its largest.
constexpr float kRelativeError = 4e-7F;
constexpr float kAbsoluteError = 1e-9F;

// Consecutive filters of one convolution.
struct Filters {
  const Node* conv;
  // [taps, all of its filters].
  Array weights;
  int64_t first;
  // Once matched: whether they give the bins' real or imaginary parts, and with which sign.
  int64_t part = 0;
  float sign = 1;

  float at(int64_t tap, int64_t bin) const { return weights.view<float>()[tap * weights.dims.back() + first + bin]; }
};

struct Basis {
  std::vector<float> window;
  fb::SpectrogramT params;
  std::vector<Filters> halves;

  float coefficient(int64_t tap, int64_t bin, int64_t part) const {
    return window[tap] * params.roots[bin * tap % std::ssize(params.places) * 2 + part];
  }

  bool matches(const Filters& filters) const {
    const float floor = kAbsoluteError * std::abs(std::ranges::max(window, {}, [](float x) { return std::abs(x); }));
    for (int64_t tap = 0; tap < std::ssize(window); ++tap) {
      for (int64_t bin = 0; bin < params.bins; ++bin) {
        const float error = std::abs(filters.at(tap, bin) * filters.sign - coefficient(tap, bin, filters.part));
        if (!(error <= kRelativeError * std::abs(window[tap]) + floor)) return false;
      }
    }
    return true;
  }
};

// Where a sine or cosine is zero, exporters leave zero or rounding noise. That decides what an infinity becomes.
void note_exceptions(Basis& basis) {
  const auto sign_of = [](float x) { return (x > 0) - (x < 0); };
  for (int64_t bin = 0; bin < basis.params.bins; ++bin) {
    for (int64_t tap = 0; tap < std::ssize(basis.window); ++tap) {
      for (const Filters& filters : basis.halves) {
        const float weight = filters.at(tap, bin) * filters.sign;
        if (sign_of(weight) == sign_of(basis.coefficient(tap, bin, filters.part))) continue;
        basis.params.exceptions.push_back(
            static_cast<uint32_t>((bin * std::ssize(basis.params.places) + tap) * 2 + filters.part));
        basis.params.exception_coefficients.push_back(weight);
      }
    }
  }
}

// The filter of the first cosine is the window itself, which may be shorter than the transform.
std::optional<Basis> find_basis(const Filters& cosines, Filters sines, int64_t bins, int64_t hop) {
  Basis basis;
  const int64_t taps = cosines.weights.dims[0];
  for (int64_t tap = 0; tap < taps; ++tap) {
    if (std::abs(sines.at(tap, 0)) > kAbsoluteError) return {};
    basis.window.push_back(cosines.at(tap, 0));
  }
  sines.part = 1;
  for (int64_t length = std::max(taps, 2 * bins - 2); length <= 4 * taps; ++length) {
    if (!has_real_transform(length)) continue;
    basis.params = spectrogram_params(length, hop);
    basis.params.bins = static_cast<uint32_t>(bins);
    for (float& part : basis.params.roots) part = std::abs(part) < kAbsoluteError ? 0 : part;
    if (!basis.matches(cosines)) continue;
    if (!basis.matches(sines)) sines.sign = -1;
    if (!basis.matches(sines)) return {};
    basis.halves = {cosines, sines};
    note_exceptions(basis);
    return basis;
  }
  return {};
}

// Of the convolutions that read the same frames: one whose two halves are a basis, or two that make one together.
std::optional<Basis> basis_of(const Node& conv, const std::vector<const Node*>& siblings) {
  const int64_t hop = conv_facts(conv).window.strides[0];
  const auto in_either_order = [&](const Filters& a, const Filters& b, int64_t bins) {
    const std::optional<Basis> basis = find_basis(a, b, bins, hop);
    return basis ? basis : find_basis(b, a, bins, hop);
  };
  const Filters own{&conv, conv.in(kConv.weights).array(), 0};
  const int64_t count = own.weights.dims.back();
  if (count % 2 == 0 && count / 2 >= kFewestBins) {
    if (auto basis = in_either_order(own, {&conv, own.weights, count / 2}, count / 2)) return basis;
  }
  for (const Node* other : siblings) {
    if (other == &conv || other->in(kConv.weights).dims() != own.weights.dims) continue;
    if (auto basis = in_either_order(own, {other, other->in(kConv.weights).array(), 0}, count)) return basis;
  }
  return {};
}

bool could_be_basis(const Node& node) {
  if (!node.is(kConv)) return false;
  const Value weights = node.in(kConv.weights);
  if (!weights.is_static() || weights.type() != Type::kFloat32 || weights.rank() != 3 || !all_known(weights.dims()) ||
      weights.dim(0) < kFewestBins || weights.dim(1) != 1 || weights.dim(2) < kFewestBins) {
    return false;
  }
  const ConvFacts facts = conv_facts(node);
  return facts.groups == 1 && facts.window.dilations[0] == 1 && facts.window.padding == Window::Padding::kExplicit &&
         all_finite(weights);
}

Value spectra_for(const Node& conv, const Basis& basis) {
  const Window window = conv_facts(conv).window;
  Value x = conv.in(kConv.x);
  if (window.pads_before[0] != 0 || window.pads_after[0] != 0) {
    x = pad(x, constant(Ints{0, window.pads_before[0], 0, 0, window.pads_after[0], 0}));
  }
  return spectrogram(x, constant({std::ssize(basis.window)}, basis.window), basis.params);
}

Value result_of(const Node& conv, const Basis& basis, Value spectra) {
  Values pieces;
  for (const Filters& filters : basis.halves) {
    if (filters.conv != &conv) continue;
    const Value part = pick(spectra, 3, filters.part);
    pieces.insert(filters.first == 0 ? pieces.begin() : pieces.end(), filters.sign < 0 ? -part : part);
  }
  return conv.in(kConv.bias) ? concat(pieces, 2) + conv.in(kConv.bias) : concat(pieces, 2);
}

}  // namespace

void recognise_fourier_convolutions(Graph& graph) {
  // By signal and by parameters, which hold the window's geometry.
  std::map<std::pair<const ValueData*, Bytes>, std::vector<const Node*>> siblings;
  graph.for_each_node([&](const Node& node) {
    if (could_be_basis(node)) siblings[{node.in(kConv.x).operator->(), node.params}].push_back(&node);
  });
  std::map<const Node*, Basis> bases;
  for (const auto& [key, convs] : siblings) {
    for (const Node* conv : convs) {
      if (auto basis = basis_of(*conv, convs)) bases.emplace(conv, std::move(*basis));
    }
  }
  if (bases.empty()) return;
  // A pair in one block shares its transform.
  std::map<std::pair<const Node*, const Node*>, Value> shared;
  graph.rewrite([&](Node& node) -> Values {
    const auto found = bases.find(&node);
    if (found == bases.end()) return {};
    const Basis& basis = found->second;
    Value& spectra = shared[{basis.halves[0].conv, basis.halves[1].conv}];
    if (!spectra || fusable(spectra, spectra->uses) == nullptr) spectra = spectra_for(node, basis);
    return {result_of(node, basis, spectra)};
  });
}

}  // namespace mote::convert
