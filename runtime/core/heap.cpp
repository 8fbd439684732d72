#include "runtime/core/heap.h"

#include "runtime/core/tensor.h"

namespace mote {
namespace {

uint8_t* bytes_at(void* memory) { return static_cast<uint8_t*>(memory); }

}  // namespace

void Heap::add(void* memory, size_t bytes) {
  const size_t skipped = -reinterpret_cast<uintptr_t>(memory) % kAlignment;
  if (bytes >= skipped + kAlignment) insert(bytes_at(memory) + skipped, (bytes - skipped) / kAlignment * kAlignment);
}

uint8_t* Heap::take(size_t bytes) {
  for (Range** link = &free_; *link != nullptr; link = &(*link)->next) {
    Range* range = *link;
    if (range->bytes < bytes) continue;
    if (range->bytes == bytes) {
      *link = range->next;
    } else {
      *link = reinterpret_cast<Range*>(bytes_at(range) + bytes);
      **link = {range->next, range->bytes - bytes};
    }
    in_use_ += bytes;
    peak_ = max(peak_, in_use_);
    return bytes_at(range);
  }
  return nullptr;
}

void Heap::give_back(void* memory, size_t bytes) {
  if (bytes == 0) return;
  in_use_ -= bytes;
  insert(memory, bytes);
}

void* Heap::slide_down(void* memory, size_t bytes) {
  for (Range** link = &free_; *link != nullptr; link = &(*link)->next) {
    uint8_t* start = bytes_at(*link);
    const Range gap = **link;
    if (start + gap.bytes != memory) continue;
    *link = gap.next;
    __builtin_memmove(start, memory, bytes);
    insert(start + bytes, gap.bytes);
    return start;
  }
  return memory;
}

void Heap::insert(void* memory, size_t bytes) {
  Range* before = nullptr;
  Range* after = free_;
  while (after != nullptr && reinterpret_cast<uintptr_t>(after) < reinterpret_cast<uintptr_t>(memory)) {
    before = after;
    after = after->next;
  }
  auto* range = static_cast<Range*>(memory);
  const bool joins_after = bytes_at(memory) + bytes == bytes_at(after);
  *range = joins_after ? Range{after->next, bytes + after->bytes} : Range{after, bytes};
  if (before == nullptr) {
    free_ = range;
  } else if (bytes_at(before) + before->bytes == memory) {
    *before = {range->next, before->bytes + range->bytes};
  } else {
    before->next = range;
  }
}

}  // namespace mote
