// What a board's board.cpp defines. docs/boards.md describes the rest of a board's folder.
#pragma once

#include <stdint.h>

namespace mote::board {

// Starts the clocks and the caches, and the serial port: 115200 baud, 8 data bits, no parity and one stop bit.
void initialize();
// Both wait until they can go on. Written bytes may be held back until the next read.
uint8_t read_byte();
void write_byte(uint8_t byte);

// The start-up code has these count with SysTick or `minstret`. A board with neither defines its own.
void start_counter();
uint64_t read_counter();

inline volatile uint32_t& device_register(uintptr_t address) {
  return *reinterpret_cast<volatile uint32_t*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// Replaces the bits of `mask`.
inline void set_field(uintptr_t address, uint32_t mask, uint32_t value) {
  device_register(address) = (device_register(address) & ~mask) | value;
}

inline void set_bits(uintptr_t address, uint32_t bits) { set_field(address, 0, bits); }

inline void await_field(uintptr_t address, uint32_t mask, uint32_t value) {
  while ((device_register(address) & mask) != value) {
  }
}

inline void await_bits(uintptr_t address, uint32_t bits) { await_field(address, bits, bits); }

}  // namespace mote::board
