// Cortex-M4, M7 and M33: two 16-bit multiplications an instruction. SXTB16 widens bytes 0 and 2 of a word, or 1 and 3,
// so everything here takes four elements as an even pair and an odd pair.
#include "runtime/product/int8/arm_dsp.h"

#if defined(__ARM_FEATURE_DSP) && __ARM_ARCH_PROFILE == 'M'

#include <arm_acle.h>

namespace mote::int8::arm_dsp {
namespace {

// These cores load and store single words at any address.
[[gnu::always_inline]] inline int32_t load_word(const void* from) {
  int32_t word;
  __builtin_memcpy(&word, from, sizeof word);
  return word;
}

[[gnu::always_inline]] inline void store_word(void* to, int32_t word) { __builtin_memcpy(to, &word, sizeof word); }

[[gnu::always_inline]] inline int32_t even_pair(int32_t word) { return __sxtb16(word); }

// GCC does not fold the rotation into the instruction.
[[gnu::always_inline]] inline int32_t odd_pair(int32_t word) {
  int32_t pair;
  asm("sxtb16 %0, %1, ror #8" : "=r"(pair) : "r"(word));
  return pair;
}

// Fewer than four bytes, followed by zeros.
[[gnu::noinline]] int32_t load_few(const int8_t* from, size_t count) {
  uint32_t word = 0;
  while (count != 0) word = word << 8 | static_cast<uint8_t>(from[--count]);
  return static_cast<int32_t>(word);
}

[[gnu::always_inline]] inline int8_t requantize_sum(int32_t sum, int32_t multiplier, int32_t offset, int shift) {
  int32_t value;
  asm("smmla %0, %1, %2, %3" : "=r"(value) : "r"(sum), "r"(multiplier), "r"(offset));
  return static_cast<int8_t>(__ssat(value >> shift, 8));
}

// With one ratio for all channels.
[[gnu::noinline]] void requantize_by_pixel(const Scaling& scaling, const Block& block) {
  const int shift = (scaling.shifts[0] - 32) & 31;
  const int32_t multiplier = scaling.multipliers[0];
  const int32_t offset = rounding_offset(scaling.range, shift);
  for (size_t pixel = 0; pixel < block.pixels; ++pixel) {
    const int32_t* sums = block.sums + pixel * block.sums_pitch;
    int8_t* out = block.out + pixel * block.out_pitch;
    int8_t* const end = out + block.channels;
    if (scaling.biases == nullptr) {
#pragma GCC unroll 4
      while (out != end) *out++ = requantize_sum(*sums++, multiplier, offset, shift);
      continue;
    }
    const int32_t* biases = scaling.biases + block.first_channel;
#pragma GCC unroll 2
    while (out != end) *out++ = requantize_sum(wrapping_add(*sums++, *biases++), multiplier, offset, shift);
  }
}

[[gnu::noinline]] void requantize_by_channel(const Scaling& scaling, const Block& given) {
  const Block block = given;
  const Range range = scaling.range;
  for (size_t channel = 0; channel < block.channels; ++channel) {
    const size_t index = block.first_channel + channel;
    const int32_t bias = scaling.biases[index];
    const int32_t multiplier = scaling.multipliers[index];
    const int shift = (scaling.shifts[index] - 32) & 31;
    const int32_t offset = rounding_offset(range, shift);
    const int32_t* sum = block.sums + channel;
    int8_t* out = block.out + channel;
    for (size_t left = block.pixels; left != 0; --left, sum += block.sums_pitch, out += block.out_pitch) {
      *out = requantize_sum(wrapping_add(*sum, bias), multiplier, offset, shift);
    }
  }
}

}  // namespace

void copy_bytes(int8_t* to, const int8_t* from, size_t count) {
  for (; count >= 16; count -= 16, to += 16, from += 16) {
#pragma GCC unroll 4
    for (size_t i = 0; i < 16; i += 4) store_word(to + i, load_word(from + i));
  }
  // Or the compiler turns this loop into a call.
  for (volatile int8_t* rest = to; count != 0; --count) *rest++ = *from++;
}

void gather_runs(int8_t* to, const int8_t* const* sources, size_t runs, size_t offset, size_t count) {
  for (const int8_t* const* end = sources + runs; sources != end; to += count) {
    const int8_t* from = *sources++ + offset;
    size_t i = 0;
    do {
#pragma GCC unroll 4
      for (size_t j = 0; j < 16; j += 4) store_word(to + i + j, load_word(from + i + j));
      i += 16;
    } while (i < count);
  }
}

// int16 pairs [ceil(depth / 4)][even, odd][pixel].
void pack_patches(const int8_t* const patches[kPixels], size_t depth, void* packed) {
  const int8_t *first = patches[0], *second = patches[1], *third = patches[2];
  auto* to = static_cast<int32_t*>(packed);
  const auto put = [&](int32_t a, int32_t b, int32_t c) __attribute__((always_inline)) {
    // Keeps the three loads together.
    asm("" : "+r"(a), "+r"(b), "+r"(c));
    to[0] = even_pair(a);
    to[1] = even_pair(b);
    to[2] = even_pair(c);
    to[3] = odd_pair(a);
    to[4] = odd_pair(b);
    to[5] = odd_pair(c);
    to += 2 * kTilePixels;
  };
  for (const int8_t* end = first + (depth & ~size_t{3}); first != end; first += 4, second += 4, third += 4) {
    put(load_word(first), load_word(second), load_word(third));
  }
  if (const size_t rest = depth % 4) put(load_few(first, rest), load_few(second, rest), load_few(third, rest));
}

void clamp_run(int8_t* bytes, size_t count, Range range) {
  if (range.low == -128 && range.high == 127) return;
  const uint32_t lows = static_cast<uint8_t>(range.low) * 0x01010101U;
  const uint32_t highs = static_cast<uint8_t>(range.high) * 0x01010101U;
  for (; count >= 4; count -= 4, bytes += 4) {
    int32_t word = load_word(bytes);
    int32_t difference;
    asm("ssub8 %1, %0, %2\n sel %0, %0, %2\n ssub8 %1, %0, %3\n sel %0, %3, %0"
        : "+&r"(word), "=&r"(difference)
        : "r"(lows), "r"(highs)
        : "cc");
    store_word(bytes, word);
  }
  for (; count != 0; --count, ++bytes) *bytes = min(max(*bytes, range.low), range.high);
}

void multiply_depthwise(const DepthwiseRun& run, int32_t* sums) {
  const size_t pitch = run.groups * kDepthwiseGroup;
  for (size_t channel = 0; channel < pitch; channel += 4) {
    const int16_t* first = run.weights + (channel & ~size_t{7}) * run.tap_count + channel % 8;
    size_t offset = run.offset + channel;
    int32_t* out = sums + channel;
    for (size_t pixel = run.pixels; pixel != 0; --pixel, offset += run.step, out += pitch) {
      const int8_t* const* taps = run.taps;
      const int16_t* weights = first;
      int32_t totals[4] = {};
      const auto add_tap = [&]() __attribute__((always_inline)) {
        const int32_t word = load_word(*taps++ + offset);
        const int32_t even = even_pair(word);
        const int32_t odd = odd_pair(word);
        int32_t low, high;
        asm volatile("ldrd %0, %1, [%2], #16" : "=&r"(low), "=&r"(high), "+r"(weights));
        asm("smlabb %0, %4, %6, %0\n smlabt %1, %5, %6, %1\n smlatb %2, %4, %7, %2\n smlatt %3, %5, %7, %3"
            : "+r"(totals[0]), "+r"(totals[1]), "+r"(totals[2]), "+r"(totals[3])
            : "r"(even), "r"(odd), "r"(low), "r"(high)
            : "memory");
      };
      if (run.tap_count == 9) {
#pragma GCC unroll 9
        for (int tap = 0; tap < 9; ++tap) add_tap();
      } else {
        for (size_t tap = run.tap_count; tap != 0; --tap) add_tap();
      }
#pragma GCC unroll 4
      for (size_t i = 0; i < 4; ++i) out[i] = totals[i];
    }
  }
}

void requantize_small(const Scaling& scaling, const Block& given) {
  Block block = given;
  // requantize_run's sums follow each other.
  if (scaling.biases == nullptr && block.channels == block.sums_pitch && block.channels == block.out_pitch) {
    block.channels *= block.pixels;
    block.pixels = 1;
  }
  if (scaling.per_channel == 0) {
    requantize_by_pixel(scaling, block);
  } else {
    requantize_by_channel(scaling, block);
  }
  for (; block.pixels != 0; --block.pixels, block.out += block.out_pitch) {
    clamp_run(block.out, block.channels, scaling.range);
  }
}

void weighted_sums(const int8_t* a, const int8_t* b, size_t count, int32_t a_weight, int32_t b_weight, int32_t bias,
                   int32_t* sums) {
  portable::weighted_sums(a, b, count, a_weight, b_weight, bias, sums);
}

void accumulate(const int8_t* x, size_t count, int32_t* sums) { portable::accumulate(x, count, sums); }

}  // namespace mote::int8::arm_dsp

#endif
