// As much of the WebAssembly binary format as trimming needs.

export const SECTION = { custom: 0, function: 3, export: 7, start: 8, element: 9, code: 10, data: 11 };

export class Reader {
  /** @param {Uint8Array} bytes */
  constructor(bytes, at = 0) {
    this.bytes = bytes;
    this.at = at;
  }

  get isDone() {
    return this.at >= this.bytes.length;
  }

  /** An unsigned LEB128 number. It also steps over a signed one, or a byte below 128. */
  number() {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.bytes[this.at++];
      value += (byte & 127) * scale;
      if (!(byte & 128)) return value;
    }
  }

  /** Bytes after their length. */
  block() {
    const size = this.number();
    return this.bytes.subarray(this.at, (this.at += size));
  }

  name() {
    return Buffer.from(this.block()).toString();
  }

  /**
   * @template Item
   * @param {() => Item} readItem
   */
  list(readItem) {
    return Array.from({ length: this.number() }, readItem);
  }
}

/** @param {number} value */
export function encodeNumber(value) {
  const bytes = [];
  for (; value >= 128; value >>>= 7) bytes.push((value & 127) | 128);
  return Uint8Array.of(...bytes, value);
}

/** @param {Uint8Array} bytes */
export const encodeBlock = (bytes) => Buffer.concat([encodeNumber(bytes.length), bytes]);

/** @param {Uint8Array[]} items */
export const encodeList = (items) => Buffer.concat([encodeNumber(items.length), ...items]);

/** @typedef {{ id: number, bytes: Uint8Array }} Section */

/** @param {Uint8Array} wasm */
export function readSections(wasm) {
  /** @type {Section[]} */
  const sections = [];
  for (const reader = new Reader(wasm, 8); !reader.isDone;)
    sections.push({ id: reader.number(), bytes: reader.block() });
  return sections;
}

/** @param {Section[]} sections */
export const writeSections = (sections) =>
  Buffer.concat([
    Buffer.from('\0asm\x01\0\0\0'),
    ...sections.flatMap(({ id, bytes }) => [encodeNumber(id), encodeBlock(bytes)]),
  ]);

/** @type {(sections: Section[], id: number) => Section} */
export function sectionOf(sections, id) {
  const section = sections.find((candidate) => candidate.id === id);
  if (!section) throw new Error(`the wasm file has no section ${id}`);
  return section;
}

/** The one segment that fills the function table, from entry 1 on.
 * @param {Section[]} sections */
export function readTable(sections) {
  const { bytes } = sectionOf(sections, SECTION.element);
  const header = Uint8Array.of(1, 0, 0x41, 1, 0x0b);
  if (Buffer.compare(bytes.subarray(0, header.length), header))
    throw new Error('the function table has an unknown form');
  const reader = new Reader(bytes, header.length);
  return { header, functions: reader.list(() => reader.number()) };
}

/** Each data segment's bytes, as a window on its section.
 * @param {Section[]} sections */
export function readSegments(sections) {
  const reader = new Reader(sectionOf(sections, SECTION.data).bytes);
  return reader.list(() => {
    const isActive = reader.number() === 0;
    // i32.const, the address, end
    for (let token = 0; isActive && token < 3; token++) reader.number();
    return reader.block();
  });
}
