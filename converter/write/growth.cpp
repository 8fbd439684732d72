#include "converter/write/growth.h"

#include <algorithm>

#include "converter/builders/control.h"
#include "converter/builders/movement.h"

namespace mote::convert {
namespace {

bool only_appends(const Node& concat) {
  const Value first = concat.inputs[0];
  const auto has_same_entries = [&](Value piece) {
    return piece->ranked && piece.rank() == first.rank() &&
           std::equal(first.dims().begin() + 1, first.dims().end(), piece.dims().begin() + 1);
  };
  return axis_of(concat) == 0 && concat.program.empty() && std::ranges::count(concat.inputs, first) == 1 &&
         std::ranges::all_of(concat.inputs, has_same_entries);
}

}  // namespace

void Growth::find_in(const Node& loop) {
  const Block& body = loop.blocks[0];
  for (size_t index = 0; index < body.parameters.size(); ++index) {
    const Value variable = body.parameters[index];
    Values forms;
    if (home_of(variable) != variable || trace(body, body.results[index + 1], forms) != variable) continue;
    for (const Value form : forms) homes_[form.operator->()] = variable;
  }
}

Value Growth::home_of(Value value) const {
  const auto found = value ? homes_.find(value.operator->()) : homes_.end();
  return found != homes_.end() ? found->second : value;
}

const Growth::Index& Growth::index_of(const Block& block) {
  if (const auto found = indices_.find(&block); found != indices_.end()) return found->second;
  Index index;
  for (size_t position = 0; position < block.nodes.size(); ++position) {
    const Node& node = *block.nodes[position];
    index.positions[&node] = position;
    for (const Value input : node.inputs) {
      if (input) index.last_reads[input.operator->()] = position;
    }
    for (const Block& inner : node.blocks) {
      for (const auto& [value, last] : index_of(inner).last_reads) index.last_reads[value] = position;
    }
  }
  for (const Value result : block.results) index.last_reads[result.operator->()] = block.nodes.size();
  return indices_[&block] = std::move(index);
}

Value Growth::trace(const Block& block, Value value, Values& forms) {
  const Index& index = index_of(block);
  while (index.positions.contains(value->producer)) {
    const Node& node = *value->producer;
    forms.push_back(value);
    value = trace(node, value, forms);
    if (!value || index.last_reads.at(value.operator->()) > index.positions.at(&node)) return {};
  }
  return value;
}

Value Growth::trace(const Node& node, Value output, Values& forms) {
  if (node.is(kConcat)) return only_appends(node) ? node.inputs[0] : Value();
  const auto index = static_cast<size_t>(std::ranges::find(node.outputs, output) - node.outputs.begin());
  if (node.is(kBranch)) {
    Values sources;
    for (const Block& arm : node.blocks) sources.push_back(trace(arm, arm.results[index], forms));
    return std::ranges::count(sources, sources[0]) == std::ssize(sources) ? sources[0] : Value();
  }
  if (!node.is(kLoop) || index >= node.blocks[0].parameters.size()) return {};
  const Block& body = node.blocks[0];
  const Value first = node.inputs[index + 1];
  forms.push_back(body.parameters[index]);
  const bool grows = trace(body, body.results[index + 1], forms) == body.parameters[index];
  return grows && !index_of(body).last_reads.contains(first.operator->()) ? first : Value();
}

}  // namespace mote::convert
