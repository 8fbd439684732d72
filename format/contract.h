// What a kernel promises, declared once for the converter, the runtime and the firmware generator. Each family has a
// header in format/contracts/. Names, the order of inputs and parameter tables are part of the file format.
#pragma once

#include <stdint.h>

namespace mote {

struct Slot;

// Which input the first output may overwrite. `prepare` confirms it for the shapes at hand, in Needs::in_place.
enum class Overwrites : uint8_t {
  kNothing,
  // One that has the output's size.
  kFirst,
  kAny,
  // The kernel reads ahead of what it writes, so the input may be larger.
  kLargerFirst,
};

// What a row of the output depends on. Rows are axis 1 of a channels-last tensor.
enum class Rows : uint8_t {
  kAll,
  // The same row of each input, after broadcasting.
  kSame,
  // The same row, unless the parameters name that axis.
  kSameOffAxis,
  // The rows of the first input that are under the parameters' window.
  kWindow,
  // The rows of the first input whose windows reach it.
  kSpread,
};

struct Contract {
  const char* name = nullptr;
  // The inputs whose elements `prepare` reads, from input_set().
  uint32_t shape_inputs = 0;
  Overwrites overwrites = Overwrites::kNothing;
  Rows rows = Rows::kAll;
  // It finishes its one output through a Chain, so elementwise work can be fused behind it.
  bool takes_epilogue = false;
  // It honours Step::widen, so a cast to float32 in front of the first input can be absorbed.
  bool widens_input = false;
  bool reads_only_shapes = false;
  // Runs even when nothing reads its outputs.
  bool has_effect = false;
  // Gives other results each time, so it is never folded, shared or run early.
  bool is_random = false;
  // Left unfolded on constants, to run once at load: its result is larger than what the file should hold.
  bool runs_at_load = false;

  constexpr bool shape_depends_on(uint32_t input) const { return input < 32 && (shape_inputs >> input & 1) != 0; }
};

constexpr uint32_t input_set(auto... inputs) { return ((1U << inputs) | ...); }

// An elementwise function, from format/contracts/functions.h.
using FunctionId = const Contract*;

// A slot as tools see it. It is defined with the slot, and a runtime by itself links none.
struct SlotInfo {
  const char* name;
  const Contract* contract;
  const Slot* code;
  // The file that defines it, from the project's root.
  const char* source;
};

template <const auto& kDeclared>
struct SlotOf : SlotInfo {
  static constexpr const auto& kContract = kDeclared;
};

}  // namespace mote

#define MOTE_LIST(...) __VA_ARGS__

// Declares the constant `id`, in namespace mote. Its parameters are an fb::Table, or None. `inputs` names the inputs in
// brackets, which makes `id.x` the position of x. The rest sets fields of Contract.
#define MOTE_CONTRACT(id, Table, inputs, ...)                            \
  namespace fb {                                                         \
  struct Table;                                                          \
  }                                                                      \
  inline constexpr struct id##Contract : Contract {                      \
    using Params = fb::Table;                                            \
    enum Input : uint8_t { MOTE_LIST inputs };                           \
    template <class Operand>                                             \
    struct Inputs {                                                      \
      Operand MOTE_LIST inputs;                                          \
    };                                                                   \
    constexpr id##Contract() : Contract{.name = &#id[1], __VA_ARGS__} {} \
  } id

// Declares slot::NAME for each of the slots that keep a contract.
#define MOTE_SLOTS(contract, ...)            \
  namespace slot {                           \
  extern const SlotOf<contract> __VA_ARGS__; \
  }
