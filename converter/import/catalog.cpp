#include "converter/import/catalog.h"

#include <algorithm>
#include <set>
#include <utility>

#include "converter/graph/graph.h"

namespace mote::convert {
namespace {

constexpr std::pair<const char*, int64_t> kNewestOpsets[] = {{"", 29}, {"ai.onnx.ml", 5}, {"ai.onnx.preview", 1}};
constexpr size_t kNodesNamed = 3;

constexpr Refusal kRefusals[] = {
    {"ai.onnx.preview.training.Adagrad ai.onnx.preview.training.Adam ai.onnx.preview.training.Gradient "
     "ai.onnx.preview.training.Momentum",
     "mote does not train models"},
    {"ImageDecoder", "mote has no image codecs: decode the image first, and pass its pixels"},
    {"com.microsoft.BeamSearch com.microsoft.GreedySearch com.microsoft.Sampling com.microsoft.WhisperBeamSearch",
     "mote leaves the loop that generates tokens to its caller: export the decoder alone"},
    {"com.microsoft.MatMulFpQ4",
     "mote cannot read weights packed for onnxruntime's AVX-512 kernels: quantise to MatMulNBits instead"},
    {"com.microsoft.nchwc.AveragePool com.microsoft.nchwc.Conv com.microsoft.nchwc.GlobalAveragePool "
     "com.microsoft.nchwc.GlobalMaxPool com.microsoft.nchwc.MaxPool com.microsoft.nchwc.ReorderInput "
     "com.microsoft.nchwc.ReorderOutput com.microsoft.nchwc.Upsample",
     "mote cannot tell which processor's vector width the channels were blocked for: save the model at onnxruntime's "
     "extended optimisation level"},
};

// To follow an operator's name in a message.
std::string reason_against(const std::string& name) {
  for (const Refusal& refusal : kRefusals) {
    if (text_of(" ", refusal.names, " ").find(" " + name + " ") != std::string::npos)
      return text_of("; ", refusal.reason);
  }
  return "";
}

std::string qualified_name(const OnnxNode& node) { return node.domain.empty() ? node.op : node.domain + "." + node.op; }

void check_opsets(const Opsets& opsets) {
  for (const auto& [domain, newest] : kNewestOpsets) {
    const auto found = opsets.find(domain);
    if (found == opsets.end() || found->second <= newest) continue;
    unsupported("the model uses opset ", found->second, " of ", *domain == '\0' ? "ai.onnx" : domain,
                ", but mote knows only up to ", newest);
  }
}

void check_attributes(const OnnxNode& node, const Operator& entry) {
  const std::string allowed = text_of(" ", entry.attributes, " ");
  for (const OnnxAttribute& attribute : node.attributes) {
    // A leading underscore marks a tool's own annotation, and `consumed_inputs` was a hint about memory.
    if (attribute.name.starts_with('_') || attribute.name == "consumed_inputs") continue;
    if (attribute.name.empty() || allowed.find(" " + attribute.name + " ") == std::string::npos) {
      invalid(describe(Origin{label_of(node), node.op}), ": the operator has no attribute \"", attribute.name, "\"");
    }
  }
}

}  // namespace

struct Catalog::Missing {
  // Node names by operator.
  std::map<std::string, std::vector<std::string>> nodes;
  std::set<const OnnxFunction*> seen;
  std::vector<const OnnxFunction*> unchecked;
};

std::span<const Refusal> refusals() { return kRefusals; }

const std::string& label_of(const OnnxNode& node) {
  return node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
}

Catalog::Catalog(const OnnxModel& model) : model_(model) {
  for (const OnnxFunction& function : model.functions) {
    functions_[{function.domain, function.body.name, function.overload}] = &function;
  }
  check_opsets(model.opsets);
  Missing missing;
  check(model.graph, model.opsets, missing);
  while (!missing.unchecked.empty()) {
    const OnnxFunction& function = *missing.unchecked.back();
    missing.unchecked.pop_back();
    check_opsets(function.opsets);
    check(function.body, function.opsets, missing);
  }
  if (missing.nodes.empty()) return;

  std::string message = missing.nodes.size() == 1 ? "unsupported operator" : "unsupported operators";
  const char* separator = " ";
  for (const auto& [name, nodes] : missing.nodes) {
    message += text_of(std::exchange(separator, "; "), name, nodes.size() == 1 ? " in node" : " in nodes");
    for (size_t index = 0; index < std::min(nodes.size(), kNodesNamed); ++index) {
      message += text_of(index == 0 ? " \"" : ", \"", nodes[index], "\"");
    }
    if (nodes.size() > kNodesNamed) message += text_of(" and ", nodes.size() - kNodesNamed, " more");
  }
  unsupported(message);
}

void Catalog::check(const OnnxGraph& graph, const Opsets& opsets, Missing& missing) const {
  for (const OnnxNode& node : graph.nodes) {
    if (const Operator* entry = find_operator(node, opsets)) {
      check_attributes(node, *entry);
    } else if (const OnnxFunction* function = find_function(node)) {
      if (missing.seen.insert(function).second) missing.unchecked.push_back(function);
    } else {
      const std::string name = qualified_name(node);
      missing.nodes[text_of(name, " (opset ", opset_of(node, opsets), reason_against(name), ")")].push_back(
          label_of(node));
    }
    for (const OnnxAttribute& attribute : node.attributes) {
      if (attribute.graph) check(*attribute.graph, opsets, missing);
    }
  }
}

int64_t Catalog::opset_of(const OnnxNode& node, const Opsets& opsets) const {
  for (const Opsets* versions : {&opsets, &model_.opsets}) {
    if (const auto found = versions->find(node.domain); found != versions->end()) return found->second;
  }
  return 1;
}

const Operator* Catalog::find_operator(const OnnxNode& node, const Opsets& opsets) const {
  const std::string name = qualified_name(node);
  const std::pair<std::string_view, int64_t> wanted(name, opset_of(node, opsets));
  const std::vector<Operator>& operators = all_operators();
  const auto after =
      std::upper_bound(operators.begin(), operators.end(), wanted, [](const auto& key, const Operator& entry) {
        return key < std::pair<std::string_view, int64_t>(entry.name, entry.since);
      });
  return after != operators.begin() && std::prev(after)->name == name ? &*std::prev(after) : nullptr;
}

const OnnxFunction* Catalog::find_function(const OnnxNode& node) const {
  const auto found = functions_.find({node.domain, node.op, node.overload});
  return found != functions_.end() ? found->second : nullptr;
}

}  // namespace mote::convert
