#include "embedded/board.h"
#include "embedded/firmware/start.h"

namespace mote::board {
namespace {

uint64_t started_at;

uint64_t instructions_retired() {
  for (;;) {
    uint32_t high, low, high_again;
    asm volatile("csrr %0, minstreth\n csrr %1, minstret\n csrr %2, minstreth"
                 : "=r"(high), "=r"(low), "=r"(high_again));
    if (high == high_again) return uint64_t{high} << 32 | low;
  }
}

}  // namespace

[[gnu::weak]] void start_counter() { started_at = instructions_retired(); }
[[gnu::weak]] uint64_t read_counter() { return instructions_retired() - started_at; }

}  // namespace mote::board

extern "C" [[noreturn]] void mote_start() {
#ifdef __riscv_flen
  asm volatile("csrs mstatus, %0" : : "r"(1U << 13));
#endif
  mote::firmware::initialize_memory();
  mote::board::initialize();
  mote::firmware::serve();
}

// The stack may be what failed, so a trap starts a new one.
extern "C" [[gnu::naked, gnu::section(".start")]] void mote_power_on() {
  asm(R"(
    la sp, mote_stack_end
    la t0, 1f
    csrw mtvec, t0
    tail mote_start
    .balign 4
1:  la sp, mote_stack_end
    tail _ZN4mote8firmware12report_faultEv
  )");
}
