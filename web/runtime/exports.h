// What web/src calls beyond <mote/mote.h> and <mote/trace.h>. The Node.js addon offers it too.
#pragma once

#include "mote/mote.h"

// Raise it, here and in instance.js, with any change that the other side would misread.
inline constexpr uint32_t kMoteWebInterface = 2;

struct mote_step_facts {
  double multiply_adds;
  const char* node;
  const char* op;
  const char* kernel;
};

// Each is explained where it is defined.
extern "C" {
uint32_t mote_profile_position(const mote_model* model);
size_t mote_profile_frame(const mote_model* model, uint32_t index);
size_t mote_profile_lasting(const mote_model* model);
bool mote_profile_step(const mote_model* model, uint32_t index, mote_step_facts* facts);
void mote_web_undo(mote_model* model);
mote_status mote_state_read(mote_model* model, uint32_t input, mote_tensor* tensor, mote_error* error);
uint32_t mote_state_change(const mote_model* model, uint32_t input, mote_tensor* output);
}
