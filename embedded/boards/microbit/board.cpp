// BBC micro:bit v1 (nRF51822), on the UART that its USB interface chip forwards.
#include "embedded/board.h"

namespace mote::board {
namespace {

constexpr uintptr_t kStartCrystal = 0x40000000;
constexpr uintptr_t kPinsHigh = 0x50000508, kPinsOutput = 0x50000518, kPinSettings = 0x50000700;
constexpr uint32_t kTransmitPin = 24, kReceivePin = 25;

constexpr uintptr_t kUart = 0x40002000;
constexpr uintptr_t kStartReceiving = kUart, kStartSending = kUart + 0x008, kReceived = kUart + 0x108,
                    kSent = kUart + 0x11c, kEnable = kUart + 0x500, kSelectTransmit = kUart + 0x50c,
                    kSelectReceive = kUart + 0x514, kReceiveData = kUart + 0x518, kSendData = kUart + 0x51c,
                    kBaudRate = kUart + 0x524;

constexpr uintptr_t kTimer = 0x40008000;
constexpr uintptr_t kTimerStart = kTimer, kTimerStop = kTimer + 0x004, kTimerClear = kTimer + 0x00c,
                    kTimerCapture = kTimer + 0x040, kTimerWidth = kTimer + 0x508, kTimerPrescaler = kTimer + 0x510,
                    kTimerCaptured = kTimer + 0x540;

void await(uintptr_t event) {
  while (device_register(event) == 0) {
  }
  device_register(event) = 0;
}

}  // namespace

void initialize() {
  device_register(kStartCrystal) = 1;
  device_register(kPinsHigh) = 1U << kTransmitPin;
  device_register(kPinsOutput) = 1U << kTransmitPin;
  device_register(kPinSettings + 4 * kReceivePin) = 0;
  device_register(kSelectTransmit) = kTransmitPin;
  device_register(kSelectReceive) = kReceivePin;
  device_register(kBaudRate) = 0x01d7e000;
  device_register(kEnable) = 4;
  device_register(kStartReceiving) = 1;
  device_register(kStartSending) = 1;
}

uint8_t read_byte() {
  await(kReceived);
  return static_cast<uint8_t>(device_register(kReceiveData));
}

void write_byte(uint8_t byte) {
  device_register(kSendData) = byte;
  await(kSent);
}

// The chip has no SysTick. Timer 0 counts the same 16 MHz in 32 bits, which lasts four minutes.
void start_counter() {
  device_register(kTimerStop) = 1;
  device_register(kTimerWidth) = 3;
  device_register(kTimerPrescaler) = 0;
  device_register(kTimerClear) = 1;
  device_register(kTimerStart) = 1;
}

uint64_t read_counter() {
  device_register(kTimerCapture) = 1;
  return device_register(kTimerCaptured);
}

}  // namespace mote::board
