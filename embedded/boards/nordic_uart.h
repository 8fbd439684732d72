// The UART of Nordic's nRF51 and nRF52 chips, without DMA.
#pragma once

#include "embedded/board.h"

namespace mote::board {

// Pins are numbered as 32 * port + pin.
struct NordicUart {
  static constexpr uintptr_t kBase = 0x40002000;
  static constexpr uintptr_t kStartReceiving = kBase, kStartSending = kBase + 0x008, kReceived = kBase + 0x108,
                             kSent = kBase + 0x11c, kEnable = kBase + 0x500, kSelectTransmit = kBase + 0x50c,
                             kSelectReceive = kBase + 0x514, kReceiveData = kBase + 0x518, kSendData = kBase + 0x51c,
                             kBaudRate = kBase + 0x524;

  static constexpr uintptr_t port_of(uint32_t pin) { return 0x50000000 + 0x300 * (pin / 32); }
  static constexpr uintptr_t settings_of(uint32_t pin) { return port_of(pin) + 0x700 + 4 * (pin % 32); }

  static void initialize(uint32_t transmit_pin, uint32_t receive_pin) {
    constexpr uintptr_t kPinsHigh = 0x508;
    constexpr uint32_t kOutput = 3, kPulledUpInput = 3U << 2;
    device_register(port_of(transmit_pin) + kPinsHigh) = 1U << transmit_pin % 32;
    device_register(settings_of(transmit_pin)) = kOutput;
    device_register(settings_of(receive_pin)) = kPulledUpInput;
    device_register(kSelectTransmit) = transmit_pin;
    device_register(kSelectReceive) = receive_pin;
    device_register(kBaudRate) = 0x01d7e000;
    device_register(kEnable) = 4;
    device_register(kStartReceiving) = 1;
    device_register(kStartSending) = 1;
  }

  static void await(uintptr_t event) {
    await_bits(event, 1);
    device_register(event) = 0;
  }

  static uint8_t read() {
    await(kReceived);
    return static_cast<uint8_t>(device_register(kReceiveData));
  }

  static void write(uint8_t byte) {
    device_register(kSendData) = byte;
    await(kSent);
  }
};

}  // namespace mote::board
