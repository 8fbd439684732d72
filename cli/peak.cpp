#include "cli/peak.h"

#include <algorithm>

#include "cli/measure.h"

namespace mote::cli {
namespace {

using Vector = float __attribute__((vector_size(16)));

// Enough to hide the latency of a product and a sum, and few enough for V8 to keep in x86's registers.
constexpr int kChains = 12;
constexpr int kSteps = 1024;
constexpr int kMultiplyAddsPerCall = kChains * 4 * kSteps;

[[gnu::noinline]] void advance_chains(Vector* chains, float factor, float offset) {
  Vector values[kChains];
  std::copy_n(chains, kChains, values);
#pragma GCC unroll 1
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (Vector& value : values) value = value * factor + offset;
  }
  std::copy_n(values, kChains, chains);
}

}  // namespace

double measure_peak_rate() {
  constexpr int kCallsPerRound = 100;
  constexpr double kSeconds = 0.15;
  // Through a volatile pointer, so that the compiler cannot drop the calls.
  auto* volatile advance = advance_chains;
  Vector chains[kChains] = {};
  double fastest = kSeconds;
  for (const double begin = now_in_seconds(); now_in_seconds() - begin < kSeconds;) {
    const double start = now_in_seconds();
    for (int call = 0; call < kCallsPerRound; ++call) advance(chains, 0.5f, 1);
    fastest = std::min(fastest, now_in_seconds() - start);
  }
  return double{kMultiplyAddsPerCall} * kCallsPerRound / fastest;
}

}  // namespace mote::cli
