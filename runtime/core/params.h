// A step's parameters are a nested flatbuffer with the kernel's own table as its root. Each kernel verifies its own,
// so that the verifiers of unused kernels are not linked.
#pragma once

#include "flatbuffers/flatbuffers.h"
#include "runtime/core/step.h"

namespace mote {

// For `prepare`: null, with a message, when the bytes are not a Table.
template <class Table>
const Table* checked_params(const Step& step) {
  flatbuffers::Verifier verifier(step.params, step.params_bytes);
  if (step.params != nullptr && verifier.VerifyBuffer<Table>(nullptr)) return flatbuffers::GetRoot<Table>(step.params);
  step.malformed();
  return nullptr;
}

// For `run`.
template <class Table>
const Table& params_of(const Step& step) {
  return *flatbuffers::GetRoot<Table>(step.params);
}

// The same, for the table that a contract names.
template <class Declared>
const auto* checked_params(const Step& step, const Declared&) {
  return checked_params<typename Declared::Params>(step);
}
template <class Declared>
const auto& params_of(const Step& step, const Declared&) {
  return params_of<typename Declared::Params>(step);
}

}  // namespace mote
