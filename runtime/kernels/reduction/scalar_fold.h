// fb::Fold on single elements, for the kernels and types that are too rare to deserve vector code.
#pragma once

#include "format/reduction_generated.h"
#include "runtime/core/type.h"
#include "runtime/kernels/reduction/is_nan.h"

namespace mote {

template <class T>
T fold_identity(fb::Fold fold) {
  constexpr bool kIsInteger = kTypeOf<T> == Type::kInt64;
  if (fold == fb::Fold::Max) return kIsInteger ? static_cast<T>(INT64_MIN) : static_cast<T>(-__builtin_inff());
  if (fold == fb::Fold::Min) return kIsInteger ? static_cast<T>(INT64_MAX) : static_cast<T>(__builtin_inff());
  return fold == fb::Fold::Product ? 1 : 0;
}

template <class T>
T fold_pair(fb::Fold fold, T a, T b) {
  if (fold == fb::Fold::Max) return a < b || is_nan(b) ? b : a;
  if (fold == fb::Fold::Min) return b < a || is_nan(b) ? b : a;
  if constexpr (kTypeOf<T> == Type::kInt64) {
    return static_cast<T>(fold_pair(fold, static_cast<uint64_t>(a), static_cast<uint64_t>(b)));
  } else {
    return fold == fb::Fold::Product ? a * b : a + b;
  }
}

}  // namespace mote
