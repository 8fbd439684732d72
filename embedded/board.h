// What a board's board.cpp defines. docs/embedded.md describes the rest of a board's folder.
#pragma once

#include <stdint.h>

namespace mote::board {

// Sets the UART up for 115200 baud, 8 data bits, no parity and one stop bit.
void initialize();
// Both wait until they can go on.
uint8_t read_byte();
void write_byte(uint8_t byte);

// The start-up code has these count with SysTick or `minstret`. A board with neither defines its own.
void start_counter();
uint64_t read_counter();

inline volatile uint32_t& device_register(uintptr_t address) {
  return *reinterpret_cast<volatile uint32_t*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace mote::board
