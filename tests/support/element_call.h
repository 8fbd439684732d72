#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>
#include <string>
#include <vector>

#include "runtime/core/flavours.h"

namespace mote::testing {

inline const Slot& element_slot(const std::string& name) {
  const Slot* slot = find_slot_for({}, name.c_str());
  if (slot == nullptr || slot->role != Role::kElement) throw std::invalid_argument("no element function " + name);
  return *slot;
}

// Runs an element function, and fails the test if it writes outside its result.
template <class Result, class A, class B = A, class C = A>
std::vector<Result> apply(const std::string& name, const std::vector<A>& a, const std::vector<B>& b = {},
                          const std::vector<C>& c = {}, float alpha = 0, float beta = 0) {
  constexpr size_t kGuard = 5;
  const Slot& slot = element_slot(name);
  EXPECT_EQ(size_of(slot.types[0]), sizeof(Result)) << name;
  EXPECT_EQ(size_of(slot.types[1]), sizeof(A)) << name;
  std::vector<Result> out(a.size() + 2 * kGuard, Result(77));
  slot.apply(out.data() + kGuard, a.data(), b.data(), c.data(), a.size(), alpha, beta);
  for (size_t i = 0; i < kGuard; ++i) EXPECT_TRUE(out[i] == 77 && out[out.size() - 1 - i] == 77) << name;
  return {out.begin() + kGuard, out.end() - kGuard};
}

// Equal in every bit, or both NaN.
template <class T>
bool identical(T a, T b) {
  return std::memcmp(&a, &b, sizeof a) == 0 || (std::isnan(a) && std::isnan(b));
}

}  // namespace mote::testing
