// Checks the microkernels on a board, or as a WebAssembly module, and prints a line for each row of the table.
#include "embedded/board.h"
#include "embedded/firmware/start.h"
#include "tests/runtime/product/every_row.h"

namespace mote::firmware {
namespace {

void print(const char* text) {
  while (*text != 0) board::write_byte(*text++);
}

void print(size_t number) {
  if (number >= 10) print(number / 10);
  board::write_byte('0' + number % 10);
}

}  // namespace

extern "C" void check_microkernels() {
  testing::check_every_row([](const char* row, const testing::Mismatch& mismatch) {
    print(row);
    print(mismatch.what == nullptr ? " passes" : " fails in ");
    if (mismatch.what != nullptr) {
      print(mismatch.what);
      for (const size_t size : mismatch.sizes) {
        print(" ");
        print(size);
      }
    }
    print("\n");
  });
  print("end\n");
}

void serve() {
  check_microkernels();
  for (;;) board::read_byte();
}

void report_fault() {
  print("fault\nend\n");
  for (;;) board::read_byte();
}

}  // namespace mote::firmware
