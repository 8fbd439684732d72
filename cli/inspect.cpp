// mote inspect: what a model takes and gives, and where its bytes and its arena go.
#include <set>

#include "cli/json.h"
#include "cli/measure.h"
#include "cli/model.h"
#include "cli/text.h"
#include "format/model_generated.h"
#include "runtime/core/model.h"

namespace mote::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

struct Inspection {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<std::pair<std::string, std::string>> metadata;
  std::vector<std::string> kernels;
  std::vector<StepFacts> steps;
  uint64_t file_bytes = 0;
  // By the name of their type.
  std::map<std::string, uint64_t> weight_bytes;
  std::optional<MemoryUse> memory;
  std::string why_no_memory;
};

Inspection inspect_model(convert::Session& session, const Arguments& arguments) {
  const mote_model* model = session.model();
  Inspection found{.inputs = input_ports(model), .outputs = output_ports(model), .file_bytes = session.file().size()};
  const char* key = nullptr;
  const char* value = nullptr;
  for (uint32_t index = 0; mote_metadata(model, index, &key, &value); ++index) found.metadata.emplace_back(key, value);
  const fb::Model& file = *fb::GetModel(session.file().data());
  for (const auto* slot : *file.slots()) found.kernels.push_back(slot->str());
  // Constants may share their data.
  std::set<const void*> counted;
  for (const Tensor& constant : std::span(model->tensors, file.constants()->size())) {
    if (counted.insert(constant.data).second) found.weight_bytes[name_of(constant.type)] += constant.bytes();
  }
  found.memory = estimate_memory(session, arguments, found.why_no_memory);
  found.steps = describe_steps(model);
  return found;
}

Json port_json(const Port& port) {
  constexpr const char* kKinds[] = {"tensor", "sequence", "optional", "map"};
  Json json = {{"name", port.name},
               {"kind", kKinds[port.outermost() ? static_cast<size_t>(*port.outermost()) % std::size(kKinds) : 0]},
               {"type", name_of(port.type.element)},
               {"dims", port.type.shape ? Json::array() : Json()}};
  for (const auto& [size, name] : port.type.shape.value_or(std::vector<convert::OnnxDim>())) {
    json["dims"].push_back(size >= 0 ? Json(size) : name.empty() ? Json() : Json(name));
  }
  if (port.scale != 0) json.update({{"scale", port.scale}, {"zero_point", port.zero_point}});
  return json;
}

Json to_json(const Inspection& found) {
  Json json = {{"inputs", Json::array()},
               {"outputs", Json::array()},
               {"metadata", Json::object()},
               {"model_bytes", found.file_bytes},
               {"weight_bytes", found.weight_bytes},
               {"arena_bytes", found.memory ? Json(found.memory->total) : Json()},
               {"kernels", found.kernels},
               {"steps", Json::array()}};
  for (const Port& port : found.inputs) json["inputs"].push_back(port_json(port));
  for (const Port& port : found.outputs) json["outputs"].push_back(port_json(port));
  for (const auto& [key, value] : found.metadata) json["metadata"][key] = value;
  for (const StepFacts& step : found.steps) {
    const auto if_planned = [&](const Json& value) { return step.output_shape ? value : Json(); };
    json["steps"].push_back({{"kernel", step.kernel},
                             {"node", step.node},
                             {"op", step.op},
                             {"weight_bytes", step.weight_bytes},
                             {"output_dims", if_planned(step.output_shape.value_or(convert::Ints()))},
                             {"working_bytes", if_planned(step.working_bytes)},
                             {"multiply_adds", if_planned(step.multiply_adds)}});
  }
  return json;
}

void print_section(const std::string& title, const Rows& rows, const std::string& alignment) {
  print_line(title);
  print_table(rows, alignment);
}

void print_ports(const char* title, const std::vector<Port>& ports) {
  Rows rows;
  for (const Port& port : ports) {
    rows.push_back({port.name, describe(port.type)});
    if (port.scale != 0) rows.back().push_back(text_of("scale ", port.scale, ", zero point ", port.zero_point));
  }
  print_section(title, rows, "lll");
}

void print_steps(const std::vector<StepFacts>& steps) {
  Rows rows = {{"", "node", "kernel", "output", "weights", "working set"}};
  for (const StepFacts& step : steps) {
    rows.push_back({text_of(rows.size() - 1), step_label(step), shortened(step.kernel),
                    step.output_shape ? text_of(*step.output_shape) : "",
                    step.weight_bytes != 0 ? byte_size(step.weight_bytes) : "",
                    step.output_shape ? byte_size(step.working_bytes) : ""});
  }
  print_section("steps", rows, "rlllrr");
}

// Lists the parts of `total`, and then what is left of it.
void print_shares(const char* title, uint64_t total, std::vector<std::pair<std::string, uint64_t>> parts,
                  const char* rest) {
  uint64_t left = total;
  for (const auto& [name, bytes] : parts) left -= std::min(left, bytes);
  parts.emplace_back(rest, left);
  Rows rows;
  for (const auto& [name, bytes] : parts) {
    rows.push_back({name, byte_size(bytes), percent(static_cast<double>(bytes), static_cast<double>(total))});
  }
  print_section(text_of(title, ": ", byte_size(total)), rows, "lrr");
}

void print_inspection(const Inspection& found) {
  print_ports("inputs", found.inputs);
  print_ports("outputs", found.outputs);
  Rows metadata;
  for (const auto& [key, value] : found.metadata) metadata.push_back({key, shortened(value)});
  if (!metadata.empty()) print_section("metadata", metadata, "ll");
  print_steps(found.steps);

  std::vector<std::pair<std::string, uint64_t>> weights;
  for (const auto& [type, bytes] : found.weight_bytes) weights.emplace_back(type + " weights", bytes);
  print_shares("file", found.file_bytes, weights, "steps and names");
  if (!found.memory) return print_line("arena: " + found.why_no_memory);
  print_shares("arena", found.memory->total,
               {{"intermediate tensors", found.memory->shared}, {"bookkeeping", found.memory->bookkeeping}},
               "inputs, outputs and other");
}

int inspect(const Arguments& arguments) {
  if (arguments.operands().empty()) wrong_usage("MODEL is missing");
  const auto session = open_model(arguments.operands()[0], arguments);
  const Inspection found = inspect_model(*session, arguments);
  if (arguments.has("--json")) {
    print_json(to_json(found));
  } else {
    print_inspection(found);
  }
  return 0;
}

}  // namespace

Command inspect_command() {
  return {"inspect", "MODEL [NAME=FILE.npy...] [options]", "Shows a model's inputs, outputs, steps, bytes and arena",
          OptionList{{"--json", nullptr, "print JSON"}} + conversion_option_list(), inspect};
}

}  // namespace mote::cli
