#include <map>

#include "converter/graph/inspect.h"

namespace mote::convert {
namespace {

constexpr Dim kMostElementsShown = 8;

template <class List, class Show>
std::string listed(const List& list, const Show& show) {
  std::string text;
  for (const auto& entry : list) text += text_of(text.empty() ? "" : ", ", show(entry));
  return text;
}

struct Printer {
  // A value has its type where it is first named, and a constant wherever it is read.
  std::string name(Value value) {
    if (!value) return "_";
    const auto size = [&](Dim dim) {
      return is_known(dim) ? text_of(dim) : text_of("s", symbols.emplace(dim, symbols.size()).first->second);
    };
    const std::string type = text_of(value.type(), "[", value->ranked ? listed(value->dims, size) : "...", "]");
    if (value.is_constant()) {
      if (dim_product(value->dims) > kMostElementsShown) return text_of(type, " \"", value->name, "\"");
      return text_of(type, " {",
                     is_float(value.type()) ? listed(value.array().to_reals(), std::identity())
                                            : listed(value.array().to_ints(), std::identity()),
                     "}");
    }
    const auto [entry, is_new] = numbers.emplace(value.operator->(), numbers.size());
    return text_of("%", entry->second, is_new ? ": " + type : "");
  }

  std::string names(const Values& values) {
    return listed(values, [&](Value value) { return name(value); });
  }

  std::string block_text(const Block& block, const std::string& indent) {
    std::string text = text_of(indent, "block(", names(block.parameters), ")\n");
    for (const Node* node : block.nodes) {
      text +=
          text_of(indent, "  ", names(node->outputs), " = ", node->kernel ? node->kernel->name : node->primitive->name);
      text += text_of("(", names(node->inputs), ")", node->widen ? text_of(" ", node->widen->name) : "");
      for (const SlotInfo* helper : node->helpers) text += text_of(" ", helper->name);
      for (const Operation& step : node->program) {
        text +=
            text_of(" { ", step.slot->name, "(", listed(step.operands, [](int at) { return text_of("r", at); }), ")");
        text += step.alpha != 0 || step.beta != 0 ? text_of(" ", step.alpha, " ", step.beta, " }") : " }";
      }
      text += text_of("  # ", describe(graph.origins[node->origin]), "\n");
      for (const Block& inner : node->blocks) text += block_text(inner, indent + "    ");
    }
    return text_of(text, indent, "  return ", names(block.results), "\n");
  }

  const Graph& graph;
  std::map<const ValueData*, size_t> numbers;
  std::map<Dim, size_t> symbols;
};

}  // namespace

std::string graph_text(const Graph& graph) { return Printer{graph}.block_text(graph.main, ""); }

}  // namespace mote::convert
