// Between the start-up code of an architecture and the program.
#pragma once

#include <stdint.h>

// From link.ld.
extern "C" {
extern uint32_t mote_stack_begin[], mote_stack_end[], mote_data_begin[], mote_data_end[], mote_data_image[];
extern uint8_t mote_arena_begin[], mote_ram_end[];
}

namespace mote::firmware {

// The program defines these two.
[[noreturn]] void serve();
[[noreturn]] void report_fault();

inline void initialize_memory() {
  // Volatile, or the loops become calls that an otherwise empty image would have to link.
  volatile uint32_t* word = mote_data_begin;
  for (const uint32_t* from = mote_data_image; word != mote_data_end;) *word++ = *from++;
  while (word != reinterpret_cast<uint32_t*>(mote_arena_begin)) *word++ = 0;
}

}  // namespace mote::firmware
