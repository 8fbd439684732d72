// Looks inside one step for the element at which an ONNX node made its operands less finite than they were.
#pragma once

#include "mote/trace.h"
#include "runtime/core/model.h"

namespace mote {

enum class Severity : uint8_t { kFinite, kInfinite, kNaN };

// What to look for: a node that was given nothing worse than `tolerated`, and made this.
struct Fault {
  Severity tolerated;
  Severity made;
};

struct Finding {
  explicit operator bool() const { return report.value != 0; }

  mote_nonfinite report = {};
  uint32_t origin = 0;
  // Of the element, among those of its node.
  uint64_t order = 0;
  // The worst of the values that the node was given.
  Severity given = Severity::kFinite;
  // The step's output that holds the element, or null for a value inside its program.
  const Tensor* tensor = nullptr;
};

// Null when the file has no such entry.
const fb::Origin* origin_of(const Model& model, uint32_t origin);

// Inspects the step that has just run, whose inputs must be intact; one with a program is run again. A NaN in a
// constant counts as made by the node that reads it. `suspect` is a finding in a tensor that is private to its node: it
// is confirmed, at a new place, by any non-finite result of that node.
Finding inspect(const Model& model, const StepState& step, Fault fault, const Finding& suspect);

}  // namespace mote
