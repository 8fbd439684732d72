// The few library functions that compilers call by themselves. The runtime links no C library.
#include <stddef.h>
#include <stdint.h>

extern "C" {

// With bulk memory, each of these builtins is one instruction.
void* memcpy(void* to, const void* from, size_t bytes) { return __builtin_memcpy(to, from, bytes); }
void* memmove(void* to, const void* from, size_t bytes) { return __builtin_memmove(to, from, bytes); }
void* memset(void* to, int value, size_t bytes) { return __builtin_memset(to, value, bytes); }

int memcmp(const void* left, const void* right, size_t bytes) {
  const auto* a = static_cast<const uint8_t*>(left);
  const auto* b = static_cast<const uint8_t*>(right);
  for (size_t i = 0; i < bytes; ++i) {
    if (a[i] != b[i]) return a[i] - b[i];
  }
  return 0;
}

int strncmp(const char* a, const char* b, size_t limit) {
  for (size_t i = 0; i < limit; ++i) {
    if (a[i] != b[i] || a[i] == 0) return static_cast<uint8_t>(a[i]) - static_cast<uint8_t>(b[i]);
  }
  return 0;
}

int strcmp(const char* a, const char* b) { return strncmp(a, b, SIZE_MAX); }

size_t strlen(const char* text) {
  size_t length = 0;
  while (text[length] != 0) ++length;
  return length;
}

// A 128-bit product, which a 64-bit multiplication that checks for overflow becomes.
__uint128_t __multi3(__uint128_t a, __uint128_t b) {  // NOLINT(bugprone-reserved-identifier): the compiler's name
  const auto a_low = static_cast<uint64_t>(a);
  const auto b_low = static_cast<uint64_t>(b);
  const uint64_t a0 = a_low & UINT32_MAX;
  const uint64_t b0 = b_low & UINT32_MAX;
  const uint64_t a1 = a_low >> 32;
  const uint64_t b1 = b_low >> 32;
  const uint64_t first = a1 * b0 + (a0 * b0 >> 32);
  const uint64_t second = a0 * b1 + (first & UINT32_MAX);
  const uint64_t high = a1 * b1 + (first >> 32) + (second >> 32) + static_cast<uint64_t>(a >> 64) * b_low +
                        static_cast<uint64_t>(b >> 64) * a_low;
  const uint64_t low = a_low * b_low;
  return static_cast<__uint128_t>(high) << 64 | low;
}

}  // extern "C"
