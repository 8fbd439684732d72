// The text kernels work on tables: uint8 [rows, width] of UTF-8, each row padded with zeros.
#pragma once

#include "runtime/core/step.h"

namespace mote {

struct Text {
  const uint8_t* begin;
  const uint8_t* end;

  size_t size() const { return static_cast<size_t>(end - begin); }
};

inline Text text_of_row(const Tensor& table, int32_t row) {
  const uint8_t* begin = table.as<uint8_t>() + static_cast<size_t>(row) * table.dims[1];
  const uint8_t* end = begin + table.dims[1];
  while (end != begin && end[-1] == 0) --end;
  return {begin, end};
}

inline bool is_space(uint8_t byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

inline void clear(const Tensor& tensor) {
  if (tensor.bytes() != 0) __builtin_memset(tensor.data, 0, tensor.bytes());
}

}  // namespace mote
