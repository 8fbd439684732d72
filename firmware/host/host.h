// What the command needs from its host beyond files, which the C library serves on both. One side is native
// (host_native.cpp), the other Node.js (host_node.cpp and host.mjs). Failures throw convert::Error.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace mote::firmware {

// A program's name, looked up on PATH, and its arguments. No shell sees them.
using CommandLine = std::vector<std::string>;

struct ProcessResult {
  // 0 for success.
  int status = 0;
  // Standard output and standard error together.
  std::string output;
};

// Runs a program to its end, with nothing on its standard input. Throws when it cannot be started.
ProcessResult run_process(const CommandLine& command);

// A two-way stream of bytes.
class Channel {
 public:
  virtual ~Channel() = default;
  // Throws when the other end has gone.
  virtual void write(std::span<const uint8_t> bytes) = 0;
  // Returns as soon as there are any bytes; 0 when none came in time or the other end has gone.
  virtual size_t read(std::span<uint8_t> bytes, int timeout_ms) = 0;
  // A read has found that the other end has gone.
  virtual bool ended() const = 0;
};

// Talks to a program through its standard input and output; its standard error is ours. Ends it when destroyed.
std::unique_ptr<Channel> open_process(const CommandLine& command);

// Raw, with 8 data bits, no parity and one stop bit. Destroying it hangs up, which drops DTR.
std::unique_ptr<Channel> open_serial_port(const std::string& path, int baud);

// Whether standard error is a terminal. Emscripten's isatty() always says so.
bool errors_go_to_terminal();

// The folder that holds runtime/ and embedded/: a checkout, the npm package, or share/mote of an installation.
std::string source_folder();

// Decompresses a raw DEFLATE stream that must give exactly `size` bytes.
std::vector<uint8_t> inflate(std::span<const uint8_t> compressed, size_t size);

}  // namespace mote::firmware
