// A board, emulated or on a serial port, that runs one model.
#pragma once

#include "firmware/connection.h"
#include "firmware/image.h"

namespace mote::firmware {

class Device {
 public:
  using Parts = convert::Session::Parts;

  // Of the last run.
  struct Usage {
    // Instructions in an emulator; ticks of the counter, which are usually cycles, on hardware.
    uint64_t count = 0;
    uint64_t stack_bytes = 0;
    uint64_t arena_bytes = 0;
  };

  // `session` is the same model on the host, which knows its ports and explains failures. It must outlive this.
  Device(const Image& image, convert::Session& session);
  Device(const std::string& port, convert::Session& session);

  // On the inputs that the session has been given.
  void run();
  // As Session::run.
  std::vector<Parts> run(const std::vector<Parts>& inputs);

  const Usage& usage() const { return usage_; }

 private:
  Connection::Frame ask(protocol::Request request, const std::vector<uint32_t>& words,
                        std::span<const uint8_t> bytes = {});
  convert::Array read_output(uint32_t index, uint32_t part);

  convert::Session& session_;
  Connection connection_;
  double count_per_tick_ = 1;
  Usage usage_;
};

}  // namespace mote::firmware
