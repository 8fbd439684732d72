// For dynamic shapes and control flow: the model file as it is, with all the RAM that is left as its arena.
#include "embedded/firmware/engine.h"
#include "embedded/firmware/start.h"
#include "runtime/core/loader.h"
#include "runtime/core/message.h"
#include "runtime/core/model.h"

namespace mote::firmware {
namespace {

mote_model* model;
mote_error error;

size_t arena_bytes() { return static_cast<size_t>(mote_ram_end - mote_arena_begin); }

Code checked(mote_status status) {
  if (status == MOTE_NEED_MEMORY) {
    error.message[0] = '\0';
    say(&error, "the model does not fit: it asked for % bytes with % of the arena's % in use", error.needed_bytes,
        arena_used(), arena_bytes());
  }
  return status;
}

Code load() {
  if (model != nullptr) return 0;
  return checked(load_linked_model(mote_arena_begin, arena_bytes(), &model, &error));
}

}  // namespace

Code shape_input(uint32_t index, uint32_t part, mote_tensor& tensor) {
  if (const Code code = load()) return code;
  const mote_tensor shape = tensor;
  return checked(mote_set_input(model, index, part, shape.rank, shape.dims, &tensor, &error));
}

Code run_model(void (*observer)(uint32_t number)) {
  if (const Code code = load()) return code;
  // Only an unfinished run, since the values just given for state inputs would go with it.
  if (model->phase == mote_model::Phase::kRunning) mote_cancel(model);
  if (observer == nullptr) return checked(mote_run(model, &error));
  mote_status status = MOTE_PAUSED;
  for (uint32_t number = 0; status == MOTE_PAUSED; number = model->next_step) {
    status = mote_step(model, 1, &error);
    if (number < model->step_count) observer(number);
  }
  return checked(status);
}

bool find_output(uint32_t index, uint32_t part, mote_tensor& tensor) {
  return model != nullptr && mote_read_output(model, index, part, &tensor, &error) == MOTE_OK;
}

uint32_t arena_used() { return model != nullptr ? mote_memory_used(model) : 0; }

const char* failure_message() { return error.message; }

}  // namespace mote::firmware
