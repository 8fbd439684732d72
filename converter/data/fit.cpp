#include "converter/data/fit.h"

#include <cmath>

#include "converter/convert.h"
#include "converter/data/messages.h"
#include "converter/host/session.h"
#include "converter/onnx/identify.h"

namespace mote::convert {
namespace {

// Runs one ONNX operator, so that inputs are converted by the same arithmetic as everything else.
Array run_operator(OnnxNode node, const Array& x, std::vector<std::pair<std::string, Array>> constants = {}) {
  constexpr int64_t kOpset = 25;
  OnnxType type{.element = x.type, .shape = std::vector<OnnxDim>()};
  for (const int64_t dim : x.dims) type.shape->push_back({dim, ""});
  node.inputs = {"x"};
  for (const auto& [name, array] : constants) node.inputs.push_back(name);
  node.outputs = {"y"};
  const OnnxModel model{
      .ir_version = 10,
      .opsets = {{"", kOpset}},
      .graph = {
          .nodes = {node}, .initializers = std::move(constants), .inputs = {{"x", type}}, .outputs = {{"y", {}}}}};
  return Session(convert(model, {}).file).run({{x}})[0][0];
}

Array cast(const Array& x, Type type) {
  using Kind = OnnxAttribute::Kind;
  if (x.type == type) return x;
  return run_operator(
      {.op = "Cast", .attributes = {{.name = "to", .kind = Kind::kInt, .ints = {static_cast<int64_t>(type)}}}}, x);
}

Array quantize(const Array& x, const Destination& port) {
  return run_operator({.op = "QuantizeLinear"}, cast(x, Type::kFloat32),
                      {{"scale", Array::of<float>({}, {port.scale})},
                       {"zero_point", cast(Array::of<int32_t>({}, {port.zero_point}), port.type)}});
}

// Floats may round but not overflow; integers must keep their values.
Array convert_values(const Array& given, const Destination& port) {
  const Array converted = cast(given, port.type);
  const std::vector<double> before = given.to_reals();
  const std::vector<double> after = converted.to_reals();
  // A double cannot tell large 64-bit integers apart, and the way back cannot see a change of sign.
  const Ints original = is_float(given.type) ? Ints() : given.to_ints();
  const Ints restored = is_float(given.type) ? Ints() : cast(converted, given.type).to_ints();
  for (size_t i = 0; i < before.size(); ++i) {
    if (is_float(given.type) ? std::isfinite(before[i]) != std::isfinite(after[i])
                             : before[i] != after[i] || original[i] != restored[i]) {
      bad_input("input \"", port.name, "\" is ", converted.type, ", which cannot hold the ", given.type, " value ",
                before[i]);
    }
  }
  return converted;
}

}  // namespace

Array fit_type(const Array& given, const Destination& port, bool whole_numbers_as_floats,
               std::set<std::string>& notes) {
  const Type wanted = port.type;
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
    bad_input(subject, " must be ", wanted, ", not ", given.type,
              needs_scaling ? ": scale the values as the model was trained, and save them as floats" : "");
  }
  Array converted = convert_values(given, port);
  notes.insert(text_of(subject, " was converted from ", given.type, " to ", wanted));
  return converted;
}

OnnxValue read_pb(std::span<const uint8_t> file, std::optional<Container> container) {
  try {
    return read_onnx_value(file, container);
  } catch (const Error& error) {
    const auto kind = describe_foreign_file(file);
    bad_input("not a NumPy (.npy, .npz) or TensorProto (.pb) file: ", kind ? "it is " + *kind : error.what());
  }
}

}  // namespace mote::convert
