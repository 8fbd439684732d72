// mote boards: which boards there are, and whether a model fits each.
#include "cli/board.h"
#include "cli/json.h"
#include "cli/measure.h"
#include "cli/model.h"
#include "cli/text.h"
#include "firmware/programmer.h"

namespace mote::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string binary_size(uint64_t bytes) {
  constexpr uint64_t kKibi = 1024;
  if (bytes % (kKibi * kKibi) == 0) return text_of(bytes / kKibi / kKibi, " MiB");
  return bytes % kKibi == 0 ? text_of(bytes / kKibi, " KiB") : text_of(bytes, " B");
}

Json describe(const Board& board) {
  const auto programmer = programmer_of(board);
  return {{"name", board.name},
          {"title", board.title},
          {"cpu", board.processor.name},
          {"flash_bytes", board.flash.bytes},
          {"ram_bytes", board.ram.bytes},
          {"emulator", board.emulator.empty() ? Json() : Json(emulator_of(board).title)},
          {"programmer", programmer ? Json(*programmer) : Json()}};
}

// Adds "fits", which is null when that cannot be told, what is needed, and any "note".
void add_fit(const Board& board, convert::Session& session, const Arguments& arguments, Json& facts) {
  const auto report = [&](const Json& fits, const Image::Needs& needs, const std::string& note) {
    facts.update({{"fits", fits}, {"flash_needed", needs.flash_bytes}, {"ram_needed", needs.ram_bytes}});
    if (!note.empty()) facts["note"] = note;
  };
  try {
    require_tool(board.processor.tool("g++"));
  } catch (const convert::Error& error) {
    facts.update({{"fits", nullptr}, {"note", error.what()}});
    return;
  }
  try {
    const Image image(board, session);
    Image::Needs needs = {image.flash_bytes(), image.ram_bytes()};
    if (!image.obstacle()) return report(true, needs, "");
    std::string why_not;
    const std::optional<MemoryUse> memory = estimate_memory(session, arguments, why_not);
    if (!memory) return report(nullptr, needs, "the arena is " + why_not);
    needs.ram_bytes += memory->total;
    report(needs.ram_bytes <= board.ram.bytes, needs, "the arena is planned as it runs, and is estimated here");
  } catch (const Image::DoesNotFit& refusal) {
    report(false, refusal.needs, refusal.needs.is_exact ? "" : "at least");
  }
}

std::string text_or(const Json& value, const char* otherwise) {
  return value.is_null() ? otherwise : value.get<std::string>();
}

void print_boards(const Json& boards) {
  Rows rows = {{"--board", "", "processor", "flash", "RAM", "emulator", "--flash uses"}};
  for (const Json& board : boards) {
    rows.push_back({board["name"], board["title"], board["cpu"], binary_size(board["flash_bytes"]),
                    binary_size(board["ram_bytes"]), text_or(board["emulator"], "-"),
                    text_or(board["programmer"], "-")});
  }
  print_table(rows, "lllrrll");
}

void print_fits(const Json& boards) {
  Rows rows = {{"--board", "fits", "flash", "of", "", "RAM", "of", "", ""}};
  for (const Json& board : boards) {
    const Json& fits = board["fits"];
    auto& row =
        rows.emplace_back(std::vector<std::string>{board["name"], fits.is_null() ? "?" : (fits ? "yes" : "no")});
    for (const std::string memory : {"flash", "ram"}) {
      const Json needed = board.value(memory + "_needed", Json());
      const Json& available = board[memory + "_bytes"];
      row.insert(row.end(), {needed.is_null() ? "" : needed.dump(), available.dump(),
                             needed.is_null() ? "" : percent(needed, available)});
    }
    row.push_back(board.value("note", ""));
  }
  print_table(rows, "llrrrrrrl");
}

int boards(const Arguments& arguments) {
  const bool has_model = !arguments.operands().empty();
  Json all = Json::array();
  for (const std::string& name : arguments.has("--board") ? arguments.values("--board") : board_names()) {
    // The model is converted for each board, as `mote firmware` would convert it.
    const Arguments for_board = arguments.with("--board", name);
    const Board board = *chosen_board(for_board);
    all.push_back(describe(board));
    if (has_model) add_fit(board, *open_model(arguments.only_operand("MODEL"), for_board), for_board, all.back());
  }
  (arguments.has("--json") ? print_json : (has_model ? print_fits : print_boards))(all);
  return 0;
}

}  // namespace

Command boards_command() {
  const OptionList own = {
      {"--board", "NAME|DIR", "only this board, which may be a folder of your own", true},
      {"--json", nullptr, "print JSON"},
  };
  return {"boards", "[MODEL] [options]", "Lists the boards, and whether a model fits each",
          own + conversion_option_list(), boards};
}

}  // namespace mote::cli
