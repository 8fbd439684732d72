#include "embedded/firmware/engine.h"
#include "embedded/firmware/start.h"
#include "embedded/plan/plan.h"

// From the generated source.
extern "C" {
extern const mote::plan::Plan image_plan;
extern const uint32_t image_arena_bytes;
int image_run_plan(const mote::plan::Plan& plan, void* arena, mote::plan::Observer observer);
}

namespace mote::firmware {
namespace {

void describe_port(uint32_t port, mote_tensor& to) {
  Tensor tensor;
  plan::describe(image_plan, image_plan.operands[port], mote_arena_begin, tensor);
  to.data = tensor.data;
  to.bytes = tensor.bytes();
  to.type = static_cast<mote_type>(tensor.type);
  to.rank = tensor.rank;
  for (int axis = 0; axis < kMaxRank; ++axis) to.dims[axis] = tensor.dims[axis];
}

}  // namespace

// The host has checked the shape, and bytes of any other would fail their checksum.
Code shape_input(uint32_t index, uint32_t, mote_tensor& tensor) {
  if (index >= image_plan.input_count) return UINT32_MAX;
  describe_port(index, tensor);
  return 0;
}

Code run_model(plan::Observer observer) {
  return static_cast<Code>(image_run_plan(image_plan, mote_arena_begin, observer));
}

bool find_output(uint32_t index, uint32_t, mote_tensor& tensor) {
  if (index >= image_plan.output_count) return false;
  describe_port(image_plan.input_count + index, tensor);
  return true;
}

uint32_t arena_used() { return image_arena_bytes; }

const char* failure_message() { return ""; }

}  // namespace mote::firmware
