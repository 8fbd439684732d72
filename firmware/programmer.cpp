#include "firmware/programmer.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "firmware/host/files.h"

namespace mote::firmware {
namespace {

// As one word of Tcl, or of a POSIX shell: both take any character but a line break literally after a backslash.
std::string escaped(const std::string& text) {
  if (text.find_first_of("\r\n") != std::string::npos) fail("a path for OpenOCD cannot hold a line break");
  std::string word;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain = std::isalnum(byte) != 0 || c == '_' || c == '/' || c == '.' || c == '-' || byte >= 0x80;
    word += is_plain ? std::string(1, c) : std::string{'\\', c};
  }
  return word;
}

std::string openocd_script(const Board& board) { return join_path(board.folder, "openocd.cfg"); }

// Returns the command as a shell would take it.
std::string flash_by_openocd(const Board& board, const FlashRequest& request) {
  // OpenOCD would read the argument of -f as Tcl too.
  const CommandLine command = {"openocd", "-c", "source " + escaped(openocd_script(board)), "-c",
                               "mote_program " + escaped(real_path(request.stem + ".elf"))};
  try {
    if (!request.dry_run) run_tool(command);
  } catch (const convert::Error& error) {
    fail(error.what(), "\nIf it found no probe or no chip: ", board.to_flash, ".");
  }
  std::string line;
  for (const std::string& word : command) line += (line.empty() ? "" : " ") + escaped(word);
  return line;
}

// What is in a folder of the machine's own, which may be missing or another user's. MOTE_DEVICE_ROOT stands for "/".
std::vector<std::string> entries_of(const std::string& folder) {
  std::vector<std::string> paths;
  try {
    for (const std::string& name : list_folder(folder)) paths.push_back(join_path(folder, name));
  } catch (const convert::Error&) {  // NOLINT(bugprone-empty-catch): the board is not there, then
  }
  return paths;
}

std::string under_root(const char* folder) {
  const char* root = std::getenv("MOTE_DEVICE_ROOT");
  return join_path(root != nullptr ? root : "/", folder);
}

std::string the_only(const std::vector<std::string>& found, const Board& board, const char* what) {
  if (found.empty()) fail("cannot find the ", what, " of ", board.name, ". ", board.to_flash, ". --port can name it.");
  if (found.size() > 1) fail("several boards are plugged in, so choose one with --port: ", joined(found));
  return found[0];
}

// Where macOS, desktop Linux and WSL mount drives: in these folders, or in a user's folder within them.
std::string find_drive(const Board& board) {
  std::vector<std::string> found;
  for (const auto& [folder, has_users] :
       {std::pair{"Volumes", false}, {"media", true}, {"run/media", true}, {"mnt", false}}) {
    for (const std::string& entry : entries_of(under_root(folder))) {
      found.push_back(entry);
      if (has_users) std::ranges::copy(entries_of(entry), std::back_inserter(found));
    }
  }
  std::erase_if(found, [&](const std::string& folder) { return !is_uf2_drive_of(board, folder); });
  return the_only(found, board, "drive");
}

std::string find_serial_port(const Board& board) {
  std::vector<std::string> found = entries_of(under_root("dev/serial/by-id"));
  std::erase_if(found, [&](const std::string& path) {
    return name_of_file(path).find(board.sam_ba->usb_name) == std::string::npos;
  });
  return the_only(found, board, "serial port");
}

std::string flash_by_drive(const Board& board, const FlashRequest& request) {
  const std::string drive = request.port ? *request.port : find_drive(board);
  if (!is_uf2_drive_of(board, drive)) {
    fail(drive, " is not the drive of ", board.name, ", whose INFO_UF2.TXT names ", board.uf2->board_id, ". ",
         board.to_flash, ".");
  }
  if (!request.dry_run) write_to_drive(join_path(drive, "firmware.uf2"), read_file(request.stem + ".uf2"));
  return text_of("would copy ", request.stem, ".uf2 to ", drive);
}

std::string flash_by_serial_port(const Board& board, const FlashRequest& request) {
  const auto find_port = [&] { return request.port ? *request.port : find_serial_port(board); };
  const std::string port = find_port();
  if (!request.dry_run) flash_by_sam_ba(board, read_file(request.stem + ".bin"), find_port);
  return text_of("would send ", request.stem, ".bin to the boot loader on ", port);
}

}  // namespace

std::optional<std::string> programmer_of(const Board& board) {
  if (board.uf2) return "UF2 drive";
  if (board.sam_ba) return "serial boot loader";
  if (is_file(openocd_script(board))) return "OpenOCD";
  return {};
}

void check_can_flash(const Board& board, const FlashRequest& request) {
  if (!programmer_of(board)) fail(board.name, " cannot be flashed: there is no openocd.cfg in ", board.folder);
  if (board.uf2 || board.sam_ba) return;
  if (request.port) fail(board.name, " is flashed through its probe, so leave --port out");
  if (!request.dry_run) require_tool("openocd");
}

std::string flash(const Board& board, const FlashRequest& request) {
  const auto program = board.uf2 ? flash_by_drive : (board.sam_ba ? flash_by_serial_port : flash_by_openocd);
  const std::string plan = program(board, request);
  return request.dry_run ? plan : text_of("flashed ", board.name, ", which now answers on ", board.to_talk);
}

}  // namespace mote::firmware
