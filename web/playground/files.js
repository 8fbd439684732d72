// Sorts the files that the user drops or chooses.

/** @typedef {{ path: string, file: File }} Given */

/** @type {(entry: any) => Promise<Given[]>} */
async function filesUnder(entry) {
  if (entry.isFile)
    return [{ path: entry.fullPath.slice(1), file: await new Promise((...ends) => entry.file(...ends)) }];
  const reader = entry.createReader();
  const found = [];
  // A folder is listed a hundred entries at a time.
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length;) {
    found.push(...(await Promise.all(some.map(filesUnder))).flat());
  }
  return found;
}

/** @type {(files: Iterable<File>) => Given[]} */
export const chosenFiles = (files) => [...files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));

/** With all that is in dropped folders. Call it during the event.
 * @type {(transfer: DataTransfer) => Promise<Given[]>} */
export async function droppedFiles({ items, files }) {
  const entries = [...items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  return entries.length ? (await Promise.all(entries.map(filesUnder))).flat() : chosenFiles(files);
}

/** @type {(file: File) => Promise<string>} */
const headOf = async (file) => String.fromCharCode(...new Uint8Array(await file.slice(0, 8).arrayBuffer()));

/** What a file is, by its first bytes where they tell. A .pb file may be a tensor or a model.
 * @type {(file: File) => Promise<'mote' | 'model' | 'array' | 'picture' | 'sound' | 'protobuf' | 'other'>} */
export async function kindOf(file) {
  const head = await headOf(file);
  if (head.slice(4) === 'MOTE') return 'mote';
  if (head.slice(4) === 'ORTM' || /\.(onnx|ort|mote)$/i.test(file.name)) return 'model';
  if (head.startsWith('\x93NUMPY') || /\.(np[yz]|pb)$/i.test(file.name)) return 'array';
  if (file.type.startsWith('image/')) return 'picture';
  if (file.type.startsWith('audio/')) return 'sound';
  // An ONNX file starts with its IR version, field 1.
  return head[0] === '\x08' ? 'protobuf' : 'other';
}

/**
 * Finds the model, if there is one; the files that may hold its weights, by their paths from its folder; and data.
 * @param {Given[]} given
 * @param {boolean} needsModel makes a model of what would otherwise be data or nothing
 */
export async function sortFiles(given, needsModel) {
  const all = await Promise.all(given.map(async (each) => ({ ...each, kind: await kindOf(each.file) })));
  const depthOf = (/** @type {Given} */ { path }) => path.split('/').length;
  all.sort((a, b) => depthOf(a) - depthOf(b) || a.path.localeCompare(b.path, 'en', { numeric: true }));
  const first = (/** @type {string} */ kind) => all.find((each) => each.kind === kind);
  const main =
    first('model') ??
    first('mote') ??
    first('protobuf') ??
    first('other') ??
    (needsModel ? all.find(({ path }) => /\.pb$/i.test(path)) : undefined);
  const folder = main?.path.replace(/[^/]*$/, '') ?? '';
  const rest = all.filter((each) => each !== main);
  const isData = (/** @type {{ kind: string }} */ { kind }) => ['array', 'picture', 'sound'].includes(kind);
  const beside = rest.filter(({ path, kind }) => path.startsWith(folder) && ['other', 'protobuf'].includes(kind));
  return {
    main: main && { file: main.file, isConverted: main.kind === 'mote' },
    externalData: Object.fromEntries(beside.map(({ path, file }) => [path.slice(folder.length), file])),
    // A model's folder may hold any amount of test data, which is not asked for.
    data: rest.filter((each) => isData(each) && !(main && folder)).map(({ file }) => file),
  };
}
