// NUCLEO-F446RE at 180 MHz, on USART 2 (PA2 and PA3), which its ST-LINK forwards.
//
// Addresses and fields: ST's SVD file for the STM32F429, whose clock and power registers this chip extends, and ST's
// header for the divider R. The pins, the order of the clock's steps and the wait states:
// Projects/STM32446E-Nucleo/Examples/UART/UART_Printf in STM32CubeF4.
#include "embedded/boards/stm32.h"

namespace mote::board {
namespace {

constexpr uintptr_t kClocks = 0x40023800, kPower = 0x40007000, kFlashAccess = 0x40023c00, kPortA = 0x40020000;
constexpr uintptr_t kClockControl = kClocks, kPllSettings = kClocks + 0x04, kClockSettings = kClocks + 0x08,
                    kPortClocks = kClocks + 0x30, kSlowBusClocks = kClocks + 0x40;
constexpr uintptr_t kPowerControl = kPower, kPowerStatus = kPower + 0x04;
using Serial = Usart<0x40004400, kF4Usart>;

// From the internal 16 MHz, since not every revision of the board passes the ST-LINK's clock on.
void start_clock() {
  constexpr uint32_t kPowerClock = 1U << 28, kHighestVoltage = 3U << 14, kPllOn = 1U << 24, kPllReady = 1U << 25;
  constexpr uint32_t kOverDrive = 1U << 16, kOverDriveSwitch = 1U << 17;
  enable_clocks(kSlowBusClocks, kPowerClock);
  set_bits(kPowerControl, kHighestVoltage);
  // 16 MHz / M * N / 2. The outputs Q and R are not used, but must have valid dividers.
  constexpr uint32_t kM = 8, kN = 180, kQ = 8, kR = 2;
  device_register(kPllSettings) = kM | kN << 6 | kQ << 24 | kR << 28;
  set_bits(kClockControl, kPllOn);
  await_bits(kClockControl, kPllReady);
  // Needed above 168 MHz. Each step's ready flag has the place of its switch.
  set_bits(kPowerControl, kOverDrive);
  await_bits(kPowerStatus, kOverDrive);
  set_bits(kPowerControl, kOverDriveSwitch);
  await_bits(kPowerStatus, kOverDriveSwitch);

  constexpr uint32_t kWaitStates = 5, kPrefetch = 1U << 8, kCaches = 3U << 9;
  device_register(kFlashAccess) = kWaitStates | kPrefetch | kCaches;
  await_field(kFlashAccess, 0xf, kWaitStates);
  constexpr uint32_t kSlowBusByFour = 5U << 10, kFastBusByTwo = 4U << 13, kFromPll = 2;
  device_register(kClockSettings) = kSlowBusByFour | kFastBusByTwo;
  set_bits(kClockSettings, kFromPll);
  await_field(kClockSettings, 3U << 2, kFromPll << 2);
}

}  // namespace

void initialize() {
  start_clock();
  enable_clocks(kPortClocks, 1U << 0);
  enable_clocks(kSlowBusClocks, 1U << 17);
  give_pin_to_usart(kPortA, 2);
  give_pin_to_usart(kPortA, 3);
  Serial::initialize(45'000'000);
}

uint8_t read_byte() { return Serial::read(); }
void write_byte(uint8_t byte) { Serial::write(byte); }

}  // namespace mote::board
