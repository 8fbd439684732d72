// mote bench --board: what a run costs on a board, and which layers cost it.
#include <algorithm>

#include "cli/board.h"
#include "cli/json.h"
#include "cli/measure.h"
#include "cli/text.h"

namespace mote::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

struct Layer {
  uint32_t number = 0;
  StepFacts facts;
  uint64_t count = 0;
  uint64_t weight_bytes = 0;
  uint64_t ram_bytes = 0;
};

// In the order in which they run. The complete runtime has no plan to read, so its memory is that of a step's operands.
std::vector<Layer> measure_layers(Device& device, const Image& image, convert::Session& session) {
  std::map<uint32_t, uint64_t> counts = device.count_steps();
  if (image.obstacle()) session.advance();
  const std::vector<StepFacts> steps = describe_steps(session.model());
  std::vector<Layer> layers;
  for (const FixedPlan::Layer& planned : image.layers()) {
    layers.push_back(
        {planned.number, steps[planned.number], counts[planned.number], planned.weight_bytes, planned.live_bytes});
  }
  if (!image.obstacle()) return layers;
  for (const auto& [number, count] : counts) {
    layers.push_back({number, steps[number], count, steps[number].weight_bytes, steps[number].working_bytes});
  }
  return layers;
}

uint64_t largest(const std::vector<Layer>& layers, uint64_t Layer::* figure) {
  return layers.empty() ? 0 : (*std::ranges::max_element(layers, {}, figure)).*figure;
}

// To an eighth of a column, and never empty for more than nothing.
std::string bar(uint64_t value, uint64_t most) {
  constexpr uint64_t kColumns = 8;
  constexpr const char* kEighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const uint64_t eighths = value == 0 ? 0 : (value * kColumns * 8 + most - 1) / most;
  std::string text;
  for (uint64_t column = 0; column < eighths / 8; ++column) text += "█";
  return text + kEighths[eighths % 8];
}

void print_layers(const std::vector<Layer>& layers, const char* unit) {
  constexpr uint64_t Layer::* kFigures[] = {&Layer::count, &Layer::weight_bytes, &Layer::ram_bytes};
  std::vector<uint64_t> most;
  for (const auto figure : kFigures) most.push_back(largest(layers, figure));
  Rows rows = {{"", "node", "kernel", "output", unit, "", "weights", "", "RAM", "", ""}};
  for (const Layer& layer : layers) {
    const StepFacts& facts = layer.facts;
    rows.push_back({text_of(layer.number), step_label(facts), shortened(facts.kernel),
                    facts.output_shape ? text_of(*facts.output_shape) : ""});
    for (size_t i = 0; i < most.size(); ++i) {
      rows.back().insert(rows.back().end(), {text_of(layer.*kFigures[i]), bar(layer.*kFigures[i], most[i])});
    }
    if (layer.ram_bytes == most.back()) rows.back().emplace_back("< peak");
  }
  print_table(rows, "rlllrlrlrll");
  print_line();
}

Json to_json(const std::vector<Layer>& layers, const char* unit) {
  const uint64_t peak = largest(layers, &Layer::ram_bytes);
  Json steps = Json::array();
  for (const Layer& layer : layers) {
    steps.push_back({{"kernel", layer.facts.kernel},
                     {"node", layer.facts.node},
                     {"op", layer.facts.op},
                     {unit, layer.count},
                     {"weight_bytes", layer.weight_bytes},
                     {"ram_bytes", layer.ram_bytes},
                     {"is_peak", layer.ram_bytes == peak}});
  }
  return steps;
}

void print_figures(const Json& figures) {
  Rows rows;
  for (const auto& figure : figures.items()) {
    std::string name = figure.key();
    std::ranges::replace(name, '_', ' ');
    rows.push_back({name, figure.value().dump()});
  }
  print_table(rows, "lr");
}

}  // namespace

int bench_on_board(convert::Session& session, const Arguments& arguments) {
  const std::optional<Board> board = chosen_board(arguments);
  if (!board) wrong_usage("--board is needed with --port, to work out the image's sizes");
  if (arguments.has("--runs")) wrong_usage("--runs is not for a board, where one run is counted");
  Image image(*board, session);
  const auto port = arguments.value("--port");
  Emulator emulator;
  Device device = port ? Device(*port, session) : Device(image, session, emulator);
  Device::Usage usage = run_example(device, session, arguments);
  if (image.obstacle()) {
    // The complete runtime plans in its first run, which takes memory, but time that later runs do not.
    const uint64_t first_stack = usage.stack_bytes;
    usage = run_example(device, session, arguments);
    usage.stack_bytes = std::max(usage.stack_bytes, first_stack);
  }
  const std::vector<Layer> layers = measure_layers(device, image, session);

  Json figures = {
      {device.unit(), usage.count},         {"runtime_flash_bytes", image.runtime_flash_bytes()},
      {"model_bytes", image.model_bytes()}, {"ram_bytes", usage.arena_bytes + usage.stack_bytes + image.static_bytes()},
      {"arena_bytes", usage.arena_bytes},   {"stack_bytes", usage.stack_bytes}};
  if (arguments.has("--json")) {
    figures["steps"] = to_json(layers, device.unit());
    print_json(figures);
    return 0;
  }
  print_layers(layers, device.unit());
  print_figures(figures);
  if (port) return 0;
  const EmulatorKind& kind = emulator_of(*board);
  print_line(text_of("on ", board->name, " in ", kind.title, ", which counts ",
                     kind.counts_cycles ? "cycles as if flash were as fast as RAM" : "instructions, not cycles"));
  return 0;
}

}  // namespace mote::cli
