#include "converter/import/selection.h"

#include <algorithm>
#include <cmath>

#include "converter/builders/choice.h"
#include "converter/builders/container.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/import/order.h"

namespace mote::convert {
namespace {

constexpr size_t kMostListed = 12;

template <class... Pieces>
[[noreturn]] void bad_option(const Pieces&... pieces) {
  throw Error(ErrorCode::kInvalidOption, text_of(pieces...));
}

bool defines(const OnnxGraph& graph, const std::string& name) {
  const auto gives = [&](const OnnxNode& node) { return std::ranges::count(node.outputs, name) != 0; };
  return !name.empty() &&
         (std::ranges::any_of(graph.nodes, gives) || std::ranges::count(graph.inputs, name, &OnnxPort::name) != 0 ||
          std::ranges::count(graph.initializers, name, &std::pair<std::string, Array>::first) != 0);
}

// Floats may round, but nothing else may change.
Value in_type(const OnnxPort& input, const Array& given) {
  const Type type = input.type.element;
  const Value converted = folded(cast(constant(given), type));
  const std::vector<double> before = given.to_reals();
  const std::vector<double> after = converted.array().to_reals();
  for (size_t index = 0; index < before.size(); ++index) {
    if (is_float(type) ? std::isfinite(before[index]) != std::isfinite(after[index]) : before[index] != after[index])
      bad_option("input \"", input.name, "\" is ", type, ", which cannot hold the value ", before[index]);
  }
  return converted;
}

}  // namespace

void expect_port(const std::vector<OnnxPort>& ports, const std::string& name, const char* kind) {
  if (std::ranges::count(ports, name, &OnnxPort::name) != 0) return;
  std::string listed;
  for (const OnnxPort& port : std::span(ports).first(std::min(ports.size(), kMostListed)))
    listed += text_of(listed.empty() ? "\"" : ", \"", port.name, "\"");
  bad_option("the model has no ", kind, " \"", name, "\"; its ", kind, "s are ", listed,
             ports.size() > kMostListed ? " and more" : "");
}

void select_outputs(OnnxModel& model, const std::vector<std::string>& names) {
  OnnxGraph& graph = model.graph;
  std::vector<OnnxPort> outputs;
  for (const std::string& name : names) {
    if (std::ranges::count(names, name) > 1) bad_option("the output \"", name, "\" is asked for twice");
    if (!defines(graph, name)) expect_port(graph.outputs, name, "output");
    const auto declared = std::ranges::find(graph.outputs, name, &OnnxPort::name);
    outputs.push_back(declared != graph.outputs.end() ? *declared : OnnxPort{name, {}});
  }
  graph.outputs = std::move(outputs);
  std::vector<OnnxNode> needed;
  Orders orders;
  for (const OnnxNode* node : orders.of(graph).nodes) needed.push_back(*node);
  graph.nodes = std::move(needed);
}

Item fixed_input(const OnnxPort& input, const Array& value) {
  const OnnxType& type = input.type;
  if (!type.containers.empty()) bad_option("input \"", input.name, "\" is not a tensor, so it cannot be given a value");
  if ((type.element == Type::kString) != (value.type == Type::kString))
    bad_option("input \"", input.name, "\" is ", type.element, ", but its value is ", value.type);
  Item item = value.type == type.element ? constant_item(value) : in_type(input, value);
  if (!type.shape) return item;
  Dims declared;
  for (const OnnxDim& dim : *type.shape) declared.push_back(dim.size);
  const auto fits = [](Dim size, Dim given) { return size < 0 || size == given; };
  if (std::ranges::equal(declared, value.dims, fits)) return item;

  // A flat list may leave one size to be worked out.
  Ints sizes = declared;
  for (int64_t& size : sizes) size = size < 0 ? 1 : size;
  const auto open = std::ranges::find(declared.rbegin(), declared.rend(), -1);
  if (value.dims.size() == 1 && open != declared.rend() && dim_product(sizes) > 0)
    sizes.rbegin()[open - declared.rbegin()] = value.dims[0] / dim_product(sizes);
  if (value.dims.size() > 1 || (value.dims.size() == 1 && value.dims[0] != dim_product(sizes)))
    bad_option("a value of shape ", value.dims, " does not fit input \"", input.name, "\", which is ",
               describe(declared));
  Value& elements = item.parts[0];
  elements = value.dims.empty() ? expand(elements, constant(sizes)) : reshape(elements, constant(sizes));
  return item;
}

Item last_index(const std::string& name, Item output, int64_t axis) {
  try {
    const Value whole = expect_plain(output).parts[0];
    output.parts[0] = for_each_rank(whole, [&](Value x) { return gather(x, constant(Ints{-1}), axis); }).parts[0];
    return output;
  } catch (const Error& error) {
    bad_option("cannot take the last index of output \"", name, "\": ", error.what());
  }
}

}  // namespace mote::convert
