// Runs a step's elementwise program a chunk at a time, so that intermediates stay in cache. It is the whole of the
// `elementwise` kernel, and the epilogue of kernels that produce their results in pieces:
//
//   prepare:  prepare_chain(step, Type::kFloat32, shape), in place of set_output and before any other `reserve`
//   run:      Chain chain(step);  // the kernel's own scratch starts at chain.scratch_end()
//             compute elements [offset, offset + count) into `results`; chain.finish(results, offset, count);
//
// `results` may be that same range of the output, if the output has the kernel's type. Otherwise it is scratch.
#pragma once

#include "runtime/core/step.h"

namespace mote {

inline constexpr int kMaxProgramInputs = 15;
inline constexpr int kMaxRegisters = 32;
// The most elements that an instruction is given at once.
inline constexpr size_t kLongestChunk = 512;

// Checks the program for a register 0 of this type and shape, sets output 0 and reserves scratch. The program may be
// empty. Its inputs must broadcast to `shape`.
bool prepare_chain(Step& step, Type type, const Shape& shape);

class Chain {
 public:
  explicit Chain(const Step& step);

  // Writes output elements [offset, offset + count). With null `results`, register 0 is input 0, broadcast.
  void finish(const void* results, size_t offset, size_t count);

  uint8_t* scratch_end() const { return scratch_end_; }

  struct Source;

 private:
  const Step& step_;
  Source* sources_ = nullptr;
  uint8_t* temporaries_ = nullptr;
  uint8_t* scratch_end_ = nullptr;
  size_t chunk_ = 0;
  size_t register_bytes_ = 0;
  size_t result_size_ = 0;
};

}  // namespace mote
