// Measures mote beside onnxruntime. docs/performance.md explains the method.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { findCases } from './speed/cases.mjs';
import { ROOT } from './speed/hosts.mjs';
import { fillSection, markdownTable, speedUpChart } from './speed/report.mjs';
import { SECTIONS } from './speed/sections.mjs';

const USAGE = `usage: node bench/speed.mjs [options] FOLDER...
A FOLDER holds model.onnx and test_data_set_0, as in ONNX's backend tests, or several such folders.
  --large FOLDER    a model for the sections "large" and "native"; may be repeated
  --decoder FOLDER  one step of a decoder, for "decoders" and "native"; may be repeated
  --float16 FOLDER  a model to time beside its float16 copy; may be repeated, and needs python with onnxruntime
  --sections A,B    some of ${Object.keys(SECTIONS).join(', ')}; by default, all that have models
  --rounds N        processes for each figure, of which the best counts (default 3)
  --seconds S       of warming up in each process (default 1)
  --write           put the tables in docs/performance.md, and the chart beside it`;

const CHARTED = { node: 'Node.js', threads: 'Node.js, 2 threads', chromium: 'Chromium' };

/** @type {(path: string, text: string) => void} */
function writeWhole(path, text) {
  writeFileSync(`${path}.partial`, text);
  renameSync(`${path}.partial`, path);
}

/** @type {(section: string, text: string) => void} */
function fillIn(section, text) {
  const page = join(ROOT, 'docs/performance.md');
  writeWhole(page, fillSection(readFileSync(page, 'utf8'), section, text));
}

function readArguments() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      large: { type: 'string', multiple: true, default: [] },
      decoder: { type: 'string', multiple: true, default: [] },
      float16: { type: 'string', multiple: true, default: [] },
      sections: { type: 'string' },
      rounds: { type: 'string', default: '3' },
      seconds: { type: 'string', default: '1' },
      write: { type: 'boolean' },
    },
  });
  const lists = [positionals, values.large, values.decoder, values.float16];
  const [folders, large, decoders, float16] = lists.map((list) => list.flatMap(findCases));
  const settings = { folders, large, decoders, float16, rounds: Number(values.rounds), seconds: Number(values.seconds) };
  if (!(settings.rounds >= 1 && settings.seconds > 0)) throw new Error('--rounds and --seconds must be positive');
  /** @type {Record<string, string[]>} */
  const modelsOf = { large, decoders, float16, native: [...folders, ...large, ...decoders] };
  /** @type {(section: string) => boolean} */
  const hasModels = (section) => (modelsOf[section] ?? folders).length > 0;
  const sections = values.sections?.split(',') ?? Object.keys(SECTIONS).filter(hasModels);
  if (sections.length === 0) throw new Error('no FOLDER was given');
  for (const section of sections) {
    if (!Object.hasOwn(SECTIONS, section)) throw new Error(`there is no section "${section}"`);
    if (section !== 'size' && !hasModels(section)) throw new Error(`the section "${section}" has no models`);
  }
  return { settings, sections, write: values.write };
}

/** @param {ReturnType<typeof readArguments>} request */
async function measure({ settings, sections, write }) {
  const peer = JSON.parse(readFileSync(join(ROOT, 'node_modules/onnxruntime-web/package.json'), 'utf8')).version;
  const machine = `${cpus()[0].model.trim()} with ${availableParallelism()} cores`;
  /** @type {Record<string, [string, number][]>} */
  const speedUps = {};
  for (const section of sections) {
    const table = await SECTIONS[section](settings);
    const host = table.host ?? `Node.js ${process.versions.node}`;
    const versions = section === 'size' ? '' : `${host}, ${machine}. `;
    const beside = table.rows[0].includes('Peer') ? `The peer is ${table.peer ?? `onnxruntime-web ${peer}`}.` : '';
    const text = `${markdownTable(table.rows)}\n\n${versions}${beside}`.trim();
    console.log(`## ${section}\n\n${text}\n`);
    if (write) fillIn(section, text);
    speedUps[section] = table.speedUps ?? [];
  }
  // A partial run would leave bars out.
  if (!write || !Object.keys(CHARTED).every((section) => section in speedUps)) return;
  speedUps.node.push(...(speedUps.large ?? []));
  const series = Object.entries(CHARTED).map(([section, title]) => [title, speedUps[section]]);
  writeWhole(join(ROOT, 'docs/performance.svg'), speedUpChart(Object.fromEntries(series)));
  fillIn('chart', '![Speed beside onnxruntime-web](performance.svg)');
}

let request;
try {
  request = readArguments();
} catch (error) {
  console.error(`${/** @type {Error} */ (error).message}\n${USAGE}`);
  process.exit(2);
}
await measure(request);
