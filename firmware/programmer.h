// Puts an image on a real board, with what the board comes with.
#pragma once

#include <functional>

#include "converter/host/array.h"
#include "firmware/board.h"

namespace mote::firmware {

// "UF2 drive", "serial boot loader" or "OpenOCD"; nothing when the board cannot be flashed.
std::optional<std::string> programmer_of(const Board& board);

struct FlashRequest {
  // The image's files, less their endings.
  std::string stem;
  // The drive or the serial port of the boot loader. Without it, the board is looked for.
  std::optional<std::string> port;
  bool dry_run = false;
};

// Throws for what can be told before there is an image.
void check_can_flash(const Board& board, const FlashRequest& request);

// Returns a line for the user: what was done, or for a dry run what would be.
std::string flash(const Board& board, const FlashRequest& request);

// uf2.cpp
convert::Bytes to_uf2(const Board& board, std::span<const uint8_t> binary);
bool is_uf2_drive_of(const Board& board, const std::string& folder);

// sam_ba.cpp. `find_port` is asked again after a reset, which can rename the port.
void flash_by_sam_ba(const Board& board, std::span<const uint8_t> binary,
                     const std::function<std::string()>& find_port);

}  // namespace mote::firmware
