// The command's side of embedded/firmware/protocol.h.
#pragma once

#include <chrono>
#include <optional>

#include "converter/host/array.h"
#include "embedded/firmware/protocol.h"
#include "firmware/host/host.h"

namespace mote::firmware {

class Connection {
 public:
  struct Frame {
    protocol::Answer answer;
    convert::Bytes fields;

    // Throws when the frame is too short.
    uint32_t word(size_t index) const;
  };

  // Greets the image. `peer` names it in messages. One that `is_starting` speaks first: an emulator can stall on
  // bytes that come before its UART is ready.
  Connection(std::unique_ptr<Channel> channel, std::string peer, bool is_starting);

  uint32_t model_checksum() const { return model_checksum_; }

  // The answer is kDone, kFailed or kStep; anything else throws.
  Frame ask(protocol::Request request, const std::vector<uint32_t>& words, std::span<const uint8_t> bytes = {});
  // What follows a kStep.
  Frame next();

 private:
  void send(protocol::Request request, const std::vector<uint32_t>& words, std::span<const uint8_t> bytes);
  Frame answer(std::chrono::milliseconds patience);
  // The next frame, with a damaged one as kGarbled; nothing when none began in time, or one broke off.
  std::optional<Frame> receive(std::chrono::milliseconds patience);

  std::unique_ptr<Channel> channel_;
  std::string peer_;
  // What has arrived since the last frame.
  convert::Bytes pending_;
  uint32_t model_checksum_ = 0;
};

}  // namespace mote::firmware
