#include "cli/data/inputs.h"

#include <algorithm>
#include <cmath>

#include "cli/command.h"
#include "cli/data/numpy.h"
#include "converter/convert.h"
#include "converter/onnx/identify.h"
#include "firmware/host/files.h"

namespace mote::cli {
namespace {

using convert::Array;
using convert::Container;
using convert::Ints;
using convert::is_float;
using convert::is_integer;

// Runs one ONNX operator, so that inputs are converted by the same arithmetic as everything else.
Array apply(convert::OnnxNode node, const Array& x, std::vector<std::pair<std::string, Array>> constants = {}) {
  constexpr int64_t kOpset = 25;
  convert::OnnxType type{.element = x.type, .shape = std::vector<convert::OnnxDim>()};
  for (const int64_t dim : x.dims) type.shape->push_back({dim, ""});
  node.inputs = {"x"};
  for (const auto& [name, array] : constants) node.inputs.push_back(name);
  node.outputs = {"y"};
  const convert::OnnxModel model{
      .ir_version = 10,
      .opsets = {{"", kOpset}},
      .graph = {
          .nodes = {node}, .initializers = std::move(constants), .inputs = {{"x", type}}, .outputs = {{"y", {}}}}};
  return convert::Session(convert::convert(model, {}).file).run({{x}})[0][0];
}

Array cast(const Array& x, Type type) {
  using Kind = convert::OnnxAttribute::Kind;
  if (x.type == type) return x;
  return apply({.op = "Cast", .attributes = {{.name = "to", .kind = Kind::kInt, .ints = {static_cast<int64_t>(type)}}}},
               x);
}

Array quantize(const Array& x, const Port& port) {
  return apply({.op = "QuantizeLinear"}, cast(x, Type::kFloat32),
               {{"scale", Array::of<float>({}, {port.scale})},
                {"zero_point", cast(Array::of<int32_t>({}, {port.zero_point}), port.type.element)}});
}

// Floats may round but not overflow; integers must keep their values.
Array convert_values(const Array& given, const Port& port) {
  const Array converted = cast(given, port.type.element);
  const std::vector<double> before = given.to_reals();
  const std::vector<double> after = converted.to_reals();
  // A double cannot tell large 64-bit integers apart, and the way back cannot see a change of sign.
  const Ints original = is_float(given.type) ? Ints() : given.to_ints();
  const Ints restored = is_float(given.type) ? Ints() : cast(converted, given.type).to_ints();
  for (size_t i = 0; i < before.size(); ++i) {
    if (is_float(given.type) ? std::isfinite(before[i]) != std::isfinite(after[i])
                             : before[i] != after[i] || original[i] != restored[i]) {
      fail("input \"", port.name, "\" is ", converted.type, ", which cannot hold the ", given.type, " value ",
           before[i]);
    }
  }
  return converted;
}

Array fit_type(const Array& given, const Port& port, bool whole_numbers_as_floats, std::set<std::string>& notes) {
  const Type wanted = port.type.element;
  if (given.type == wanted) return given;
  const std::string subject = text_of("input \"", port.name, "\"");
  if (port.scale != 0 && is_float(given.type)) {
    notes.insert(text_of(subject, " was quantised from ", given.type, " to ", wanted));
    return quantize(given, port);
  }
  // int64 and int32 are what NumPy makes of a list of whole numbers. Narrower ones are raw pixels or audio, whose
  // scaling only the user knows.
  const bool whole_numbers = given.type == Type::kInt64 || given.type == Type::kInt32;
  const bool expected = is_float(wanted) ? is_float(given.type) || (whole_numbers && whole_numbers_as_floats)
                                         : is_integer(wanted) && is_integer(given.type) && port.scale == 0;
  if (!expected) {
    const bool needs_scaling = is_float(wanted) && is_integer(given.type);
    fail(subject, " must be ", wanted, ", not ", given.type,
         needs_scaling ? ": scale the values as the model was trained, and save them as floats" : "");
  }
  Array converted = convert_values(given, port);
  notes.insert(text_of(subject, " was converted from ", given.type, " to ", wanted));
  return converted;
}

void check_shape(const Array& given, const Port& port) {
  if (!port.type.shape) return;
  const auto fits = [](int64_t size, const convert::OnnxDim& dim) { return dim.size < 0 || dim.size == size; };
  if (!std::equal(given.dims.begin(), given.dims.end(), port.type.shape->begin(), port.type.shape->end(), fits)) {
    fail("input \"", port.name, "\" must be ", describe(port.type), ", but has the shape ", given.dims);
  }
}

Value read_value(const convert::Bytes& file, const Port& port) {
  if (is_npy(file)) return {.tensor = read_npy(file)};
  if (is_npz(file)) {
    auto arrays = read_npz(file);
    if (arrays.size() > 1) std::erase_if(arrays, [&](const auto& entry) { return entry.first != port.name; });
    if (arrays.empty()) fail("there is no array named \"", port.name, "\"");
    return {.tensor = arrays[0].second};
  }
  try {
    return convert::read_onnx_value(file, port.outermost());
  } catch (const convert::Error& error) {
    const auto kind = convert::describe_foreign_file(file);
    fail("not a NumPy (.npy, .npz) or TensorProto (.pb) file: ", kind ? "it is " + *kind : error.what());
  }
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
    value.tensor = fit_type(value.tensor, port, whole_numbers_ == WholeNumbers::kMayBeFloats, notes_);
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
    if (!is_npz(file)) fail("the model has ", ports_.size(), " inputs: name the one that this file is for");
    for (auto& [name, array] : read_npz(file)) add(ports_[find_input(ports_, name)], {.tensor = std::move(array)});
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
