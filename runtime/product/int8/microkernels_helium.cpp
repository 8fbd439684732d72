// Cortex-M55 and M85. VMLADAV sums sixteen products into one of the eight even-numbered core registers. The loops are
// in assembly because GCC 12 neither uses tail-predicated loops nor keeps that many sums in registers.
#include "runtime/product/table.h"

#ifdef __ARM_FEATURE_MVE

namespace mote::int8::helium {

// A DLSTP ... LETP loop runs over a count of elements, and masks the lanes beyond it in its last lap.

void copy_bytes(int8_t* to, const int8_t* from, size_t count) {
  asm volatile(R"(
    wlstp.8 lr, %[count], 2f
1:  vldrb.8 q0, [%[from]], #16
    vstrb.8 q0, [%[to]], #16
    letp lr, 1b
2:)"
               : [to] "+r"(to), [from] "+r"(from)
               : [count] "r"(count)
               : "lr", "q0", "memory");
}

void gather_runs(int8_t* to, const int8_t* const* sources, size_t runs, size_t offset, size_t count) {
  for (const int8_t* const* end = sources + runs; sources != end; to += count) {
    copy_bytes(to, *sources++ + offset, count);
  }
}

// int8 [ceil(depth / 16)][pixel][16]. Masked loads give zeros, which are stored too.
void pack_patches(const int8_t* const patches[kPixels], size_t depth, void* packed) {
  const int8_t* from[kPixels] = {patches[0], patches[1], patches[2], patches[3]};
  asm volatile(R"(
    dls lr, %[blocks]
1:  vctp.8 %[depth]
    vpstttt
    vldrbt.8 q0, [%[p0]], #16
    vldrbt.8 q1, [%[p1]], #16
    vldrbt.8 q2, [%[p2]], #16
    vldrbt.8 q3, [%[p3]], #16
    vstrb.8 q0, [%[to]], #16
    vstrb.8 q1, [%[to]], #16
    vstrb.8 q2, [%[to]], #16
    vstrb.8 q3, [%[to]], #16
    sub %[depth], #16
    le lr, 1b)"
               : [to] "+&r"(packed), [depth] "+&r"(depth), [p0] "+&r"(from[0]), [p1] "+&r"(from[1]),
                 [p2] "+&r"(from[2]), [p3] "+&r"(from[3])
               : [blocks] "r"(ceil_div<size_t>(depth, 16))
               : "lr", "q0", "q1", "q2", "q3", "p0", "memory");
}

namespace {

// Two rows of weights, `pitch` apart, by four pixels:
//   even registers  sums   r1, r3 the rows   r5 packed   r7 laps left   r9 out   r11 the next pair of rows
// The first block of sixteen starts the sums. The loop holds four more, and its first lap is entered part way to suit
// the depth, or skipped. The frame holds: packed, laps, that entry, the end of `sums`.
static_assert(kChannels == 64 && kPixels == 4);
[[gnu::naked, gnu::noinline]] void multiply_row_pairs(const void* /*packed*/, const int8_t* /*weights*/,
                                                      size_t /*blocks*/, size_t /*pairs*/, int32_t* /*sums*/,
                                                      size_t /*pitch*/) {
  asm(R"(
    .macro mote_block multiply
    vldrb.8 q0, [r1], #16
    vldrb.8 q2, [r5], #16
    \multiply r0, q0, q2
    vldrb.8 q1, [r3], #16
    \multiply r2, q1, q2
    vldrb.8 q3, [r5], #16
    \multiply r4, q0, q3
    vldrb.8 q2, [r5], #16
    \multiply r6, q1, q3
    \multiply r8, q0, q2
    vldrb.8 q3, [r5], #16
    \multiply r10, q1, q2
    \multiply r12, q0, q3
    \multiply lr, q1, q3
    .endm

    push {r4-r11, lr}
    ldr r9, [sp, #36]
    mov r11, r1
    add r7, r9, r3, lsl #3
    subs r2, #1
    adds r5, r2, #3
    adr r6, 3f
    lsrs r5, #2
    beq 4f
    negs r2, r2
    and r2, r2, #3
    movs r3, #56
    adr r6, 2f
    mla r6, r2, r3, r6
4:  orr r6, r6, #1
    push {r0, r5, r6, r7}
1:  ldr r0, [sp, #56]
    ldrd r5, r7, [sp]
    mov r1, r11
    adds r3, r1, r0
    add r11, r3, r0
    mote_block vmladav.s8
    ldr pc, [sp, #8]
    .balign 4
2:  .rept 4
    mote_block vmladava.s8
    .endr
    subs r7, #1
    bne 2b
    .balign 4
3:  strd r4, r6, [r9, #256]
    strd r8, r10, [r9, #512]
    strd r12, lr, [r9, #768]
    strd r0, r2, [r9], #8
    ldr r0, [sp, #12]
    cmp r9, r0
    bne 1b
    add sp, #16
    pop {r4-r11, pc}
    .purgem mote_block
  )");
}

}  // namespace

void multiply_patches(const void* packed, const int8_t* weights, size_t depth, size_t rows, int32_t* sums) {
  const size_t blocks = ceil_div<size_t>(depth, 16);
  const size_t pitch = weight_pitch(depth);
  if (rows >= 2) multiply_row_pairs(packed, weights, blocks, rows / 2, sums, pitch);
  if (rows % 2 != 0) multiply_row_pairs(packed, weights + (rows - 1) * pitch, blocks, 1, sums + rows - 1, 0);
}

void multiply_vector(const int8_t* x, const int8_t* weights, size_t depth, size_t rows, int32_t* sums) {
  const size_t row_pitch = weight_pitch(depth);
  while (rows != 0) {
    // The last few rows go one at a time, each as four copies of itself.
    const size_t taken = rows < 4 ? 1 : 4;
    const size_t pitch = rows < 4 ? 0 : row_pitch;
    const int8_t* row[4] = {weights, weights + pitch, weights + 2 * pitch, weights + 3 * pitch};
    const int8_t* from = x;
    int32_t totals[4] = {};
    asm volatile(R"(
    dlstp.8 lr, %[depth]
1:  vldrb.8 q0, [%[x]], #16
    vldrb.8 q1, [%[w0]], #16
    vmladava.s8 %[t0], q0, q1
    vldrb.8 q2, [%[w1]], #16
    vmladava.s8 %[t1], q0, q2
    vldrb.8 q1, [%[w2]], #16
    vmladava.s8 %[t2], q0, q1
    vldrb.8 q2, [%[w3]], #16
    vmladava.s8 %[t3], q0, q2
    letp lr, 1b)"
                 : [t0] "+Te"(totals[0]), [t1] "+Te"(totals[1]), [t2] "+Te"(totals[2]), [t3] "+Te"(totals[3]),
                   [x] "+r"(from), [w0] "+r"(row[0]), [w1] "+r"(row[1]), [w2] "+r"(row[2]), [w3] "+r"(row[3])
                 : [depth] "r"(depth)
                 : "lr", "q0", "q1", "q2", "memory");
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

// Two pixels by eight channels. Each pixel's even and odd channels are summed apart, and interleaved as they are
// stored. The widening loads take only r0 to r7 as their base.
void multiply_depthwise(const DepthwiseRun& given, int32_t* sums) {
  const DepthwiseRun run = given;
  const size_t pitch = run.groups * kDepthwiseGroup;
  for (size_t pixel = 0; pixel < run.pixels; pixel += 2, sums += 2 * pitch) {
    const size_t step = pixel + 1 < run.pixels ? run.step : 0;
    const int16_t* weights = run.weights;
    size_t offset = run.offset + pixel * run.step;
    for (int32_t* out = sums; out != sums + pitch; offset += kDepthwiseGroup) {
      const int8_t* const* taps = run.taps;
      const int8_t* x;
      asm volatile(R"(
    ldr %[x], [%[taps]], #4
    vldrh.16 q4, [%[weights]], #16
    add %[x], %[offset]
    vldrb.s16 q5, [%[x]]
    vmullb.s16 q0, q4, q5
    add %[x], %[step]
    vmullt.s16 q1, q4, q5
    vldrb.s16 q5, [%[x]]
    vmullb.s16 q2, q4, q5
    vmullt.s16 q3, q4, q5
    wls lr, %[others], 2f
1:  ldr %[x], [%[taps]], #4
    vldrh.16 q4, [%[weights]], #16
    add %[x], %[offset]
    vldrb.s16 q5, [%[x]]
    vmullb.s16 q6, q4, q5
    vadd.i32 q0, q0, q6
    vmullt.s16 q6, q4, q5
    add %[x], %[step]
    vldrb.s16 q5, [%[x]]
    vadd.i32 q1, q1, q6
    vmullb.s16 q6, q4, q5
    vadd.i32 q2, q2, q6
    vmullt.s16 q6, q4, q5
    vadd.i32 q3, q3, q6
    le lr, 1b
2:  add %[x], %[out], %[pitch], lsl #2
    vst20.32 {q0, q1}, [%[out]]
    vst21.32 {q0, q1}, [%[out]]!
    vst20.32 {q2, q3}, [%[x]]
    vst21.32 {q2, q3}, [%[x]])"
                   : [x] "=&l"(x), [taps] "+&r"(taps), [weights] "+&r"(weights), [out] "+&r"(out)
                   : [offset] "r"(offset), [step] "r"(step), [others] "r"(run.tap_count - 1), [pitch] "r"(pitch)
                   : "lr", "q0", "q1", "q2", "q3", "q4", "q5", "q6", "memory");
    }
  }
}

void weighted_sums(const int8_t* a, const int8_t* b, size_t count, int32_t a_weight, int32_t b_weight, int32_t bias,
                   int32_t* sums) {
  asm volatile(R"(
    wlstp.32 lr, %[count], 2f
1:  vldrb.s32 q0, [%[a]], #4
    vmul.i32 q0, q0, %[a_weight]
    vldrb.s32 q1, [%[b]], #4
    vmla.s32 q0, q1, %[b_weight]
    vadd.i32 q0, q0, %[bias]
    vstrw.32 q0, [%[sums]], #16
    letp lr, 1b
2:)"
               : [a] "+&l"(a), [b] "+&l"(b), [sums] "+&r"(sums)
               : [count] "r"(count), [a_weight] "r"(a_weight), [b_weight] "r"(b_weight), [bias] "r"(bias)
               : "lr", "q0", "q1", "memory");
}

void accumulate(const int8_t* x, size_t count, int32_t* sums) {
  asm volatile(R"(
    wlstp.32 lr, %[count], 2f
1:  vldrb.s32 q0, [%[x]], #4
    vldrw.32 q1, [%[sums]]
    vadd.i32 q0, q0, q1
    vstrw.32 q0, [%[sums]], #16
    letp lr, 1b
2:)"
               : [x] "+&l"(x), [sums] "+&r"(sums)
               : [count] "r"(count)
               : "lr", "q0", "q1", "memory");
}

namespace {

// In both of the following, q1 holds four channels' biases, q2 their multipliers, q3 their (negative) shifts, and q4
// and q5 the bounds.

// In the order of the registers that requantize_four_pixels keeps them in.
struct FourPixels {
  int8_t* out;
  size_t out_pitch;
  int32_t low;
  int32_t high;
  const uint8_t* shifts;
  const int32_t* biases;
  const int32_t* multipliers;
  int32_t zero_point;
  const int32_t* sums;
  size_t sums_pitch;
  size_t channels;
};

// r0-r3 walk the pixels' outputs, and r8-r11 their sums.
[[gnu::naked, gnu::noinline]] void requantize_four_pixels(const FourPixels&) {
  asm(R"(
    .macro mote_requantize from, to
    vldrw.32 q0, [\from], #16
    vadd.i32 q0, q0, q1
    vmulh.s32 q0, q0, q2
    vrshl.s32 q0, q0, q3
    vadd.i32 q0, q0, r7
    vmax.s32 q0, q0, q4
    vmin.s32 q0, q0, q5
    vstrb.32 q0, [\to], #4
    .endm

    push {r4-r11, lr}
    vpush {d8-d13}
    ldm r0, {r0-r9, r12}
    vdup.32 q4, r2
    vdup.32 q5, r3
    vmov.i32 q6, #32
    add r2, r0, r1, lsl #1
    add r3, r2, r1
    add r1, r0
    add r10, r8, r9, lsl #3
    add r11, r10, r9, lsl #2
    add r9, r8, r9, lsl #2
    dlstp.32 lr, r12
1:  vldrb.u32 q3, [r4], #4
    vldrw.32 q1, [r5], #16
    vsub.i32 q3, q6, q3
    vldrw.32 q2, [r6], #16
    mote_requantize r8, r0
    mote_requantize r9, r1
    mote_requantize r10, r2
    mote_requantize r11, r3
    letp lr, 1b
    vpop {d8-d13}
    pop {r4-r11, pc}
    .purgem mote_requantize
  )");
}

// For any block. A load of zeros that never advances stands for absent biases.
[[gnu::noinline]] void requantize_any(const Scaling& scaling, const Block& block) {
  static constexpr int32_t kZeros[4] = {};
  const size_t first = block.first_channel;
  const int32_t* biases = scaling.biases != nullptr ? scaling.biases + first : kZeros;
  const int32_t* multipliers = scaling.multipliers + first * scaling.per_channel;
  const uint8_t* shifts = scaling.shifts + first * scaling.per_channel;
  const int32_t* sums = block.sums;
  int8_t* out = block.out;
  size_t left = block.channels;
  int32_t* from;
  int8_t* to;
  // What the loops read only once a lap stays in memory, for want of registers.
  const struct {
    int32_t low, high;
    size_t pixels, bias_step, per_channel;
  } facts = {scaling.range.low, scaling.range.high, block.pixels, scaling.biases != nullptr ? 16U : 0U,
             scaling.per_channel};
  asm volatile(R"(
    ldrd %[from], %[to], [%[facts]]
    vdup.32 q4, %[from]
    vdup.32 q5, %[to]
    ldr %[from], [%[multipliers]]
    vdup.32 q2, %[from]
    ldrb %[from], [%[shifts]]
    rsb %[from], %[from], #32
    vdup.32 q3, %[from]
    vmov.i32 q6, #32
1:  vctp.32 %[left]
    vpst
    vldrwt.32 q1, [%[biases]]
    ldrd %[from], %[to], [%[facts], #12]
    add %[biases], %[from]
    cbz %[to], 2f
    vpsttt
    vldrwt.32 q2, [%[multipliers]], #16
    vldrbt.u32 q3, [%[shifts]], #4
    vsubt.i32 q3, q6, q3
2:  ldr lr, [%[facts], #8]
    mov %[from], %[sums]
    mov %[to], %[out]
3:  vldrw.32 q0, [%[from]]
    vadd.i32 q0, q0, q1
    vmulh.s32 q0, q0, q2
    add %[from], %[from], %[sums_pitch], lsl #2
    vrshl.s32 q0, q0, q3
    vadd.i32 q0, q0, %[zero_point]
    vmax.s32 q0, q0, q4
    vmin.s32 q0, q0, q5
    vpst
    vstrbt.32 q0, [%[to]]
    add %[to], %[out_pitch]
    le lr, 3b
    add %[sums], #16
    add %[out], #4
    subs %[left], #4
    bgt 1b)"
               : [from] "=&r"(from), [to] "=&l"(to), [biases] "+&r"(biases), [multipliers] "+&r"(multipliers),
                 [shifts] "+&l"(shifts), [sums] "+&r"(sums), [out] "+&r"(out), [left] "+&r"(left)
               : [facts] "r"(&facts), [sums_pitch] "r"(block.sums_pitch), [out_pitch] "r"(block.out_pitch),
                 [zero_point] "r"(int32_t{scaling.range.zero_point})
               : "lr", "q0", "q1", "q2", "q3", "q4", "q5", "q6", "p0", "cc", "memory");
}

}  // namespace

void requantize_small(const Scaling& scaling, const Block& block) {
  const size_t whole = scaling.per_channel != 0 ? block.pixels & ~size_t{3} : 0;
  const size_t first = block.first_channel;
  const Range range = scaling.range;
  for (size_t pixel = 0; pixel != whole; pixel += 4) {
    requantize_four_pixels({block.out + pixel * block.out_pitch, block.out_pitch, range.low, range.high,
                            scaling.shifts + first, scaling.biases + first, scaling.multipliers + first,
                            range.zero_point, block.sums + pixel * block.sums_pitch, block.sums_pitch, block.channels});
  }
  if (whole == block.pixels) return;
  Block rest = block;
  rest.sums += whole * block.sums_pitch;
  rest.out += whole * block.out_pitch;
  rest.pixels -= whole;
  requantize_any(scaling, rest);
}

}  // namespace mote::int8::helium

#endif
