// How a matrix product reads weights that are not float32: through its helper 0, which implements this interface.
//
// The weights are input 1, shaped [groups, anything, columns], and inputs from 3 on are the helper's own. The helper's
// `prepare` may be trivial, since kCheck follows it.
#pragma once

#include "runtime/core/step.h"

namespace mote {

inline constexpr uint8_t kPanelReader = 0x50;
inline constexpr size_t kPanelWidth = 8;
// A single row meets four panels at once, to keep enough sums in flight.
inline constexpr size_t kRowWidth = 4 * kPanelWidth;

struct PanelRequest {
  enum class Task : uint8_t {
    // From `prepare`: set `done` if the inputs have the types and sizes of `depth` rows for each group.
    kCheck,
    // Write columns [column, column + width) of `group` to `out`, as `depth` rows of kPanelWidth floats. Lanes past
    // `width` may hold any value.
    kExpand,
    // For each k in [first, first + count) in turn, and j below kRowWidth:
    //   out[j] = multiply_add(row[k - first], weights[k][column + j], out[j]).
    // Set `done`; a helper that does not is asked to expand instead.
    kMultiplyRow,
  };

  Task task;
  bool done = false;
  size_t depth = 0;
  size_t group = 0;
  // A multiple of kPanelWidth.
  size_t column = 0;
  size_t width = 0;
  float* out = nullptr;
  const float* row = nullptr;
  size_t first = 0;
  size_t count = 0;
};

}  // namespace mote
