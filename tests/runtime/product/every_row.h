// Checks every row of runtime/product/table.def that can run here. A new kind does not compile until it has a `check`.
#pragma once

#include "tests/runtime/product/float_checks.h"
#include "tests/runtime/product/integer_checks.h"
#include "tests/runtime/product/strip_checks.h"

namespace mote::testing {

// Calls `report(name, mismatch)` after each row.
template <class Report>
void check_every_row(Report report) {
  static Trial trial;
#define MOTE_ROW(Kind, name, condition) \
  if (condition) {                      \
    trial.mismatch = {};                \
    check(trial, name);                 \
    report(#name, trial.mismatch);      \
  }
#include "runtime/product/table.def"
#undef MOTE_ROW
}

}  // namespace mote::testing
