// usage: finish.mjs LINKED.wasm FINISHED.wasm
// Shrinks a linked runtime with binaryen, and writes FINISHED.json beside it, which tells `mote trim` what it may cut.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Reader, SECTION, readSections, writeSections } from '../trim/wasm.mjs';
import { findReach } from './reach.mjs';

const OPTIMIZATION = [
  '-Os',
  // V8 optimises a function only for its next call, so microkernels must stay functions of their own.
  '--one-caller-inline-max-function-size=0',
  // Trimming finds data by where the linker put it.
  '--skip-pass=memory-packing',
  '--strip-target-features',
];

/** @type {(tool: string, ...args: string[]) => string} */
function binaryen(tool, ...args) {
  const program = fileURLToPath(new URL(`bin/${tool}`, import.meta.resolve('binaryen')));
  return execFileSync(process.execPath, [program, ...args], { encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });
}

/** Binaryen needs the list of features, but cannot keep the linker's notes true.
 * @param {import('../trim/wasm.mjs').Section} section */
const isForBinaryen = ({ id, bytes }) => id !== SECTION.custom || new Reader(bytes).name() === 'target_features';

const [linkedPath, finishedPath] = process.argv.slice(2);
const linked = readFileSync(linkedPath);
writeFileSync(finishedPath, writeSections(readSections(linked).filter(isForBinaryen)));
binaryen('wasm-opt', finishedPath, ...OPTIMIZATION, '-o', finishedPath);
const reach = findReach(linked, readFileSync(finishedPath));
writeFileSync(finishedPath.replace(/wasm$/, 'json'), JSON.stringify(reach));
