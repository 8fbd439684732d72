// Comes before anything else in each source of the runtime that another project's build compiles for a microcontroller.
// It stands for the flags that `mote firmware` would give, since Arduino, for one, takes none from a library.
#pragma once

#if __cplusplus < 201709L
#error "mote's sources need C++20: compile them with -std=c++20, or use a prebuilt library"
#endif

#if defined(__BYTE_ORDER__) && (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || __SIZEOF_INT__ != 4)
#error "mote needs a little-endian processor whose int has 32 bits"
#endif

// Results are the same on every target only if no multiply is fused with an add, and no NaN is assumed away.
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "mote's sources must not be compiled with -ffast-math or -Ofast"
#endif
#ifdef __clang__
#pragma clang fp contract(off)
#elif defined(__GNUC__)
#pragma GCC optimize("fp-contract=off", "no-math-errno")
#else
#pragma STDC FP_CONTRACT OFF
#endif

// GCC for bare metal makes int32_t a long. The size is the same, but templates tell the two apart.
#if __SIZEOF_INT__ == 4 && __SIZEOF_LONG__ == 4
#undef __INT32_TYPE__
#define __INT32_TYPE__ int
#undef __UINT32_TYPE__
#define __UINT32_TYPE__ unsigned
#endif

// See runtime/math/arm_addition.cpp.
#if defined(__arm__) && __ARM_ARCH_ISA_THUMB == 2
asm(".set __aeabi_dadd, mote_add_doubles\n.set __aeabi_dsub, mote_subtract_doubles");
#endif

#ifndef NDEBUG
#define NDEBUG
#endif
