// Looks inside one step for the element at which an ONNX node made its operands less finite than they were.
#pragma once

#include "mote/trace.h"
#include "runtime/core/model.h"

namespace mote {

enum class Severity : uint8_t { kFinite, kInfinite, kNaN };

struct Finding {
  explicit operator bool() const { return report.value != 0; }

  mote_nonfinite report = {};
  uint32_t origin = 0;
  // The worst of the values that the node was given.
  Severity given = Severity::kFinite;
  // The step's output that holds the element, or null for a value inside its program.
  const Tensor* tensor = nullptr;
};

// Null when the file has no such entry.
const fb::Origin* origin_of(const Model& model, uint32_t origin);

// Inspects the step that has just run, whose inputs must be intact; one with a program is run again. Only nodes that
// were given nothing worse than `tolerated` count. `suspect` is a finding in a tensor that is private to its node: it
// is confirmed, at a new place, by any non-finite result of that node.
Finding inspect(const Model& model, const StepState& step, Severity tolerated, const Finding& suspect);

}  // namespace mote
