// What the command line says about boards.
#pragma once

#include "cli/command.h"
#include "firmware/device.h"

namespace mote::cli {

// --board, --port and --flush-subnormals, for the commands that run a model.
OptionList board_option_list();

std::optional<Board> chosen_board(const Arguments& arguments);
// Whether the arguments ask for a microcontroller, by --board, --port or --cpu.
bool uses_board(const Arguments& arguments);
// That of --cpu, or of the board.
std::optional<Processor> chosen_processor(const Arguments& arguments);
// The device that --port names, or the emulator with a new image for --board; null for neither.
std::unique_ptr<Device> open_device(convert::Session& session, const Arguments& arguments, Emulator& emulator);

// `mote bench --board`.
int bench_on_board(convert::Session& session, const Arguments& arguments);

// Runs the model on the inputs that follow MODEL, or else on made-up ones.
const Device::Usage& run_example(Device& device, convert::Session& session, const Arguments& arguments);

}  // namespace mote::cli
