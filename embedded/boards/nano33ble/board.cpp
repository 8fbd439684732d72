// Arduino Nano 33 BLE, and its Sense versions, at 64 MHz, on the pins marked TX and RX. The first 64 KiB of flash
// hold Arduino's boot loader, which starts the image.
//
// From Arduino's ArduinoCore-mbed: the pins (variants/ARDUINO_NANO33BLE/variant.cpp), and the flash that a sketch may
// use (upload.maximum_size in boards.txt). nrf52840.h names the source of the rest.
#include "embedded/boards/nrf52840.h"

extern "C" const uint8_t mote_flash_origin[];

namespace mote::board {
namespace {

constexpr uint32_t kTransmitPin = 32 + 3, kReceivePin = 32 + 10;
constexpr uintptr_t kDisableInterrupts = 0xe000e180, kVectorTable = 0xe000ed08;

// The image has no handlers for the boot loader's interrupts, and counts cycles with one of its own.
void take_over_interrupts() {
  device_register(kDisableInterrupts) = UINT32_MAX;
  device_register(kDisableInterrupts + 4) = UINT32_MAX;
  device_register(kVectorTable) = reinterpret_cast<uintptr_t>(mote_flash_origin);
  asm volatile("dsb\n isb\n cpsie i" ::: "memory");
}

}  // namespace

void initialize() {
  take_over_interrupts();
  initialize_nrf52840(kTransmitPin, kReceivePin);
}

uint8_t read_byte() { return NordicUart::read(); }
void write_byte(uint8_t byte) { NordicUart::write(byte); }

}  // namespace mote::board
