// What scalar microkernels need to know of the processor.
#pragma once

#include "runtime/simd/vector.h"

namespace mote {

// For integers.
#if defined(__riscv) || defined(__aarch64__)
inline constexpr size_t kRegisters = 32;
#else
inline constexpr size_t kRegisters = 16;
#endif

// Has the value computed here. GCC would otherwise regroup sums and start products early, and run out of registers.
template <class Word>
MOTE_INLINE void settle(Word& value) {
  __asm__ volatile("" : "+r"(value));
}

MOTE_INLINE void settle([[maybe_unused]] float& value) {
#if defined(__arm__) && defined(__ARM_FP)
  __asm__ volatile("" : "+t"(value));
#elif defined(__riscv_flen)
  __asm__ volatile("" : "+f"(value));
#endif
}

// Keeps the loads before this together, and apart from the arithmetic after it.
MOTE_INLINE void finish_loads() { __asm__ volatile("" ::: "memory"); }

// The upper word of a * b.
MOTE_INLINE int32_t high_product(int32_t a, int32_t b) {
#if defined(__ARM_ARCH_ISA_THUMB) && __ARM_ARCH_ISA_THUMB == 1
  // These cores have no long multiplication, and the library's computes all 64 bits.
  const int32_t a_high = a >> 16, b_high = b >> 16;
  const int32_t a_low = a & 0xffff, b_low = b & 0xffff;
  const auto carry = static_cast<int32_t>(static_cast<uint32_t>(a_low) * static_cast<uint32_t>(b_low) >> 16);
  const int32_t first = a_high * b_low + carry;
  const int32_t second = a_low * b_high + (first & 0xffff);
  return a_high * b_high + (first >> 16) + (second >> 16);
#else
  return static_cast<int32_t>((int64_t{a} * b) >> 32);
#endif
}

}  // namespace mote
