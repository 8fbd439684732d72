#include "converter/write/write.h"

#include <map>
#include <unordered_map>

#include "converter/convert.h"
#include "converter/graph/program.h"
#include "converter/onnx/limits.h"
#include "converter/write/schedule.h"
#include "converter/write/weights.h"
#include "format/contracts/state.h"

namespace mote::convert {
namespace {

using flatbuffers::Offset;
using flatbuffers::Vector;

constexpr size_t kWeightAlignment = 16;
constexpr size_t kParamsAlignment = 8;
// Smaller constants are copied into the flatbuffer.
constexpr size_t kLeastTrailingBytes = 4096;

std::string_view view_of(const Bytes& bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

class Writer {
 public:
  Writer(Graph& graph, std::vector<ScheduledStep> steps)
      : graph_(graph), steps_(std::move(steps)), builder_(number_tensors()) {}

  Pieces write(uint64_t most_flat_bytes) {
    // A flatbuffer is built backwards, so this puts the weights last and all that the loader reads together.
    std::vector<Offset<Vector<uint8_t>>> data;
    data.reserve(constants_.size());
    static const Bytes kPlaceholder;
    const bool has_segments = weight_bytes_ > most_flat_bytes;
    for (const Value constant : constants_) {
      const bool trails = constant->bytes->size() >= kLeastTrailingBytes;
      const Bytes& bytes = trails ? kPlaceholder : *constant->bytes;
      const size_t alignment = bytes.size() < kWeightAlignment ? kParamsAlignment : kWeightAlignment;
      data.push_back(trails && has_segments ? 0 : shared_bytes(bytes, alignment));
    }
    std::vector<Offset<fb::Constant>> constants;
    for (const Value constant : constants_) {
      const auto own = data[constants.size()];
      constants.push_back(fb::CreateConstant(builder_, static_cast<fb::Type>(constant.type()),
                                             constant.rank() == 0 ? 0 : shared_ints(constant.dims()), own,
                                             own.IsNull() ? 1 : 0));
    }
    std::vector<Offset<fb::Step>> steps;
    steps.reserve(steps_.size());
    for (const ScheduledStep& step : steps_) steps.push_back(write_step(step));
    const auto inputs = write_ports(graph_.inputs, graph_.main.parameters);
    const auto outputs = write_ports(graph_.outputs, graph_.main.results);
    std::vector<Offset<fb::Property>> metadata;
    for (const auto& [key, value] : graph_.metadata) {
      const auto key_text = builder_.CreateString(key);
      metadata.push_back(fb::CreateProperty(builder_, key_text, builder_.CreateString(value)));
    }

    std::vector<fb::State> state;
    state.reserve(graph_.state.size());
    for (const StatePair& pair : graph_.state) {
      state.emplace_back(pair.output, pair.input, static_cast<uint8_t>(pair.axis), pair.keeps_if_empty);
    }
    if (!state.empty()) slot_number(&slot::state);

    // In statements, since the order in which arguments are evaluated differs between compilers.
    const auto slot_list = builder_.CreateVectorOfStrings(slots_);
    const auto constant_list = builder_.CreateVector(constants);
    const auto variable_list = builder_.CreateVector(variables_);
    const auto step_list = builder_.CreateVector(steps);
    const auto origin_list = builder_.CreateVector(origins_);
    const auto metadata_list = list_or_nothing(metadata);
    const auto state_list = state.empty() ? 0 : builder_.CreateVectorOfStructs(state);
    fb::FinishModelBuffer(
        builder_, fb::CreateModel(builder_, MOTE_FORMAT_VERSION, slot_list, constant_list, variable_list, step_list,
                                  inputs, outputs, origin_list, metadata_list, state_list));
    return append_weights({builder_.GetBufferPointer(), builder_.GetBufferPointer() + builder_.GetSize()}, trailing_);
  }

 private:
  // Returns an estimate of the flatbuffer's size.
  size_t number_tensors() {
    Values all = graph_.main.parameters;
    for (const ScheduledStep& step : steps_) {
      all.insert(all.end(), step.inputs.begin(), step.inputs.end());
      all.insert(all.end(), step.outputs.begin(), step.outputs.end());
    }
    all.insert(all.end(), graph_.main.results.begin(), graph_.main.results.end());
    number_constants(all);
    if (weight_bytes_ > kMaxWeightBytes) refuse_weights(weight_bytes_);
    for (const Value value : all) {
      if (value && numbers_.try_emplace(value.operator->(), constants_.size() + variables_.size()).second) {
        variables_.push_back(static_cast<fb::Type>(value.type()));
      }
    }
    return 256 * (steps_.size() + constants_.size() + 16);
  }

  // Equal constants become one tensor, and those that differ only in type or shape share their data.
  void number_constants(const Values& all) {
    std::unordered_map<std::string_view, size_t> contents;
    // Spares hashing the same weights for each of their readers.
    std::unordered_map<const Bytes*, size_t> content_of;
    std::map<std::tuple<size_t, Type, Ints>, size_t> tensors;
    std::map<size_t, TrailingWeights> trailing;
    for (const Value value : all) {
      if (!value || !value.is_constant()) continue;
      const Bytes& bytes = *value->bytes;
      const auto [content, is_unseen] = content_of.try_emplace(&bytes);
      if (is_unseen) {
        const auto [entry, is_new] = contents.try_emplace(view_of(bytes), contents.size());
        content->second = entry->second;
        if (is_new) weight_bytes_ += bytes.size();
      }
      const auto [tensor, is_new] =
          tensors.try_emplace({content->second, value.type(), value.dims()}, constants_.size());
      numbers_[value.operator->()] = tensor->second;
      if (!is_new) continue;
      constants_.push_back(value);
      if (bytes.size() < kLeastTrailingBytes) continue;
      trailing[content->second].bytes = value->bytes;
      trailing[content->second].constants.push_back(static_cast<uint32_t>(tensor->second));
    }
    for (auto& [content, weights] : trailing) trailing_.push_back(std::move(weights));
  }

  template <class T>
  auto list_or_nothing(const std::vector<T>& list)
      -> decltype(std::declval<flatbuffers::FlatBufferBuilder>().CreateVector(list)) {
    if (list.empty()) return 0;
    return builder_.CreateVector(list);
  }

  // `bytes` outlives the writer.
  Offset<Vector<uint8_t>> shared_bytes(const Bytes& bytes, size_t alignment) {
    Offset<Vector<uint8_t>>& offset = written_bytes_[view_of(bytes)];
    if (offset.IsNull()) {
      builder_.ForceVectorAlignment(bytes.size(), 1, alignment);
      offset = builder_.CreateVector(bytes);
    }
    return offset;
  }

  Offset<Vector<int32_t>> shared_ints(const Ints& values) {
    Offset<Vector<int32_t>>& offset = written_ints_[values];
    if (offset.IsNull()) offset = builder_.CreateVector(std::vector<int32_t>(values.begin(), values.end()));
    return offset;
  }

  Offset<Vector<int32_t>> tensor_numbers(std::span<const Value> values) {
    while (!values.empty() && !values.back()) values = values.first(values.size() - 1);
    Ints numbers;
    for (const Value value : values)
      numbers.push_back(value ? static_cast<int64_t>(numbers_.at(value.operator->())) : -1);
    return numbers.empty() ? 0 : shared_ints(numbers);
  }

  uint16_t slot_number(const SlotInfo* slot) {
    const auto [entry, is_new] = slot_numbers_.try_emplace(slot, static_cast<uint16_t>(slots_.size()));
    if (is_new) slots_.emplace_back(slot->name);
    return entry->second;
  }

  // Without names, all nodes of one operator share an entry.
  uint32_t origin_number(OriginId id) {
    const Origin origin = graph_.options.strip_names ? Origin{.op = graph_.origins[id].op} : graph_.origins[id];
    const auto [entry, is_new] = origin_numbers_.try_emplace({graph_.options.strip_names ? 0 : id, origin.op},
                                                             static_cast<uint32_t>(origins_.size()));
    if (is_new) origins_.push_back(write_origin(origin));
    return entry->second;
  }

  Offset<fb::Origin> write_origin(const Origin& origin) {
    const auto name = origin.name.empty() ? 0 : builder_.CreateSharedString(origin.name);
    const auto op = origin.op.empty() ? 0 : builder_.CreateSharedString(origin.op);
    std::vector<Offset<flatbuffers::String>> names;
    names.reserve(origin.folded.size());
    for (const OriginId other : origin.folded) names.push_back(builder_.CreateSharedString(graph_.origins[other].name));
    const auto folded = list_or_nothing(names);
    if (!origin.placement) return fb::CreateOrigin(builder_, name, op, folded);
    const auto& [dims, axes] = *origin.placement;
    std::vector<int32_t> sizes;
    sizes.reserve(dims.size());
    for (const Dim dim : dims) sizes.push_back(is_known(dim) ? static_cast<int32_t>(dim) : -1);
    const auto size_list = builder_.CreateVector(sizes);
    return fb::CreateOrigin(builder_, name, op, folded, size_list,
                            list_or_nothing(std::vector<uint8_t>(axes.begin(), axes.end())));
  }

  Offset<Vector<const fb::Instruction*>> write_program(const Node& node) {
    std::vector<fb::Instruction> program;
    for (const Instruction& at : assemble(node, [&](const SlotInfo* slot) { return slot_number(slot); })) {
      program.emplace_back(at.slot, at.out, at.a, at.b, at.c, at.alpha, at.beta, origin_number(at.origin));
    }
    return program.empty() ? 0 : builder_.CreateVectorOfStructs(program);
  }

  Offset<fb::Step> write_step(const ScheduledStep& step) {
    static const Node kNoNode;
    const Node& node = step.node != nullptr ? *step.node : kNoNode;
    const uint16_t kernel = step.node != nullptr ? slot_number(node.kernel) : 0;
    const auto widen = static_cast<int16_t>(node.widen == nullptr ? -1 : slot_number(node.widen));
    std::vector<uint16_t> helper_numbers;
    helper_numbers.reserve(node.helpers.size());
    for (const SlotInfo* helper : node.helpers) helper_numbers.push_back(slot_number(helper));
    const auto inputs = tensor_numbers(step.inputs);
    const auto outputs = tensor_numbers(step.outputs);
    const auto params = node.params.empty() ? 0 : shared_bytes(node.params, kParamsAlignment);
    const uint32_t origin = origin_number(step.origin);
    const auto program = write_program(node);
    const auto helpers = list_or_nothing(helper_numbers);
    const auto source_axes = list_or_nothing(std::vector<uint8_t>(node.source_axes.begin(), node.source_axes.end()));
    return fb::CreateStep(builder_, kernel, inputs, outputs, params, origin, program,
                          static_cast<uint8_t>(node.program_inputs), widen, helpers, step.is_early, step.starts_block,
                          step.control, step.target, source_axes);
  }

  Offset<fb::Port> write_port(const Port& port, std::span<const Value> parts) {
    Ints sizes;
    std::vector<std::string> names;
    bool any_name = false;
    for (const OnnxDim& dim : port.type.shape.value_or(std::vector<OnnxDim>{})) {
      sizes.push_back(dim.size < 0 || dim.size > INT32_MAX ? -1 : dim.size);
      names.push_back(dim.size < 0 ? dim.name : "");
      any_name |= !names.back().empty();
    }
    std::vector<fb::Container> nesting;
    nesting.reserve(port.type.containers.size());
    for (const Container container : port.type.containers) nesting.push_back(static_cast<fb::Container>(container));
    const auto name = builder_.CreateString(port.name);
    const auto dims = port.type.shape && sizes.size() <= kMaxRank ? shared_ints(sizes) : 0;
    const auto dim_names = any_name ? builder_.CreateVectorOfStrings(names) : 0;
    const auto tensors = tensor_numbers(parts);
    return fb::CreatePort(builder_, name, static_cast<fb::Type>(port.type.element), dims, dim_names, tensors,
                          list_or_nothing(nesting), static_cast<fb::Type>(port.type.key), port.scale, port.zero_point);
  }

  Offset<Vector<Offset<fb::Port>>> write_ports(const std::vector<Port>& ports, std::span<const Value> parts) {
    std::vector<Offset<fb::Port>> written;
    for (const Port& port : ports) {
      written.push_back(write_port(port, parts.first(port.part_count)));
      parts = parts.subspan(port.part_count);
    }
    return builder_.CreateVector(written);
  }

  Graph& graph_;
  std::vector<ScheduledStep> steps_;
  std::unordered_map<const ValueData*, size_t> numbers_;
  Values constants_;
  std::vector<TrailingWeights> trailing_;
  uint64_t weight_bytes_ = 0;
  std::vector<fb::Type> variables_;
  flatbuffers::FlatBufferBuilder builder_;
  std::unordered_map<std::string_view, Offset<Vector<uint8_t>>> written_bytes_;
  std::map<Ints, Offset<Vector<int32_t>>> written_ints_;
  std::vector<std::string> slots_;
  std::map<const SlotInfo*, uint16_t> slot_numbers_;
  std::vector<Offset<fb::Origin>> origins_;
  std::map<std::pair<OriginId, std::string>, uint32_t> origin_numbers_;
};

}  // namespace

Bytes write_model(Graph& graph) { return whole_file(write_pieces(graph)); }

Bytes write_model(Graph& graph, std::vector<ScheduledStep> steps) {
  return whole_file(Writer(graph, std::move(steps)).write(kMostFlatWeightBytes));
}

Pieces write_pieces(Graph& graph, uint64_t most_flat_bytes) {
  return Writer(graph, schedule(graph)).write(most_flat_bytes);
}

}  // namespace mote::convert
