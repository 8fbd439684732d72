// mote firmware: an image for a board, or a library for the user's own firmware.
#include <algorithm>
#include <cctype>
#include <filesystem>

#include "cli/board.h"
#include "cli/model.h"
#include "cli/text.h"
#include "firmware/fixed_state.h"
#include "firmware/library.h"
#include "firmware/programmer.h"

namespace mote::cli {
namespace {

void refuse_options(const Arguments& arguments, std::initializer_list<const char*> options, const char* reason) {
  for (const char* option : options) {
    if (arguments.has(option)) wrong_usage(option, " ", reason);
  }
}

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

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
  refuse_options(arguments, {"--cpu", "--float-abi", "--name", "--replaceable"}, "goes with --library");
  const bool emulates = arguments.has("--emulate");
  const bool flashes = arguments.has("--flash");
  if (emulates && flashes) wrong_usage("give --emulate or --flash, not both");
  if (!flashes) refuse_options(arguments, {"--dry-run", "--port"}, "goes with --flash");
  // With --emulate, inputs may follow.
  const std::string& model = emulates ? arguments.operands()[0] : arguments.only_operand("MODEL");
  const std::string folder = arguments.required("-o");
  const std::optional<Board> board = chosen_board(arguments);
  if (!board) wrong_usage("--board is missing");
  const std::string stem = join_path(folder, "firmware");
  const FlashRequest request = {stem, arguments.value("--port"), arguments.has("--dry-run")};
  if (flashes) check_can_flash(*board, request);

  const auto session = open_model(model, arguments);
  const Image image = about(model, [&] { return Image(*board, *session); });
  const convert::Bytes binary = image.converted_to("binary");
  const convert::Bytes hex = image.converted_to("ihex");
  make_folder(folder);
  write_file(stem + ".elf", read_file(image.elf()));
  write_file(stem + ".bin", binary);
  write_file(stem + ".hex", hex);
  if (board->uf2) write_file(stem + ".uf2", to_uf2(*board, binary));
  print_line(text_of("wrote ", stem, ".elf, .bin", board->uf2 ? ", .hex and .uf2" : " and .hex", " for ", board->name));
  print_sizes(image);

  if (flashes) print_line(flash(*board, request));
  if (emulates) {
    Emulator emulator;
    Device device(image, *session, emulator);
    const Device::Usage& usage = run_example(device, *session, arguments);
    print_line(text_of("ran in ", emulator_of(*board).title, ": ", usage.count, " ", device.unit(), ", ",
                       usage.stack_bytes, " bytes of stack and ", usage.arena_bytes, " of arena"));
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

// Arduino would link one of these, with a header that may no longer describe it.
void note_other_archives(const std::string& folder, const std::string& name,
                         const std::map<std::string, std::string>& written) {
  namespace fs = std::filesystem;
  std::vector<std::string> others;
  for (const auto& entry : fs::recursive_directory_iterator(join_path(folder, "src"))) {
    const std::string file = entry.path().lexically_relative(folder).string();
    if (name_of_file(file) == "lib" + name + ".a" && !written.contains(file)) others.push_back(file);
  }
  std::ranges::sort(others);
  if (!others.empty()) print_note("these are from earlier: delete them if the model has changed: " + joined(others));
}

int build_library(const Arguments& arguments) {
  refuse_options(arguments, {"--emulate", "--flash", "--dry-run", "--port"}, "is for an image, not for --library");
  if (arguments.has("--board")) refuse_options(arguments, {"--cpu", "--float-abi"}, "is decided by --board");
  const std::string folder = arguments.required("-o");
  const std::optional<Processor> processor = chosen_processor(arguments);
  if (!processor) wrong_usage("--cpu is missing");
  const std::string name = arguments.value("--name").value_or("model");
  if (name.empty() || std::isalpha(static_cast<unsigned char>(name[0])) == 0 ||
      !std::all_of(name.begin(), name.end(), is_word_character)) {
    wrong_usage("--name must be a letter and then letters, digits and underscores, not \"", name, "\"");
  }

  const bool is_replaceable = arguments.has("--replaceable");
  convert::Options options = conversion_options(arguments);
  // Which channels are dead depends on the weights, and decides the shapes.
  if (is_replaceable) options.disabled_passes.insert("dead-channels");

  std::vector<LibraryModel> models;
  for (const std::string& path : arguments.operands()) {
    convert::Bytes file = load_model(path, arguments, options);
    auto session = about(path, [&] { return open_session(std::move(file), arguments); });
    const std::string prefix = arguments.operands().size() == 1 ? name : name + "_" + identifier_for(path);
    if (std::any_of(models.begin(), models.end(), [&](const LibraryModel& other) { return other.prefix == prefix; })) {
      fail("two of the models would both be called ", prefix, ": rename one of the files");
    }
    auto planned = about(path, [&] { return make_fixed_plan(*session, Labels::kApart); });
    if (const auto* obstacle = std::get_if<std::string>(&planned)) {
      fail(path, ": a library needs its memory planned beforehand, but ", *obstacle,
           ". Such a model runs through <mote/mote.h>");
    }
    models.push_back({prefix, std::get<FixedPlan>(std::move(planned)), std::move(session), is_replaceable});
  }
  std::vector<FixedPlan*> plans;
  plans.reserve(models.size());
  for (LibraryModel& model : models) plans.push_back(&model.plan);
  share_arena(plans);
  std::vector<Processor> processors = {*processor};
  // Arduino's cores for one processor differ in their ABI.
  if (!arguments.has("--float-abi") && processor->float_abi == "hard" && is_softfp_in_arduino(*processor)) {
    processors.push_back(find_processor(processor->name, "softfp", processor->flush_subnormals));
  }
  const std::map<std::string, std::string> files = make_library(name, models, processors);
  for (const auto& [file, contents] : files) {
    const std::string path = join_path(folder, file);
    make_folder(folder_of(path));
    write_file(path, contents);
  }
  note_other_archives(folder, name, files);
  print_line(text_of("wrote a library for ", processor->is_portable() ? "any processor" : processor->name, ": see ",
                     join_path(folder, "src/" + name + ".h")));
  for (const LibraryModel& model : models) {
    print_line(text_of(model.prefix, "_run: ", model.plan.data.size(), " bytes of weights, an arena of ",
                       model.plan.arena_bytes));
    if (is_replaceable) print_line("  their blob is " + join_path(folder, model.prefix + ".weights"));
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
      {"-o", "DIR", "the folder to write"},
      {"--board", "NAME|DIR", "one of mote's boards, or the folder of your own"},
      {"--emulate", nullptr, "run the image once in an emulator, on any NAME=FILE.npy that follow MODEL"},
      {"--flash", nullptr, "program the board, through its drive, boot loader or probe"},
      {"--port", "PATH", "the drive or serial port to flash, where it is not found by itself"},
      {"--dry-run", nullptr, "say what --flash would do instead"},
      {"--library", nullptr, "write a library for your own firmware, of one or more models"},
      {"--cpu", "NAME", "the library's processor, such as cortex-m4 or rv32imac; portable for sources only"},
      {"--float-abi", "soft|softfp|hard", "the library's; by default hard, if the processor can have a float unit"},
      {"--name", "PREFIX", "what the library's names start with; by default, model"},
      {"--replaceable", nullptr, "let the library run on a blob of retrained weights, and write this model's"},
      {"--flush-subnormals", nullptr, "use Helium for float32, although it flushes subnormals to zero"},
  };
  return {"firmware", "MODEL (--board B | --library --cpu C) -o DIR [options]",
          "Builds an image for a microcontroller, or a library for your own firmware",
          own + conversion_option_list() + runtime_option_list(), firmware};
}

}  // namespace mote::cli
