// Operands and comparisons for the tests of matrix products and windows.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

#include "runtime/simd/half.h"

namespace mote::testing {

using Floats = std::vector<float>;

class Random {
 public:
  int between(int least, int most) { return least + static_cast<int>(engine_() % (most - least + 1)); }
  bool coin() { return between(0, 1) == 1; }

  // In (-2, 2), but for up to `specials` NaNs and infinities. With `halves`, float16 holds each exactly.
  Floats floats(size_t count, int specials = 0, bool halves = false) {
    Floats values(count);
    for (float& value : values) {
      value = static_cast<float>(between(-999999, 999999)) / 500000;
      if (halves) value = widen_f16(narrow_f16(value));
    }
    const float kinds[] = {NAN, INFINITY, -INFINITY};
    for (int i = 0; i < specials && count > 0; ++i) values[engine_() % count] = kinds[engine_() % 3];
    return values;
  }

 private:
  std::mt19937 engine_{1};
};

inline std::vector<uint16_t> as_float16(const Floats& values) {
  std::vector<uint16_t> halves;
  for (const float value : values) halves.push_back(narrow_f16(value));
  return halves;
}

inline Floats from_float16(const std::vector<uint16_t>& halves) {
  Floats values;
  for (const uint16_t half : halves) values.push_back(widen_f16(half));
  return values;
}

inline Floats transposed(const Floats& matrix, int rows, int columns) {
  Floats result(matrix.size());
  for (int i = 0; i < rows * columns; ++i) result[i % columns * rows + i / columns] = matrix[i];
  return result;
}

inline Floats as_panels(const Floats& matrices, int groups, int depth, int columns) {
  Floats panels;
  for (int group = 0; group < groups; ++group) {
    for (int first = 0; first < columns; first += 8) {
      for (int k = 0; k < depth; ++k) {
        for (int j = first; j < columns && j < first + 8; ++j)
          panels.push_back(matrices[(group * depth + k) * columns + j]);
      }
    }
  }
  return panels;
}

// Any NaN matches any other, and zeros match whatever their signs.
inline ::testing::AssertionResult same_values(const Floats& found, const Floats& expected) {
  if (found.size() != expected.size()) {
    return ::testing::AssertionFailure() << found.size() << " elements, not " << expected.size();
  }
  for (size_t i = 0; i < found.size(); ++i) {
    if (found[i] != expected[i] && !(std::isnan(found[i]) && std::isnan(expected[i]))) {
      return ::testing::AssertionFailure() << "element " << i << " is " << found[i] << ", not " << expected[i];
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace mote::testing
