#include "cli/measure.h"

#include <chrono>
#include <random>

#include "cli/data/inputs.h"
#include "cli/model.h"
#include "cli/text.h"
#include "runtime/core/model.h"

namespace mote::cli {
namespace {

using convert::Array;
using convert::Ints;

std::optional<Ints> example_shape(const Port& port, const convert::Options& options) {
  const auto given = options.shapes.find(port.name);
  if (given != options.shapes.end() && std::ranges::count(given->second, -1) == 0) return given->second;
  if (!port.type.shape) return std::nullopt;
  Ints dims;
  for (auto [size, name] : *port.type.shape) {
    if (size < 0 && given != options.shapes.end() && dims.size() < given->second.size())
      size = given->second[dims.size()];
    if (size < 0 && !options.dims.contains(name)) return std::nullopt;
    dims.push_back(size < 0 ? options.dims.at(name) : size);
  }
  return dims;
}

// Floats vary, so that no branch is predicted better than on real data. Integers are often indices, so they are 0.
Array example_tensor(const Port& port, const Ints& dims) {
  const Type type = port.type.element;
  Shape shape;
  for (const int64_t dim : dims) shape.push(dim);
  if (!shape.fits(type == Type::kString ? Type::kFloat64 : type))
    fail("input \"", port.name, "\" is too large: ", dims);
  const size_t count = Array{.dims = dims}.count();
  if (type == Type::kString) return {.type = type, .dims = dims, .strings = std::vector<std::string>(count)};
  if (type != Type::kFloat32) return Array::of_bytes(type, dims, convert::Bytes(count * size_of(type)));
  std::vector<float> values(count);
  std::minstd_rand random(1);
  for (float& value : values) value = static_cast<float>(random() % 1024) / 1024;
  return Array::of(dims, values);
}

void check_dims_exist(const std::vector<Port>& ports, const convert::Options& options) {
  std::set<std::string> names;
  for (const Port& port : ports) {
    for (const auto& dim : port.type.shape.value_or(std::vector<convert::OnnxDim>())) names.insert(dim.name);
  }
  for (const auto& [name, size] : options.dims) {
    if (!names.contains(name)) fail("no input has a dynamic dimension named \"", name, "\"");
  }
}

std::string text_or_empty(const flatbuffers::String* text) { return text ? text->str() : ""; }

std::string kernel_name(const fb::Model& file, const StepState& step) {
  if (!step.kernel) return lower_case(fb::EnumNameControl(step.source->control()));
  std::string name = step.kernel->name;
  for (const Instruction& instruction : std::span(step.program, step.program_length)) {
    name += " + " + file.slots()->Get(instruction.slot)->str();
  }
  return name;
}

}  // namespace

std::optional<std::string> set_example_inputs(convert::Session& session, const Arguments& arguments) {
  const std::vector<Port> ports = input_ports(session.model());
  const convert::Options options = conversion_options(arguments);
  for (const auto& [name, shape] : options.shapes) find_input(ports, name);
  // The converter has checked those of an ONNX file, and their names are gone.
  if (arguments.operands()[0].ends_with(".mote")) check_dims_exist(ports, options);

  std::set<std::string> notes;
  InputSet inputs(ports, notes);
  for (const std::string& operand : std::span(arguments.operands()).subspan(1)) inputs.add_operand(operand);
  for (const Port& port : ports) {
    if (inputs.has(port.name) || port.outermost() == convert::Container::kOptional) continue;
    const std::optional<Ints> shape = port.outermost() ? std::nullopt : example_shape(port, options);
    if (!shape && port.is_state) continue;
    if (!shape) return port.name;
    inputs.add(port, {.tensor = example_tensor(port, *shape)});
  }
  for (const std::string& note : notes) print_note(note);
  // Every run is then the same, since none advances the state.
  session.model()->is_rehearsal = true;
  uint32_t index = 0;
  for (const Value& value : inputs.values()) {
    session.set_input(index, to_parts(value, ports[index]));
    ++index;
  }
  return std::nullopt;
}

std::string ask_for_shape(const std::string& input) {
  return text_of("the shape of input \"", input, "\" is not fixed: give it with --shape or --dim");
}

std::optional<MemoryUse> estimate_memory(convert::Session& session, const Arguments& arguments, std::string& why_not) {
  if (const auto input = set_example_inputs(session, arguments)) {
    why_not = "unknown, since " + ask_for_shape(*input);
    return std::nullopt;
  }
  const Model& model = *session.model();
  try {
    // A model that is one block is wholly planned before its first step.
    if (!session.advance(1) && model.steps[0].block_end != model.step_count) session.advance();
  } catch (const convert::Error& error) {
    why_not = text_of("unknown, since a trial run failed: ", error.what());
    return std::nullopt;
  }
  mote_cancel(session.model());
  return MemoryUse{mote_memory_used(&model), model.frame_bytes, model.fixed_bytes};
}

std::string step_label(const StepFacts& step) {
  if (step.node.empty() || step.op.empty()) return step.op;
  return text_of(shortened(step.node), " (", step.op, ")");
}

std::vector<StepFacts> describe_steps(const mote_model* model) {
  const auto* origins = model->file->origins();
  std::set<const Tensor*> counted;
  std::vector<StepFacts> all;
  for (const StepState& step : std::span(model->steps, model->step_count)) {
    StepFacts& facts = all.emplace_back(kernel_name(*model->file, step));
    if (origins && step.source->origin() < origins->size()) {
      facts.node = text_or_empty(origins->Get(step.source->origin())->name());
      facts.op = text_or_empty(origins->Get(step.source->origin())->op());
    }
    uint64_t working_bytes = step.needs.scratch_bytes;
    for (Tensor* input : std::span(step.inputs, step.input_count + step.program_input_count)) {
      if (!input) continue;
      if (state_of(input).storage != Storage::kConstant) {
        working_bytes += input->bytes();
      } else if (counted.insert(input).second) {
        facts.weight_bytes += input->bytes();
      }
    }
    if (step.prepared_at == 0) continue;
    for (const Tensor* output : std::span(step.outputs, step.output_count)) working_bytes += output->bytes();
    facts.output_shape = Ints(step.out().dims, step.out().dims + step.out().rank);
    facts.working_bytes = step.needs.is_view ? step.out().bytes() : working_bytes;
    facts.multiply_adds = step.needs.multiply_adds;
  }
  return all;
}

std::vector<StepCost> time_steps(convert::Session& session) {
  const Model& model = *session.model();
  std::vector<StepCost> costs(model.step_count);
  for (uint32_t index = 0; index < model.step_count; index = model.next_step) {
    const double start = now_in_seconds();
    session.advance(1);
    costs[index].seconds += now_in_seconds() - start;
    if (model.steps[index].action == StepState::Action::kRun) {
      costs[index].multiply_adds += model.steps[index].needs.multiply_adds;
    }
  }
  return costs;
}

double now_in_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace mote::cli
