// Any function of a float16, from a table that its bits index.
#include "format/contracts/int8.h"
#include "runtime/core/step.h"

namespace mote {
namespace {

constexpr size_t kElementsPerTile = 16384;

bool prepare(Step& step) {
  const Tensor& x = step.in(kLookup.x);
  step.needs.in_place = 1;
  step.needs.tiles = static_cast<uint32_t>(ceil_div(x.count(), kElementsPerTile));
  return step.expect(kLookup.x, Type::kFloat16) && step.expect_count(kLookup.table, Type::kFloat16, size_t{1} << 16) &&
         step.set_output(0, Type::kFloat16, x);
}

bool run(const Step& step, uint32_t begin, uint32_t end) {
  const auto* x = step.in(kLookup.x).as<const uint16_t>();
  const auto* table = step.in(kLookup.table).as<const uint16_t>();
  auto* out = step.out().as<uint16_t>();
  const size_t last = min(end * kElementsPerTile, step.out().count());
#pragma GCC unroll 8
  for (size_t i = begin * kElementsPerTile; i < last; ++i) out[i] = table[x[i]];
  return true;
}

}  // namespace

MOTE_KERNEL(lookup_16, prepare, run);

}  // namespace mote
