// Matrix products on Cortex-M4, M7 and M33. A load costs two cycles alone but one after another load, so the loads here
// stand in runs. A tile of three pixels by two channels is the largest that leaves registers for that.
#include "runtime/product/int8/arm_dsp.h"

#if defined(__ARM_FEATURE_DSP) && __ARM_ARCH_PROFILE == 'M'

namespace mote::int8::arm_dsp {
namespace {

static_assert(kTilePixels == 3 && kChannels == 64);

// A group is four elements of depth. The loop holds this many, and its first lap is entered part way.
constexpr size_t kLapGroups = 8;
constexpr size_t kPackedGroupBytes = 4 * kTilePixels * sizeof(int16_t);

// The assembly reads these in order. Addresses in the depth lie before their data by the groups that are skipped.
struct Tiles {
  uintptr_t weights;
  size_t weight_pitch;
  // Null, with no out_pitch, to have the sums themselves.
  const int32_t* biases;
  const int32_t* multipliers;
  const uint8_t* shifts;
  uint32_t per_channel;
  // Twice the zero point, and one.
  int32_t halves;
  void* out;
  // From the start of a row of weights to its last lap.
  size_t last_lap;
  uintptr_t packed;
  // An odd number of channels ends with a pair that overlaps the one before.
  size_t last_pair;
  // From a tile's last lap to the next tile, and where that leaves the last one.
  size_t packed_step;
  uintptr_t packed_end;
  size_t skipped_groups;
  size_t out_pitch;
};

// r0 packed   r1, r2 two rows   r3, r4 their weights   r5-r7 pairs of three pixels   r8-r10 and r11, r12, lr sums
[[gnu::naked, gnu::noinline]] void run_tiles(const Tiles&) {
  asm(R"(
    @ The frame: what each tile needs of its two channels, and then a copy of the argument.
    .set .Lout, 20
    .set .Lout_pitch, 24
    .set .Llast_lap, 28
    .set .Lrows, 32
    .set .Lbiases, 40
    .set .Lchannel, 48
    .set .Lcopy, 52
    .set .Lfirst_out, 80
    .set .Llast_pair, 92
    .set .Lpacked_step, 96
    .set .Lpacked_end, 100
    .set .Lentry, 104

    .macro mote_load_pixels offset
    ldr.w r5, [r0, #\offset]
    ldr.w r6, [r0, #\offset + 4]
    ldr.w r7, [r0, #\offset + 8]
    .endm
    .macro mote_multiply weights, sum0, sum1, sum2
    smlad \sum0, r5, \weights, \sum0
    smlad \sum1, r6, \weights, \sum1
    smlad \sum2, r7, \weights, \sum2
    .endm
    .macro mote_requantize sum, multiplier, offset, to
    smmla \sum, \sum, \multiplier, \offset
    asr \sum, \sum, r3
    ssat \sum, #8, \sum
    strb \sum, \to
    .endm
    .macro mote_start_tile
    mov r9, r8
    mov r10, r8
    mov r12, r11
    mov lr, r11
    bx r3
    .endm

    push {r4-r11, lr}
    add r1, r0, #40
    ldm r1, {r1-r5}
    adr r6, .Lfirst_group
    adds r6, #1
    movs r7, #96
    mla r4, r4, r7, r6
    push {r1-r4}
    ldm r0, {r1-r4, r6-r11}
    push {r1-r4, r6-r11}
    sub sp, #.Lcopy
    str r5, [sp, #.Lout_pitch]
    movs r0, #0

.Lpair:
    str r0, [sp, #.Lchannel]
    add r1, sp, #.Lcopy
    ldm r1, {r1-r7, r9, r10, r12}
    mla r1, r0, r2, r1
    add r2, r1
    add r10, r1
    mov r8, r3
    mov r11, r3
    cbz r3, 1f
    add r9, r0
    add r3, r3, r0, lsl #2
    muls r0, r6
    add r4, r4, r0, lsl #2
    add r5, r0
    ldr r8, [r3]
    ldr r11, [r3, #4]
    ldr r0, [r4]
    ldr r4, [r4, r6, lsl #2]
    ldrb r3, [r5]
    ldrb r5, [r5, r6]
    subs r3, #32
    subs r5, #32
    lsl r6, r7, r3
    asrs r6, #1
    lsls r7, r5
    asrs r7, #1
    orr r3, r3, r5, lsl #8
    str r0, [sp]
    str r6, [sp, #4]
    str r3, [sp, #8]
    str r4, [sp, #12]
    str r7, [sp, #16]
    str r9, [sp, #.Lout]
    str r1, [sp, #.Lrows]
    str r2, [sp, #.Lrows + 4]
    str r8, [sp, #.Lbiases]
    str r11, [sp, #.Lbiases + 4]
1:  str r10, [sp, #.Llast_lap]
    ldr r3, [sp, #.Lentry]
    mov r0, r12
    mote_start_tile

    .balign 4
    nop
.Llap:
    adds r0, #192
    adds r1, #32
    adds r2, #32
.Lfirst_group:
    .irp group, 0, 1, 2, 3, 4, 5, 6, 7
    ldr.n r3, [r1, #4 * \group]
    ldr.n r4, [r2, #4 * \group]
    mote_load_pixels (24 * \group)
    sxtb16 r4, r4
    mote_multiply r4, r11, r12, lr
    sxtb16 r4, r3
    mote_multiply r4, r8, r9, r10
    ldr.w r4, [r2, #4 * \group]
    mote_load_pixels (24 * \group + 12)
    sxtb16 r3, r3, ror #8
    sxtb16 r4, r4, ror #8
    mote_multiply r3, r8, r9, r10
    mote_multiply r4, r11, r12, lr
    .endr
    ldr r3, [sp, #.Llast_lap]
    cmp r1, r3
    bne .Llap

    ldm sp, {r1-r7}
    cmp r7, #0
    beq .Lstore_sums
    mote_requantize r8, r1, r2, "[r6]"
    mote_requantize r9, r1, r2, "[r6, r7]"
    mote_requantize r10, r1, r2, "[r6, r7, lsl #1]"
    lsrs r3, #8
    adds r1, r6, #1
    mote_requantize r11, r4, r5, "[r1]"
    mote_requantize r12, r4, r5, "[r1, r7]"
    mote_requantize lr, r4, r5, "[r1, r7, lsl #1]"
    add r6, r7
    add r6, r6, r7, lsl #1
    str r6, [sp, #.Lout]
    ldr r1, [sp, #.Lrows]
    ldr r2, [sp, #.Lrows + 4]
    ldr r8, [sp, #.Lbiases]
    ldr r11, [sp, #.Lbiases + 4]
    ldr r3, [sp, #.Lentry]
    ldr r4, [sp, #.Lpacked_step]
    ldr r5, [sp, #.Lpacked_end]
    add r0, r4
    cmp r0, r5
    beq .Lnext_pair
    mote_start_tile

.Lstore_sums:
    ldr r0, [sp, #.Lchannel]
    ldr r1, [sp, #.Lfirst_out]
    add r1, r1, r0, lsl #2
    strd r8, r11, [r1]
    strd r9, r12, [r1, #256]
    strd r10, lr, [r1, #512]
.Lnext_pair:
    ldr r0, [sp, #.Lchannel]
    ldr r1, [sp, #.Llast_pair]
    adds r0, #2
    cmp r0, r1
    bls .Lpair
    subs r0, #1
    cmp r0, r1
    beq .Lpair
    add sp, #.Lentry + 4
    pop {r4-r11, pc}

    .purgem mote_load_pixels
    .purgem mote_multiply
    .purgem mote_requantize
    .purgem mote_start_tile
  )");
}

// Sets all that does not concern the results.
[[gnu::always_inline]] inline void multiply(Tiles& job, const void* packed, size_t tiles, const int8_t* weights,
                                            size_t depth, size_t rows) {
  const size_t groups = ceil_div<size_t>(depth, 4);
  job.skipped_groups = -groups % kLapGroups;
  job.weights = reinterpret_cast<uintptr_t>(weights) - job.skipped_groups * 4;
  // A lone row is both of a pair.
  job.weight_pitch = rows > 1 ? weight_pitch(depth) : 0;
  job.last_pair = rows > 1 ? rows - 2 : 0;
  job.last_lap = (groups + job.skipped_groups - kLapGroups) * 4;
  job.packed = reinterpret_cast<uintptr_t>(packed) - job.skipped_groups * kPackedGroupBytes;
  job.packed_step = (kLapGroups - job.skipped_groups) * kPackedGroupBytes;
  job.packed_end = job.packed + tiles * groups * kPackedGroupBytes;
  run_tiles(job);
}

}  // namespace

void multiply_patches(const void* packed, const int8_t* weights, size_t depth, size_t rows, int32_t* sums) {
  Tiles job;
  job.biases = nullptr;
  job.out = sums;
  job.out_pitch = 0;
  multiply(job, packed, 1, weights, depth, rows);
}

void multiply_and_requantize(const void* packed, const int8_t* weights, size_t depth, const Scaling& scaling,
                             const Block& block) {
  Tiles job;
  job.biases = scaling.biases;
  job.multipliers = scaling.multipliers;
  job.shifts = scaling.shifts;
  job.per_channel = scaling.per_channel;
  job.halves = 2 * scaling.range.zero_point + 1;
  job.out = block.out;
  job.out_pitch = block.out_pitch;
  multiply(job, packed, block.pixels / kTilePixels, weights, depth, block.channels);
  clamp_run(block.out, block.pixels * block.channels, scaling.range);
}

}  // namespace mote::int8::arm_dsp

#endif
