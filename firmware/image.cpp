#include "firmware/image.h"

#include <algorithm>
#include <cstdlib>

#include "firmware/bytes.h"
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

void check_fit(const Board& board, const Image::Needs& needs, const FixedPlan& plan) {
  constexpr size_t kMostListed = 5;
  const bool lacks_flash = needs.flash_bytes > board.flash.bytes;
  if (!lacks_flash && needs.ram_bytes <= board.ram.bytes) return;
  const std::vector<FixedPlan::Occupant>& occupants = lacks_flash ? plan.constants : plan.variables;
  std::string message =
      text_of("the model does not fit ", board.name, ": it needs ", needs.is_exact ? "" : "over ",
              lacks_flash ? needs.flash_bytes : needs.ram_bytes, " bytes of ", lacks_flash ? "flash" : "RAM",
              ", and the board has ", lacks_flash ? board.flash.bytes : board.ram.bytes);
  if (!occupants.empty()) message += ". The largest tensors:";
  for (const auto& [description, bytes] : std::span(occupants).first(std::min(occupants.size(), kMostListed))) {
    message += text_of("\n  ", bytes, " bytes: ", description);
  }
  throw Image::DoesNotFit(message, needs);
}

// CRC-32/MPEG-2, which is what the RP2040's boot ROM computes.
uint32_t boot_checksum(std::span<const uint8_t> bytes) {
  uint32_t sum = UINT32_MAX;
  for (const uint8_t byte : bytes) {
    sum ^= uint32_t{byte} << 24;
    for (int bit = 0; bit < 8; ++bit) sum = sum << 1 ^ (sum >> 31 != 0 ? 0x04c11db7 : 0);
  }
  return sum;
}

// From nm's lines of "ADDRESS TYPE NAME".
uint64_t address_of(const std::string& symbols, const std::string& name) {
  const size_t found = symbols.find(" " + name + "\n");
  if (found == std::string::npos) fail("the linker script does not define ", name);
  return std::strtoull(&symbols[symbols.rfind('\n', found) + 1], nullptr, 16);
}

}  // namespace

uint64_t room_for_arena(const Board& board) {
  constexpr uint64_t kStackAndVariables = 4096 + 512;
  return board.ram.bytes - std::min(board.ram.bytes, kStackAndVariables);
}

Image::Image(Board board, convert::Session& session)
    : board_(std::move(board)), elf_(join_path(folder_.path(), "firmware.elf")) {
  const auto planned = make_fixed_plan(session);
  const FixedPlan* plan = std::get_if<FixedPlan>(&planned);
  const FixedPlan none;
  const FixedPlan& contents = plan != nullptr ? *plan : none;
  if (plan == nullptr) obstacle_ = std::get<std::string>(planned);
  arena_bytes_ = contents.arena_bytes;
  stack_bytes_ = stack_bytes_for(plan);
  layers_ = contents.layers;

  // What is far too large is not worth compiling, just to learn the exact figure.
  const uint64_t weights = plan != nullptr ? plan->data.size() : session.file().size();
  if (weights > 2 * board_.flash.bytes || arena_bytes_ > INT32_MAX) {
    check_fit(board_, {weights, ram_bytes(), false}, contents);
  }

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
  check_fit(board_, {flash_bytes(), ram_bytes()}, contents);
  if (board_.boot_checksum_at) add_boot_checksum(static_cast<size_t>(*board_.boot_checksum_at));
}

// Into the ELF file, from which all other forms are made.
void Image::add_boot_checksum(size_t at) const {
  const convert::Bytes binary = converted_to("binary");
  convert::Bytes elf = read_file(elf_);
  convert::Bytes checksum;
  const std::span<const uint8_t> covered = std::span(binary).first(std::min(at, binary.size()));
  append_word(checksum, boot_checksum(covered));
  convert::Bytes unfilled(covered.begin(), covered.end());
  append_word(unfilled, 0);
  const auto found = std::ranges::search(elf, unfilled);
  if (found.empty() || covered.size() != at) fail(board_.name, " leaves no zero word for its boot checksum at ", at);
  std::ranges::copy_backward(checksum, found.end());
  write_file(elf_, elf);
}

Image::Sizes Image::link(std::vector<Object> objects, const std::string& elf) {
  const Processor& processor = board_.processor;
  objects.push_back(
      compiler_->compile(text_of("embedded/firmware/start_", processor.is_riscv ? "riscv" : "cortex_m", ".cpp")));
  objects.push_back(compiler_->compile(join_path(board_.folder, "board.cpp")));

  const std::string own_script = join_path(board_.folder, "link.ld");
  CommandLine command = processor.link_flags();
  command.insert(command.begin(), processor.tool("gcc"));
  for (const auto& [name, value] : {std::pair{"flash_origin", board_.flash.origin},
                                    {"ram_origin", board_.ram.origin},
                                    {"ram_end", board_.ram.origin + board_.ram.bytes},
                                    {"stack_bytes", stack_bytes()}}) {
    command.push_back(text_of("-Wl,--defsym=mote_", name, "=", value));
  }
  command.insert(command.end(),
                 {"-nostdlib", "-Wl,--entry=mote_power_on,--gc-sections,--no-check-sections,--nmagic", "-o", elf, "-T",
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
