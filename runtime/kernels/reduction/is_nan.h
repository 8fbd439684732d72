#pragma once

namespace mote {

// For kernels that are written once for floats and integers.
template <class T>
constexpr bool is_nan(T value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}

}  // namespace mote
