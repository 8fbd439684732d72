// What the command and an image say to each other over a UART. The command asks and the image answers, one frame each.
//
// A frame is kFlag, a kind, its fields, a checksum of the kind and the fields, and kFlag. Fields are 32-bit
// little-endian words unless they are said to be bytes. Between the flags, kFlag and kEscape are sent as kEscape and
// the byte xor kEscapeBit. A flag therefore always starts afresh, and neither side needs a timer to recover.
#pragma once

#include <stdint.h>

namespace mote::protocol {

inline constexpr uint32_t kVersion = 2;
inline constexpr uint8_t kFlag = 0x7e;
inline constexpr uint8_t kEscape = 0x7d;
inline constexpr uint8_t kEscapeBit = 0x20;

enum class Request : uint8_t {
  // Any word -> that word, kVersion, the checksum of the model file.
  kHello = 'H',
  // Input, part, rank, 8 dimensions -> nothing. Apart from kWrite, so that no byte arrives while memory is found.
  kShape = 'S',
  // The bytes of the input that was last given a shape -> nothing.
  kWrite = 'W',
  // Nothing -> the counter's low and high words, bytes of stack used, bytes of arena used.
  kRun = 'R',
  // As kRun, but a kStep for each step comes before the answer, whose count means nothing.
  kProfile = 'P',
  // Output, part -> type, rank, 8 dimensions, the bytes.
  kRead = 'O',
};

enum class Answer : uint8_t {
  kDone = 'D',
  // A code, then the bytes of a message. A fixed plan has no messages, and its code is one more than the failed step.
  kFailed = 'F',
  // The counter's low and high words, and the number of the step that they were counted for.
  kStep = 'T',
  // The request was damaged, or makes no sense.
  kGarbled = 'G',
  // Sent unasked, once the UART is ready after a reset.
  kStarted = 'B',
  // The processor faulted or the stack ran out. The image needs a reset.
  kFault = 'X',
};

// FNV-1a.
inline constexpr uint32_t kChecksumStart = 2166136261;
constexpr uint32_t checksum_with(uint32_t checksum, uint8_t byte) { return (checksum ^ byte) * 16777619; }

}  // namespace mote::protocol
