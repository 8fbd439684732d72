// Netduino Plus 2 (STM32F405), on USART 1 at pins PB6 and PB7. It stays on the 16 MHz clock that it starts with.
#include "embedded/boards/stm32.h"

namespace mote::board {

constexpr uintptr_t kPortClocks = 0x40023830, kFastBusClocks = 0x40023844, kPortB = 0x40020400;
using Serial = Usart<0x40011000, kF4Usart>;

void initialize() {
  enable_clocks(kPortClocks, 1U << 1);
  enable_clocks(kFastBusClocks, 1U << 4);
  give_pin_to_usart(kPortB, 6);
  give_pin_to_usart(kPortB, 7);
  Serial::initialize(16'000'000);
}

uint8_t read_byte() { return Serial::read(); }
void write_byte(uint8_t byte) { Serial::write(byte); }

}  // namespace mote::board
