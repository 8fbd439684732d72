#pragma once

#include <memory>
#include <vector>

#include "converter/error.h"
#include "converter/host/array.h"
#include "mote/mote.h"

namespace mote::convert {

// A failure of the runtime, whose statuses are finer than ErrorCode.
struct RuntimeFailure : Error {
  RuntimeFailure(mote_status given, const char* message);

  mote_status status;
};

// A loaded model that takes its memory from the heap and throws Error, for tools and tests.
class Session {
 public:
  // One port's tensors, as <mote/mote.h> lays them out. A port of numbers has one.
  using Parts = std::vector<Array>;

  explicit Session(Bytes file, const mote_options* options = nullptr, size_t max_memory = SIZE_MAX);

  // Takes and returns an entry for each port, in the model's order.
  std::vector<Parts> run(const std::vector<Parts>& inputs);

  // No parts leave the input as it is, which for state is what the last run gave.
  void set_input(uint32_t index, const Parts& parts);
  // Runs at most this many steps; true when the run has finished.
  bool advance(uint32_t steps = UINT32_MAX);
  Parts output(uint32_t index);

  mote_model* model() const { return model_; }
  const Bytes& file() const { return file_; }

  // Throws for a failure. For MOTE_NEED_MEMORY it lends that memory and returns true: repeat the call.
  bool must_repeat(mote_status status, const mote_error& error);

 private:
  uint8_t* take_memory(size_t bytes);

  Bytes file_;
  std::vector<std::unique_ptr<uint8_t[]>> regions_;
  size_t lent_ = 0;
  size_t max_memory_;
  mote_model* model_ = nullptr;
};

}  // namespace mote::convert
