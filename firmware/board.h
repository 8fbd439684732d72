// A board is a folder with board.json and board.cpp, and openocd.cfg if it can be flashed.
#pragma once

#include "cli/command.h"
#include "firmware/processor.h"

namespace mote::cli {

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

// --board, --port and --flush-subnormals, for the commands that run a model.
OptionList board_option_list();

// What --board names: one of mote's own boards, or a folder.
std::optional<Board> chosen_board(const Arguments& arguments);

// Whether the arguments ask for a microcontroller, by --board, --port or --cpu.
bool uses_board(const Arguments& arguments);
// That of --cpu, or of the board.
std::optional<Processor> chosen_processor(const Arguments& arguments);

}  // namespace mote::cli
