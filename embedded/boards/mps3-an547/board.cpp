// Arm MPS3 with the Cortex-M55 image of application note 547, on UART 0 at its secure address.
#include "embedded/boards/cmsdk_uart.h"

namespace mote::board {

using Uart = CmsdkUart<0x59303000>;

void initialize() { Uart::initialize(25'000'000); }
uint8_t read_byte() { return Uart::read(); }
void write_byte(uint8_t byte) { Uart::write(byte); }

}  // namespace mote::board
