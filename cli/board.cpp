#include "cli/board.h"

#include <algorithm>

#include "cli/json.h"
#include "cli/measure.h"
#include "cli/text.h"

namespace mote::cli {

OptionList board_option_list() {
  return {
      {"--board", "NAME|DIR", "run on this board, in QEMU unless --port is given"},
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

std::unique_ptr<Device> open_device(convert::Session& session, const Arguments& arguments) {
  if (const auto port = arguments.value("--port")) return std::make_unique<Device>(*port, session);
  const std::optional<Board> board = chosen_board(arguments);
  // Once the emulator has answered, it has read the image.
  return board ? std::make_unique<Device>(Image(*board, session), session) : nullptr;
}

const Device::Usage& run_example(Device& device, convert::Session& session, const Arguments& arguments) {
  if (const auto input = set_example_inputs(session, arguments)) fail(ask_for_shape(*input));
  device.run();
  return device.usage();
}

int bench_on_board(convert::Session& session, const Arguments& arguments) {
  const std::optional<Board> board = chosen_board(arguments);
  if (!board) wrong_usage("--board is needed with --port, to work out the image's sizes");
  if (arguments.has("--runs")) wrong_usage("--runs is not for a board, where one run is counted");
  Image image(*board, session);
  const auto port = arguments.value("--port");
  Device device = port ? Device(*port, session) : Device(image, session);
  Device::Usage usage = run_example(device, session, arguments);
  if (image.obstacle()) {
    // The complete runtime plans in its first run, which takes memory, but time that later runs do not.
    const uint64_t first_stack = usage.stack_bytes;
    usage = run_example(device, session, arguments);
    usage.stack_bytes = std::max(usage.stack_bytes, first_stack);
  }

  const Json figures = {{port ? "cycles" : "instructions", usage.count},
                        {"runtime_flash_bytes", image.runtime_flash_bytes()},
                        {"model_bytes", image.model_bytes()},
                        {"ram_bytes", usage.arena_bytes + usage.stack_bytes + image.static_bytes()},
                        {"arena_bytes", usage.arena_bytes},
                        {"stack_bytes", usage.stack_bytes}};
  if (arguments.has("--json")) {
    print_json(figures);
    return 0;
  }
  std::vector<std::vector<std::string>> rows;
  for (const auto& figure : figures.items()) {
    std::string name = figure.key();
    std::replace(name.begin(), name.end(), '_', ' ');
    rows.push_back({name, figure.value().dump()});
  }
  print_table(rows, "lr");
  if (!port) print_line(text_of("on ", board->name, " in QEMU, which counts instructions, not cycles"));
  return 0;
}

}  // namespace mote::cli
