#include "cli/data/test_case.h"

#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "firmware/host/files.h"

namespace mote::cli {

std::optional<std::string> model_of_case(const std::string& folder) {
  for (const char* name : {"model.onnx", "model.ort", "model.mote"}) {
    if (is_file(join_path(folder, name))) return join_path(folder, name);
  }
  return std::nullopt;
}

std::vector<std::string> find_cases(const std::string& folder) {
  // A folder with data but no model is a case that fails, not one to pass over.
  if (model_of_case(folder) || !find_data_sets(folder).empty()) return {folder};
  std::vector<std::string> cases;
  for (const std::string& name : list_folder(folder)) {
    if (!is_folder(join_path(folder, name))) continue;
    for (std::string& found : find_cases(join_path(folder, name))) cases.push_back(std::move(found));
  }
  return cases;
}

CaseRules read_rules(const std::string& folder) {
  const std::string path = join_path(folder, "data.json");
  CaseRules rules;
  if (!is_file(path)) return rules;
  std::string where;
  try {
    const convert::Bytes file = read_file(path);
    const auto json = nlohmann::json::parse(std::string(file.begin(), file.end()));
    const auto read = [&]<typename T>(const char* key, const T& usual) {
      where = std::string("\"") + key + "\": ";
      return json.value(key, usual);
    };
    const Tolerance usual;
    rules.tolerance = {read("rtol", usual.rtol), read("atol", usual.atol), read("exact", false)};
    const bool judges_elements = json.contains("rtol") || json.contains("atol") || rules.tolerance.exact;
    if (!judges_elements) rules.tolerance.relative_rms = read("relative_rms", 0.0);
    if (json.contains("mentions")) rules.mentions = read("mentions", std::vector<std::string>());
  } catch (const nlohmann::json::exception& error) {
    const std::string message = error.what();
    fail("data.json: ", where, message.substr(message.find("] ") + 2));
  }
  if (rules.tolerance.rtol < 0 || rules.tolerance.atol < 0) fail("data.json: rtol and atol must not be negative");
  return rules;
}

std::vector<std::string> find_data_sets(const std::string& folder) {
  std::vector<std::string> sets;
  for (const std::string& name : list_folder(folder)) {
    const std::string path = join_path(folder, name);
    if (name.starts_with("test_data_set_") && is_folder(path)) sets.push_back(path);
  }
  return sets;
}

std::vector<std::optional<Value>> read_values(const std::string& data_set, const char* stem,
                                              const std::vector<Port>& ports) {
  const auto file_name = [&](size_t index) { return text_of(stem, "_", index, ".pb"); };
  if (is_file(join_path(data_set, file_name(ports.size())))) {
    fail("there is a file ", file_name(ports.size()), ", but the model has only ", ports.size(), " of them");
  }
  std::vector<std::optional<Value>> values(ports.size());
  for (size_t index = 0; index < ports.size(); ++index) {
    const std::string path = join_path(data_set, file_name(index));
    if (!is_file(path)) continue;
    values[index] =
        about(file_name(index), [&] { return convert::read_onnx_value(read_file(path), ports[index].outermost()); });
  }
  return values;
}

}  // namespace mote::cli
