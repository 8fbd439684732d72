// A subcommand, and its parsed arguments. main.cpp lists the subcommands.
#pragma once

#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "firmware/host/messages.h"

namespace mote::cli {

// Files, messages and boards.
using namespace firmware;

// The command line is wrong: exit status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Pieces>
[[noreturn]] void wrong_usage(const Pieces&... pieces) {
  throw UsageError(text_of(pieces...));
}

struct Option {
  // With its dashes: "--shape".
  const char* name;
  // What --help calls the value; null for a switch.
  const char* value;
  const char* help;
  bool repeats = false;
};
using OptionList = std::vector<Option>;

// Joins lists of options.
OptionList operator+(OptionList first, const OptionList& second);

class Arguments {
 public:
  // Throws UsageError. A value follows its option as the next word, or after "=".
  Arguments(const std::vector<std::string>& words, const OptionList& options);

  // The words that are not options.
  const std::vector<std::string>& operands() const { return operands_; }
  // The only operand, which the usage line calls `name`.
  const std::string& only_operand(const char* name) const;

  bool has(const std::string& option) const { return values_.contains(option); }
  std::optional<std::string> value(const std::string& option) const;
  std::string required(const std::string& option) const;
  std::vector<std::string> values(const std::string& option) const;
  // A whole number in [least, most].
  std::optional<int64_t> integer(const std::string& option, int64_t least, int64_t most) const;

  // As if the option had been given once, with this value.
  Arguments with(const std::string& option, const std::string& value) const;

 private:
  std::vector<std::string> operands_;
  std::map<std::string, std::vector<std::string>> values_;
};

// Throws UsageError, saying that `what` must be a whole number in [least, most].
int64_t parse_integer(const std::string& text, const std::string& what, int64_t least, int64_t most);

struct Command {
  const char* name;
  // What follows the name on the usage line.
  const char* usage;
  const char* summary;
  OptionList options;
  // Returns the exit status.
  int (*run)(const Arguments& arguments);
};

Command bench_command();
Command boards_command();
Command convert_command();
Command firmware_command();
Command inspect_command();
Command run_command();
Command verify_command();

}  // namespace mote::cli
