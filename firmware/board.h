// A board is a folder with board.json and board.cpp. docs/boards.md describes it.
#pragma once

#include "firmware/host/messages.h"
#include "firmware/processor.h"

namespace mote::firmware {

struct Board {
  struct Memory {
    uint64_t origin = 0;
    uint64_t bytes = 0;
  };
  // A boot loader that appears as a drive.
  struct Uf2 {
    uint32_t family = 0;
    // As the drive's INFO_UF2.TXT gives it.
    std::string board_id;
  };
  // Arduino's boot loader on a serial port, whose address 0 is the origin of `flash`.
  struct SamBa {
    // As the boot loader identifies it.
    std::string chip;
    // A part of the port's name in /dev/serial/by-id.
    std::string usb_name;
  };

  std::string name;
  std::string title;
  std::string folder;
  Processor processor;
  Memory flash;
  Memory ram;
  // Where in flash the boot ROM expects a CRC of all that comes before.
  std::optional<uint64_t> boot_checksum_at;

  // One of emulator_names(); empty when there is none.
  std::string emulator;
  // QEMU's program and its choice of machine.
  CommandLine qemu;
  double instructions_per_tick = 1;

  // With neither, it is flashed by its openocd.cfg, if it has one.
  std::optional<Uf2> uf2;
  std::optional<SamBa> sam_ba;
  // For the user: what to plug in or press, and what the image answers on.
  std::string to_flash;
  std::string to_talk;
};

// Those that come with mote.
std::vector<std::string> board_names();

// One of mote's own boards, or a folder.
Board find_board(const std::string& name, bool flush_subnormals);

}  // namespace mote::firmware
