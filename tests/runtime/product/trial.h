// What the checks of microkernels share.
#pragma once

#include "tests/runtime/product/guarded_memory.h"

namespace mote::testing {

// The first case that went wrong, if `what` is set.
struct Mismatch {
  const char* what;
  size_t sizes[3];
};

class Trial : public GuardedMemory {
 public:
  // Any NaN matches any other.
  template <class T>
  void expect(T found, T expected) {
    if (found != expected && (found == found || expected == expected))  // NOLINT: NaN
      differs_ = true;
  }
  template <class T>
  void expect(const T* found, const T* expected, size_t count) {
    for (size_t i = 0; i < count; ++i) expect(found[i], expected[i]);
  }

  // Ends one case, and frees its operands.
  void finish(const char* what, size_t a, size_t b = 0, size_t c = 0) {
    const bool intact = release();
    if ((differs_ || !intact) && mismatch.what == nullptr) mismatch = {what, {a, b, c}};
    differs_ = false;
  }

  Mismatch mismatch;

 private:
  bool differs_;
};

}  // namespace mote::testing
