// A slot is the only way to reach a kernel, an elementwise function or a cast. Model files name the slots that they
// use, and runtime/kernels/slots.def lists those that are built, so a build for one model links nothing else.
#pragma once

#include "format/contract.h"
#include "runtime/core/type.h"

namespace mote {

class Step;

// Checks every operand and parameter, sets every output's shape, and says what `run` will need. The file may be
// corrupt: once this returns true, `run` must be safe.
using PrepareFunction = bool (*)(Step& step);

// Computes tiles [begin, end), in any order and on any thread. It is not called when every output is empty. Only a
// kernel with one tile may fail.
using RunFunction = bool (*)(const Step& step, uint32_t begin, uint32_t end);

// out[i] = f(a[i], b[i], c[i]) for i below `count`. `out` may be an operand whose elements are as wide or wider.
using ElementFunction = void (*)(void* out, const void* a, const void* b, const void* c, size_t count, float alpha,
                                 float beta);

// A replaceable part of a kernel, such as the reader of one weight layout. The kernel defines `arguments`.
using HelperFunction = void (*)(const Step& step, void* arguments);

enum class Role : uint8_t { kKernel, kElement, kHelper };

struct Slot {
  const char* name;
  PrepareFunction prepare;
  union {
    RunFunction run;
    ElementFunction apply;
    HelperFunction help;
  };
  Role role;
  // These two are from the contract.
  Overwrites overwrites;
  bool reads_only_shapes;
  // A helper's interface, which the kernel checks: any number that is unique to the type of its `arguments`.
  uint8_t interface;
  // An element function's result and operands; kUndefined for operands that it does not have.
  Type types[4];
};

// Null when this build lacks the slot.
const Slot* find_slot(const char* name);

}  // namespace mote

// MOTE_FIXED_PLAN builds run a model that was checked and planned beforehand, and leave names and checks out.
#ifdef MOTE_FIXED_PLAN
#define MOTE_UNLESS_FIXED(value) (false ? (value) : nullptr)
#else
#define MOTE_UNLESS_FIXED(value) (value)
#endif

// Only tools read a SlotInfo, and none runs on a board.
#if __STDC_HOSTED__
#define MOTE_SLOT_INFO(id) constinit decltype(slot::id) slot::id = {{#id, &slot::id.kContract, &slot_##id, __FILE__}}
#else
#define MOTE_SLOT_INFO(id) static_assert(true)
#endif

#define MOTE_DEFINE_SLOT(id, slot_role, prepare_function, function, ...)                             \
  extern const Slot slot_##id;                                                                       \
  constinit const Slot slot_##id = {.name = MOTE_UNLESS_FIXED(+#id),                                 \
                                    .prepare = MOTE_UNLESS_FIXED(PrepareFunction{prepare_function}), \
                                    function,                                                        \
                                    .role = Role::slot_role,                                         \
                                    .overwrites = slot::id.kContract.overwrites,                     \
                                    .reads_only_shapes = slot::id.kContract.reads_only_shapes,       \
                                    __VA_ARGS__};                                                    \
  MOTE_SLOT_INFO(id)

// These three define a slot that format/contracts/ declares. Use them in namespace mote, outside any unnamed namespace.
#define MOTE_KERNEL(id, prepare, function) MOTE_DEFINE_SLOT(id, kKernel, (prepare), .run = (function))
// After the function come the result's type and the operands'.
#define MOTE_ELEMENT_FUNCTION(id, function, ...) \
  MOTE_DEFINE_SLOT(id, kElement, nullptr, .apply = (function), .types = {__VA_ARGS__})
#define MOTE_HELPER(id, number, prepare, function) \
  MOTE_DEFINE_SLOT(id, kHelper, (prepare), .help = (function), .interface = (number))
