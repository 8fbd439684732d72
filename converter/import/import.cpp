#include "converter/import/import.h"

#include <algorithm>
#include <set>
#include <utility>

#include "converter/builders/sequence.h"
#include "converter/convert.h"
#include "converter/graph/symbols.h"
#include "converter/import/expansion.h"
#include "converter/import/scope.h"
#include "converter/import/selection.h"

namespace mote::convert {
namespace {

[[noreturn]] void bad_option(const std::string& message) { throw Error(ErrorCode::kInvalidOption, message); }

void fix_shape(Port& port, const Ints& dims) {
  std::optional<std::vector<OnnxDim>>& shape = port.type.shape;
  if (!shape) shape.emplace(dims.size());
  Dims declared;
  for (const OnnxDim& dim : *shape) declared.push_back(dim.size);
  bool fits = dims.size() == declared.size() && std::ranges::all_of(dims, [](int64_t size) { return size >= -1; });
  for (size_t axis = 0; fits && axis < dims.size(); ++axis) {
    if (dims[axis] == -1) continue;
    fits = declared[axis] < 0 || declared[axis] == dims[axis];
    (*shape)[axis] = {dims[axis], {}};
  }
  if (!fits)
    bad_option(text_of("shape ", dims, " does not fit input \"", port.name, "\", which is ", describe(declared)));
}

void apply_shape_options(std::vector<Port>& ports, const Options& options) {
  for (const auto& [name, size] : options.dims) {
    std::set<std::string> others;
    bool found = false;
    for (Port& port : ports) {
      if (!port.type.shape) continue;
      for (OnnxDim& dim : *port.type.shape) {
        if (dim.size < 0 && dim.name == name) dim.size = size;
        found |= dim.name == name;
        if (!dim.name.empty()) others.insert(dim.name);
      }
    }
    std::string listed;
    for (const std::string& other : others) listed += text_of(listed.empty() ? "; there are \"" : ", \"", other, "\"");
    if (!found) bad_option(text_of("no input has a dimension named \"", name, "\"", listed));
    if (size < 0) bad_option(text_of("dimension \"", name, "\" cannot be ", size));
  }
  for (const auto& [name, dims] : options.shapes) {
    std::string listed;
    Port* found = nullptr;
    for (Port& port : ports) {
      listed += text_of(listed.empty() ? "\"" : ", \"", port.name, "\"");
      if (port.name == name) found = &port;
    }
    if (found == nullptr) bad_option(text_of("the model has no input \"", name, "\"; its inputs are ", listed));
    fix_shape(*found, dims);
  }
}

// Adds the tensors that spell an input, as <mote/mote.h> lays them out.
class InputBuilder {
 public:
  explicit InputBuilder(Graph& graph) : graph_(graph) {}

  Item build(const OnnxType& type) {
    Item item;
    item.containers = type.containers;
    item.element = type.element;
    item.key = type.key;
    const size_t first = graph_.main.parameters.size();
    add_contents(type, type.containers);
    item.parts.assign(graph_.main.parameters.begin() + static_cast<ptrdiff_t>(first), graph_.main.parameters.end());
    return item;
  }

 private:
  // Names of dimensions are only hints, so each dynamic one gets a symbol of its own.
  void add(Type type, const Ints& sizes, bool ranked = true) {
    const Value value = graph_.parameter({type == Type::kString ? Type::kInt32 : type, sizes, ranked});
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      if (sizes[axis] < 0) symbols()[value.dims()[axis]] = {Symbol::Kind::kInput, {static_cast<int64_t>(axis)}, value};
    }
    graph_.main.parameters.push_back(value);
    if (type == Type::kString) add(Type::kUInt8, {-1, -1});
  }

  void add_contents(const OnnxType& type, std::span<const Container> containers) {
    Ints sizes;
    for (const OnnxDim& dim : type.shape.value_or(std::vector<OnnxDim>{}))
      sizes.push_back(dim.size < 0 ? -1 : dim.size);
    if (containers.empty()) return add(type.element, sizes, type.shape.has_value());
    if (containers[0] == Container::kOptional) {
      add(Type::kBool, {});
      // An absent value has no elements, whatever its declared shape.
      OnnxType content = type;
      if (content.shape) content.shape.emplace(content.shape->size());
      return add_contents(content, containers.subspan(1));
    }
    const bool in_sequence = containers[0] == Container::kSequence;
    if (containers.back() == Container::kMap && containers.size() == (in_sequence ? 2 : 1)) {
      add(type.key, {-1});
      add(type.element, in_sequence ? Ints{-1, -1} : Ints{-1});
    } else if (containers.size() == 1) {
      add(type.element, {-1});
      add(Type::kInt64, {-1, type.shape ? static_cast<int64_t>(sizes.size()) : -1});
    } else {
      unsupported("its nesting of sequences, maps and optionals is not supported");
    }
  }

  Graph& graph_;
};

// The declared shape supplies only the names of dynamic dimensions, and the shapes inside containers.
Port output_port(const OnnxPort& declared, const Item& item) {
  if (!item) invalid("output \"", declared.name, "\" has no value");
  Port port{declared.name, {item.containers, item.element, item.key, declared.type.shape}, port_parts(item).size()};
  if (!item.containers.empty()) return port;
  const Value tensor = item.parts[0];
  std::optional<std::vector<OnnxDim>>& shape = port.type.shape;
  if (!shape || shape->size() != tensor->dims.size()) shape.emplace(tensor->dims.size());
  for (size_t axis = 0; axis < shape->size(); ++axis) (*shape)[axis].size = std::max<Dim>(tensor->dims[axis], -1);
  if (!tensor->ranked) shape.reset();
  return port;
}

}  // namespace

void import_model(OnnxModel model, Graph& graph) {
  const Options& options = graph.options;
  if (!options.outputs.empty()) select_outputs(model, options.outputs);
  for (const auto& [name, value] : options.values) expect_port(model.graph.inputs, name, "input");
  for (const auto& [name, axis] : options.last) expect_port(model.graph.outputs, name, "output");
  Importer importer(model);
  check_expansion(model, importer.catalog, importer.orders);
  graph.metadata = model.metadata;
  std::set<std::string_view> initializers;
  for (const auto& [name, array] : model.graph.initializers) initializers.insert(name);
  std::set<std::string_view> seen;
  for (const OnnxPort& input : model.graph.inputs) {
    if (!seen.insert(input.name).second) invalid("two inputs are named \"", input.name, "\"");
    if (!initializers.contains(input.name)) graph.inputs.push_back({input.name, input.type});
  }
  apply_shape_options(graph.inputs, graph.options);

  Scope scope(importer, model.opsets);
  // From here on the graph alone holds the weights, and can free them.
  for (auto& [name, array] : model.graph.initializers) scope.define_constant(name, std::exchange(array, {}));
  for (const auto& [name, value] : options.values) {
    OnnxPort input = *std::ranges::find(model.graph.inputs, name, &OnnxPort::name);
    const auto port = std::ranges::find(graph.inputs, name, &Port::name);
    if (port != graph.inputs.end()) {
      input.type = port->type;
      graph.inputs.erase(port);
    }
    scope.define(name, fixed_input(input, value));
  }
  for (Port& port : graph.inputs) {
    try {
      const Item input = InputBuilder(graph).build(port.type);
      port.part_count = input.parts.size();
      scope.define(port.name, from_port(input));
    } catch (const Error& error) {
      throw Error(error.code(), text_of("input \"", port.name, "\": ", error.what()));
    }
  }
  Items results = scope.lower_main(model.graph);
  for (size_t index = 0; index < results.size(); ++index) {
    const std::string& name = model.graph.outputs[index].name;
    if (options.last.contains(name)) results[index] = last_index(name, results[index], options.last.at(name));
    graph.outputs.push_back(output_port(model.graph.outputs[index], results[index]));
    for (const Value part : port_parts(results[index])) Graph::add_result(graph.main, part);
  }
}

}  // namespace mote::convert
