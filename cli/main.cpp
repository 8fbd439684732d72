#include <algorithm>
#include <cstdio>
#include <new>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "cli/command.h"
#include "cli/text.h"

namespace mote::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;

std::vector<Command> all_commands() {
  return {convert_command(), inspect_command(),  run_command(),   verify_command(),
          bench_command(),   firmware_command(), boards_command()};
}

void print_overview(FILE* stream) {
  std::fputs("usage: mote COMMAND ...\n\n", stream);
  for (const Command& command : all_commands()) std::fprintf(stream, "  %-10s%s\n", command.name, command.summary);
  std::fprintf(stream, "  %-10s%s\n", "trim", "Writes a web runtime with only the kernels that some models need");
  std::fputs("\nMODEL is a .mote, .onnx or .ort file. `mote COMMAND --help` lists a command's options.\n", stream);
}

void print_help(const Command& command) {
  std::printf("usage: mote %s %s\n\n%s.\n\n", command.name, command.usage, command.summary);
  for (const Option& option : command.options) {
    const std::string spelling = text_of(option.name, " ", option.value ? option.value : "");
    std::printf("  %-27s %s%s\n", spelling.c_str(), option.help, option.repeats ? " (repeatable)" : "");
  }
}

bool asks_for_help(const std::string& word) { return word == "--help" || word == "-h"; }

int run(const Command& command, const std::vector<std::string>& words) {
  if (std::any_of(words.begin(), words.end(), asks_for_help)) {
    print_help(command);
    return 0;
  }
  try {
    return command.run(Arguments(words, command.options));
  } catch (const UsageError& error) {
    std::fprintf(stderr, "mote %s: %s\nusage: mote %s %s\n", command.name, error.what(), command.name, command.usage);
    return kWrongUsage;
  } catch (const std::bad_alloc&) {
    std::fprintf(stderr, "mote %s: out of memory\n", command.name);
  } catch (const std::exception& error) {
    std::fflush(stdout);
    std::fprintf(stderr, "mote %s: %s\n", command.name, printable(error.what()).c_str());
  }
  return kFailure;
}

int dispatch(const std::string& name, const std::vector<std::string>& words) {
  for (const Command& command : all_commands()) {
    if (name == command.name) return run(command, words);
  }
  if (name == "help" && !words.empty()) return dispatch(words[0], {"--help"});
  if (name == "help" || asks_for_help(name)) {
    print_overview(stdout);
    return 0;
  }
  if (name == "--version") {
    std::puts("mote " MOTE_PROJECT_VERSION);
    return 0;
  }
  if (name == "trim") {
    std::fputs("mote trim needs Node.js: run it from the mote-onnx package, as `npx mote trim`\n", stderr);
    return kWrongUsage;
  }
  if (!name.empty()) std::fprintf(stderr, "mote: there is no command \"%s\"\n", name.c_str());
  print_overview(stderr);
  return kWrongUsage;
}

}  // namespace
}  // namespace mote::cli

int main(int argc, char** argv) {
#ifdef __GLIBC__
  // Otherwise glibc keeps the weights that a conversion frees, and the process needs twice the memory.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
#endif
  const int status = mote::cli::dispatch(argc > 1 ? argv[1] : "", {argv + std::min(argc, 2), argv + argc});
  if (std::fflush(stdout) == 0 && !std::ferror(stdout)) return status;
  std::fputs("mote: cannot write to standard output\n", stderr);
  return mote::cli::kFailure;
}
