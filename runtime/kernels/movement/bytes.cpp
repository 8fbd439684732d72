#include "runtime/kernels/movement/strided.h"

namespace mote {

void copy_bytes(uint8_t* to, const uint8_t* from, size_t bytes) {
  // In wasm, memcpy leaves the module: it wins only on long runs.
  constexpr size_t kLongRun = 512;
  if (bytes >= kLongRun) {
    __builtin_memcpy(to, from, bytes);
  } else if (bytes >= 16) {
    for (size_t at = 0; at + 16 < bytes; at += 16) store(to + at, load<U32x4>(from + at));
    store(to + bytes - 16, load<U32x4>(from + bytes - 16));
  } else {
    size_t at = 0;
    for (; at + 4 <= bytes; at += 4) __builtin_memcpy(to + at, from + at, 4);
    if ((bytes & 2) != 0) __builtin_memcpy(to + at, from + at, 2);
    if ((bytes & 1) != 0) to[bytes - 1] = from[bytes - 1];
  }
}

void repeat_bytes(uint8_t* to, const uint8_t* pattern, size_t pattern_bytes, size_t bytes) {
  size_t done = min(pattern_bytes, bytes);
  if (pattern_bytes == 4 && bytes >= 16) {
    const U32x4 words = U32x4{} + load<uint32_t>(pattern);
    for (done = 0; done + 16 <= bytes; done += 16) store(to + done, words);
  } else {
    copy_bytes(to, pattern, done);
  }
  for (; done < bytes; done *= 2) copy_bytes(to + done, to, min(done, bytes - done));
}

}  // namespace mote
