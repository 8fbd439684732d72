#pragma once

#include "mote/threads.h"

namespace mote::native {

// Options with a pool of their own. Declare it before the model that is loaded with them.
struct Threads {
  Threads(const mote_options& given, uint32_t count) : options(given) { mote_start_threads(&options, count); }
  ~Threads() { mote_stop_threads(&options); }
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;

  mote_options options;
};

}  // namespace mote::native
