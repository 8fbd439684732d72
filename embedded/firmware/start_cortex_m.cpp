#include "embedded/board.h"
#include "embedded/firmware/start.h"

namespace mote::board {
namespace {

constexpr uintptr_t kTickControl = 0xe000e010, kTickReload = 0xe000e014, kTickValue = 0xe000e018;
constexpr uint32_t kTickPeriod = 1U << 24;
// Enabled, with its interrupt, on the processor's clock.
constexpr uint32_t kTickRunning = 7;

volatile uint32_t wraps;

void count_wrap() { wraps = wraps + 1; }

}  // namespace

[[gnu::weak]] void start_counter() {
  device_register(kTickControl) = 0;
  device_register(kTickReload) = kTickPeriod - 1;
  device_register(kTickValue) = 0;
  device_register(kTickControl) = kTickRunning;
  // Last, since rp2040js counts starting from zero as a wrap.
  wraps = 0;
}

// SysTick counts down, and interrupts on reaching zero, which is also where it starts.
[[gnu::weak]] uint64_t read_counter() {
  for (;;) {
    const uint32_t before = wraps;
    const uint32_t value = device_register(kTickValue);
    if (value != 0 && before == wraps) return uint64_t{before} * kTickPeriod + (kTickPeriod - value);
  }
}

}  // namespace mote::board

extern "C" [[noreturn]] void mote_power_on() {
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
  constexpr uintptr_t kCoprocessorAccess = 0xe000ed88;
  mote::board::device_register(kCoprocessorAccess) = 0xfU << 20;
  asm volatile("dsb\n isb" ::: "memory");
#endif
  mote::firmware::initialize_memory();
  mote::board::initialize();
  mote::firmware::serve();
}

// The stack may be what failed, so the report starts a new one.
extern "C" [[gnu::naked]] void mote_fault() {
  asm("ldr r0, =mote_stack_end\n mov sp, r0\n bl _ZN4mote8firmware12report_faultEv\n .ltorg");
}

namespace {

using Handler = void (*)();

[[gnu::used, gnu::section(".start")]] constinit const struct {
  const void* stack;
  Handler handlers[15];
} kVectors = {mote_stack_end,
              {mote_power_on, mote_fault, mote_fault, mote_fault, mote_fault, mote_fault, mote_fault, nullptr, nullptr,
               nullptr, mote_fault, mote_fault, nullptr, mote_fault, mote::board::count_wrap}};

}  // namespace
