// Runs images on an RP2040 under rp2040js, as the host of its USB serial port. firmware/emulator.cpp describes the
// messages on standard input; what the port sends goes to standard output.
import { createRequire } from 'node:module';

const FLASH = 0x10000000;
const BOOT_BYTES = 256;
const BOOT_IN_RAM = 0x20042000 - BOOT_BYTES;
const DATA_ENDPOINT = 2;
// Time for the last packets to get through, once the image is waiting for the next.
const SETTLING_NANOSECONDS = 100_000;

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(message);
  process.exit(1);
}

/** @returns {typeof import('rp2040js')} */
function findEmulator() {
  for (const place of [import.meta.url, `${process.cwd()}/`]) {
    try {
      return createRequire(place)('rp2040js');
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'MODULE_NOT_FOUND') throw error;
    }
  }
  return fail('rp2040js is needed to emulate this board. Install it: npm install rp2040js@1.4.1');
}

const { RP2040, Simulator, USBCDC } = findEmulator();

/** @param {Uint8Array} bytes */
function bootChecksum(bytes) {
  let sum = ~0;
  for (const byte of bytes) {
    sum ^= byte << 24;
    for (let bit = 0; bit < 8; bit++) sum = (sum << 1) ^ (sum < 0 ? 0x04c11db7 : 0);
  }
  return sum;
}

class Board {
  #clock = new Simulator().clock;
  #chip = new RP2040(this.#clock);
  /** @type {Buffer} */
  #unread = Buffer.alloc(0);
  /** How many bytes the image is waiting for. */
  #wanted = 0;

  /**
   * rp2040js comes without the boot ROM, so this does what the ROM does with a programmed flash.
   * @param {number} origin
   * @param {Buffer} image
   */
  constructor(origin, image) {
    const chip = this.#chip;
    const stop = (/** @type {string} */ part, /** @type {string} */ message) => fail(`rp2040js: ${part}: ${message}`);
    chip.logger = { debug() {}, info() {}, warn: stop, error: stop };
    chip.onBreak = () => stop('processor', 'undefined instruction');
    chip.flash.set(image, origin - FLASH);
    const boot = Buffer.from(chip.flash.subarray(0, BOOT_BYTES));
    if (bootChecksum(boot.subarray(0, -4)) !== boot.readInt32LE(BOOT_BYTES - 4)) stop('boot ROM', 'wrong checksum');
    chip.sram.set(boot, chip.sram.length - BOOT_BYTES);
    chip.core.PC = chip.core.SP = BOOT_IN_RAM;

    new USBCDC(chip.usbCtrl).onSerialData = (bytes) => process.stdout.write(bytes);
    // Its own host would answer with empty packets for ever. This one waits, as a real one does.
    chip.usbCtrl.onEndpointRead = (endpoint, count) => {
      if (endpoint !== DATA_ENDPOINT) return;
      this.#wanted = count;
      this.#deliver();
    };
    this.#run();
  }

  /** @param {Buffer} bytes */
  receive(bytes) {
    this.#unread = Buffer.concat([this.#unread, bytes]);
    this.#deliver();
    this.#run();
  }

  #deliver() {
    if (!this.#wanted || !this.#unread.length) return;
    this.#chip.usbCtrl.endpointReadDone(DATA_ENDPOINT, this.#unread.subarray(0, this.#wanted));
    this.#unread = this.#unread.subarray(this.#wanted);
    this.#wanted = 0;
  }

  /** Until the image has nothing to do. */
  #run() {
    const [chip, clock] = [this.#chip, this.#clock];
    const step = () => clock.tick((chip.core.executeInstruction() * 1e9) / chip.clkSys);
    while (!this.#wanted) step();
    for (const end = clock.nanos + SETTLING_NANOSECONDS; clock.nanos < end; ) step();
  }
}

/** @type {Board | undefined} */
let board;
let pending = Buffer.alloc(0);
for await (const chunk of process.stdin) {
  pending = Buffer.concat([pending, chunk]);
  while (pending.length >= 5 && pending.length >= 5 + pending.readUInt32LE(1)) {
    const kind = String.fromCharCode(pending[0]);
    const body = pending.subarray(5, 5 + pending.readUInt32LE(1));
    pending = pending.subarray(5 + body.length);
    if (kind === 'I') board = new Board(body.readUInt32LE(), body.subarray(4));
    if (kind === 'D') board?.receive(body);
  }
}
