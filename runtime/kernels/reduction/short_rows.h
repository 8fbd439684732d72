// Rows too short to fill vectors are turned on their side, a block at a time, so that each has a lane to itself.
#pragma once

#include "runtime/kernels/movement/strided.h"
#include "runtime/kernels/reduction/axis.h"

namespace mote {

inline constexpr size_t kTurnedRows = 256;

// The scratch that a turned block of these rows takes, or 0 where turning would not pay.
inline size_t turned_floats(const Step& step, const AroundAxes& axes) {
  const bool are_short = axes.inner == 1 && axes.length > 0 && axes.length < 4 * kLanes && axes.outer >= 2 * kLanes;
  return are_short && !step.settings->frugal ? axes.length * kTurnedRows : 0;
}

inline bool turns_rows(const Step& step, const AroundAxes& axes) {
  return kHasVectorUnit && turned_floats(step, axes) != 0;
}

// Element k of row r goes to turned[k * kTurnedRows + r].
inline void turn_rows(const float* rows, size_t count, size_t length, float* turned) {
  copy_plane(turned, rows, {length, count, kTurnedRows, 1, static_cast<ptrdiff_t>(length)}, sizeof(float));
}

inline void turn_back(const float* turned, size_t count, size_t length, float* rows) {
  copy_plane(rows, turned, {count, length, length, 1, kTurnedRows}, sizeof(float));
}

// Folds four turned rows. It keeps fold_row's order, so results do not depend on whether rows were turned.
template <class Fold>
MOTE_INLINE F32x4 fold_turned(const float* turned, size_t length) {
  F32x4 a = splat(Fold::kIdentity), b = a, c = a, d = a;
  for (size_t k = 0; k < length; k += kLanes) {
    const float* x = turned + k * kTurnedRows;
    a = Fold::take(a, load(x));
    if (k + 1 < length) b = Fold::take(b, load(x + kTurnedRows));
    if (k + 2 < length) c = Fold::take(c, load(x + 2 * kTurnedRows));
    if (k + 3 < length) d = Fold::take(d, load(x + 3 * kTurnedRows));
  }
  return Fold::merge(Fold::merge(a, c), Fold::merge(b, d));
}

}  // namespace mote
