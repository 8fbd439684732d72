// The product of one vector with rows of weights on Cortex-M4, M7 and M33, four rows at a time.
#include "runtime/product/int8/arm_dsp.h"

#if defined(__ARM_FEATURE_DSP) && __ARM_ARCH_PROFILE == 'M'

namespace mote::int8::arm_dsp {
namespace {

// A group is four elements of depth. The loop holds this many, and its first lap is entered part way.
constexpr size_t kLapGroups = 16;

// The assembly reads these in order. Addresses in the depth lie before their data by the groups that are skipped.
struct Quads {
  uintptr_t x;
  // From the last lap of a quad's last row to the next quad.
  size_t step;
  size_t pitch;
  int32_t* sums;
  const int32_t* sums_end;
  size_t skipped_groups;
  uintptr_t x_in_last_lap;
  uintptr_t weights;
};

// r0 x   r1-r4 the rows   r5, r6 their weights   r7 a pair of those   r8-r11 sums   r12, lr pairs of x
[[gnu::naked, gnu::noinline]] void run_quads(const Quads&) {
  asm(R"(
    .macro mote_multiply weights, sum
    sxtb16 r7, \weights
    sxtb16 \weights, \weights, ror #8
    smlad \sum, r7, r12, \sum
    smlad \sum, \weights, lr, \sum
    .endm

    push {r4-r11, lr}
    ldm r0, {r0-r2, r5-r9}
    adr r3, 3f
    adds r3, #1
    movs r4, #84
    mla r7, r7, r4, r3
    push {r0-r2, r5-r8}
    mov r1, r9
1:  add r3, r1, r2, lsl #1
    adds r4, r3, r2
    add r2, r1
    mov r8, #0
    mov r9, #0
    mov r10, #0
    mov r11, #0
    bx r7
    .balign 4
    nop
2:  adds r0, #64
    adds r1, #64
    adds r2, #64
    adds r3, #64
    adds r4, #64
3:  .irp group, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    ldr.w lr, [r0, #4 * \group]
    ldr.n r5, [r1, #4 * \group]
    ldr.n r6, [r2, #4 * \group]
    sxtb16 r12, lr
    sxtb16 lr, lr, ror #8
    mote_multiply r5, r8
    mote_multiply r6, r9
    ldr.n r5, [r3, #4 * \group]
    ldr.n r6, [r4, #4 * \group]
    mote_multiply r5, r10
    mote_multiply r6, r11
    .endr
    ldr r5, [sp, #24]
    cmp r0, r5
    bne 2b
    ldm sp, {r0-r2, r5-r7}
    stm r5!, {r8-r11}
    str r5, [sp, #12]
    add r1, r4
    cmp r5, r6
    bne 1b
    add sp, #28
    pop {r4-r11, pc}
    .purgem mote_multiply
  )");
}

void multiply_quads(const int8_t* x, const int8_t* weights, size_t pitch, size_t groups, size_t quads, int32_t* sums) {
  const size_t skipped = -groups % kLapGroups;
  const size_t last_lap = (groups + skipped - kLapGroups) * 4;
  const uintptr_t first = reinterpret_cast<uintptr_t>(x) - skipped * 4;
  run_quads({first, pitch - last_lap, pitch, sums, sums + 4 * quads, skipped, first + last_lap,
             reinterpret_cast<uintptr_t>(weights) - skipped * 4});
}

}  // namespace

void multiply_vector(const int8_t* x, const int8_t* weights, size_t depth, size_t rows, int32_t* sums) {
  const size_t groups = depth / 4;
  const size_t pitch = weight_pitch(depth);
  const size_t quads = groups != 0 ? rows / 4 : 0;
  if (quads != 0) multiply_quads(x, weights, pitch, groups, quads, sums);
  // The last few rows go one at a time, each as four copies of itself.
  for (size_t row = 4 * quads; row < rows; ++row) {
    int32_t copies[4] = {};
    if (groups != 0) multiply_quads(x, weights + row * pitch, 0, groups, 1, copies);
    sums[row] = copies[0];
  }
  for (size_t i = 4 * groups; i < depth; ++i) {
    for (size_t row = 0; row < rows; ++row) sums[row] += x[i] * weights[row * pitch + i];
  }
}

}  // namespace mote::int8::arm_dsp

#endif
