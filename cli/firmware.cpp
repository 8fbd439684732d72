// mote firmware: an image for a board, or a library for the user's own firmware.
#include <algorithm>
#include <cctype>

#include "cli/board.h"
#include "cli/model.h"
#include "cli/text.h"
#include "firmware/library.h"

namespace mote::cli {
namespace {

void refuse_options(const Arguments& arguments, std::initializer_list<const char*> options, const char* reason) {
  for (const char* option : options) {
    if (arguments.has(option)) wrong_usage(option, " ", reason);
  }
}

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// As one word of Tcl, or of a POSIX shell: both take any character but a line break literally after a backslash.
std::string escaped(const std::string& text) {
  if (text.find_first_of("\r\n") != std::string::npos) fail("a path for OpenOCD cannot hold a line break");
  std::string word;
  for (const char c : text) {
    const bool is_plain =
        is_word_character(c) || c == '/' || c == '.' || c == '-' || static_cast<unsigned char>(c) >= 0x80;
    word += is_plain ? std::string(1, c) : std::string{'\\', c};
  }
  return word;
}

std::string openocd_script(const Board& board) {
  const std::string script = join_path(board.folder, "openocd.cfg");
  if (!is_file(script)) fail(board.name, " cannot be flashed: there is no openocd.cfg in ", board.folder);
  return script;
}

void flash(const Board& board, const std::string& elf, bool dry_run) {
  // OpenOCD would read the argument of -f as Tcl too.
  const CommandLine command = {"openocd", "-c", "source " + escaped(openocd_script(board)), "-c",
                               "mote_program " + escaped(elf)};
  if (!dry_run) {
    run_tool(command);
    print_line("flashed " + board.name + ", which now answers on its UART at 115200 baud");
    return;
  }
  std::string line;
  for (const std::string& word : command) line += (line.empty() ? "" : " ") + escaped(word);
  print_line(line);
}

void print_sizes(const Image& image) {
  const Board& board = image.board();
  const auto row = [](const char* memory, uint64_t used, uint64_t available, const std::string& parts) {
    return std::vector<std::string>{memory, text_of(used, " of ", available, " bytes"),
                                    percent(static_cast<double>(used), static_cast<double>(available)), parts};
  };
  const std::string arena = image.obstacle() ? "the rest is the arena" : text_of("arena ", image.arena_bytes());
  print_table({row("flash", image.flash_bytes(), board.flash.bytes,
                   text_of("model ", image.model_bytes(), ", code ", image.flash_bytes() - image.model_bytes())),
               row("RAM", image.ram_bytes(), board.ram.bytes,
                   text_of("stack ", image.stack_bytes(), ", variables ", image.static_bytes(), ", ", arena))},
              "lrrl");
  if (image.obstacle()) print_note("the image plans its memory as it runs, since " + *image.obstacle());
}

int build_image(const Arguments& arguments) {
  refuse_options(arguments, {"--cpu", "--float-abi", "--name"}, "goes with --library");
  const bool emulates = arguments.has("--emulate");
  const bool flashes = arguments.has("--flash");
  const bool dry_run = arguments.has("--dry-run");
  if (emulates && flashes) wrong_usage("give --emulate or --flash, not both");
  if (dry_run && !flashes) wrong_usage("--dry-run goes with --flash");
  // With --emulate, inputs may follow.
  const std::string& model = emulates ? arguments.operands()[0] : arguments.only_operand("MODEL");
  const std::string folder = arguments.required("--output");
  const std::optional<Board> board = chosen_board(arguments);
  if (!board) wrong_usage("--board is missing");
  if (flashes) openocd_script(*board);
  if (flashes && !dry_run) require_tool("openocd");

  const auto session = open_model(model, arguments);
  const Image image = about(model, [&] { return Image(*board, *session); });
  const convert::Bytes binary = image.converted_to("binary");
  const convert::Bytes hex = image.converted_to("ihex");
  const std::string stem = join_path(folder, "firmware");
  make_folder(folder);
  write_file(stem + ".elf", read_file(image.elf()));
  write_file(stem + ".bin", binary);
  write_file(stem + ".hex", hex);
  print_line(text_of("wrote ", stem, ".elf, .bin and .hex for ", board->name));
  print_sizes(image);

  if (flashes) flash(*board, real_path(stem + ".elf"), dry_run);
  if (emulates) {
    Device device(image, *session);
    const Device::Usage& usage = run_example(device, *session, arguments);
    print_line(text_of("ran in QEMU: ", usage.count, " instructions, ", usage.stack_bytes, " bytes of stack and ",
                       usage.arena_bytes, " of arena"));
  }
  return 0;
}

// After the file, or after the folder of a file that is only called "model".
std::string identifier_for(const std::string& path) {
  std::string name = name_of_file(path);
  name.erase(std::min(name.rfind('.'), name.size()));
  if (name == "model") name = name_of_file(real_path(folder_of(path)));
  std::replace_if(name.begin(), name.end(), [](char c) { return !is_word_character(c); }, '_');
  return lower_case(name);
}

int build_library(const Arguments& arguments) {
  refuse_options(arguments, {"--emulate", "--flash", "--dry-run"}, "is for an image, not for --library");
  if (arguments.has("--board")) refuse_options(arguments, {"--cpu", "--float-abi"}, "is decided by --board");
  const std::string folder = arguments.required("--output");
  const std::optional<Processor> processor = chosen_processor(arguments);
  if (!processor) wrong_usage("--cpu is missing");
  const std::string name = arguments.value("--name").value_or("model");
  if (name.empty() || std::isalpha(static_cast<unsigned char>(name[0])) == 0 ||
      !std::all_of(name.begin(), name.end(), is_word_character)) {
    wrong_usage("--name must be a letter and then letters, digits and underscores, not \"", name, "\"");
  }

  std::vector<LibraryModel> models;
  for (const std::string& path : arguments.operands()) {
    auto session = open_model(path, arguments);
    const std::string prefix = arguments.operands().size() == 1 ? name : name + "_" + identifier_for(path);
    if (std::any_of(models.begin(), models.end(), [&](const LibraryModel& other) { return other.prefix == prefix; })) {
      fail("two of the models would both be called ", prefix, ": rename one of the files");
    }
    auto planned = about(path, [&] { return make_fixed_plan(*session, Labels::kApart); });
    if (const auto* obstacle = std::get_if<std::string>(&planned)) {
      fail(path, ": a library needs its memory planned beforehand, but ", *obstacle,
           ". Such a model runs through <mote/mote.h>");
    }
    models.push_back({prefix, std::get<FixedPlan>(std::move(planned)), std::move(session)});
  }
  for (const auto& [file, contents] : make_library(name, models, *processor)) {
    const std::string path = join_path(folder, file);
    make_folder(folder_of(path));
    write_file(path, contents);
  }
  print_line(text_of("wrote a library for ", processor->name, ": see ", join_path(folder, "src/" + name + ".h")));
  for (const LibraryModel& model : models) {
    print_line(text_of(model.prefix, "_run: ", model.plan.data.size(), " bytes of weights, an arena of ",
                       model.plan.arena_bytes));
  }
  return 0;
}

int firmware(const Arguments& arguments) {
  if (arguments.operands().empty()) wrong_usage("MODEL is missing");
  return arguments.has("--library") ? build_library(arguments) : build_image(arguments);
}

}  // namespace

Command firmware_command() {
  const OptionList own = {
      {"--output", "DIR", "the folder to write"},
      {"--board", "NAME|DIR", "one of mote's boards, or the folder of your own"},
      {"--emulate", nullptr, "run the image once in QEMU, on any NAME=FILE.npy that follow MODEL"},
      {"--flash", nullptr, "program the board with OpenOCD"},
      {"--dry-run", nullptr, "print OpenOCD's command instead"},
      {"--library", nullptr, "write a library for your own firmware, of one or more models"},
      {"--cpu", "NAME", "the library's processor, such as cortex-m4 or rv32imac"},
      {"--float-abi", "soft|softfp|hard", "the library's; by default hard, if the processor can have a float unit"},
      {"--name", "PREFIX", "what the library's names start with; by default, model"},
      {"--flush-subnormals", nullptr, "use Helium for float32, although it flushes subnormals to zero"},
  };
  return {"firmware", "MODEL (--board B | --library --cpu C) -o DIR [options]",
          "Builds an image for a microcontroller, or a library for your own firmware",
          own + conversion_option_list() + runtime_option_list(), firmware};
}

}  // namespace mote::cli
