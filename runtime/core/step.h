// All that a kernel sees. The executor, the converter's constant folding and firmware each fill one in.
#pragma once

#include "runtime/core/message.h"
#include "runtime/core/slot.h"
#include "runtime/core/tensor.h"

namespace mote {

inline constexpr int kMaxOperands = 32;

// The layout of fb::Instruction.
struct Instruction {
  uint16_t slot;
  uint8_t out, a, b, c;
  float alpha, beta;
  uint32_t origin;
};

// What `prepare` asks of the executor. It must not differ between targets: firmware is planned on the host.
struct Needs {
  // Pieces of work that threads may share. Worth splitting only where a piece takes some microseconds.
  uint32_t tiles = 1;
  // For each thread, aligned to 16 bytes. Grow it with Step::reserve.
  uint32_t scratch_bytes = 0;
  // Bit i: output 0 may overwrite input i, as the contract's `overwrites` says, if nothing needs that afterwards.
  uint32_t in_place = 0;
  // That holds whatever their sizes.
  bool resizes = false;
  // Output 0 has the bytes of input 0, from `view_offset` on. `run` is called, to copy them, only where the two cannot
  // share memory.
  bool is_view = false;
  uint32_t view_offset = 0;
  // Output 0 starts with the bytes of input 0. Where that is state, `run` finds the two in the same place.
  bool extends = false;
  // For benchmarks.
  uint64_t multiply_adds = 0;
};

// The same for every step of a model.
struct Settings {
  bool deterministic = false;
  bool frugal = false;
  uint32_t threads = 1;
  uint32_t seed = 0;
  // Steps run so far, over all runs; with `seed`, it keys random numbers.
  uint64_t steps_run = 0;
};

// Sees each instruction of a program before it runs, over the output elements [offset, offset + count).
struct ProgramObserver {
  void (*before)(ProgramObserver& self, const Step& step, const Instruction& instruction, const void* const operands[3],
                 size_t offset, size_t count);
};

class Step {
 public:
  // An input that is left out, or beyond the last, is an empty tensor of type kUndefined. In `prepare`, its data may be
  // read only after `read` has succeeded.
  const Tensor& in(int index) const { return index < input_count && inputs[index] ? *inputs[index] : kAbsent; }
  bool has(int index) const { return in(index).type != Type::kUndefined; }
  // In `prepare`, only the type is meaningful, and only below output_count, which is at least 1.
  const Tensor& out(int index = 0) const { return *outputs[index]; }

  // Writes the message, each % standing for an argument, and returns false. The executor adds the node's name.
  template <class... Arguments>
  bool fail(const char* format, const Arguments&... arguments) const {
    say(error, format, arguments...);
    return false;
  }

  // The functions from here to the fields are for `prepare`. Each fails with a message.

  // Input `index` has this type and, unless `rank` is -1, this rank.
  bool expect(int index, Type type, int rank = -1) const;
  // As `expect`, with any rank and exactly `count` elements.
  bool expect_count(int index, Type type, size_t count) const;
  // Input 0 has this type, or `widen` turns it into this type.
  bool expect_widened(Type type);
  // Makes an input's data readable now, because an output's shape depends on it. The contract must list the input in
  // `shape_inputs`.
  bool read(int index);
  // Checks the shape's size, and that the file declares the output with this type.
  bool set_output(int index, Type type, const Shape& shape);
  // Adds to needs.scratch_bytes, rounding up to 16. Regions lie in the order reserved.
  bool reserve(uint64_t bytes);
  // Helper `index`, after checking its interface and calling its own `prepare`; null on failure.
  const Slot* expect_helper(int index, uint8_t interface);
  // For an operand or parameter that no converter would have written.
  bool malformed() const { return fail("the model file is malformed"); }

  const Slot& helper(int index) const { return *slots[helpers[index]]; }

  static const Tensor kAbsent;

  Tensor* const* inputs = nullptr;
  Tensor* const* outputs = nullptr;
  // The kernel's own inputs. The program's follow them in `inputs`.
  uint8_t input_count = 0;
  uint8_t program_input_count = 0;
  uint8_t output_count = 0;
  uint8_t helper_count = 0;
  // See runtime/core/params.h.
  const uint8_t* params = nullptr;
  uint32_t params_bytes = 0;
  // See runtime/kernels/elementwise/chain.h.
  const Instruction* program = nullptr;
  uint32_t program_length = 0;
  // The model's slots, which instructions and `helpers` index.
  const Slot* const* slots = nullptr;
  const uint16_t* helpers = nullptr;
  // An element function from input 0's stored type to the type that the kernel computes in, or null.
  const Slot* widen = nullptr;
  const Settings* settings = nullptr;
  ProgramObserver* observer = nullptr;
  mote_error* error = nullptr;
  // In `run`: this thread's needs.scratch_bytes. It keeps nothing from one call to the next.
  uint8_t* scratch = nullptr;
  // Written by `prepare`. In `run`, `tiles` and `scratch_bytes` are still there.
  Needs needs;

  // Kept by `prepare` for its caller: which inputs may be read, which were, and which outputs have a shape.
  uint32_t readable_inputs = 0;
  uint32_t read_inputs = 0;
  uint32_t shaped_outputs = 0;
};

// Calls the kernel's `prepare`, and checks that it gave every output a shape.
bool prepare_step(const Slot& kernel, Step& step);

}  // namespace mote
