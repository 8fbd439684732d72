// mote verify: runs cases in the layout of ONNX's backend tests.
#include <algorithm>
#include <cstdio>

#include "cli/board.h"
#include "cli/data/test_case.h"
#include "cli/model.h"
#include "cli/text.h"
#include "firmware/host/files.h"

namespace mote::cli {
namespace {

// Runs a model somewhere, given the parts of each input.
using Runner = std::function<std::vector<Parts>(const std::vector<Parts>&)>;

// One name a line; "#" starts a comment.
std::set<std::string> read_skipped(const std::string& path) {
  constexpr const char* kSpace = " \t\r";
  const convert::Bytes file = read_file(path);
  std::string text(file.begin(), file.end());
  if (text.find('\0') != std::string::npos) fail(path, " is not UTF-8 text");
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  std::set<std::string> names;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    end = std::min(text.find_first_of("\r\n", begin), text.size());
    std::string name = text.substr(begin, end - begin);
    name.erase(std::min(name.find('#'), name.size()));
    name.erase(name.find_last_not_of(kSpace) + 1);
    names.insert(name.erase(0, name.find_first_not_of(kSpace)));
  }
  return names;
}

void check_data_set(const std::string& data_set, const mote_model* model, const Runner& run, const CaseRules& rules) {
  const std::vector<Port> inputs = input_ports(model);
  const std::vector<Port> outputs = output_ports(model);
  const auto given = read_values(data_set, "input", inputs);
  const auto expected = read_values(data_set, "output", outputs);
  if (std::none_of(expected.begin(), expected.end(), [](const auto& value) { return value.has_value(); })) {
    fail("there are no expected outputs");
  }
  std::vector<Parts> parts;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool may_be_left_out = inputs[i].is_state || inputs[i].outermost() == convert::Container::kOptional;
    if (!given[i] && !may_be_left_out) fail("input_", i, ".pb is missing");
    parts.push_back(to_parts(given[i].value_or(Value{.container = convert::Container::kOptional}), inputs[i]));
  }
  const std::vector<Parts> results = run(parts);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!expected[i]) continue;
    if (const auto difference = find_difference(from_parts(results[i], outputs[i]), *expected[i], rules.tolerance)) {
      fail("output \"", outputs[i].name, "\" ", *difference);
    }
  }
}

void check_refusal(const std::string& path, const Arguments& arguments, const std::vector<std::string>& mentions) {
  try {
    open_model(path, arguments);
  } catch (const convert::Error& error) {
    // The folder's own name must not count as a mention.
    std::string message = error.what();
    if (message.starts_with(path + ": ")) message.erase(0, path.size() + 2);
    for (const std::string& word : mentions) {
      if (lower_case(message).find(lower_case(word)) == std::string::npos) {
        fail("the refusal does not mention \"", word, "\": ", message);
      }
    }
    return;
  }
  fail("the model should have been refused");
}

// Throws the reason for a failure.
void check_case(const std::string& folder, const Arguments& arguments, Emulator& emulator) {
  const std::optional<std::string> path = model_of_case(folder);
  if (!path) fail("there is no model.onnx");
  const CaseRules rules = read_rules(folder);
  if (rules.mentions) return check_refusal(*path, arguments, *rules.mentions);
  const std::vector<std::string> data_sets = find_data_sets(folder);
  if (data_sets.empty()) fail("there is no test_data_set_N folder");

  const auto session = open_model(*path, arguments);
  const auto device = open_device(*session, arguments, emulator);
  const Runner run = [&](const std::vector<Parts>& inputs) {
    return device ? device->run(inputs) : session->run(inputs);
  };
  for (const std::string& data_set : data_sets) {
    about(name_of_file(data_set), [&] { check_data_set(data_set, session->model(), run, rules); });
  }
}

void print_failure(const std::string& folder, std::string cause) {
  if (const auto path = model_of_case(folder); path && cause.starts_with(*path + ": "))
    cause.erase(0, path->size() + 2);
  std::replace(cause.begin(), cause.end(), '\n', ' ');
  print_line(text_of("FAIL ", folder, ": ", cause));
}

int verify(const Arguments& arguments) {
  if (arguments.operands().empty()) wrong_usage("CASE is missing");
  // A wrong name is one error, not one for each case.
  chosen_board(arguments);
  std::set<std::string> skipped;
  for (const std::string& path : arguments.values("--skip")) skipped.merge(read_skipped(path));
  std::vector<std::string> cases;
  for (const std::string& operand : arguments.operands()) {
    if (is_file(operand)) fail(operand, " is a file: give the folder that holds model.onnx and test_data_set_0");
    const std::vector<std::string> found = find_cases(operand);
    if (found.empty()) fail("there is no model.onnx in or under ", operand);
    cases.insert(cases.end(), found.begin(), found.end());
  }
  const size_t left_out = std::erase_if(cases, [&](const auto& path) { return skipped.contains(name_of_file(path)); });

  Emulator emulator;
  size_t failed = 0;
  for (const std::string& folder : cases) {
    if (arguments.has("--verbose")) print_line(folder);
    std::fflush(stdout);
    try {
      check_case(folder, arguments, emulator);
    } catch (const UsageError&) {
      throw;
    } catch (const std::exception& error) {
      print_failure(folder, error.what());
      ++failed;
    }
  }
  if (left_out != 0) print_line(text_of(left_out, " skipped"));
  print_line(text_of(cases.size() - failed, " passed, ", failed, " failed"));
  return failed == 0 && !cases.empty() ? 0 : 1;
}

}  // namespace

Command verify_command() {
  const OptionList own = {
      {"--skip", "FILE", "leave out the cases named in FILE, one a line", true},
      {"--verbose", nullptr, "name each case before running it"},
  };
  return {"verify", "CASE... [options]", "Checks models against folders in the layout of ONNX's backend tests",
          own + conversion_option_list() + runtime_option_list() + board_option_list(), verify};
}

}  // namespace mote::cli
