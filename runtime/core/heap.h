#pragma once

#include <stddef.h>
#include <stdint.h>

namespace mote {

// Hands out the memory that the caller has lent, first fit. Only free ranges are recorded, inside themselves, so a
// size must be given back with its pointer. A repeated run does not come here.
class Heap {
 public:
  static constexpr size_t kAlignment = 16;

  void add(void* memory, size_t bytes);
  // `bytes` is a multiple of kAlignment, and not zero. Null when no range is large enough.
  uint8_t* take(size_t bytes);
  void give_back(void* memory, size_t bytes);
  // Moves a range that is in use to the start of the free range just below it, if there is one.
  void* slide_down(void* memory, size_t bytes);

  size_t peak() const { return peak_; }

 private:
  struct Range {
    Range* next;
    size_t bytes;
  };

  void insert(void* memory, size_t bytes);

  // In address order, and never adjoining.
  Range* free_ = nullptr;
  size_t in_use_ = 0;
  size_t peak_ = 0;
};

}  // namespace mote
