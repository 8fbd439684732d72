// What a MOTE_LINKED_MODEL build has in place of mote_load. `mote firmware` generates the three constants.
#pragma once

#include "mote/mote.h"

extern "C" const uint8_t image_file[];
extern "C" const uint32_t image_file_bytes;
extern "C" const mote_options image_options;

namespace mote {
mote_status load_linked_model(void* arena, size_t arena_bytes, mote_model** model, mote_error* error);
}
