#include "firmware/board.h"

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "firmware/host/files.h"

namespace mote::firmware {
namespace {

using Json = nlohmann::json;

std::string find_folder(const std::string& name) {
  const std::string own = join_path(source_folder(), "embedded/boards");
  const auto is_board = [](const std::string& folder) { return is_file(join_path(folder, "board.json")); };
  std::vector<std::string> names = list_folder(own);
  std::erase_if(names, [&](const std::string& entry) { return !is_board(join_path(own, entry)); });
  if (std::find(names.begin(), names.end(), name) != names.end()) return join_path(own, name);
  if (is_board(name)) return real_path(name);
  fail("there is no board \"", name, "\". Give a folder that holds board.json, or one of: ", joined(names));
}

const Json& field(const Json& object, const char* key, bool (Json::*is_right)() const noexcept, const char* what) {
  const auto found = object.find(key);
  if (found == object.end() || !((*found).*is_right)()) fail("\"", key, "\" must be ", what);
  return *found;
}

Board::Memory read_memory(const Json& description, const char* key) {
  constexpr uint64_t kAddressSpace = uint64_t{1} << 32;
  const Json& region = field(description, key, &Json::is_object, "an object with \"origin\" and \"bytes\"");
  const auto origin = field(region, "origin", &Json::is_string, "text, such as \"0x20000000\"").get<std::string>();
  char* end = nullptr;
  const Board::Memory memory = {std::strtoull(origin.c_str(), &end, 16),
                                field(region, "bytes", &Json::is_number_unsigned, "a whole number").get<uint64_t>()};
  if (!origin.starts_with("0x") || *end != '\0' || memory.origin % 16 != 0 || memory.origin >= kAddressSpace ||
      memory.bytes >= kAddressSpace - memory.origin) {
    fail("\"", key, "\" must start at a hexadecimal multiple of 16, and end below 4 GiB");
  }
  return memory;
}

void read_description(const std::string& path, bool flush_subnormals, Board& board) {
  const Json description = Json::parse(read_file(path), nullptr, false);
  if (!description.is_object()) fail("this is not a JSON object");
  const std::vector<std::string> keys = {"cpu", "float_abi", "flash", "ram", "qemu", "instructions_per_tick"};
  for (const auto& entry : description.items()) {
    if (std::find(keys.begin(), keys.end(), entry.key()) == keys.end()) {
      fail("there is no key \"", entry.key(), "\". The keys are: ", joined(keys));
    }
  }
  const auto text = [&](const char* key) {
    return field(description, key, &Json::is_string, "text").get<std::string>();
  };
  const auto float_abi = description.contains("float_abi") ? std::optional(text("float_abi")) : std::nullopt;
  board.processor = find_processor(text("cpu"), float_abi, flush_subnormals);
  board.flash = read_memory(description, "flash");
  board.ram = read_memory(description, "ram");
  if (!description.contains("qemu")) return;
  for (const Json& word : field(description, "qemu", &Json::is_array, "a list of words")) {
    if (!word.is_string()) fail("\"qemu\" must be a list of words");
    board.qemu.push_back(word.get<std::string>());
  }
  board.instructions_per_tick = field(description, "instructions_per_tick", &Json::is_number, "a number").get<double>();
  if (!(board.instructions_per_tick > 0 && board.instructions_per_tick < 1e6)) {
    fail("\"instructions_per_tick\" must be above 0 and below a million");
  }
}

}  // namespace

Board find_board(const std::string& name, bool flush_subnormals) {
  Board board = {.folder = find_folder(name)};
  board.name = name_of_file(board.folder);
  const std::string path = join_path(board.folder, "board.json");
  about(path, [&] { read_description(path, flush_subnormals, board); });
  if (!is_file(join_path(board.folder, "board.cpp"))) fail("there is no board.cpp in ", board.folder);
  return board;
}

}  // namespace mote::firmware
