// program.cpp's board, where there is a C library.
#include <cstdio>

#include "embedded/board.h"

extern "C" void check_microkernels();

namespace mote::board {

void write_byte(uint8_t byte) { std::putchar(byte); }
uint8_t read_byte() { return 0; }

}  // namespace mote::board

int main() { check_microkernels(); }
