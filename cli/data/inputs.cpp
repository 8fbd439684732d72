#include "cli/data/inputs.h"

#include <algorithm>

#include "cli/command.h"
#include "converter/data/fit.h"
#include "converter/data/numpy.h"
#include "firmware/host/files.h"
#include "firmware/host/host.h"

namespace mote::cli {
namespace {

using convert::Array;
using convert::Container;

void check_shape(const Array& given, const Port& port) {
  if (!port.type.shape) return;
  const auto fits = [](int64_t size, const convert::OnnxDim& dim) { return dim.size < 0 || dim.size == size; };
  if (!std::equal(given.dims.begin(), given.dims.end(), port.type.shape->begin(), port.type.shape->end(), fits)) {
    fail("input \"", port.name, "\" must be ", describe(port.type), ", but has the shape ", given.dims);
  }
}

Value read_value(const convert::Bytes& file, const Port& port) {
  if (convert::is_npy(file)) return {.tensor = convert::read_npy(file)};
  if (convert::is_npz(file)) {
    auto arrays = convert::read_npz(file, inflate);
    if (arrays.size() > 1) std::erase_if(arrays, [&](const auto& entry) { return entry.first != port.name; });
    if (arrays.empty()) fail("there is no array named \"", port.name, "\"");
    return {.tensor = arrays[0].second};
  }
  return convert::read_pb(file, port.outermost());
}

}  // namespace

Array read_array(const std::string& path, const std::string& name) {
  const convert::Bytes file = read_file(path);
  return about(path, [&] { return read_value(file, {.name = name}).tensor; });
}

void InputSet::add(const Port& port, Value value) {
  const bool is_optional_tensor = port.type.containers == std::vector{Container::kOptional};
  if (!value.container && (port.type.containers.empty() || is_optional_tensor)) {
    check_shape(value.tensor, port);
    value.tensor = convert::fit_type(value.tensor, {port.name, port.type.element, port.scale, port.zero_point},
                                     whole_numbers_ == WholeNumbers::kMayBeFloats, notes_);
    if (is_optional_tensor) value = {.container = Container::kOptional, .items = {value}};
  }
  if (!values_.emplace(port.name, std::move(value)).second) fail("input \"", port.name, "\" is given twice");
}

void InputSet::add_file(const std::string& name, const std::string& path) {
  const Port& port = ports_[find_input(ports_, name)];
  const convert::Bytes file = read_file(path);
  about(path, [&] { add(port, read_value(file, port)); });
}

void InputSet::add_file(const std::string& path) {
  const convert::Bytes file = read_file(path);
  about(path, [&] {
    if (ports_.size() == 1) return add(ports_[0], read_value(file, ports_[0]));
    if (!convert::is_npz(file)) fail("the model has ", ports_.size(), " inputs: name the one that this file is for");
    for (auto& [name, array] : convert::read_npz(file, inflate))
      add(ports_[find_input(ports_, name)], {.tensor = std::move(array)});
  });
}

// Both a name and a path may hold "=", so the model's own names decide where the operand divides.
void InputSet::add_operand(const std::string& operand) {
  size_t equals = std::string::npos;
  for (const Port& port : ports_) {
    if (operand.starts_with(port.name + "=") && (equals == std::string::npos || port.name.size() > equals)) {
      equals = port.name.size();
    }
  }
  if (equals == std::string::npos && !is_file(operand)) equals = operand.find('=');
  if (equals == std::string::npos) return add_file(operand);
  add_file(operand.substr(0, equals), operand.substr(equals + 1));
}

std::vector<Value> InputSet::values() const {
  std::vector<Value> values;
  for (const Port& port : ports_) {
    const auto given = values_.find(port.name);
    if (given == values_.end() && !port.is_state && port.outermost() != Container::kOptional) {
      fail("input \"", port.name, "\" (", describe(port.type), ") is missing");
    }
    values.push_back(given != values_.end() ? given->second : Value{.container = Container::kOptional});
  }
  return values;
}

}  // namespace mote::cli
