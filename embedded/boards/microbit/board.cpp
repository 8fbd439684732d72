// BBC micro:bit v1 (nRF51822), on the UART that its USB interface chip forwards.
#include "embedded/boards/nordic_uart.h"

namespace mote::board {
namespace {

constexpr uintptr_t kStartCrystal = 0x40000000;
constexpr uint32_t kTransmitPin = 24, kReceivePin = 25;

constexpr uintptr_t kTimer = 0x40008000;
constexpr uintptr_t kTimerStart = kTimer, kTimerStop = kTimer + 0x004, kTimerClear = kTimer + 0x00c,
                    kTimerCapture = kTimer + 0x040, kTimerWidth = kTimer + 0x508, kTimerPrescaler = kTimer + 0x510,
                    kTimerCaptured = kTimer + 0x540;

}  // namespace

void initialize() {
  device_register(kStartCrystal) = 1;
  NordicUart::initialize(kTransmitPin, kReceivePin);
}

uint8_t read_byte() { return NordicUart::read(); }
void write_byte(uint8_t byte) { NordicUart::write(byte); }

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
