// Cuts a finished runtime down to some of its slots. Nothing moves: what is not needed becomes an empty function or
// zeros, which compress to almost nothing. So this needs no compiler, and the code that stays is the same bytes.
import {
  Reader,
  SECTION,
  encodeBlock,
  encodeList,
  encodeNumber,
  readSections,
  readSegments,
  readTable,
  sectionOf,
  writeSections,
} from './wasm.mjs';

/**
 * What must stay. Data is [offset, size], counting through all segments end to end.
 * @typedef {{ functions: number[], entries: number[], data: [number, number][] }} Needs
 * Written by web/tools/reach.mjs. `slotTable` is the offset of the list of pointers, which `slots` follow in order.
 * @typedef {{ core: Needs, slotTable: number, slots: (Needs & { name: string })[] }} Reach
 */

const POINTER_BYTES = 4;
/** No locals; unreachable; end. */
const EMPTY_BODY = Uint8Array.of(0, 0, 0x0b);

/** The exports that go with a slot, and not with the core.
 * @type {Record<string, RegExp>} */
const SLOT_EXPORTS = { state: /^mote_(stored_state|keep_state|reset|web_undo)$/ };

/** Those of the core and of these slots. The rest are behind `trace`, `profile` and mote-onnx/ort.
 * @type {(sections: import('./wasm.mjs').Section[], slotNames?: Set<string>) => { name: string, kind: number, index: number }[]} */
export function keptExports(sections, slotNames = new Set()) {
  const reader = new Reader(sectionOf(sections, SECTION.export).bytes);
  const exports = reader.list(() => ({ name: reader.name(), kind: reader.number(), index: reader.number() }));
  const dropped = Object.entries(SLOT_EXPORTS).flatMap(([slot, names]) => (slotNames.has(slot) ? [] : names));
  dropped.push(/^mote_(trace|profile|state_)/);
  return exports.filter(({ name }) => !dropped.some((names) => names.test(name)));
}

/** @type {(segments: Uint8Array[], reach: Reach, kept: Needs[]) => void} */
function clearData(segments, { slotTable, slots }, kept) {
  const whole = Buffer.concat(segments);
  const trimmed = Buffer.alloc(whole.length);
  for (const [offset, size] of kept.flatMap(({ data }) => data)) whole.copy(trimmed, offset, offset, offset + size);
  // The compiler may have built some of the list into the search, so kept slots stay in their places. The rest repeat the
  // first, which is either kept or has lost its name.
  slots.forEach((slot, index) => {
    const place = slotTable + index * POINTER_BYTES;
    const pointer = kept.includes(slot) ? place : slotTable;
    whole.copy(trimmed, place, pointer, pointer + POINTER_BYTES);
  });
  let offset = 0;
  for (const segment of segments) segment.set(trimmed.subarray(offset, (offset += segment.length)));
}

/** @type {(wasm: Uint8Array, reach: Reach, slotNames: Set<string>) => Uint8Array} */
export function cut(wasm, reach, slotNames) {
  const kept = [reach.core, ...reach.slots.filter(({ name }) => slotNames.has(name))];
  const functions = new Set(kept.flatMap((needs) => needs.functions));
  const entries = new Set(kept.flatMap((needs) => needs.entries));
  const sections = readSections(new Uint8Array(wasm));

  /** @type {(id: number, rewriteItem: (reader: Reader, isKept: boolean) => Uint8Array) => void} */
  const rewriteFunctions = (id, rewriteItem) => {
    const section = sectionOf(sections, id);
    const reader = new Reader(section.bytes);
    let index = 0;
    section.bytes = encodeList(reader.list(() => rewriteItem(reader, functions.has(index++))));
  };
  rewriteFunctions(SECTION.function, (reader, isKept) => {
    const type = reader.number();
    return encodeNumber(isKept ? type : 0);
  });
  rewriteFunctions(SECTION.code, (reader, isKept) => {
    const body = reader.block();
    return encodeBlock(isKept ? body : EMPTY_BODY);
  });

  const table = readTable(sections);
  const targets = table.functions.map((target, index) => encodeNumber(entries.has(index + 1) ? target : 0));
  sectionOf(sections, SECTION.element).bytes = Buffer.concat([table.header, encodeList(targets)]);

  const exports = keptExports(sections, slotNames).map(({ name, kind, index }) =>
    Buffer.concat([encodeBlock(Buffer.from(name)), encodeNumber(kind), encodeNumber(index)]),
  );
  sectionOf(sections, SECTION.export).bytes = encodeList(exports);

  clearData(readSegments(sections), reach, kept);
  return writeSections(sections);
}
