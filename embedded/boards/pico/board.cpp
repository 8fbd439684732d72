// Raspberry Pi Pico (RP2040) at 125 MHz, as a serial port on its own USB socket.
//
// Addresses and fields: RP2040.svd, as the rp2040-pac crate gives it. The flash's size and clock: boards/pico.h in
// the Pico SDK. The other two files here name their own sources.
#include "embedded/boards/pico/flash_boot.h"
#include "embedded/boards/pico/usb_serial.h"

namespace mote::board {
namespace {

constexpr uintptr_t kResets = 0x4000c000, kResetsDone = kResets + 0x08;
constexpr uint32_t kSystemPllBlock = 1U << 12, kUsbPllBlock = 1U << 13, kUsbBlock = 1U << 24;
constexpr uintptr_t kCrystal = 0x40024000, kCrystalStatus = kCrystal + 0x04, kCrystalDelay = kCrystal + 0x0c;
constexpr uintptr_t kSystemPll = 0x40028000, kUsbPll = 0x4002c000;
constexpr uintptr_t kReferenceClock = 0x40008030, kSystemClock = 0x4000803c, kUsbClock = 0x40008054;

UsbSerial serial;

void restart(uint32_t blocks) {
  set_bits(kResets, blocks);
  set_field(kResets, blocks, 0);
  await_bits(kResetsDone, blocks);
}

// Makes 12 MHz * multiplier / first / second.
void start_pll(uintptr_t pll, uint32_t multiplier, uint32_t first, uint32_t second) {
  constexpr uintptr_t kStatus = 0x00, kPowerDown = 0x04, kMultiplier = 0x08, kDividers = 0x0c;
  constexpr uint32_t kCore = 1U << 0, kOutput = 1U << 3, kOscillator = 1U << 5, kLocked = 1U << 31;
  device_register(pll + kMultiplier) = multiplier;
  set_field(pll + kPowerDown, kCore | kOscillator, 0);
  await_bits(pll + kStatus, kLocked);
  device_register(pll + kDividers) = first << 16 | second << 12;
  set_field(pll + kPowerDown, kOutput, 0);
}

// For the two clocks that can change their source while they run.
void switch_clock(uintptr_t clock, uint32_t source) {
  constexpr uintptr_t kSelected = 0x08;
  set_field(clock, 3, source);
  await_bits(clock + kSelected, 1U << source);
}

void start_clocks() {
  // The delay is in units of 256 cycles: 64 ms, for crystals that are slow to start.
  constexpr uint32_t kUpTo15Megahertz = 0xaa0, kEnable = 0xfabU << 12, kStable = 1U << 31;
  device_register(kCrystalDelay) = 47 * 64;
  device_register(kCrystal) = kUpTo15Megahertz | kEnable;
  await_bits(kCrystalStatus, kStable);

  // A debugger's reset leaves the clocks running, so nothing may depend on a PLL while it restarts.
  constexpr uint32_t kFromReference = 0, kFromPll = 1, kFromCrystal = 2, kRunning = 1U << 11;
  switch_clock(kSystemClock, kFromReference);
  switch_clock(kReferenceClock, kFromCrystal);
  device_register(kSystemClock) = kFromReference;
  device_register(kUsbClock) = 0;
  restart(kSystemPllBlock | kUsbPllBlock);
  start_pll(kSystemPll, 125, 6, 2);
  start_pll(kUsbPll, 100, 5, 5);
  switch_clock(kSystemClock, kFromPll);
  device_register(kUsbClock) = kRunning;
}

}  // namespace

void initialize() {
  start_clocks();
  restart(kUsbBlock);
  UsbSerial::connect();
}

uint8_t read_byte() { return serial.read(); }
void write_byte(uint8_t byte) { serial.write(byte); }

}  // namespace mote::board
