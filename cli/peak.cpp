#include "cli/peak.h"

#include <algorithm>
#include <vector>

#include "cli/measure.h"

namespace mote::cli {
namespace {

using Vector = float __attribute__((vector_size(16)));

constexpr int kRows = 4;
constexpr int kDepth = 256;
constexpr int kMultiplyAddsPerTile = kRows * 8 * kDepth;

// A 4 by 8 tile of a matrix product, held in registers. `a` comes already broadcast, which is the best case.
[[gnu::noinline]] void multiply_tile(const Vector* a, const Vector* b, Vector* c) {
  Vector sums[kRows][2] = {};
  for (int k = 0; k < kDepth; ++k, a += kRows, b += 2) {
#pragma GCC unroll 4
    for (int row = 0; row < kRows; ++row) {
      sums[row][0] += a[row] * b[0];
      sums[row][1] += a[row] * b[1];
    }
  }
#pragma GCC unroll 4
  for (const auto& [left, right] : sums) *c += left + right;
}

}  // namespace

double measure_peak_rate() {
  constexpr int kTilesPerRound = 1000;
  constexpr double kSeconds = 0.15;
  const std::vector<Vector> a(size_t{kRows} * kDepth, Vector{1, 2, 3, 4});
  const std::vector<Vector> b(size_t{2} * kDepth, Vector{1, -1, 1, -1});
  // Through a volatile pointer, so that the compiler cannot drop the calls.
  auto* volatile multiply = multiply_tile;
  Vector sum = {};
  double fastest = kSeconds;
  for (const double begin = now_in_seconds(); now_in_seconds() - begin < kSeconds;) {
    const double start = now_in_seconds();
    for (int tile = 0; tile < kTilesPerRound; ++tile) multiply(a.data(), b.data(), &sum);
    fastest = std::min(fastest, now_in_seconds() - start);
  }
  return double{kMultiplyAddsPerTile} * kTilesPerRound / fastest;
}

}  // namespace mote::cli
