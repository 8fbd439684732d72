// The UART of Arm's Cortex-M System Design Kit, which the MPS boards have.
#pragma once

#include "embedded/board.h"

namespace mote::board {

template <uintptr_t kBase>
struct CmsdkUart {
  static constexpr uintptr_t kData = kBase, kState = kBase + 4, kControl = kBase + 8, kDivider = kBase + 16;
  static constexpr uint32_t kTransmit = 1, kReceive = 2;

  static void initialize(uint32_t clock_hertz) {
    device_register(kDivider) = clock_hertz / 115200;
    device_register(kControl) = kTransmit | kReceive;
  }

  static uint8_t read() {
    while ((device_register(kState) & kReceive) == 0) {
    }
    return static_cast<uint8_t>(device_register(kData));
  }

  static void write(uint8_t byte) {
    while ((device_register(kState) & kTransmit) != 0) {
    }
    device_register(kData) = byte;
  }
};

}  // namespace mote::board
