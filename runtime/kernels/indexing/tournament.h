// Takes floats from the best down, and equal ones in the order of their indices. Each level holds the best key of every
// sixteen below it, so entering is one pass of vectors, and neither that nor taking has a branch to mispredict.
#pragma once

#include "runtime/simd/vector.h"

namespace mote {

class Tournament {
 public:
  static uint64_t scratch_bytes(size_t count);
  Tournament(uint8_t* scratch, size_t count);

  // Starts over. The two zeros are equal, and NaN is above infinity. With a threshold, only values above it take part.
  void enter(const float* values, bool largest, const float* threshold);
  // The index of the best that is left, or -1.
  int32_t take();

 private:
  static constexpr int kMostLevels = 8;

  size_t count_;
  int top_ = 0;
  // One more, where the last level ends.
  int32_t* levels_[kMostLevels + 1] = {};
  int32_t best_ = 0;
};

}  // namespace mote
