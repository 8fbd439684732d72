// The pins and the two kinds of USART of STMicroelectronics' chips.
#pragma once

#include "embedded/board.h"

namespace mote::board {

// The chip needs a few cycles before the peripheral answers, which reading back gives it.
inline void enable_clocks(uintptr_t address, uint32_t bits) {
  set_bits(address, bits);
  [[maybe_unused]] const uint32_t read_back = device_register(address);
}

// Pulled up, and with alternate function 7, which is that of USARTs 1 to 3.
inline void give_pin_to_usart(uintptr_t port, uint32_t pin) {
  constexpr uintptr_t kModes = 0x00, kPulls = 0x0c, kFunctions = 0x20;
  set_field(port + kFunctions + 4 * (pin / 8), 0xfU << 4 * (pin % 8), 7U << 4 * (pin % 8));
  set_field(port + kPulls, 3U << 2 * pin, 1U << 2 * pin);
  set_field(port + kModes, 3U << 2 * pin, 2U << 2 * pin);
}

struct UsartLayout {
  uintptr_t status, received, sent, divider, control;
  uint32_t enabled;
};
inline constexpr UsartLayout kF4Usart = {0x00, 0x04, 0x04, 0x08, 0x0c, 1U << 13};
inline constexpr UsartLayout kH7Usart = {0x1c, 0x24, 0x28, 0x0c, 0x00, 1U << 0};

template <uintptr_t kBase, UsartLayout kLayout>
struct Usart {
  static constexpr uint32_t kHasReceived = 1U << 5, kCanSend = 1U << 7, kReceiver = 1U << 2, kTransmitter = 1U << 3;

  static void initialize(uint32_t clock_hertz) {
    device_register(kBase + kLayout.divider) = (clock_hertz + 115200 / 2) / 115200;
    device_register(kBase + kLayout.control) = kLayout.enabled | kTransmitter | kReceiver;
  }

  static uint8_t read() {
    await_bits(kBase + kLayout.status, kHasReceived);
    return static_cast<uint8_t>(device_register(kBase + kLayout.received));
  }

  static void write(uint8_t byte) {
    await_bits(kBase + kLayout.status, kCanSend);
    device_register(kBase + kLayout.sent) = byte;
  }
};

}  // namespace mote::board
