// An image's program: it answers the requests of protocol.h.
#include "embedded/board.h"
#include "embedded/firmware/engine.h"
#include "embedded/firmware/protocol.h"
#include "embedded/firmware/start.h"

namespace mote::firmware {
namespace {

using protocol::Answer;
using protocol::Request;

constexpr uint32_t kPaint = 0x5a17c0de;

// Reads one frame. Once it has ended, reads leave their target alone and the frame counts as damaged.
class Reader {
 public:
  void read(void* to, size_t count) {
    for (auto* bytes = static_cast<uint8_t*>(to); count != 0 && !ended_; --count) {
      uint8_t byte = board::read_byte();
      const bool escaped = byte == protocol::kEscape;
      if (escaped) byte = board::read_byte();
      if ((ended_ = byte == protocol::kFlag)) return;
      if (escaped) byte ^= protocol::kEscapeBit;
      checksum_ = protocol::checksum_with(checksum_, byte);
      *bytes++ = byte;
    }
  }

  uint32_t word() {
    uint32_t value = 0;
    read(&value, sizeof value);
    return value;
  }

  // Reads up to the closing flag, and says whether the frame was intact and held no more than was read.
  bool finish() {
    const uint32_t expected = checksum_;
    bool intact = word() == expected && !ended_;
    while (!ended_ && board::read_byte() != protocol::kFlag) intact = false;
    return intact;
  }

  bool ended() const { return ended_; }

 private:
  uint32_t checksum_ = protocol::kChecksumStart;
  bool ended_ = false;
};

// Writes one frame, which ends when this is destroyed.
class Writer {
 public:
  explicit Writer(Answer answer) {
    board::write_byte(protocol::kFlag);
    write(&answer, 1);
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() {
    word(checksum_);
    board::write_byte(protocol::kFlag);
  }

  Writer& write(const void* from, size_t count) {
    for (const auto* bytes = static_cast<const uint8_t*>(from); count != 0; --count) {
      uint8_t byte = *bytes++;
      checksum_ = protocol::checksum_with(checksum_, byte);
      if (byte == protocol::kFlag || byte == protocol::kEscape) {
        board::write_byte(protocol::kEscape);
        byte ^= protocol::kEscapeBit;
      }
      board::write_byte(byte);
    }
    return *this;
  }

  Writer& word(uint32_t value) { return write(&value, sizeof value); }

 private:
  uint32_t checksum_ = protocol::kChecksumStart;
};

void answer_with(Code code) {
  Writer writer(code == 0 ? Answer::kDone : Answer::kFailed);
  if (code == 0) return;
  writer.word(code);
  for (const char* text = failure_message(); *text != '\0'; ++text) writer.write(text, 1);
}

// Fills the stack below this function's frame with a pattern, so that the deepest use shows afterwards.
[[gnu::noinline]] void paint_stack() {
  constexpr int kWordsInUse = 16;
  const auto* end = static_cast<uint32_t*>(__builtin_frame_address(0)) - kWordsInUse;
  for (volatile uint32_t* word = mote_stack_begin; word < end; ++word) *word = kPaint;
}

void report_step(uint32_t number) {
  const uint64_t ticks = board::read_counter();
  Writer(Answer::kStep).write(&ticks, sizeof ticks).word(number);
  board::start_counter();
}

void run(bool reports_steps) {
  paint_stack();
  board::start_counter();
  const Code code = run_model(reports_steps ? report_step : nullptr);
  const uint64_t ticks = board::read_counter();
  const volatile uint32_t* deepest = mote_stack_begin;
  while (*deepest == kPaint) ++deepest;
  if (deepest == mote_stack_begin) report_fault();
  if (code != 0) return answer_with(code);
  const auto stack_used = static_cast<uint32_t>(mote_stack_end - deepest) * sizeof *deepest;
  Writer(Answer::kDone).write(&ticks, sizeof ticks).word(stack_used).word(arena_used());
}

// False when the request is garbled. `tensor` is the one that was last shaped, for kWrite.
bool handle(Request request, Reader& reader, mote_tensor& tensor) {
  if (request == Request::kWrite) reader.read(tensor.data, tensor.bytes);
  tensor.bytes = 0;
  const bool names_port = request == Request::kShape || request == Request::kRead;
  const uint32_t first = names_port || request == Request::kHello ? reader.word() : 0;
  const uint32_t part = names_port ? reader.word() : 0;
  if (request == Request::kShape) {
    tensor.rank = static_cast<int32_t>(reader.word());
    reader.read(tensor.dims, sizeof tensor.dims);
  }
  if (!reader.finish()) return false;

  switch (request) {
    case Request::kHello:
      Writer(Answer::kDone).word(first).word(protocol::kVersion).word(kModelChecksum);
      return true;
    case Request::kShape:
      answer_with(shape_input(first, part, tensor));
      return true;
    case Request::kWrite:
      answer_with(0);
      return true;
    case Request::kRun:
    case Request::kProfile:
      run(request == Request::kProfile);
      return true;
    case Request::kRead:
      if (!find_output(first, part, tensor)) return false;
      Writer(Answer::kDone)
          .word(tensor.type)
          .word(static_cast<uint32_t>(tensor.rank))
          .write(tensor.dims, sizeof tensor.dims)
          .write(tensor.data, tensor.bytes);
      // An output may lie in flash, and must not be written to.
      tensor.bytes = 0;
      return true;
  }
  return false;
}

}  // namespace

void serve() {
  Writer{Answer::kStarted};
  mote_tensor tensor = {};
  for (;;) {
    Reader reader;
    Request request = {};
    reader.read(&request, 1);
    if (!reader.ended() && !handle(request, reader, tensor)) Writer{Answer::kGarbled};
  }
}

void report_fault() {
  Writer{Answer::kFault};
  // Reading sends what a board has held back.
  for (;;) board::read_byte();
}

}  // namespace mote::firmware
