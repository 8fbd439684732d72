#include "firmware/bench.h"

#include <algorithm>

#include "cli/json.h"
#include "cli/measure.h"
#include "cli/text.h"

namespace mote::cli {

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
