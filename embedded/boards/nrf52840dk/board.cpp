// Nordic's nRF52840 DK (PCA10056) at 64 MHz, on the UART that its J-Link forwards.
//
// Pins: components/boards/pca10056.h in Nordic's nRF5 SDK. nrf52840.h names the source of the rest.
#include "embedded/boards/nrf52840.h"

namespace mote::board {

constexpr uint32_t kTransmitPin = 6, kReceivePin = 8;

void initialize() { initialize_nrf52840(kTransmitPin, kReceivePin); }
uint8_t read_byte() { return NordicUart::read(); }
void write_byte(uint8_t byte) { NordicUart::write(byte); }

}  // namespace mote::board
