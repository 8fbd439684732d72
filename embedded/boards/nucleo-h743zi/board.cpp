// NUCLEO-H743ZI and H743ZI2 at 400 MHz, which every revision of the chip can reach, with both caches, on USART 3 (PD8
// and PD9), which the ST-LINK forwards. The RAM in board.json is the largest block, on the AXI bus.
//
// Addresses and fields: ST's STM32H743 SVD file, as the stm32h7 crate gives it. The order of the clock's steps, its
// dividers and the wait states: Projects/NUCLEO-H743ZI/Templates_LL in STM32CubeH7. The erratum: system_stm32h7xx.c.
// The pins: stm32h7xx_nucleo.h. The caches' registers are the architecture's, as the cortex-m crate gives them.
#include "embedded/boards/stm32.h"

namespace mote::board {
namespace {

constexpr uintptr_t kClocks = 0x58024400, kPower = 0x58024800, kFlashAccess = 0x52002000, kPortD = 0x58020c00;
constexpr uintptr_t kClockControl = kClocks, kClockSettings = kClocks + 0x10, kDomainDividers = kClocks + 0x18,
                    kPllSource = kClocks + 0x28, kPllSettings = kClocks + 0x2c, kPllDividers = kClocks + 0x30,
                    kPortClocks = kClocks + 0xe0, kSlowBusClocks = kClocks + 0xe8;
constexpr uintptr_t kPowerStatus = kPower + 0x04, kSupply = kPower + 0x0c, kVoltage = kPower + 0x18;
constexpr uintptr_t kUsart = 0x40004800;
using Serial = Usart<kUsart, kH7Usart>;

// Before revision V, overlapping reads of the AXI RAM can return wrong data.
void avoid_ram_erratum() {
  constexpr uintptr_t kChipId = 0x5c001000, kRamReadIssuing = 0x51008108;
  if (device_register(kChipId) >> 16 < 0x2000) device_register(kRamReadIssuing) = 1;
}

// The voltage cannot change until the supply has been chosen, which is possible once after power comes on.
void raise_voltage() {
  constexpr uint32_t kRegulator = 1U << 1, kScaleOne = 3U << 14, kReady = 1U << 13;
  set_field(kSupply, 7, kRegulator);
  await_bits(kPowerStatus, kReady);
  set_bits(kVoltage, kScaleOne);
  await_bits(kVoltage, kReady);
}

// From the internal 64 MHz, since the two versions of the board differ in their outside clock.
void start_clock() {
  // 64 MHz / M * N / P. The outputs Q and R stay off.
  constexpr uint32_t kM = 32, kN = 400, kP = 2, kInputOfTwoToFourMegahertz = 1U << 2, kOutputP = 1U << 16;
  constexpr uint32_t kPllOn = 1U << 24, kPllReady = 1U << 25;
  set_field(kPllSource, 0x3f3, kM << 4);
  device_register(kPllSettings) = kInputOfTwoToFourMegahertz | kOutputP;
  set_field(kPllDividers, 0xffff, (kN - 1) | (kP - 1) << 9);
  set_bits(kClockControl, kPllOn);
  await_bits(kClockControl, kPllReady);

  constexpr uint32_t kWaitStates = 4, kWriteDelay = 2U << 4;
  device_register(kFlashAccess) = kWaitStates | kWriteDelay;
  await_field(kFlashAccess, 0xf, kWaitStates);
  // Memory runs at 200 MHz, and the four peripheral buses at 100.
  constexpr uint32_t kMemoryByTwo = 8, kByTwo = 4, kFromPll = 3;
  device_register(kDomainDividers) = kMemoryByTwo | kByTwo << 4;
  device_register(kDomainDividers + 4) = kByTwo << 4 | kByTwo << 8;
  device_register(kDomainDividers + 8) = kByTwo << 4;
  set_bits(kClockSettings, kFromPll);
  await_field(kClockSettings, 7U << 3, kFromPll << 3);
}

void synchronize() { asm volatile("dsb\n isb" ::: "memory"); }

// They hold anything at all after a reset, so they are emptied first.
void start_caches() {
  constexpr uintptr_t kConfiguration = 0xe000ed14, kCacheSize = 0xe000ed80, kCacheSelection = 0xe000ed84,
                      kForgetInstructions = 0xe000ef50, kForgetDataLine = 0xe000ef60;
  constexpr uint32_t kDataCache = 1U << 16, kInstructionCache = 1U << 17;
  device_register(kForgetInstructions) = 0;
  device_register(kCacheSelection) = 0;
  synchronize();
  const uint32_t size = device_register(kCacheSize);
  for (uint32_t set = 0; set <= (size >> 13 & 0x7fff); ++set) {
    for (uint32_t way = 0; way <= (size >> 3 & 0x3ff); ++way) device_register(kForgetDataLine) = way << 30 | set << 5;
  }
  synchronize();
  set_bits(kConfiguration, kDataCache | kInstructionCache);
  synchronize();
}

}  // namespace

void initialize() {
  avoid_ram_erratum();
  raise_voltage();
  start_clock();
  start_caches();
  enable_clocks(kPortClocks, 1U << 3);
  enable_clocks(kSlowBusClocks, 1U << 18);
  give_pin_to_usart(kPortD, 8);
  give_pin_to_usart(kPortD, 9);
  // Otherwise one byte that is not read in time would stop all that follow.
  constexpr uintptr_t kThirdControl = kUsart + 0x08;
  constexpr uint32_t kIgnoreOverrun = 1U << 12;
  device_register(kThirdControl) = kIgnoreOverrun;
  Serial::initialize(100'000'000);
}

uint8_t read_byte() { return Serial::read(); }
void write_byte(uint8_t byte) { Serial::write(byte); }

}  // namespace mote::board
