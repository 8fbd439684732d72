// Netduino Plus 2 (STM32F405), on USART 1 at pins PB6 and PB7. It stays on the 16 MHz clock that it starts with.
#include "embedded/board.h"

namespace mote::board {
namespace {

constexpr uintptr_t kPortClocks = 0x40023830, kFastBusClocks = 0x40023844;
constexpr uintptr_t kPinModes = 0x40020400, kPinFunctions = 0x40020420;
constexpr uintptr_t kStatus = 0x40011000, kData = 0x40011004, kDivider = 0x40011008, kControl = 0x4001100c;
constexpr uint32_t kHasReceived = 1U << 5, kCanSend = 1U << 7;
constexpr uint32_t kReceiver = 1U << 2, kTransmitter = 1U << 3, kEnabled = 1U << 13;

void set_bits(uintptr_t address, uint32_t bits) { device_register(address) = device_register(address) | bits; }

void await(uint32_t status) {
  while ((device_register(kStatus) & status) == 0) {
  }
}

}  // namespace

void initialize() {
  set_bits(kPortClocks, 1U << 1);
  set_bits(kFastBusClocks, 1U << 4);
  // Alternate function 7, on pins 6 and 7.
  set_bits(kPinFunctions, 0x77U << 24);
  set_bits(kPinModes, 0xaU << 12);
  device_register(kDivider) = (16'000'000 + 115200 / 2) / 115200;
  device_register(kControl) = kEnabled | kTransmitter | kReceiver;
}

uint8_t read_byte() {
  await(kHasReceived);
  return static_cast<uint8_t>(device_register(kData));
}

void write_byte(uint8_t byte) {
  await(kCanSend);
  device_register(kData) = byte;
}

}  // namespace mote::board
