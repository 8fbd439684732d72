// Writes what embedded/library/weights.h reads.
#pragma once

#include "firmware/library_interface.h"

namespace mote::firmware {

// A hash of all that a library has compiled in, and that a blob must therefore agree with. No weight enters it.
uint64_t graph_of(const LibraryModel& model);

convert::Bytes weights_blob(const LibraryModel& model);

}  // namespace mote::firmware
