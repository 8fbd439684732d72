// Uniform numbers in [0, 1), in a shape given as int64. Each is a hash of its position and of the
// seeds, so the generator keeps no state and every target draws the same numbers.
#include "format/contracts/indexing.h"
#include "format/sampling_generated.h"
#include "runtime/core/params.h"

namespace mote {
namespace {

// One round of the SplitMix64 generator, whose state is `key` advanced `count` + 1 times.
uint64_t mix(uint64_t key, uint64_t count) {
  uint64_t bits = key + (count + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

bool prepare(Step& step) {
  if (checked_params(step, kRandom) == nullptr || !step.expect(0, Type::kInt64, 1) || !step.read(0)) return false;
  Shape shape;
  for (int32_t axis = 0; axis < step.in(0).dims[0]; ++axis) shape.push(step.in(0).as<const int64_t>()[axis]);
  return step.set_output(0, Type::kFloat32, shape);
}

bool run(const Step& step, uint32_t, uint32_t) {
  const uint64_t seeds = uint64_t{params_of(step, kRandom).seed()} << 32 | step.settings->seed;
  const uint64_t key = mix(mix(seeds, 0), step.settings->steps_run);
  float* out = step.out().as<float>();
  for (size_t i = 0, count = step.out().count(); i < count; ++i) {
    out[i] = static_cast<float>(static_cast<int32_t>(mix(key, i) >> 40)) * 0x1p-24F;
  }
  return true;
}

}  // namespace

MOTE_KERNEL(random_f32, prepare, run);

}  // namespace mote
