// Cortex-M4, M7 and M33: two 16-bit multiplications an instruction. SXTB16 widens bytes 0 and 2 of a word, or 1 and 3,
// so everything here takes four elements as an even pair and an odd pair.
#include "runtime/product/table.h"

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

// In the order of the registers that requantize_four_pixels keeps them in.
struct FourPixels {
  const int32_t* sums;
  size_t sums_pitch_bytes;
  int8_t* out;
  size_t out_pitch;
  const int32_t* biases;
  const int32_t* multipliers;
  const uint8_t* shifts;
  // Twice the zero point, and one.
  int32_t halves;
  const int8_t* out_end;
};

// A channel a lap:   r8 bias   r9 multiplier   r10 shift   r11 offset   r12 value   lr the last pixel's address
[[gnu::naked, gnu::noinline]] void requantize_four_pixels(const FourPixels&) {
  asm(R"(
    .macro mote_requantize from, to
    ldr r12, \from
    add r12, r8
    smmla r12, r12, r9, r11
    asr r12, r12, r10
    ssat r12, #8, r12
    strb r12, \to
    .endm

    push {r4-r11, lr}
    ldm r0, {r0-r8}
    push {r8}
1:  ldrb r10, [r6], #1
    ldr r8, [r4], #4
    ldr r9, [r5], #4
    sub r10, #32
    lsl r11, r7, r10
    asr r11, #1
    add r12, r0, r1
    add lr, r2, r3
    mote_requantize "[r12, r1, lsl #1]", "[lr, r3, lsl #1]"
    mote_requantize "[r0, r1, lsl #1]", "[r2, r3, lsl #1]"
    mote_requantize "[r0, r1]", "[lr]"
    mote_requantize "[r0], #4", "[r2], #1"
    ldr r12, [sp]
    cmp r2, r12
    bne 1b
    pop {r0, r4-r11, pc}
    .purgem mote_requantize
  )");
}

[[gnu::noinline]] void requantize_pixel(const FourPixels& first) {
  FourPixels at = first;
  do {
    const int shift = (*at.shifts++ - 32) & 31;
    const int32_t offset = static_cast<int32_t>(static_cast<uint32_t>(at.halves) << shift) >> 1;
    *at.out++ = requantize_sum(wrapping_add(*at.sums++, *at.biases++), *at.multipliers++, offset, shift);
  } while (at.out != at.out_end);
}

[[gnu::noinline]] void requantize_with_one_ratio(const Scaling& scaling, const Block& given) {
  Block block = given;
  const int shift = (scaling.shifts[0] - 32) & 31;
  const int32_t multiplier = scaling.multipliers[0];
  const int32_t offset = rounding_offset(scaling.range, shift);
  const int32_t* biases = scaling.biases;
  // requantize_run's sums, which follow each other.
  if (biases == nullptr && block.channels == block.sums_pitch && block.channels == block.out_pitch) {
    const size_t count = block.pixels * block.channels;
#pragma GCC unroll 2
    for (size_t i = 0; i < count; ++i) block.out[i] = requantize_sum(block.sums[i], multiplier, offset, shift);
    return;
  }
  for (; block.pixels != 0; --block.pixels, block.sums += block.sums_pitch, block.out += block.out_pitch) {
    for (size_t i = 0; i < block.channels; ++i) {
      const int32_t bias = biases != nullptr ? biases[block.first_channel + i] : 0;
      block.out[i] = requantize_sum(wrapping_add(block.sums[i], bias), multiplier, offset, shift);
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
  const int8_t* from[kPixels] = {patches[0], patches[1], patches[2], patches[3]};
  auto* to = static_cast<int32_t*>(packed);
  const auto put = [&](size_t pixel, int32_t word) {
    to[pixel] = even_pair(word);
    to[kPixels + pixel] = odd_pair(word);
  };
  for (const int8_t* end = from[0] + (depth & ~size_t{3}); from[0] != end; to += 2 * kPixels) {
#pragma GCC unroll 4
    for (size_t pixel = 0; pixel < kPixels; ++pixel) {
      put(pixel, load_word(from[pixel]));
      from[pixel] += 4;
    }
  }
  if (depth % 4 == 0) return;
  for (size_t pixel = 0; pixel < kPixels; ++pixel) {
    put(pixel, load_few(patches[pixel] + (depth & ~size_t{3}), depth % 4));
  }
}

// One row of weights by four pixels, which takes all fourteen registers:
//   r0-r3 sums   r4-r7 pairs of the four pixels   r8, r9 weights   r10 packed   r11 row   r12 laps left   lr out
// The loop holds eight groups of four elements, and its first lap is entered part way to suit the depth. A frame on
// the stack holds what a row starts from, so that one load clears the sums, rewinds and jumps.
static_assert(kChannels == 64 && kPixels == 4);
[[gnu::naked]] void multiply_patches(const void*, const int8_t*, size_t, size_t, int32_t*) {
  asm(R"(
    push {r4-r11, lr}
    ldr lr, [sp, #36]
    mov r11, r1
    add r7, lr, r3, lsl #2
    adds r2, #3
    lsrs r2, #2
    adds r5, r2, #7
    lsrs r5, #3
    negs r2, r2
    and r2, r2, #7
    movs r3, #52
    adr r6, 2f
    mla r6, r2, r3, r6
    orr r6, r6, #1
    mov r4, r0
    movs r0, #0
    movs r1, #0
    movs r2, #0
    movs r3, #0
    push {r0-r7}
1:  ldm sp, {r0-r3, r10, r12, pc}
    .balign 4
2:  .rept 8
    ldr.w r8, [r11], #4
    ldm.w r10!, {r4-r7}
    sxtb16 r9, r8
    smlad r0, r4, r9, r0
    smlad r1, r5, r9, r1
    smlad r2, r6, r9, r2
    smlad r3, r7, r9, r3
    ldm.w r10!, {r4-r7}
    sxtb16 r9, r8, ror #8
    smlad r0, r4, r9, r0
    smlad r1, r5, r9, r1
    smlad r2, r6, r9, r2
    smlad r3, r7, r9, r3
    .endr
    subs r12, #1
    bne 2b
    ldr r4, [sp, #28]
    str r1, [lr, #256]
    str r2, [lr, #512]
    str r3, [lr, #768]
    str r0, [lr], #4
    cmp lr, r4
    bne 1b
    add sp, #32
    pop {r4-r11, pc}
  )");
}

void multiply_vector(const int8_t* x, const int8_t* weights, size_t depth, size_t rows, int32_t* sums) {
  const size_t whole = depth & ~size_t{3};
  const size_t row_pitch = weight_pitch(depth);
  const int32_t rest = load_few(x + whole, depth - whole);
  while (rows != 0) {
    // The last few rows go one at a time, each as four copies of itself.
    const size_t taken = rows < 4 ? 1 : 4;
    const size_t pitch = rows < 4 ? 0 : row_pitch;
    const int8_t* upper = weights;
    const int8_t* lower = weights + 2 * pitch;
    int32_t totals[4] = {};
    const auto add = [&](int32_t values) __attribute__((always_inline)) {
      int32_t even, word, pair;
      asm("sxtb16 %[even], %[x]\n sxtb16 %[x], %[x], ror #8\n"
          "ldr %[word], [%[upper], %[pitch]]\n sxtb16 %[pair], %[word]\n sxtb16 %[word], %[word], ror #8\n"
          "smlad %[t1], %[pair], %[even], %[t1]\n smlad %[t1], %[word], %[x], %[t1]\n"
          "ldr %[word], [%[upper]], #4\n sxtb16 %[pair], %[word]\n sxtb16 %[word], %[word], ror #8\n"
          "smlad %[t0], %[pair], %[even], %[t0]\n smlad %[t0], %[word], %[x], %[t0]\n"
          "ldr %[word], [%[lower], %[pitch]]\n sxtb16 %[pair], %[word]\n sxtb16 %[word], %[word], ror #8\n"
          "smlad %[t3], %[pair], %[even], %[t3]\n smlad %[t3], %[word], %[x], %[t3]\n"
          "ldr %[word], [%[lower]], #4\n sxtb16 %[pair], %[word]\n sxtb16 %[word], %[word], ror #8\n"
          "smlad %[t2], %[pair], %[even], %[t2]\n smlad %[t2], %[word], %[x], %[t2]"
          : [t0] "+r"(totals[0]), [t1] "+r"(totals[1]), [t2] "+r"(totals[2]), [t3] "+r"(totals[3]), [x] "+r"(values),
            [upper] "+r"(upper), [lower] "+r"(lower), [even] "=&r"(even), [word] "=&r"(word), [pair] "=&r"(pair)
          : [pitch] "r"(pitch));
    };
    for (const int8_t *from = x, *end = x + whole; from != end; from += 4) add(load_word(from));
    if (whole != depth) add(rest);
    sums[0] = totals[0];
    if (taken == 4) {
      sums[1] = totals[1];
      sums[2] = totals[2];
      sums[3] = totals[3];
    }
    rows -= taken;
    sums += taken;
    weights += taken * row_pitch;
  }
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

void requantize_small(const Scaling& scaling, const Block& block) {
  if (scaling.per_channel == 0) {
    requantize_with_one_ratio(scaling, block);
  } else {
    const size_t first = block.first_channel;
    FourPixels at = {block.sums,
                     block.sums_pitch * sizeof(int32_t),
                     block.out,
                     block.out_pitch,
                     scaling.biases + first,
                     scaling.multipliers + first,
                     scaling.shifts + first,
                     2 * scaling.range.zero_point + 1,
                     nullptr};
    for (size_t left = block.pixels; left != 0;) {
      const size_t taken = left < 4 ? 1 : 4;
      at.out_end = at.out + block.channels;
      (taken == 4 ? requantize_four_pixels : requantize_pixel)(at);
      left -= taken;
      at.sums += taken * block.sums_pitch;
      at.out += taken * block.out_pitch;
    }
  }
  clamp_block(block, scaling.range);
}

void weighted_sums(const int8_t* a, const int8_t* b, size_t count, int32_t a_weight, int32_t b_weight, int32_t bias,
                   int32_t* sums) {
  portable::weighted_sums(a, b, count, a_weight, b_weight, bias, sums);
}

void accumulate(const int8_t* x, size_t count, int32_t* sums) { portable::accumulate(x, count, sums); }

}  // namespace mote::int8::arm_dsp

#endif
