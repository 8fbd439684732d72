// The program of an image with only start-up code, which the runtime's size is measured against.
#include "embedded/firmware/start.h"

namespace mote::firmware {

void serve() {
  for (;;) asm volatile("");
}

void report_fault() { serve(); }

}  // namespace mote::firmware
