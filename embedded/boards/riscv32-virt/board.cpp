// QEMU's generic RISC-V machine, on its 16550 UART. The first 16 MiB of its memory stand for flash.
#include "embedded/board.h"

namespace mote::board {
namespace {

constexpr int kData = 0, kFifoControl = 2, kLineControl = 3, kLineStatus = 5;
constexpr uint8_t kHasReceived = 0x01, kCanSend = 0x20;

volatile uint8_t& uart(int index) { return reinterpret_cast<volatile uint8_t*>(0x10000000)[index]; }

void await(uint8_t status) {
  while ((uart(kLineStatus) & status) == 0) {
  }
}

}  // namespace

void initialize() {
  uart(kLineControl) = 0x03;
  uart(kFifoControl) = 0xc1;
}

uint8_t read_byte() {
  await(kHasReceived);
  return uart(kData);
}

void write_byte(uint8_t byte) {
  await(kCanSend);
  uart(kData) = byte;
}

}  // namespace mote::board
