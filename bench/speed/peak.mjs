// A WebAssembly module that only multiplies and adds vectors in registers: the most that SIMD128 can do.
import binaryen from 'binaryen';

// As many independent products, and sums, as hide their latency on x86 and still fit V8's registers.
const CHAINS = 6;
const UNROLLED = 8;
const LAPS = 4096;

export const PEAK_MULTIPLY_ADDS = 4 * CHAINS * UNROLLED * LAPS;

/** Its export `run` does PEAK_MULTIPLY_ADDS. Operands come from memory and go back, so nothing can be left out. */
export function peakModule() {
  const chains = Array.from({ length: 2 * CHAINS }, (_, index) => index);
  const each = (/** @type {(index: number) => string} */ text) => chains.map(text).join('\n');
  const step = each((i) => `(local.set $${i} (f32x4.${i % 2 ? 'add' : 'mul'} (local.get $${i}) (local.get $operand)))`);
  const module = binaryen.parseText(`(module
    (memory 1)
    (func (export "run") ${each((i) => `(local $${i} v128)`)} (local $operand v128) (local $laps i32)
      (local.set $operand (v128.load (i32.const 1024)))
      ${each((i) => `(local.set $${i} (v128.load (i32.const ${16 * i})))`)}
      (loop $lap
        ${step.repeat(UNROLLED)}
        (br_if $lap (i32.ne (local.tee $laps (i32.add (local.get $laps) (i32.const 1))) (i32.const ${LAPS}))))
      ${each((i) => `(v128.store (i32.const ${16 * i}) (local.get $${i}))`)}))`);
  return module.emitBinary();
}
