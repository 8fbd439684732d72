// A board, emulated or on a serial port, that runs one model.
#pragma once

#include "firmware/connection.h"
#include "firmware/emulator.h"

namespace mote::firmware {

class Device {
 public:
  using Parts = convert::Session::Parts;

  // Of the last run.
  struct Usage {
    // In unit().
    uint64_t count = 0;
    uint64_t stack_bytes = 0;
    uint64_t arena_bytes = 0;
  };

  // `session` is the same model on the host, which knows its ports and explains failures. It must outlive this.
  Device(const Image& image, convert::Session& session, Emulator& emulator);
  Device(const std::string& port, convert::Session& session);

  // On the inputs that the session has been given.
  void run();
  // As Session::run.
  std::vector<Parts> run(const std::vector<Parts>& inputs);

  // Runs as run() does, but a step at a time. Returns each step's count by its number in the file, summed over visits.
  std::map<uint32_t, uint64_t> count_steps();

  const Usage& usage() const { return usage_; }
  // "cycles" or "instructions".
  const char* unit() const { return counts_cycles_ ? "cycles" : "instructions"; }

 private:
  Connection::Frame ask(protocol::Request request, const std::vector<uint32_t>& words,
                        std::span<const uint8_t> bytes = {});
  // Throws for kFailed.
  Connection::Frame checked(Connection::Frame frame);
  void send_inputs();
  uint64_t count_in(const Connection::Frame& report) const;
  convert::Array read_output(uint32_t index, uint32_t part);

  convert::Session& session_;
  Connection connection_;
  double count_per_tick_ = 1;
  bool counts_cycles_ = true;
  Usage usage_;
};

}  // namespace mote::firmware
