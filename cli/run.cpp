// mote run: NumPy or TensorProto files in, NumPy files out.
#include <algorithm>
#include <cctype>
#include <cmath>

#include "cli/board.h"
#include "cli/data/inputs.h"
#include "cli/model.h"
#include "cli/text.h"
#include "cli/trace.h"
#include "converter/data/numpy.h"
#include "firmware/host/files.h"

namespace mote::cli {
namespace {

using convert::Array;
using convert::Container;
using NamedArrays = std::vector<std::pair<std::string, Array>>;

void flatten(const std::string& name, const Value& value, NamedArrays& arrays) {
  if (!value.container) {
    arrays.emplace_back(name, value.tensor);
  } else if (value.container == Container::kMap) {
    arrays.emplace_back(name + ".keys", value.tensor);
    flatten(name + ".values", value.items[0], arrays);
  } else {
    for (size_t i = 0; i < value.items.size(); ++i) {
      flatten(value.container == Container::kSequence ? text_of(name, ".", i) : name, value.items[i], arrays);
    }
  }
}

// An output's name may be any text, "../x" included. `taken` is in lower case, as some file systems are.
std::string file_name_for(const std::string& output, std::set<std::string>& taken) {
  constexpr size_t kLongest = 120;
  std::string stem = output.empty() ? "output" : output.substr(0, kLongest);
  const bool keep_unicode = printable(stem) == stem;
  for (char& c : stem) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= 0x80 ? !keep_unicode : !std::isalnum(byte) && c != '.' && c != '-') c = '_';
  }
  if (stem[0] == '.' || stem[0] == '-') stem[0] = '_';
  for (int copy = 1;; ++copy) {
    const std::string name = copy == 1 ? stem + ".npy" : text_of(stem, "-", copy, ".npy");
    if (taken.insert(lower_case(name)).second) return name;
  }
}

std::string preview(const Array& array) {
  constexpr size_t kShown = 10;
  const size_t count = std::min(array.count(), kShown);
  std::vector<std::string> shown;
  std::string warning;
  if (array.type == Type::kString) {
    for (size_t i = 0; i < count; ++i) shown.push_back("\"" + array.strings[i] + "\"");
  } else if (convert::is_float(array.type)) {
    const std::vector<double> reals = array.to_reals();
    for (size_t i = 0; i < count; ++i) shown.push_back(text_of(reals[i]));
    const auto nonfinite = std::count_if(reals.begin(), reals.end(), [](double x) { return !std::isfinite(x); });
    if (nonfinite != 0) warning = text_of(" (", nonfinite, " not finite)");
  } else {
    const convert::Ints ints = array.to_ints();
    for (size_t i = 0; i < count; ++i) {
      shown.push_back(array.type == Type::kUInt64 ? text_of(static_cast<uint64_t>(ints[i])) : text_of(ints[i]));
    }
  }
  if (array.count() > count) shown.emplace_back("...");
  return joined(shown) + warning;
}

void show_outputs(const NamedArrays& arrays, const std::optional<std::string>& folder) {
  if (folder) make_folder(*folder);
  std::set<std::string> taken;
  for (const auto& [name, array] : arrays) {
    std::string heading = text_of(name, ": ", array.type, " ", array.dims);
    if (folder) {
      const std::string path = join_path(*folder, file_name_for(name, taken));
      write_file(path, convert::write_npy(array));
      heading += " -> " + path;
    }
    print_line(heading);
    if (array.count() != 0) print_line("  " + preview(array));
  }
}

int run(const Arguments& arguments) {
  const std::vector<std::string>& operands = arguments.operands();
  if (operands.empty()) wrong_usage("MODEL is missing");
  const auto session = open_model(operands[0], arguments);

  const std::vector<Port> ports = input_ports(session->model());
  std::set<std::string> notes;
  InputSet inputs(ports, notes);
  for (const std::string& operand : std::span(operands).subspan(1)) inputs.add_operand(operand);
  std::vector<Parts> parts;
  for (const Value& value : inputs.values()) parts.push_back(to_parts(value, ports[parts.size()]));
  for (const std::string& note : notes) print_note(note);

  const bool traces = arguments.has("--trace-nonfinite");
  if (traces && uses_board(arguments)) wrong_usage("--trace-nonfinite runs on this machine, not on a board");
  Emulator emulator;
  const auto device = open_device(*session, arguments, emulator);
  const std::vector<Parts> results =
      device ? device->run(parts) : (traces ? run_traced(*session, parts) : session->run(parts));
  const std::vector<Port> outputs = output_ports(session->model());
  NamedArrays arrays;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Value value = from_parts(results[i], outputs[i]);
    if (value.container && value.items.empty()) print_line(outputs[i].name + ": empty");
    flatten(outputs[i].name, value, arrays);
  }
  show_outputs(arrays, arguments.value("-o"));
  return 0;
}

}  // namespace

Command run_command() {
  const OptionList own = {{"-o", "DIR", "write each output there as NAME.npy"},
                          {"--trace-nonfinite", nullptr, "name the first node that makes a NaN or an infinity"}};
  return {"run", "MODEL NAME=FILE.npy... [options]", "Runs a model on NumPy (.npy, .npz) or TensorProto (.pb) files",
          own + conversion_option_list() + runtime_option_list() + board_option_list(), run};
}

}  // namespace mote::cli
