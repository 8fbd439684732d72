#include "format/contracts/movement.h"
#include "format/movement_generated.h"
#include "runtime/core/params.h"

namespace mote {
namespace {

// bool conditions -> nothing. It checks while planning, so its message comes before those of the steps that it guards.
bool prepare_require(Step& step) {
  const auto* params = checked_params(step, kRequire);
  if (params == nullptr || !step.expect(0, Type::kBool) || !step.read(0)) return false;
  for (size_t index = 0, count = step.in(0).count(); index < count; ++index) {
    if (step.in(0).as<uint8_t>()[index] == 0) return step.fail("%", params->message()->c_str());
  }
  return step.set_output(0, Type::kBool, Shape().push(0));
}

bool run_nothing(const Step&, uint32_t, uint32_t) { return true; }

}  // namespace

MOTE_KERNEL(require, prepare_require, run_nothing);

}  // namespace mote
