// Any function of one byte, as a table: activations, changes of scale, and changes between int8 and uint8.
#include "format/contracts/int8.h"
#include "runtime/core/step.h"

namespace mote {
namespace {

// Input 1 is the table, of the output's type, indexed by the bits of input 0.
bool prepare(Step& step) {
  const Type type = step.in(kLookup.table).type;
  if (size_of(step.in(kLookup.x).type) != 1 || (type != Type::kInt8 && type != Type::kUInt8)) return step.malformed();
  step.needs.in_place = 1;
  return step.expect_count(kLookup.table, type, 256) && step.set_output(0, type, step.in(kLookup.x));
}

bool run(const Step& step, uint32_t, uint32_t) {
  const auto* x = step.in(kLookup.x).as<const uint8_t>();
  const auto* table = step.in(kLookup.table).as<const uint8_t>();
  auto* out = step.out().as<uint8_t>();
  const size_t count = step.out().count();
#pragma GCC unroll 4
  for (size_t i = 0; i < count; ++i) out[i] = table[x[i]];
  return true;
}

}  // namespace

MOTE_KERNEL(lookup_8, prepare, run);

}  // namespace mote
