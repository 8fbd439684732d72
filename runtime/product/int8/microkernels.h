// The inner loops of the int8 kernels. Each has a portable form, and forms for WebAssembly SIMD, the Arm DSP extension
// and Helium in files of their own. All read the same weight layouts, so any model file is fast on any target, and
// since sums of integers are exact, all give the same bits.
#pragma once

#include "runtime/product/int8/requantize.h"

namespace mote::int8 {

// A convolution computes at most this many pixels at a time, and this many of their channels.
inline constexpr size_t kPixels = 4;
inline constexpr size_t kChannels = 64;
inline constexpr size_t kSumCount = kPixels * kChannels;
// Depthwise weights come in groups of this many channels.
inline constexpr size_t kDepthwiseGroup = 8;
// Microkernels work in whole vectors, so they may touch this many bytes past the end of a scratch buffer, and
// kWeightSlack bytes past the last row of weights.
inline constexpr size_t kSlack = 16;
inline constexpr size_t kWeightSlack = 12;
// No sum of this many products overflows.
inline constexpr size_t kMaxDepth = 65536;

// The bytes from one row of weights to the next.
constexpr size_t weight_pitch(size_t depth) { return round_up<size_t>(depth, 4); }
constexpr size_t packed_bytes(size_t depth) { return round_up<size_t>(depth, 16) * kPixels * sizeof(int16_t); }

inline int32_t wrapping_add(int32_t a, int32_t b) {
  return static_cast<int32_t>(static_cast<uint32_t>(a) + static_cast<uint32_t>(b));
}

// What to add to the high word of a product, so that shifting it right by `shift` rounds and adds the zero point.
inline int32_t rounding_offset(Range range, int shift) {
  return static_cast<int32_t>(static_cast<uint32_t>(2 * range.zero_point + 1) << shift) >> 1;
}

// Some pixels of one output row of a depthwise convolution.
struct DepthwiseRun {
  // Pixel p reads its channels from taps[t] + offset + p * step.
  const int8_t* const* taps;
  size_t tap_count;
  size_t offset;
  size_t step;
  size_t pixels;
  const int16_t* weights;
  size_t groups;
};

// Copies exactly `count` bytes.
using CopyBytes = void(int8_t* to, const int8_t* from, size_t count);
// Joins `runs` runs of `count` bytes, run i starting at sources[i] + offset. Both sides have kSlack.
using GatherRuns = void(int8_t* to, const int8_t* const* sources, size_t runs, size_t offset, size_t count);
// Rearranges exactly `depth` bytes of each patch as multiply_patches wants them.
using PackPatches = void(const int8_t* const patches[kPixels], size_t depth, void* packed);
// sums[pixel * kChannels + row] = the dot product of a patch with a row of weights, for 1 to kChannels rows.
using MultiplyPatches = void(const void* packed, const int8_t* weights, size_t depth, size_t rows, int32_t* sums);
// sums[row] = the dot product of exactly `depth` bytes of x with a row of weights.
using MultiplyVector = void(const int8_t* x, const int8_t* weights, size_t depth, size_t rows, int32_t* sums);
// Writes sums[pixel][groups * kDepthwiseGroup], which has room for an even number of pixels.
using MultiplyDepthwise = void(const DepthwiseRun& run, int32_t* sums);
// sums[i] = a[i] * a_weight + b[i] * b_weight + bias, with room for a multiple of four. Nothing overflows.
using WeightedSums = void(const int8_t* a, const int8_t* b, size_t count, int32_t a_weight, int32_t b_weight,
                          int32_t bias, int32_t* sums);
// sums[i] += x[i], with room for a multiple of four.
using Accumulate = void(const int8_t* x, size_t count, int32_t* sums);
// requantize_block, when the range has small_multipliers.
using RequantizeSmall = void(const Scaling& scaling, const Block& block);

// These two requantise in the registers that they sum in. Their scaling has biases and small_multipliers, and their
// block is whole pixels of the layer, with no sums.

// multiply_patches and requantize_small, for two channels or more and whole tiles, packed one after the other.
using MultiplyAndRequantize = void(const void* packed, const int8_t* weights, size_t depth, const Scaling& scaling,
                                   const Block& block);
// A row of results from three padded rows of input. False when it leaves them to multiply_depthwise.
using Depthwise3x3 = bool(const int8_t* const rows[3], size_t stride, const int16_t* weights, const Scaling& scaling,
                          const Block& block);

// clang-format off
#define MOTE_INT8_LOOPS(AS) \
  AS(CopyBytes, copy_bytes) AS(GatherRuns, gather_runs) AS(PackPatches, pack_patches) \
  AS(MultiplyPatches, multiply_patches) AS(MultiplyVector, multiply_vector) AS(MultiplyDepthwise, multiply_depthwise) \
  AS(WeightedSums, weighted_sums) AS(Accumulate, accumulate) AS(RequantizeSmall, requantize_small)
// clang-format on
#define MOTE_AS_FIELD(Type, name) Type* name;
#define MOTE_AS_DECLARATION(Type, name) Type name;
#define MOTE_AS_VALUE(Type, name) name,

struct Loops {
  MOTE_INT8_LOOPS(MOTE_AS_FIELD)
  // The patches that pack_patches takes.
  size_t tile_pixels = kPixels;
  // Null where the row has none.
  Depthwise3x3* depthwise_3x3 = nullptr;
  MultiplyAndRequantize* multiply_and_requantize = nullptr;

  // What pack_patches writes, in a row that has multiply_and_requantize.
  constexpr size_t tile_bytes(size_t depth) const { return weight_pitch(depth) * tile_pixels * sizeof(int16_t); }
};

}  // namespace mote::int8

// A row is a constant that every caller sees, so that calls are direct and an image links only the loops that it uses.
#define MOTE_DECLARE_INT8_LOOPS(target, ...)                                    \
  namespace int8::target {                                                      \
  MOTE_INT8_LOOPS(MOTE_AS_DECLARATION)                                          \
  Depthwise3x3 depthwise_3x3;                                                   \
  MultiplyAndRequantize multiply_and_requantize;                                \
  inline constexpr Loops kLoops = {MOTE_INT8_LOOPS(MOTE_AS_VALUE) __VA_ARGS__}; \
  }
