#include "runtime/product/peak.h"

#include "runtime/simd/vector.h"

namespace mote {

size_t run_at_peak() {
  // Enough to hide the latency of a product and a sum, and few enough for V8 to keep in x86's registers.
  constexpr size_t kChains = 12;
  constexpr size_t kSteps = 1024;
  // Volatile, so that the compiler can neither merge the chains nor drop them.
  volatile float seed = 0.5F;
  const Floats factor = splat<Floats>(seed), offset = splat<Floats>(seed);
  Floats chains[kChains];
#pragma GCC unroll 12
  for (Floats& chain : chains) chain = splat<Floats>(seed);
#pragma GCC unroll 1
  for (size_t step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (Floats& chain : chains) chain = multiply_add(chain, factor, offset);
  }
  [[maybe_unused]] volatile Floats result;
#pragma GCC unroll 12
  for (const Floats& chain : chains) result = chain;
  return kChains * kWideLanes * kSteps;
}

}  // namespace mote
