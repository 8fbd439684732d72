#include "cli/data/samples.h"

#include <algorithm>

#include "cli/command.h"
#include "cli/data/inputs.h"
#include "cli/text.h"
#include "firmware/host/files.h"

namespace mote::cli {
namespace {

bool is_sample_file(const std::string& name) {
  const std::string extension = lower_case(name.substr(std::min(name.rfind('.'), name.size())));
  return extension == ".npy" || extension == ".npz" || extension == ".pb";
}

void add_folder(InputSet& inputs, const std::string& folder, const std::vector<Port>& ports) {
  for (size_t index = 0; index < ports.size(); ++index) {
    for (const std::string& name : {ports[index].name + ".npy", text_of("input_", index, ".pb")}) {
      if (is_file(folder + "/" + name)) inputs.add_file(ports[index].name, folder + "/" + name);
    }
  }
}

}  // namespace

std::vector<convert::Sample> read_samples(const std::string& folder, const convert::OnnxModel& model,
                                          const convert::Options& options) {
  const std::vector<Port> ports = input_ports(model);
  std::vector<convert::Sample> samples;
  std::set<std::string> notes;
  std::vector<std::string> ignored;
  for (const std::string& name : list_folder(folder)) {
    const std::string path = join_path(folder, name);
    // What file managers and archivers leave behind.
    if (name.starts_with('.') || name == "__MACOSX") continue;
    InputSet inputs(ports, notes, InputSet::WholeNumbers::kNotFloats);
    if (is_folder(path)) {
      add_folder(inputs, path, ports);
    } else if (is_sample_file(name)) {
      inputs.add_file(path);
    } else {
      ignored.push_back(name);
      continue;
    }
    for (const Port& port : ports) {
      if (options.values.contains(port.name)) inputs.leave_out(port);
    }
    const std::vector<Value> values = about(path, [&] { return inputs.values(); });
    convert::Sample& sample = samples.emplace_back(path);
    for (size_t i = 0; i < ports.size(); ++i) {
      if (options.values.contains(ports[i].name)) continue;
      if (values[i].container)
        fail("calibration takes tensors, and \"", ports[i].name, "\" is ", describe(ports[i].type));
      sample.inputs[ports[i].name] = values[i].tensor;
    }
  }
  if (samples.empty()) fail("there are no samples in ", folder, ": it needs .npy, .npz or .pb files");
  if (!ignored.empty())
    print_note(text_of("files that are not samples were left out: ", ignored.size(), ", such as ", ignored[0]));
  for (const std::string& note : notes) print_note(note);
  return samples;
}

}  // namespace mote::cli
