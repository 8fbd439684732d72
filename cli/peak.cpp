#include "cli/peak.h"

#include <algorithm>

#include "cli/measure.h"
#include "runtime/core/flavours.h"

namespace mote::cli {

double measure_peak_rate(bool deterministic) {
  constexpr int kCallsPerRound = 100;
  constexpr double kSeconds = 0.15;
  double best = 0;
  for (const double begin = now_in_seconds(); now_in_seconds() - begin < kSeconds;) {
    const double start = now_in_seconds();
    size_t multiply_adds = 0;
    for (int call = 0; call < kCallsPerRound; ++call)
      multiply_adds += run_at_peak_for({.deterministic = deterministic});
    best = std::max(best, static_cast<double>(multiply_adds) / (now_in_seconds() - start));
  }
  return best;
}

}  // namespace mote::cli
