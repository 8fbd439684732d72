// Estimates which boards a model fits. Only `mote boards`, which has the compilers, is exact.
import { job } from './jobs.js';
import { element, showBytes } from './page.js';

/** Room for the kernels and start-up code, and for the stack. */
const CODE_BYTES = 32_768;
const STACK_BYTES = 4096;

/** @typedef {{ name: string, flash: number, ram: number }} Board */

/**
 * @param {number} fileBytes
 * @param {number} memoryBytes what a run takes here, which is no less than on a board
 * @param {Parameters<import('./jobs.js').Jobs['convert']> | undefined} conversion with the inputs' shapes fixed
 */
export async function boardItems(fileBytes, memoryBytes, conversion) {
  /** @type {Board[]} */
  const boards = await (await fetch(new URL('../../dist/boards.json', import.meta.url))).json();
  const hasFlash = (/** @type {Board} */ { flash }) => fileBytes + CODE_BYTES <= flash;
  let leastRam = memoryBytes + STACK_BYTES;
  for (const { ram } of boards.filter(hasFlash).sort((a, b) => b.ram - a.ram)) {
    if (ram >= leastRam || !conversion) continue;
    try {
      await job('convert', conversion[0], { ...conversion[1], maxArena: ram - STACK_BYTES });
      leastRam = ram;
    } catch (/** @type {any} */ error) {
      if (error.name === 'AbortError') throw error;
      break;
    }
  }
  return boards.map((board) => {
    const lacks = !hasFlash(board)
      ? `its ${showBytes(board.flash)} of flash`
      : board.ram < leastRam && `its ${showBytes(board.ram)} of RAM`;
    const verdict = element('span', { className: lacks ? 'quiet' : 'fits' }, lacks ? `too large for ${lacks}` : 'fits');
    return element('li', {}, element('code', {}, board.name), ' ', verdict);
  });
}
