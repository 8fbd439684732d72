// Loaded before the Pico's emulator. Appends to $CYCLES_FILE the emulator's own count of each call of the function at
// $CYCLES_ADDRESS.
import { appendFileSync } from 'node:fs';
import { createRequire } from 'node:module';

const { RP2040 } = createRequire(import.meta.url)('rp2040js');
const processor = Object.getPrototypeOf(new RP2040().core);
const execute = processor.executeInstruction;
const entry = Number(process.env.CYCLES_ADDRESS);
let [returnsTo, calledAt] = [-1, 0];

processor.executeInstruction = function () {
  if (this.PC === entry) [returnsTo, calledAt] = [this.LR & ~1, this.cycles];
  if (this.PC === returnsTo) {
    appendFileSync(process.env.CYCLES_FILE, `${this.cycles - calledAt} ${this.rp2040.clkSys}\n`);
    returnsTo = -1;
  }
  return execute.call(this);
};
