// Any function of one byte, as a table: activations, changes of scale, and changes between int8 and uint8.
#include "format/contracts/int8.h"
#include "runtime/core/step.h"

namespace mote {
namespace {

// The tables are of the output's type, and indexed by the bits of x.
bool prepare_tables(Step& step, size_t tables) {
  const Type type = step.in(kLookup.table).type;
  if (size_of(step.in(kLookup.x).type) != 1 || (type != Type::kInt8 && type != Type::kUInt8)) return step.malformed();
  step.needs.in_place = 1;
  return step.expect_count(kLookup.table, type, 256 * tables) && step.set_output(0, type, step.in(kLookup.x));
}

bool prepare(Step& step) { return prepare_tables(step, 1); }

bool run(const Step& step, uint32_t, uint32_t) {
  const auto* x = step.in(kLookup.x).as<const uint8_t>();
  const auto* table = step.in(kLookup.table).as<const uint8_t>();
  auto* out = step.out().as<uint8_t>();
  const size_t count = step.out().count();
#pragma GCC unroll 4
  for (size_t i = 0; i < count; ++i) out[i] = table[x[i]];
  return true;
}

bool prepare_channels(Step& step) {
  const Tensor& x = step.in(kLookup.x);
  const size_t tables = step.in(kLookup.table).count() / 256;
  if (x.rank == 0 || static_cast<size_t>(x.dims[x.rank - 1]) != tables) return step.malformed();
  return prepare_tables(step, tables);
}

bool run_channels(const Step& step, uint32_t, uint32_t) {
  const auto* x = step.in(kLookup.x).as<const uint8_t>();
  const auto* table = step.in(kLookup.table).as<const uint8_t>();
  auto* out = step.out().as<uint8_t>();
  const size_t count = step.out().count();
  const size_t channels = step.in(kLookup.table).count() / 256;
  for (size_t channel = 0; channel < channels; ++channel, table += 256) {
    for (size_t i = channel; i < count; i += channels) out[i] = table[x[i]];
  }
  return true;
}

}  // namespace

MOTE_KERNEL(lookup_8, prepare, run);
MOTE_KERNEL(lookup_channels_8, prepare_channels, run_channels);

}  // namespace mote
