#include "firmware/board.h"

#include <algorithm>

#include "firmware/emulator.h"
#include "firmware/host/files.h"
#include "firmware/settings.h"

namespace mote::firmware {
namespace {

std::string own_folder(const std::string& name) { return join_path(source_folder(), "embedded/boards/" + name); }

bool is_board(const std::string& folder) { return is_file(join_path(folder, "board.json")); }

std::string find_folder(const std::string& name) {
  const std::vector<std::string> names = board_names();
  if (std::ranges::find(names, name) != names.end()) return own_folder(name);
  if (is_board(name)) return real_path(name);
  fail("there is no board \"", name, "\". Give a folder that holds board.json, or one of: ", joined(names));
}

Processor read_processor(const Settings& settings, bool flush_subnormals) {
  const std::string cpu = settings.text("cpu");
  const auto find = [&](const char* key, const std::optional<std::string>& float_abi) {
    return about(settings.place_of(key), [&] { return find_processor(cpu, float_abi, flush_subnormals); });
  };
  const Processor usual = find("cpu", std::nullopt);
  if (usual.is_portable()) settings.refuse("cpu", "a processor that mote can compile for");
  return settings.has("float_abi") ? find("float_abi", settings.text("float_abi")) : usual;
}

Board::Memory read_memory(const Settings& settings, const char* key) {
  constexpr uint64_t kAddressSpace = uint64_t{1} << 32;
  const Settings region = settings.object(key, {"origin", "bytes"});
  const Board::Memory memory = {region.hexadecimal("origin"), region.whole_number("bytes")};
  if (memory.origin % 16 != 0) region.refuse("origin", "a multiple of 16");
  if (memory.bytes >= kAddressSpace - memory.origin) region.refuse("bytes", "few enough to end below 4 GiB");
  return memory;
}

void read_emulator(const Settings& settings, Board& board) {
  if (settings.has("emulator")) {
    const std::vector<std::string> names = emulator_names();
    board.emulator = settings.text("emulator");
    if (std::ranges::find(names, board.emulator) == names.end()) settings.refuse("emulator", "one of " + joined(names));
  } else if (settings.has("qemu")) {
    board.emulator = "qemu";
  }
  if (board.emulator != "qemu") return;
  board.qemu = settings.words("qemu");
  board.instructions_per_tick = settings.number("instructions_per_tick");
  if (!(board.instructions_per_tick > 0 && board.instructions_per_tick < 1e6)) {
    settings.refuse("instructions_per_tick", "above 0 and below a million");
  }
}

void read_boot_loader(const Settings& settings, Board& board) {
  if (settings.has("boot_checksum_at")) {
    board.boot_checksum_at = settings.whole_number("boot_checksum_at");
    if (*board.boot_checksum_at >= board.flash.bytes) settings.refuse("boot_checksum_at", "within the flash");
  }
  if (settings.has("uf2")) {
    const Settings uf2 = settings.object("uf2", {"family", "board_id"});
    board.uf2 = {uf2.hexadecimal("family"), uf2.text("board_id")};
  }
  if (settings.has("sam_ba")) {
    if (board.uf2) settings.refuse("sam_ba", "left out, since there is \"uf2\"");
    const Settings sam_ba = settings.object("sam_ba", {"chip", "usb_name"});
    board.sam_ba = {sam_ba.text("chip"), sam_ba.text("usb_name")};
  }
}

void read_description(const std::string& text, bool flush_subnormals, Board& board) {
  const Settings settings(text, {"title", "cpu", "float_abi", "flash", "ram", "boot_checksum_at", "emulator", "qemu",
                                 "instructions_per_tick", "uf2", "sam_ba", "to_flash", "to_talk"});
  const auto text_or = [&](const char* key, const std::string& usual) {
    return settings.has(key) ? settings.text(key) : usual;
  };
  board.title = text_or("title", board.name);
  board.to_flash = text_or("to_flash", "Connect the board and its probe");
  board.to_talk = text_or("to_talk", "its UART at 115200 baud");
  board.processor = read_processor(settings, flush_subnormals);
  board.flash = read_memory(settings, "flash");
  board.ram = read_memory(settings, "ram");
  read_emulator(settings, board);
  read_boot_loader(settings, board);
}

}  // namespace

std::vector<std::string> board_names() {
  std::vector<std::string> names = list_folder(own_folder(""));
  std::erase_if(names, [](const std::string& name) { return !is_board(own_folder(name)); });
  return names;
}

Board find_board(const std::string& name, bool flush_subnormals) {
  Board board = {.folder = find_folder(name)};
  board.name = name_of_file(board.folder);
  const std::string path = join_path(board.folder, "board.json");
  const std::string text = read_text(path);
  about(path, [&] { read_description(text, flush_subnormals, board); });
  if (!is_file(join_path(board.folder, "board.cpp"))) fail("there is no board.cpp in ", board.folder);
  return board;
}

}  // namespace mote::firmware
