// Seeded operands between guard bytes. It is freestanding, so that it also runs on a board.
#pragma once

#include "runtime/simd/scalar.h"

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#endif
#endif
#ifndef ASAN_POISON_MEMORY_REGION
#define ASAN_POISON_MEMORY_REGION(address, size)
#define ASAN_UNPOISON_MEMORY_REGION(address, size)
#endif

namespace mote::testing {

class GuardedMemory {
 public:
  // An object in static storage starts as zeros.
  uint32_t random() {
    state_ = state_ * 1664525 + 1013904223;
    return state_ ^ (state_ >> 15);
  }
  int32_t between(int32_t least, int32_t most) { return least + static_cast<int32_t>(random() % (most - least + 1)); }

  // Random bits, aligned to 16 bytes. Under AddressSanitizer, even reading past them fails.
  template <class T>
  T* take(size_t count) {
    const size_t begin = round_up<size_t>(used_, 16) + kGuardBytes;
    const size_t end = begin + count * sizeof(T);
    if (end + kGuardBytes > sizeof bytes_ || guard_count_ + 2 > kMostGuards) __builtin_trap();
    for (size_t at = begin; at < end; ++at) bytes_[at] = static_cast<uint8_t>(random());
    add_guard(begin - kGuardBytes);
    add_guard(end);
    used_ = end + kGuardBytes;
    return reinterpret_cast<T*>(bytes_ + begin);
  }

  // Between -2 and 2.
  template <class T = float>
  T* reals(size_t count) {
    T* values = take<T>(count);
    for (size_t i = 0; i < count; ++i) values[i] = static_cast<T>(between(-999999, 999999)) / 500000;
    return values;
  }

  template <class T>
  T* copy(const T* from, size_t count) {
    T* values = take<T>(count);
    for (size_t i = 0; i < count; ++i) values[i] = from[i];
    return values;
  }

  // Frees everything. False if any guard was written to.
  bool release() {
    ASAN_UNPOISON_MEMORY_REGION(bytes_, used_);
    bool intact = true;
    for (; guard_count_ > 0; --guard_count_) {
      for (size_t i = 0; i < kGuardBytes; ++i) intact = intact && bytes_[guards_[guard_count_ - 1] + i] == kGuard;
    }
    used_ = 0;
    return intact;
  }

 private:
  static constexpr size_t kGuardBytes = 64;
  static constexpr size_t kMostGuards = 128;
  static constexpr uint8_t kGuard = 0xa5;

  void add_guard(size_t at) {
    __builtin_memset(bytes_ + at, kGuard, kGuardBytes);
    ASAN_POISON_MEMORY_REGION(bytes_ + at, kGuardBytes);
    guards_[guard_count_++] = at;
  }

  alignas(16) uint8_t bytes_[512 * 1024];
  size_t guards_[kMostGuards];
  size_t guard_count_;
  size_t used_;
  uint32_t state_;
};

}  // namespace mote::testing
