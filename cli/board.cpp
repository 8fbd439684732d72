#include "cli/board.h"

#include "cli/measure.h"

namespace mote::cli {

OptionList board_option_list() {
  return {
      {"--board", "NAME|DIR", "run on this board, in its emulator unless --port is given"},
      {"--port", "DEVICE", "the serial port of a board that `mote firmware --flash` has programmed"},
      {"--flush-subnormals", nullptr, "use Helium for float32, although it flushes subnormals to zero"},
  };
}

std::optional<Board> chosen_board(const Arguments& arguments) {
  const auto name = arguments.value("--board");
  return name ? std::optional(find_board(*name, arguments.has("--flush-subnormals"))) : std::nullopt;
}

bool uses_board(const Arguments& arguments) {
  return arguments.has("--board") || arguments.has("--port") || arguments.has("--cpu");
}

std::optional<Processor> chosen_processor(const Arguments& arguments) {
  if (const auto name = arguments.value("--cpu")) {
    return find_processor(*name, arguments.value("--float-abi"), arguments.has("--flush-subnormals"));
  }
  const std::optional<Board> board = chosen_board(arguments);
  return board ? std::optional(board->processor) : std::nullopt;
}

std::unique_ptr<Device> open_device(convert::Session& session, const Arguments& arguments, Emulator& emulator) {
  if (const auto port = arguments.value("--port")) return std::make_unique<Device>(*port, session);
  const std::optional<Board> board = chosen_board(arguments);
  // Once the emulator has answered, it has read the image.
  return board ? std::make_unique<Device>(Image(*board, session), session, emulator) : nullptr;
}

const Device::Usage& run_example(Device& device, convert::Session& session, const Arguments& arguments) {
  if (const auto input = set_example_inputs(session, arguments)) fail(ask_for_shape(*input));
  device.run();
  return device.usage();
}

}  // namespace mote::cli
