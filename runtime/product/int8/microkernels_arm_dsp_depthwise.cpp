// A row of a 3x3 depthwise convolution on Cortex-M4, M7 and M33, one channel at a time. The channel's weights stay in
// registers, and each column of three inputs is read once and added to the sums of all the windows that it is in.
#include "runtime/product/int8/arm_dsp.h"

#if defined(__ARM_FEATURE_DSP) && __ARM_ARCH_PROFILE == 'M'

namespace mote::int8::arm_dsp {
namespace {

static_assert(kDepthwiseGroup == 8);

// The assembly reads these in order.
struct Slide {
  // For each of the three input rows, its row of the first group's weights.
  const int16_t* weights[3];
  const int32_t* biases;
  const int32_t* multipliers;
  const uint8_t* shifts;
  uint32_t per_channel;
  const int8_t* input;
  size_t row_pitch;
  uint16_t channels;
  // Twice the zero point, and one.
  int16_t halves;
  int8_t* out;
  // The bytes of an input row that windows cover.
  size_t length;
  size_t stride;
  // Of the first lap.
  size_t skipped_pixels;
};

constexpr size_t kLapColumns = 6;

// r0 input   r1 row_pitch   r2 channels, halves   r3 out   r4-r6 temporaries   r7, r8 the sums of the next two windows
// r9-r11 each column's upper two weights   r12 the first two of the lowest row   lr the shift, and the last weight
[[gnu::naked, gnu::noinline]] void slide(const Slide&) {
  asm(R"(
    @ The frame: what each pixel needs of its channel, and then a copy of the argument.
    .set .Lbias, 0
    .set .Lmultiplier, 4
    .set .Lend, 8
    .set .Lchannel, 12
    .set .Lcopy, 16
    .set .Linput, 44
    .set .Lchannels, 52
    .set .Lstride, 64
    .set .Lentry, 68

    .macro mote_upper_two also:vararg
    ldrsb.w r4, [r0]
    ldrsb r5, [r0, r1]
    \also
    pkhbt r4, r4, r5, lsl #16
    .endm
    .macro mote_requantize to
    smmul r5, r5, r6
    asr r5, r5, lr
    sxtah r5, r5, r2, ror #16
    ssat r5, #8, r5, asr #1
    strb r5, \to
    .endm
    @ Ends the window whose sum is in \ending, and starts one in r8. With `middle`, r8 first moves on to r7.
    .macro mote_column ending, middle
    mote_upper_two ldr r6, [sp, #.Lbias]
    smlad r5, r4, r11, \ending
    .if \middle
    smlad r7, r4, r10, r8
    .endif
    smlad r8, r4, r9, r6
    ldrsb r4, [r0, r1, lsl #1]
    ldr r6, [sp, #.Lmultiplier]
    smlabt r5, r4, lr, r5
    .if \middle
    smlabt r7, r4, r12, r7
    .endif
    smlabb r8, r4, r12, r8
    .endm

    push {r4-r11, lr}
    ldm r0, {r0-r12, lr}
    push {r0-r12, lr}
    sub sp, #.Lcopy
    adr r0, .Lstride_one
    movs r1, #(.Lsecond_of_one - .Lstride_one)
    cmp r12, #1
    itt ne
    adrne.w r0, .Lstride_two
    movne r1, #(.Lsecond_of_two - .Lstride_two)
    mla r0, lr, r1, r0
    adds r0, #1
    str r0, [sp, #.Lentry]
    movs r0, #0

.Lone_channel:
    str r0, [sp, #.Lchannel]
    add r1, sp, #.Lcopy
    ldm r1, {r1-r7}
    bic r8, r0, #7
    add r8, r0, r8, lsl #3
    add r1, r1, r8, lsl #1
    add r2, r2, r8, lsl #1
    add r3, r3, r8, lsl #1
    muls r7, r0
    ldr r8, [r4, r0, lsl #2]
    ldr r5, [r5, r7, lsl #2]
    ldrb r6, [r6, r7]
    ldrh r9, [r1]
    ldrh r10, [r1, #16]
    ldrh r11, [r1, #32]
    ldrh r1, [r2]
    ldrh r7, [r2, #16]
    ldrh r2, [r2, #32]
    ldrh r12, [r3]
    ldrh r4, [r3, #16]
    ldrh lr, [r3, #32]
    str r8, [sp, #.Lbias]
    str r5, [sp, #.Lmultiplier]
    pkhbt r9, r9, r1, lsl #16
    pkhbt r10, r10, r7, lsl #16
    pkhbt r11, r11, r2, lsl #16
    pkhbt r12, r12, r4, lsl #16
    subs r6, #33
    pkhbt lr, r6, lr, lsl #16
    ldr r4, [sp, #.Linput]
    ldr r1, [sp, #.Linput + 4]
    ldr r2, [sp, #.Linput + 8]
    ldr r3, [sp, #.Linput + 12]
    ldr r5, [sp, #.Linput + 16]
    ldr r7, [sp, #.Lstride]
    add r3, r0
    add r0, r4
    add r5, r0
    str r5, [sp, #.Lend]

    mote_upper_two ldrsb r6, [r0, r1, lsl #1]
    smlad r8, r4, r9, r8
    smlabb r8, r6, r12, r8
    uxtah r0, r0, r2
    subs r7, #1
    bne 1f
    mote_upper_two ldr r6, [sp, #.Lbias]
    smlad r7, r4, r10, r8
    smlad r8, r4, r9, r6
    ldrsb r4, [r0, r1, lsl #1]
    smlabt r7, r4, r12, r7
    smlabb r8, r4, r12, r8
    uxtah r0, r0, r2
    @ The output now moves as the input does.
    subs r3, r0
1:  ldr pc, [sp, #.Lentry]

    .macro mote_pixel_of_two
    mote_upper_two ldrsb r6, [r0, r1, lsl #1]
    smlad r8, r4, r10, r8
    smlabt r8, r6, r12, r8
    uxtah r0, r0, r2
    mote_column r8, 0
    mote_requantize "[r3]"
    uxtah r0, r0, r2
    uxtah r3, r3, r2
    .endm
    .balign 4
.Lstride_two:
    mote_pixel_of_two
.Lsecond_of_two:
    mote_pixel_of_two
    mote_pixel_of_two
    ldr r4, [sp, #.Lend]
    cmp r0, r4
    bne .Lstride_two
    b .Lnext_channel

    .macro mote_pixel_of_one
    mote_column r7, 1
    mote_requantize "[r0, r3]"
    uxtah r0, r0, r2
    .endm
    .balign 4
.Lstride_one:
    mote_pixel_of_one
.Lsecond_of_one:
    .rept 5
    mote_pixel_of_one
    .endr
    ldr r4, [sp, #.Lend]
    cmp r0, r4
    bne .Lstride_one

.Lnext_channel:
    ldr r0, [sp, #.Lchannel]
    ldrh r1, [sp, #.Lchannels]
    adds r0, #1
    cmp r0, r1
    bne .Lone_channel
    add sp, #.Lentry + 4
    pop {r4-r11, pc}

    .purgem mote_upper_two
    .purgem mote_requantize
    .purgem mote_column
    .purgem mote_pixel_of_two
    .purgem mote_pixel_of_one
  )");
}

}  // namespace

bool depthwise_3x3(const int8_t* const rows[3], size_t stride, const int16_t* weights, const Scaling& scaling,
                   const Block& block) {
  // There are registers for only one distance between rows, so they are taken in the order in which they lie.
  const size_t first = rows[1] < rows[0] ? 1 : (rows[2] < rows[0] ? 2 : 0);
  const size_t order[] = {first, first == 2 ? 0 : first + 1, first == 0 ? 2 : first - 1};
  const ptrdiff_t pitch = rows[order[1]] - rows[first];
  if (rows[order[2]] - rows[order[1]] != pitch || stride > 2 || block.channels > UINT16_MAX) return false;
  const size_t skipped = stride == 1 ? (kLapColumns - block.pixels % kLapColumns) % kLapColumns
                                     : (kLapColumns / 2 - block.pixels % (kLapColumns / 2)) % (kLapColumns / 2);
  constexpr size_t kRow = 3 * kDepthwiseGroup;
  slide({.weights = {weights + order[0] * kRow, weights + order[1] * kRow, weights + order[2] * kRow},
         .biases = scaling.biases,
         .multipliers = scaling.multipliers,
         .shifts = scaling.shifts,
         .per_channel = scaling.per_channel,
         .input = rows[first],
         .row_pitch = static_cast<size_t>(pitch),
         .channels = static_cast<uint16_t>(block.channels),
         .halves = static_cast<int16_t>(2 * scaling.range.zero_point + 1),
         .out = block.out,
         .length = ((block.pixels - 1) * stride + 3) * block.channels,
         .stride = stride,
         .skipped_pixels = skipped});
  clamp_run(block.out, block.pixels * block.channels, scaling.range);
  return true;
}

}  // namespace mote::int8::arm_dsp

#endif
