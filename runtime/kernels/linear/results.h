// Where a kernel with an epilogue puts a tile's float32 results: in the output when that has the same type, and
// otherwise in scratch.
#pragma once

#include "runtime/kernels/elementwise/chain.h"
#include "runtime/kernels/linear/operands.h"

namespace mote {

class TileResults {
 public:
  // For `prepare`, straight after prepare_chain: the most results that a tile has.
  static bool reserve(Step& step, uint64_t count) { return is_direct(step) || step.reserve(count * sizeof(float)); }

  TileResults(const Step& step, size_t count)
      : scratch(nullptr), step_(step), chain_(step), out_(is_direct(step) ? step.out().as<float>() : nullptr) {
    scratch = chain_.scratch_end();
    buffer_ = take<float>(scratch, out_ != nullptr ? 0 : count);
  }

  // Where to compute the output's elements from `offset` on.
  float* at(size_t offset) const { return out_ != nullptr ? out_ + offset : buffer_; }
  // The distance between rows there, when the tile has `width` of the output's `columns`.
  size_t stride(size_t width, size_t columns) const { return out_ != nullptr ? columns : width; }

  void finish(size_t offset, size_t count) {
    if (step_.program_length != 0) chain_.finish(at(offset), offset, count);
  }
  void finish_rows(const float* first, size_t offset, size_t rows, size_t width, size_t columns) {
    if (step_.program_length == 0) return;
    if (width == columns) return chain_.finish(first, offset, rows * columns);
    for (size_t row = 0; row < rows; ++row) {
      chain_.finish(first + row * stride(width, columns), offset + row * columns, width);
    }
  }

  // The rest of the step's scratch.
  uint8_t* scratch;

 private:
  static bool is_direct(const Step& step) { return step.out().type == Type::kFloat32; }

  const Step& step_;
  Chain chain_;
  float* out_;
  float* buffer_;
};

}  // namespace mote
