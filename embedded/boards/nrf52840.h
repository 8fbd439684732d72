// What the boards with an nRF52840 share. Its processor always runs at 64 MHz, and its flash needs no setting.
//
// Addresses and fields: nrf52840.svd, from Nordic's MDK (CLOCK, NVMC, UART0, P0 and P1).
#pragma once

#include "embedded/boards/nordic_uart.h"

namespace mote::board {

inline void initialize_nrf52840(uint32_t transmit_pin, uint32_t receive_pin) {
  constexpr uintptr_t kStartCrystal = 0x40000000, kCrystalStarted = 0x40000100, kInstructionCache = 0x4001e540;
  // The internal oscillator is not exact enough for a UART.
  device_register(kCrystalStarted) = 0;
  device_register(kStartCrystal) = 1;
  await_bits(kCrystalStarted, 1);
  device_register(kInstructionCache) = 1;
  NordicUart::initialize(transmit_pin, receive_pin);
}

}  // namespace mote::board
