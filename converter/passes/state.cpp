// A cache is state whose next value is its last with more entries along one axis. It is stored with that axis first, so
// that the last value is a prefix of the next, and whatever reads it does so through a transpose.
#include "converter/passes/state.h"

#include <algorithm>
#include <map>

#include "converter/builders/cache.h"
#include "converter/builders/control.h"
#include "converter/builders/movement.h"
#include "converter/convert.h"
#include "converter/graph/symbols.h"

namespace mote::convert {
namespace {

template <class... Parts>
[[noreturn]] void bad_option(const Parts&... parts) {
  throw Error(ErrorCode::kInvalidOption, text_of(parts...));
}

uint32_t port_named(const std::vector<Port>& ports, const std::string& name, const char* side) {
  const auto found = std::ranges::find(ports, name, &Port::name);
  if (found != ports.end()) return static_cast<uint32_t>(found - ports.begin());
  std::string listed;
  for (const Port& port : ports) listed += text_of(listed.empty() ? "\"" : ", \"", port.name, "\"");
  bad_option("the model has no ", side, " \"", name, "\"; it has ", listed.empty() ? "none" : listed);
}

// What is left of a name such as past_key_values.0.key without its stem and its punctuation.
std::optional<std::string> after_stem(std::string name, std::string_view stem) {
  if (!name.starts_with(stem)) return std::nullopt;
  name.erase(0, stem.size());
  std::erase_if(name, [](char c) { return c == '.' || c == '_'; });
  for (const std::string_view filler : {"keyvalues", "keyvalue"}) {
    if (name.starts_with(filler)) name.erase(0, filler.size());
  }
  return name;
}

bool can_pair(const Port& output, const Port& input) {
  return output.type.containers.empty() && input.type.containers.empty() && output.type.element == input.type.element;
}

void choose_pairs(Graph& graph) {
  std::vector<bool> is_fed(graph.inputs.size());
  for (const auto& [from, to] : graph.options.state) {
    const StatePair pair = {port_named(graph.outputs, from, "output"), port_named(graph.inputs, to, "input")};
    if (is_fed[pair.input] || !can_pair(graph.outputs[pair.output], graph.inputs[pair.input])) {
      bad_option("state must pair two tensors of one type, once, unlike \"", from, "\" and \"", to, "\"");
    }
    is_fed[pair.input] = true;
    graph.state.push_back(pair);
  }
  if (graph.options.auto_state == AutoState::kOff) return;

  std::map<std::string, uint32_t> pasts;
  for (uint32_t input = 0; input < graph.inputs.size(); ++input) {
    if (const auto key = after_stem(graph.inputs[input].name, "past")) pasts.try_emplace(*key, input);
  }
  for (uint32_t output = 0; output < graph.outputs.size(); ++output) {
    const Port& port = graph.outputs[output];
    const auto key = after_stem(port.name, "present");
    const auto past = key && !graph.options.state.contains(port.name) ? pasts.find(*key) : pasts.end();
    if (past == pasts.end() || is_fed[past->second] || !can_pair(port, graph.inputs[past->second])) continue;
    is_fed[past->second] = true;
    graph.state.push_back({output, past->second});
  }
  if (graph.state.empty() && graph.options.auto_state == AutoState::kRequired) {
    bad_option("the state cannot be found automatically: no output present* has an input past* of the same name and ",
               "type. Name each output and its input");
  }
}

// Where a result may come from: through these branches' outputs, from any of these values.
struct Sources {
  void add(Value value) {
    const Node* node = produced_by(value, kBranch);
    if (node == nullptr) return values.push_back(value);
    const auto index = static_cast<size_t>(std::ranges::find(node->outputs, value) - node->outputs.begin());
    if (std::ranges::count(choices, value) != 0) return;
    choices.push_back(value);
    for (const Block& arm : node->blocks) add(arm.results[index]);
  }

  Values choices;
  Values values;
};

const Node* growth_of(Value value, Value past) {
  const Node* node = value->producer;
  const bool grows = node != nullptr && (node->is(kConcat) || node->is(kExtend)) && node->inputs[0] == past;
  const auto is_ranked = [](Value input) { return input->ranked; };
  return grows && std::ranges::all_of(node->inputs, is_ranked) && !is_known(past.dim(axis_of(*node))) ? node : nullptr;
}

Dims with_axis_first(Dims dims, int64_t axis) {
  std::rotate(dims.begin(), dims.begin() + axis, dims.begin() + axis + 1);
  return dims;
}

class Rearranger {
 public:
  explicit Rearranger(Graph& graph) : graph_(graph) {}

  void plan(StatePair& pair) {
    Value& past = graph_.main.parameters[first_part(graph_.inputs, pair.input)];
    const size_t result = first_part(graph_.outputs, pair.output);
    Sources sources;
    sources.add(graph_.main.results[result]);
    // Merged decoders give an empty constant for what the branch has only read, such as an encoder's keys.
    pair.keeps_if_empty = !sources.choices.empty() && std::ranges::any_of(sources.values, [](Value value) {
      return value.is_constant() && value->bytes->empty();
    });
    const bool is_plain =
        graph_.inputs[pair.input].part_count == 1 && past->ranked &&
        std::ranges::count(graph_.main.results, graph_.main.results[result]) == 1 &&
        std::ranges::all_of(sources.values, [&](Value value) { return value->ranked && value.rank() == past.rank(); });
    const auto grown =
        std::ranges::find_if(sources.values, [&](Value value) { return is_plain && growth_of(value, past); });
    if (grown == sources.values.end()) return;

    pair.axis = axis_of(*(*grown)->producer);
    for (const Value value : sources.values) {
      const Node* node = growth_of(value, past);
      if (node != nullptr && axis_of(*node) == pair.axis) axes_[value.operator->()] = pair.axis;
    }
    if (pair.axis == 0) return;
    for (const Value choice : sources.choices) axes_[choice.operator->()] = pair.axis;
    results_[result] = pair.axis;
    turned_.emplace_back(&past, pair.axis);
  }

  void apply() {
    if (axes_.empty()) return;
    Block prologue;
    graph_.build_in(prologue, [&] {
      for (const auto& [past, axis] : turned_) store_turned(*past, axis);
    });
    graph_.main.nodes.insert(graph_.main.nodes.begin(), prologue.nodes.begin(), prologue.nodes.end());
    graph_.rewrite([&](Node& node) { return node.is(kBranch) ? choose_turned(node) : grow_turned(node); });
    for (const auto& [result, axis] : results_) {
      graph_.main.results[result] = move_axis(graph_.main.results[result], axis, 0);
    }
    // A transpose of a transpose is one.
    graph_.rewrite([](Node& node) {
      const bool is_second = node.is(kTranspose) && produced_by(node.inputs[0], kTranspose) != nullptr;
      return is_second ? Values{transpose(node.inputs[0], permutation_of(node))} : Values{};
    });
  }

 private:
  void store_turned(Value& parameter, int64_t axis) {
    const Dims dims = with_axis_first(parameter.dims(), axis);
    const Value stored = graph_.parameter({parameter.type(), dims});
    for (size_t at = 0; at < dims.size(); ++at) {
      if (is_known(dims[at]) || symbols()[dims[at]].input != parameter) continue;
      symbols()[dims[at]] = {Symbol::Kind::kInput, {static_cast<int64_t>(at)}, stored};
    }
    parameter->replacement = move_axis(stored, 0, axis).operator->();
    parameter = stored;
  }

  std::optional<int64_t> axis_for(Value value) const {
    const auto found = axes_.find(value.operator->());
    return found != axes_.end() ? std::optional(found->second) : std::nullopt;
  }

  Values grow_turned(const Node& node) const {
    const std::optional<int64_t> axis = node.outputs.empty() ? std::nullopt : axis_for(node.outputs[0]);
    if (!axis) return {};
    const auto turned = [&](Value x) { return move_axis(x, *axis, 0); };
    const Values& in = node.inputs;
    const Value longer = node.is(kExtend)
                             ? extend(turned(in[0]), turned(in[1]), 0, node.in(kExtend.starts), node.in(kExtend.length))
                             : extend(turned(in[0]), turned(concat({in.begin() + 1, in.end()}, *axis)), 0);
    return {move_axis(longer, 0, *axis)};
  }

  Values choose_turned(const Node& node) const {
    if (std::ranges::none_of(node.outputs, [&](Value output) { return axis_for(output).has_value(); })) return {};
    Node turned = node;
    std::vector<ResultType> types;
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      const Value output = node.outputs[index];
      ResultType& type =
          types.emplace_back(ResultType{output.type(), output->dims, output->ranked, output->alternatives});
      const std::optional<int64_t> axis = axis_for(output);
      if (!axis) continue;
      type.dims = with_axis_first(type.dims, *axis);
      for (Block& arm : turned.blocks) {
        graph_.build_in(arm, [&] { arm.results[index] = move_axis(arm.results[index], *axis, 0); });
      }
    }
    Values outputs = emit(std::move(turned), types);
    for (size_t index = 0; index < outputs.size(); ++index) {
      if (const auto axis = axis_for(node.outputs[index])) outputs[index] = move_axis(outputs[index], 0, *axis);
    }
    return outputs;
  }

  Graph& graph_;
  // The axis that goes first: in grown caches and the branch outputs that carry them, in results, and in parameters.
  std::map<const ValueData*, int64_t> axes_;
  std::map<size_t, int64_t> results_;
  std::vector<std::pair<Value*, int64_t>> turned_;
};

}  // namespace

size_t first_part(const std::vector<Port>& ports, uint32_t index) {
  size_t part = 0;
  for (uint32_t before = 0; before < index; ++before) part += ports[before].part_count;
  return part;
}

void keep_state(Graph& graph) {
  choose_pairs(graph);
  // Calibration has measured the graph as it is.
  if (graph.options.calibration) return;
  Rearranger rearranger(graph);
  for (StatePair& pair : graph.state) rearranger.plan(pair);
  rearranger.apply();
}

}  // namespace mote::convert
