#pragma once

#include <stdint.h>

namespace mote {

// Memory that is needed from step `first` to step `last`, both included.
struct Buffer {
  uint64_t bytes = 0;
  uint32_t first = 0;
  uint32_t last = 0;
  // The planner's answer.
  uint64_t offset = 0;
  // Buffers that are tied together form a ring, in which this leads to the next one's index. Each lies `shift` bytes
  // from the start of the group, and they may overlap. So a tensor can grow or shrink where it is.
  int32_t to_next = 0;
  uint32_t shift : 31 = 0;
  // For the planner's caller: this is a view of a part, or has one.
  uint32_t is_divided : 1 = 0;
};

inline constexpr uint32_t kPlannerWordsPerBuffer = 3;
// A buffer that is needed together with this many goes above all others, unsearched. That keeps planning time linear.
inline constexpr uint32_t kMostNeighbours = 2048;

// Gives each buffer an offset such that no two that are needed together overlap, and returns the size of the whole.
// Buffers are placed largest first, each in the lowest gap that holds it and the rest of its group. Groups start at
// multiples of 16. `buffers` is in order of `first`; `work` has kPlannerWordsPerBuffer entries for each.
uint64_t place_buffers(Buffer* buffers, uint32_t count, uint32_t* work);

}  // namespace mote
