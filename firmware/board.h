// A board is a folder with board.json and board.cpp, and openocd.cfg if it can be flashed.
#pragma once

#include "firmware/host/messages.h"
#include "firmware/processor.h"

namespace mote::firmware {

struct Board {
  struct Memory {
    uint64_t origin = 0;
    uint64_t bytes = 0;
  };

  std::string name;
  std::string folder;
  Processor processor;
  Memory flash;
  Memory ram;
  // The emulator and its choice of machine; empty when there is none.
  CommandLine qemu;
  double instructions_per_tick = 1;
};

// One of mote's own boards, or a folder.
Board find_board(const std::string& name, bool flush_subnormals);

}  // namespace mote::firmware
