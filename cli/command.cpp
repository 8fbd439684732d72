#include "cli/command.h"

#include <algorithm>
#include <charconv>

namespace mote::cli {

OptionList operator+(OptionList first, const OptionList& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Arguments::Arguments(const std::vector<std::string>& words, const OptionList& options) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--") {
      operands_.insert(operands_.end(), word + 1, words.end());
      break;
    }
    if (word->size() < 2 || !word->starts_with('-')) {
      operands_.push_back(*word);
      continue;
    }

    const size_t equals = word->find('=');
    const std::string name = word->substr(0, equals);
    const auto option = std::find_if(options.begin(), options.end(), [&](const Option& o) { return name == o.name; });
    if (option == options.end()) wrong_usage("there is no option ", word->substr(0, equals));
    if (has(name) && !option->repeats) wrong_usage(name, " is given twice");

    std::string value;
    if (equals != std::string::npos) {
      if (!option->value) wrong_usage(name, " takes no value");
      value = word->substr(equals + 1);
    } else if (option->value) {
      if (++word == words.end() || word->starts_with("--")) wrong_usage(name, " needs a value: ", option->value);
      value = *word;
    }
    values_[name].push_back(value);
  }
  // By itself, --output is also the long spelling of -o.
  const bool writes = std::ranges::any_of(options, [](const Option& o) { return std::string_view(o.name) == "-o"; });
  if (writes && !has("-o") && values("--output").size() == 1) values_["-o"] = values_.extract("--output").mapped();
}

const std::string& Arguments::only_operand(const char* name) const {
  if (operands_.empty()) wrong_usage(name, " is missing");
  if (operands_.size() > 1) wrong_usage("expected one ", name, ", but \"", operands_[1], "\" follows it");
  return operands_[0];
}

std::optional<std::string> Arguments::value(const std::string& option) const {
  return has(option) ? std::optional(values_.at(option).back()) : std::nullopt;
}

Arguments Arguments::with(const std::string& option, const std::string& value) const {
  Arguments changed = *this;
  changed.values_[option] = {value};
  return changed;
}

std::string Arguments::required(const std::string& option) const {
  if (!has(option)) wrong_usage(option, " is missing");
  return values_.at(option).back();
}

std::vector<std::string> Arguments::values(const std::string& option) const {
  return has(option) ? values_.at(option) : std::vector<std::string>();
}

std::optional<int64_t> Arguments::integer(const std::string& option, int64_t least, int64_t most) const {
  return has(option) ? std::optional(parse_integer(required(option), option, least, most)) : std::nullopt;
}

int64_t parse_integer(const std::string& text, const std::string& what, int64_t least, int64_t most) {
  int64_t number = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (status != std::errc() || end != text.data() + text.size() || number < least || number > most) {
    wrong_usage(what, " must be a whole number from ", least, " to ", most, ", not \"", text, "\"");
  }
  return number;
}

}  // namespace mote::cli
