// Firmware for one model on one board.
#pragma once

#include "converter/host/session.h"
#include "firmware/board.h"
#include "firmware/compiler.h"
#include "firmware/fixed_plan.h"
#include "firmware/host/files.h"

namespace mote::firmware {

// What is certain to be left of the RAM of an image with a fixed plan.
uint64_t room_for_arena(const Board& board);

class Image {
 public:
  struct Needs {
    uint64_t flash_bytes = 0;
    uint64_t ram_bytes = 0;
    // Otherwise the code is not counted.
    bool is_exact = true;
  };

  struct DoesNotFit : convert::Error {
    DoesNotFit(const std::string& message, const Needs& needs)
        : Error(convert::ErrorCode::kInvalidInput, message), needs(needs) {}
    Needs needs;
  };

  // Builds it in a temporary folder, or throws DoesNotFit. The session must be frugal.
  Image(Board board, convert::Session& session);

  const Board& board() const { return board_; }
  const std::string& elf() const { return elf_; }
  // "binary" or "ihex".
  convert::Bytes converted_to(const std::string& format) const;

  // Why it holds the complete runtime; nothing for a fixed plan.
  const std::optional<std::string>& obstacle() const { return obstacle_; }
  // Empty with the complete runtime.
  const std::vector<FixedPlan::Layer>& layers() const { return layers_; }
  uint64_t flash_bytes() const { return sizes_.flash; }
  uint64_t model_bytes() const { return sizes_.model; }
  uint64_t stack_bytes() const { return stack_bytes_; }
  // Variables, apart from the stack and the arena.
  uint64_t static_bytes() const { return sizes_.statics; }
  // Zero with the complete runtime, which takes all that is left.
  uint64_t arena_bytes() const { return arena_bytes_; }
  uint64_t ram_bytes() const { return stack_bytes() + static_bytes() + arena_bytes(); }

  // Flash less the model, and less an image with only start-up code, which this links.
  uint64_t runtime_flash_bytes();

 private:
  struct Sizes {
    uint64_t flash = 0;
    uint64_t model = 0;
    uint64_t statics = 0;
  };

  // Adds the start-up code and the board's.
  Sizes link(std::vector<Object> objects, const std::string& elf);
  void add_boot_checksum(size_t at) const;

  Board board_;
  TemporaryFolder folder_;
  std::string elf_;
  std::optional<std::string> obstacle_;
  std::vector<FixedPlan::Layer> layers_;
  std::optional<Compiler> compiler_;
  Sizes sizes_;
  uint64_t arena_bytes_ = 0;
  uint64_t stack_bytes_ = 0;
};

}  // namespace mote::firmware
