// Arm's libgcc can misround a double subtraction whose operands' exponents differ by exactly 33, as in 1 - 1.5e-10: it
// keeps one guard bit too few. `mote firmware` points the runtime's calls here instead.
#if defined(__arm__) && __ARM_ARCH_ISA_THUMB == 2

#include <stdint.h>

// Integers, since these routines take doubles in core registers whatever the float ABI.
extern "C" uint64_t library_add(uint64_t a, uint64_t b) asm("__adddf3");

extern "C" uint64_t mote_add_doubles(uint64_t a, uint64_t b) {
  const int gap = static_cast<int>((a >> 52) & 0x7ff) - static_cast<int>((b >> 52) & 0x7ff);
  if ((a ^ b) >> 63 == 0 || (gap != 33 && gap != -33)) return library_add(a, b);
  // The smaller operand's leading bits add exactly, and the rest are then too small to meet the fault.
  const uint64_t larger = gap > 0 ? a : b;
  const uint64_t smaller = gap > 0 ? b : a;
  const uint64_t leading = smaller >> 40 << 40;
  return library_add(library_add(larger, leading), library_add(smaller, leading ^ (uint64_t{1} << 63)));
}

extern "C" uint64_t mote_subtract_doubles(uint64_t a, uint64_t b) {
  return mote_add_doubles(a, b ^ (uint64_t{1} << 63));
}

#endif
