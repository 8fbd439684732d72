#include "firmware/image.h"

#include <algorithm>
#include <cstdlib>

#include "firmware/generate.h"
#include "firmware/host/messages.h"

namespace mote::firmware {
namespace {

// Ample for the deepest kernels of each kind. Every run checks that some was left.
uint64_t stack_bytes_for(const FixedPlan* plan) {
  if (plan == nullptr) return 6144;
  const auto is_integer = [](const plan::TensorEntry& tensor) { return !convert::is_float(tensor.type); };
  return std::all_of(plan->tensors.begin(), plan->tensors.end(), is_integer) ? 2048 : 4096;
}

[[noreturn]] void refuse(const Board& board, const char* memory, const std::string& needed, uint64_t available,
                         const std::vector<FixedPlan::Occupant>& occupants) {
  constexpr size_t kMostListed = 5;
  std::string message = text_of("the model does not fit ", board.name, ": it needs ", needed, " bytes of ", memory,
                                ", and the board has ", available);
  if (!occupants.empty()) message += ". The largest tensors:";
  for (const auto& [description, bytes] : std::span(occupants).first(std::min(occupants.size(), kMostListed))) {
    message += text_of("\n  ", bytes, " bytes: ", description);
  }
  fail(message);
}

// From nm's lines of "ADDRESS TYPE NAME".
uint64_t address_of(const std::string& symbols, const std::string& name) {
  const size_t found = symbols.find(" " + name + "\n");
  if (found == std::string::npos) fail("the linker script does not define ", name);
  return std::strtoull(&symbols[symbols.rfind('\n', found) + 1], nullptr, 16);
}

}  // namespace

Image::Image(Board board, convert::Session& session)
    : board_(std::move(board)), elf_(join_path(folder_.path(), "firmware.elf")) {
  const auto planned = make_fixed_plan(session);
  const FixedPlan* plan = std::get_if<FixedPlan>(&planned);
  const FixedPlan none;
  const FixedPlan& contents = plan != nullptr ? *plan : none;
  if (plan == nullptr) obstacle_ = std::get<std::string>(planned);
  arena_bytes_ = contents.arena_bytes;
  stack_bytes_ = stack_bytes_for(plan);

  // What is far too large is not worth compiling, just to learn the exact figure.
  const uint64_t weights = plan != nullptr ? plan->data.size() : session.file().size();
  if (weights > 2 * board_.flash.bytes) {
    refuse(board_, "flash", text_of("over ", weights), board_.flash.bytes, contents.constants);
  }
  if (arena_bytes_ > INT32_MAX)
    refuse(board_, "RAM", text_of("over ", arena_bytes_), board_.ram.bytes, contents.variables);

  compiler_.emplace(board_.processor, plan != nullptr);
  const std::string source = join_path(folder_.path(), "image.cpp");
  write_file(source, plan != nullptr ? fixed_image_source(*plan, session) : complete_image_source(session));
  if (plan == nullptr) write_file(join_path(folder_.path(), "image_slots.def"), slot_list(session));
  std::vector<Object> objects = {compiler_->compile_once(source)};
  for (const char* name : {"server", "memory", plan != nullptr ? "engine_fixed" : "engine_complete"}) {
    objects.push_back(compiler_->compile(text_of("embedded/firmware/", name, ".cpp")));
  }
  if (plan != nullptr) objects.push_back(compiler_->compile("embedded/plan/executor.cpp"));
  compiler_->complete(objects);
  sizes_ = link(std::move(objects), elf_);

  if (flash_bytes() > board_.flash.bytes) {
    refuse(board_, "flash", text_of(flash_bytes()), board_.flash.bytes, contents.constants);
  }
  if (ram_bytes() > board_.ram.bytes) refuse(board_, "RAM", text_of(ram_bytes()), board_.ram.bytes, contents.variables);
}

Image::Sizes Image::link(std::vector<Object> objects, const std::string& elf) {
  const Processor& processor = board_.processor;
  objects.push_back(
      compiler_->compile(text_of("embedded/firmware/start_", processor.is_riscv ? "riscv" : "cortex_m", ".cpp")));
  objects.push_back(compiler_->compile(join_path(board_.folder, "board.cpp")));

  const std::string own_script = join_path(board_.folder, "link.ld");
  CommandLine command = processor.flags();
  command.insert(command.begin(), processor.tool("gcc"));
  for (const auto& [name, value] : {std::pair{"flash_origin", board_.flash.origin},
                                    {"ram_origin", board_.ram.origin},
                                    {"ram_end", board_.ram.origin + board_.ram.bytes},
                                    {"stack_bytes", stack_bytes()}}) {
    command.push_back(text_of("-Wl,--defsym=mote_", name, "=", value));
  }
  command.insert(command.end(),
                 {"-nostdlib", "-Wl,--gc-sections,--no-check-sections,--nmagic", "-o", elf, "-T",
                  is_file(own_script) ? own_script : join_path(source_folder(), "embedded/firmware/link.ld")});
  for (const Object& object : objects) command.push_back(object.path);
  command.emplace_back("-lgcc");
  run_tool(command);

  const std::string symbols = run_tool({processor.tool("nm"), elf});
  return {.flash = address_of(symbols, "mote_flash_end") - board_.flash.origin,
          .model = address_of(symbols, "mote_model_end") - address_of(symbols, "mote_model_begin"),
          .statics = address_of(symbols, "mote_arena_begin") - address_of(symbols, "mote_stack_end")};
}

uint64_t Image::runtime_flash_bytes() {
  const Sizes empty = link({compiler_->compile("embedded/firmware/empty.cpp")}, join_path(folder_.path(), "empty.elf"));
  return sizes_.flash - sizes_.model - empty.flash;
}

convert::Bytes Image::converted_to(const std::string& format) const {
  const std::string path = join_path(folder_.path(), format);
  run_tool({board_.processor.tool("objcopy"), "-O", format, elf_, path});
  return read_file(path);
}

}  // namespace mote::firmware
