// Turns a function of one element, or of four, into an ElementFunction. Its signature gives the operands' types.
#pragma once

#include "format/contracts/functions.h"
#include "runtime/core/slot.h"
#include "runtime/simd/half.h"

// Loops here are unrolled by hand or not at all: the compiler's own copies would double the size of the slots.
#ifdef __clang__
#define MOTE_PLAIN_LOOP _Pragma("clang loop unroll(disable) vectorize(disable) interleave(disable)")
#else
#define MOTE_PLAIN_LOOP _Pragma("GCC unroll 1")
#endif

namespace mote {

// Bool elements. Any value but zero is true, and results are 0 or 1.
using Bool = uint8_t;
using U8x4 = uint8_t __attribute__((vector_size(4)));
using I8x4 = int8_t __attribute__((vector_size(4)));

// Element `index` of an array of T. Operands may share memory with a result of another type, hence the copies.
template <class T>
MOTE_INLINE T element_at(const void* array, size_t index) {
  return load<T>(static_cast<const T*>(array) + index);
}

template <class Result, class... Operands>
MOTE_INLINE void map_each(Result (*function)(Operands...), void* out, const void* a, const void* b, const void* c,
                          size_t count) {
  [&]<class A, class B = A, class C = A>() __attribute__((always_inline)) {
    MOTE_PLAIN_LOOP
    for (size_t i = 0; i < count; ++i) {
      Result* to = static_cast<Result*>(out) + i;
      if constexpr (sizeof...(Operands) == 1) store(to, function(element_at<A>(a, i)));
      if constexpr (sizeof...(Operands) == 2) store(to, function(element_at<A>(a, i), element_at<B>(b, i)));
      if constexpr (sizeof...(Operands) == 3) {
        store(to, function(element_at<A>(a, i), element_at<B>(b, i), element_at<C>(c, i)));
      }
    }
  }.template operator()<Operands...>();
}

// For a function of one to three scalars.
template <auto kFunction>
void map_scalars(void* out, const void* a, const void* b, const void* c, size_t count, float, float) {
  map_each(kFunction, out, a, b, c, count);
}

// For a generic function of one or two operands of type T, which serves both whole vectors and the elements left over.
// With Bool for Result, it is a predicate.
template <class Result, class T, auto kFunction>
void map_lanes(void* out, const void* a, const void* b, const void*, size_t count, float, float) {
  constexpr size_t kCount = 16 / sizeof(T);
  // NOLINTBEGIN(modernize-use-using): for GCC
  typedef T Vector __attribute__((vector_size(16)));
  typedef Result Results __attribute__((vector_size(kCount * sizeof(Result))));
  // NOLINTEND(modernize-use-using)
  const auto result_at = [&]<class Operand>(size_t i) __attribute__((always_inline)) {
    const auto x = load<Operand>(static_cast<const T*>(a) + i);
    if constexpr (requires { kFunction(x); }) {
      return kFunction(x);
    } else {
      return kFunction(x, load<Operand>(static_cast<const T*>(b) + i));
    }
  };
  auto* to = static_cast<Result*>(out);
  size_t i = 0;
  if constexpr (kHasVectorUnit) {
    MOTE_PLAIN_LOOP
    for (; i + kCount <= count; i += kCount) {
      auto results = result_at.template operator()<Vector>(i);
      // Vectors compare to -1 where scalars compare to 1.
      if constexpr (sizeof(Result) == sizeof(Bool)) results = -results;
      store(to + i, __builtin_convertvector(results, Results));
    }
  }
  MOTE_PLAIN_LOOP
  for (; i < count; ++i) store(to + i, static_cast<Result>(result_at.template operator()<T>(i)));
}

// Functions for map_lanes that several types share. Integers use unsigned types for the first three, which wrap.
inline constexpr auto kSum = [](auto a, auto b) { return a + b; };
inline constexpr auto kDifference = [](auto a, auto b) { return a - b; };
inline constexpr auto kProduct = [](auto a, auto b) { return a * b; };
inline constexpr auto kIsEqual = [](auto a, auto b) { return a == b; };
inline constexpr auto kIsLess = [](auto a, auto b) { return a < b; };
inline constexpr auto kIsLessOrEqual = [](auto a, auto b) { return a <= b; };
inline constexpr auto kLarger = [](auto a, auto b) { return ((a < b) | (b != b)) ? b : a; };   // NOLINT: NaN
inline constexpr auto kSmaller = [](auto a, auto b) { return ((b < a) | (b != b)) ? b : a; };  // NOLINT: NaN

// For a function of one four-lane vector of From, which gives one of To.
template <class To, class From, auto kFunction>
void map_conversion(void* out, const void* a, const void*, const void*, size_t count, float, float) {
  typedef From Vector __attribute__((vector_size(kLanes * sizeof(From))));  // NOLINT(modernize-use-using): for GCC
  auto* to = static_cast<To*>(out);
  const auto* from = static_cast<const From*>(a);
  if constexpr (kHasVectorUnit) {
    MOTE_PLAIN_LOOP
    for (; count >= kLanes; count -= kLanes, from += kLanes, to += kLanes) store(to, kFunction(load<Vector>(from)));
  }
  MOTE_PLAIN_LOOP
  for (; count > 0; --count, ++from, ++to) store(to, static_cast<To>(kFunction(Vector{load<From>(from)})[0]));
}

// Runs `function` on the floats that do not fill a vector, padded to one. `b` is null for a function of one operand.
void map_last_floats(ElementFunction function, float* out, const float* a, const float* b, size_t count, float alpha,
                     float beta);

// For functions so short that the loop's own instructions would count.
inline constexpr int kUnrolled = kHasVectorUnit ? 4 : 1;

template <class Result, class... Operands>
Result result_of(Result (*)(Operands...));

// For f(V), f(V, V) and f(V, alpha, beta), which give a V: Floats, or F32x4.
template <auto kFunction, int kVectors = 1>
void map_floats(void* out, const void* a, const void* b, const void*, size_t count, float alpha, float beta) {
  using V = decltype(result_of(kFunction));
  constexpr bool kBinary = requires(V x) { kFunction(x, x); };
  auto* to = static_cast<float*>(out);
  const auto* x = static_cast<const float*>(a);
  const auto* y = kBinary ? static_cast<const float*>(b) : nullptr;
  const auto run = [&]<int kCount>() __attribute__((always_inline)) {
    MOTE_PLAIN_LOOP
    for (; count >= kCount * kLanesOf<V>; count -= kCount * kLanesOf<V>) {
#pragma GCC unroll 4
      for (size_t i = 0; i < kCount * kLanesOf<V>; i += kLanesOf<V>) {
        if constexpr (kBinary) {
          store(to + i, kFunction(load<V>(x + i), load<V>(y + i)));
        } else if constexpr (requires { kFunction(load<V>(x)); }) {
          store(to + i, kFunction(load<V>(x + i)));
        } else {
          store(to + i, kFunction(load<V>(x + i), alpha, beta));
        }
      }
      to += kCount * kLanesOf<V>;
      x += kCount * kLanesOf<V>;
      if constexpr (kBinary) y += kCount * kLanesOf<V>;
    }
  };
  run.template operator()<kVectors>();
  if constexpr (kVectors > 1) run.template operator()<1>();
  if (count > 0) map_last_floats(map_floats<kFunction, kVectors>, to, x, y, count, alpha, beta);
}

}  // namespace mote

// Slots whose operands and result have one type.
#define MOTE_UNARY(id, type, ...) MOTE_ELEMENT_FUNCTION(id, (__VA_ARGS__), Type::type, Type::type)
#define MOTE_BINARY(id, type, ...) MOTE_ELEMENT_FUNCTION(id, (__VA_ARGS__), Type::type, Type::type, Type::type)
#define MOTE_COMPARISON(id, type, ...) MOTE_ELEMENT_FUNCTION(id, (__VA_ARGS__), Type::kBool, Type::type, Type::type)
#define MOTE_CAST(id, from, to, ...) MOTE_ELEMENT_FUNCTION(id, (__VA_ARGS__), Type::to, Type::from)
