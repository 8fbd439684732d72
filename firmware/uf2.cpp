// The format is that of boot/uf2.h in the Pico SDK.
#include <algorithm>
#include <array>

#include "firmware/bytes.h"
#include "firmware/host/files.h"
#include "firmware/programmer.h"

namespace mote::firmware {

convert::Bytes to_uf2(const Board& board, std::span<const uint8_t> binary) {
  constexpr uint32_t kFirstMagic = 0x0a324655, kSecondMagic = 0x9e5d5157, kLastMagic = 0x0ab16f30, kHasFamily = 0x2000;
  // The RP2040 takes only whole pages of flash, so the last is padded.
  constexpr uint32_t kBlockBytes = 512, kPageBytes = 256;
  const auto blocks = static_cast<uint32_t>((binary.size() + kPageBytes - 1) / kPageBytes);
  convert::Bytes file;
  for (uint32_t block = 0; block < blocks; ++block) {
    const auto address = static_cast<uint32_t>(board.flash.origin + block * kPageBytes);
    for (const uint32_t word :
         {kFirstMagic, kSecondMagic, kHasFamily, address, kPageBytes, block, blocks, board.uf2->family}) {
      append_word(file, word);
    }
    const std::span<const uint8_t> rest = binary.subspan(block * kPageBytes);
    std::copy_n(rest.begin(), std::min<size_t>(rest.size(), kPageBytes), std::back_inserter(file));
    file.resize((block + 1) * kBlockBytes - sizeof kLastMagic);
    append_word(file, kLastMagic);
  }
  return file;
}

bool is_uf2_drive_of(const Board& board, const std::string& folder) {
  // Linux can show the names on a FAT drive in either case.
  return std::ranges::any_of(std::array{"INFO_UF2.TXT", "info_uf2.txt"}, [&](const char* name) {
    const std::string path = join_path(folder, name);
    return is_file(path) && read_text(path).find("Board-ID: " + board.uf2->board_id) != std::string::npos;
  });
}

}  // namespace mote::firmware
