// Works out what each slot of a runtime needs, for web/trim/cut.mjs. The linker's relocations tell exactly which table
// entries and data each function and object refers to. Binaryen changes neither numbering, only that of functions, so
// those are then found from the entries through the finished module's calls.
/** @import { Needs, Reach } from '../trim/cut.mjs' */
/** @import { Section } from '../trim/wasm.mjs' */
import { keptExports } from '../trim/cut.mjs';
import { Reader, SECTION, readSections, readSegments, readTable, sectionOf } from '../trim/wasm.mjs';

/**
 * A function, a table entry or a data object of the linked module.
 * @typedef {{ uses: Set<Piece>, name?: string, entry?: number, data?: [number, number] }} Piece
 * Where a piece lies in its section.
 * @typedef {{ start: number, end: number, piece: Piece }} Span
 */

// This way, since TypeScript refuses the package's declarations.
const { default: binaryen } = await import(import.meta.resolve('binaryen'));

const SYMBOL = { function: 0, data: 1, section: 3 };
const SYMBOL_TABLE = 8;
const UNDEFINED_FLAG = 0x10;
const EXPLICIT_NAME_FLAG = 0x40;
const RELOCATION = { call: [0], entry: [1, 2], address: [3, 4, 5], withoutSymbol: [6, 7, 13, 20] };

/** @type {(sections: Section[], name: string) => Reader} */
function customSection(sections, name) {
  const readers = sections.filter(({ id }) => id === SECTION.custom).map(({ bytes }) => new Reader(bytes));
  const found = readers.find((reader) => reader.name() === name);
  if (!found) throw new Error(`the linked module has no section ${name}`);
  return found;
}

/** @type {(section: Section, bytes: Uint8Array) => number} */
const offsetIn = (section, bytes) => bytes.byteOffset - section.bytes.byteOffset;

/** @param {Section[]} sections */
function functionSpans(sections) {
  const section = sectionOf(sections, SECTION.code);
  const reader = new Reader(section.bytes);
  return reader.list(() => {
    const start = offsetIn(section, reader.block());
    return /** @type {Span} */ ({ start, end: reader.at, piece: { uses: new Set() } });
  });
}

/** Each symbol's span, where it is a function or data.
 * @type {(sections: Section[], functions: Span[]) => (Span | undefined)[]} */
function readSymbols(sections, functions) {
  const linking = customSection(sections, 'linking');
  linking.number();
  while (linking.number() !== SYMBOL_TABLE) linking.block();
  const reader = new Reader(linking.block());
  const segments = readSegments(sections);
  return reader.list(() => {
    const [kind, flags] = [reader.number(), reader.number()];
    const isDefined = !(flags & UNDEFINED_FLAG);
    if (kind !== SYMBOL.data) {
      const index = reader.number();
      if (kind !== SYMBOL.section && (isDefined || flags & EXPLICIT_NAME_FLAG)) reader.name();
      return kind === SYMBOL.function ? functions[index] : undefined;
    }
    const name = reader.name();
    if (!isDefined) return undefined;
    const [segment, offset, size] = [reader.number(), reader.number(), reader.number()];
    if (!segments[segment]) return undefined;
    const before = segments.slice(0, segment).reduce((total, { length }) => total + length, 0);
    const start = offsetIn(sectionOf(sections, SECTION.data), segments[segment]) + offset;
    return { start, end: start + size, piece: { uses: new Set(), name, data: [before + offset, size] } };
  });
}

/** The functions that the outside may call in a trimmed runtime.
 * @param {Section[]} sections */
function rootFunctions(sections) {
  const exports = keptExports(sections);
  const starts = sections.filter(({ id }) => id === SECTION.start).map(({ bytes }) => new Reader(bytes).number());
  return [...exports.filter(({ kind }) => kind === 0).map(({ index }) => index), ...starts];
}

/** Those that only a runtime with this slot exports.
 * @type {(sections: Section[], slot: string) => number[]} */
function exportedWith(sections, slot) {
  const always = new Set(keptExports(sections).map(({ name }) => name));
  return keptExports(sections, new Set([slot])).flatMap(({ name, index }) => (always.has(name) ? [] : index));
}

/** @param {Section[]} sections of the linked module */
function linkPieces(sections) {
  const functions = functionSpans(sections);
  const symbols = readSymbols(sections, functions);
  const objects = symbols.flatMap((span) => (span?.piece.data ? [span] : []));
  /** @type {Map<Piece, Piece>} */
  const entries = new Map(
    readTable(sections).functions.map((target, index) => {
      const { piece } = functions[target];
      return [piece, { uses: new Set([piece]), entry: index + 1 }];
    }),
  );
  for (const [name, owners] of /** @type {const} */ ([
    ['reloc.CODE', functions],
    ['reloc.DATA', objects],
  ])) {
    const reader = customSection(sections, name);
    reader.number();
    reader.list(() => {
      const [type, offset, index] = [reader.number(), reader.number(), reader.number()];
      if (RELOCATION.address.includes(type)) reader.number();
      if (RELOCATION.withoutSymbol.includes(type)) return;
      if (!Object.values(RELOCATION).flat().includes(type)) throw new Error(`unknown relocation type ${type}`);
      const target = symbols[index]?.piece;
      const used = target && RELOCATION.entry.includes(type) ? entries.get(target) : target;
      for (const { start, end, piece } of owners) if (used && start <= offset && offset < end) piece.uses.add(used);
    });
  }
  return { piecesOf: (/** @type {number[]} */ indices) => indices.map((index) => functions[index].piece), objects };
}

/** @type {<Node>(roots: Iterable<Node>, next: (node: Node) => Iterable<Node>) => Set<Node>} */
function closure(roots, next) {
  const seen = new Set(roots);
  for (const node of seen) for (const other of next(node)) seen.add(other);
  return seen;
}

/** The fields of binaryen's descriptions that are numbers, but not expressions. */
const IMMEDIATES = ['id', 'type', 'op', 'index', 'bytes', 'align', 'params', 'results', 'mask', 'expectedType', 'table'];

/** The functions that each function calls.
 * @param {Uint8Array} wasm */
function readCalls(wasm) {
  const module = binaryen.readBinary(wasm);
  const functions = Array.from({ length: module.getNumFunctions() }, (_, index) =>
    binaryen.getFunctionInfo(module.getFunctionByIndex(index)),
  );
  const names = functions.map(({ name }) => name);
  return functions.map(({ body }) => {
    const called = [];
    const expressions = [body];
    for (const expression of expressions) {
      if (binaryen.getExpressionId(expression) === binaryen.ConstId) continue;
      const info = binaryen.getExpressionInfo(expression);
      if (info.id === binaryen.CallId) called.push(names.indexOf(info.target));
      for (const [field, value] of Object.entries(info)) {
        if (IMMEDIATES.includes(field) || (field === 'offset' && info.id !== binaryen.MemoryInitId)) continue;
        expressions.push(...[value].flat().filter((child) => typeof child === 'number' && child !== 0));
      }
    }
    return called;
  });
}

/** @type {(linked: Uint8Array, finished: Uint8Array) => Reach} */
export function findReach(linked, finished) {
  const [before, after] = [readSections(linked), readSections(finished)];
  const table = readTable(after).functions;
  const dataOf = (/** @type {Section[]} */ sections) => Buffer.concat(readSegments(sections));
  // A shared memory's last segment, all zeros, is dropped: the start function fills that part itself.
  const data = dataOf(after);
  if (!data.equals(dataOf(before).subarray(0, data.length)) || table.length !== readTable(before).functions.length) {
    throw new Error('binaryen has moved data or table entries');
  }
  const calls = readCalls(finished);
  const { piecesOf, objects } = linkPieces(before);
  const slotTable = objects.find(({ piece }) => piece.name?.endsWith('6kSlotsE'))?.piece;
  if (!slotTable?.data) throw new Error('the linked module has no slot table');

  /** @type {(pieces: Piece[], called: number[]) => Needs} */
  const needsOf = (pieces, called) => {
    const reached = [...closure(pieces, (piece) => (piece === slotTable ? [] : piece.uses))];
    const entries = reached.flatMap(({ entry }) => entry ?? []);
    return {
      functions: [...closure([...called, ...entries.map((entry) => table[entry - 1])], (index) => calls[index])],
      entries,
      data: reached.flatMap((piece) =>
        piece.data && piece.data[0] < data.length && piece !== slotTable ? [piece.data] : [],
      ),
    };
  };
  const slots = [...slotTable.uses].map((slot) => {
    // A slot's only data is its name.
    const [text] = [...slot.uses].flatMap((piece) => (piece.data ? [piece.data[0]] : []));
    const name = data.toString('latin1', text, data.indexOf(0, text));
    return { name, ...needsOf([slot, ...piecesOf(exportedWith(before, name))], exportedWith(after, name)) };
  });
  if ((slots.length + 1) * 4 !== slotTable.data[1]) throw new Error('a slot is listed twice');
  return { core: needsOf(piecesOf(rootFunctions(before)), rootFunctions(after)), slotTable: slotTable.data[0], slots };
}
