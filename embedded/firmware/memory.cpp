// The functions that a compiler may call even in freestanding code. An image links no C library.
#include <stddef.h>
#include <stdint.h>

namespace {

using Word [[gnu::may_alias]] = uint32_t;

uintptr_t misalignment(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer) % sizeof(Word); }

}  // namespace

extern "C" {

// Copies upwards, which memmove relies on.
void* memcpy(void* target, const void* source, size_t count) {
  auto* to = static_cast<uint8_t*>(target);
  const auto* from = static_cast<const uint8_t*>(source);
  if (misalignment(to) == 0 && misalignment(from) == 0) {
    for (; count >= sizeof(Word); count -= sizeof(Word), to += sizeof(Word), from += sizeof(Word)) {
      *reinterpret_cast<Word*>(to) = *reinterpret_cast<const Word*>(from);
    }
  }
  while (count-- != 0) *to++ = *from++;
  return target;
}

void* memmove(void* target, const void* source, size_t count) {
  if (target <= source) return memcpy(target, source, count);
  while (count-- != 0) static_cast<uint8_t*>(target)[count] = static_cast<const uint8_t*>(source)[count];
  return target;
}

void* memset(void* target, int value, size_t count) {
  auto* to = static_cast<uint8_t*>(target);
  const auto byte = static_cast<uint8_t>(value);
  for (; count != 0 && misalignment(to) != 0; --count) *to++ = byte;
  for (; count >= sizeof(Word); count -= sizeof(Word), to += sizeof(Word)) {
    *reinterpret_cast<Word*>(to) = byte * 0x01010101U;
  }
  while (count-- != 0) *to++ = byte;
  return target;
}

int memcmp(const void* first, const void* second, size_t count) {
  const auto* a = static_cast<const uint8_t*>(first);
  const auto* b = static_cast<const uint8_t*>(second);
  for (; count != 0; --count, ++a, ++b) {
    if (*a != *b) return *a - *b;
  }
  return 0;
}

}  // extern "C"
