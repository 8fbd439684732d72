/* Runs `check` on an emulated Cortex-M4. */
#include <stdint.h>

/* 0 for success. */
int check(void);

/* Ends QEMU by semihosting, with 42 for success, so that a crash cannot pass. */
static void finish(int failure) {
  const int report[2] = {0x20026, failure == 0 ? 42 : failure};
  __asm__ volatile("movs r0, #0x20\n mov r1, %0\n bkpt 0xab" : : "r"(report) : "r0", "r1", "memory");
}

void reset(void) {
  *(volatile uint32_t*)0xe000ed88 = 0xfU << 20;
  finish(check());
}

static void fault(void) { finish(8); }

__attribute__((section(".vectors"), used)) static const struct {
  uintptr_t stack;
  void (*handlers[3])(void);
} vectors = {0x20100000, {reset, fault, fault}};
