#include "firmware/weights_blob.h"

#include <cstring>

#include "embedded/library/weights.h"
#include "firmware/bytes.h"
#include "firmware/host/files.h"
#include "firmware/host/host.h"
#include "firmware/host/messages.h"

namespace mote::firmware {
namespace {

mote_port port_of(const LibraryModel& model, uint32_t index) {
  const uint32_t inputs = model.plan.input_count;
  mote_port port;
  (index < inputs ? mote_input_port : mote_output_port)(model.session->model(), index < inputs ? index : index - inputs,
                                                        &port);
  return port;
}

// Equal constants are stored once, so which entry a constant has, and where it lies, depend on the weights.
std::string describe_tensor(const FixedPlan& plan, uint16_t index) {
  if (index == plan::kNone) return "none;";
  const plan::TensorEntry& tensor = plan.tensors[index];
  const int32_t* dims = plan.dims.data() + tensor.dims_at;
  return text_of(tensor.type, convert::Ints(dims, dims + tensor.rank),
                 tensor.in_arena != 0 ? text_of(uint32_t{tensor.offset}) : "constant", ";");
}

// The pointer to an output that is a constant leads into the library's own weights.
std::string constant_bytes(const FixedPlan& plan, uint16_t index) {
  const plan::TensorEntry& tensor = plan.tensors[index];
  size_t bytes = tensor.in_arena != 0 ? 0 : size_of(tensor.type);
  for (const int32_t dim : std::span(plan.dims).subspan(tensor.dims_at, tensor.rank)) bytes *= static_cast<size_t>(dim);
  return bytes == 0 ? "" : std::string(reinterpret_cast<const char*>(&plan.data[tensor.offset]), bytes);
}

}  // namespace

uint64_t graph_of(const LibraryModel& model) {
  const FixedPlan& plan = model.plan;
  // The tables are no file format, so another version of their layout makes another graph.
  std::string text = read_text(join_path(source_folder(), "embedded/plan/plan.h"));
  text += text_of(plan.arena_bytes, ";", plan.input_count, ";", joined(plan.slots), ";");
  auto operand = plan.operands.begin();
  for (uint32_t port = 0; port < plan.input_count + plan.output_count; ++port, ++operand) {
    text += describe_tensor(plan, *operand) + constant_bytes(plan, *operand);
  }
  for (const plan::StepEntry& step : plan.steps) {
    text += text_of("\n", step.kernel, ";", step.scratch_bytes, ";", step.tiles, ";");
    // Constants after a step's weights are such as its scales, which shrink to one value when they happen to be equal.
    bool has_weights = false;
    for (int i = 0; i < step.input_count + step.program_input_count + step.output_count; ++i, ++operand) {
      const bool is_constant = *operand != plan::kNone && plan.tensors[*operand].in_arena == 0;
      text += is_constant && has_weights ? "constant;" : describe_tensor(plan, *operand);
      has_weights |= is_constant;
    }
    for (int i = 0; i < step.helper_count; ++i) text += text_of(*operand++, ";");
  }
  return hash_of(text);
}

convert::Bytes weights_blob(const LibraryModel& model) {
  const FixedPlan& plan = model.plan;
  std::vector<plan::Encoding> encodings;
  for (uint32_t index = 0; index < plan.input_count + plan.output_count; ++index) {
    encodings.push_back({port_of(model, index).scale, port_of(model, index).zero_point});
  }
  convert::Bytes blob(sizeof(plan::Weights));
  const auto append = [&](const auto& table) {
    const size_t at = round_up(blob.size(), plan::kWeightsAlignment);
    const auto* bytes = reinterpret_cast<const uint8_t*>(table.data());
    blob.resize(at);
    blob.insert(blob.end(), bytes, bytes + std::span(table).size_bytes());
    return static_cast<uint32_t>(at);
  };
  plan::Weights header = {.magic = plan::kWeightsMagic,
                          .graph = graph_of(model),
                          .encodings_at = append(encodings),
                          .dims_at = append(plan.dims),
                          .tensors_at = append(plan.tensors),
                          .operands_at = append(plan.operands),
                          .steps_at = append(plan.steps),
                          .data_at = append(plan.data)};
  // Kernels may read their weights a word at a time.
  blob.resize(round_up(blob.size(), plan::kWeightsAlignment));
  header.bytes = blob.size();
  std::memcpy(blob.data(), &header, sizeof header);
  header.checksum = plan::checksum_of_weights(blob.data(), blob.size());
  std::memcpy(blob.data(), &header, sizeof header);
  return blob;
}

}  // namespace mote::firmware
