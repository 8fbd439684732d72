// Runs images without their boards.
#pragma once

#include "firmware/image.h"

namespace mote::firmware {

struct EmulatorKind {
  // As board.json names it.
  const char* name;
  const char* title;
  // Otherwise it counts instructions.
  bool counts_cycles;
  // What runs the adapter, and its file in embedded/emulators. QEMU has none, and is started for each image.
  CommandLine program;
  const char* adapter;
};

std::vector<std::string> emulator_names();
// Throws when the board has none.
const EmulatorKind& emulator_of(const Board& board);

// Keeps an adapter's process from one image to the next, since Renode takes seconds to start.
class Emulator {
 public:
  // Resets a board that holds the image, and returns its serial port. The image has been read once it speaks.
  std::unique_ptr<Channel> start(const Image& image);

 private:
  struct Adapter;
  class Port;

  std::shared_ptr<Adapter> adapter_;
};

}  // namespace mote::firmware
