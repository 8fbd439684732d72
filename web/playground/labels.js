// The names of a model's classes, from its metadata.

const KEYS = /^(labels?|names|class(es|_?names|_?labels)|id2label|categories)$/i;

/** JSON, a Python list or dict as Ultralytics writes, or one to a line or between commas.
 * @type {(text: string) => string[]} */
function parse(text) {
  try {
    const parsed = JSON.parse(text);
    if (typeof parsed === 'object') return Object.values(parsed).map(String);
  } catch {
    // One of the other forms.
  }
  if (/^\s*[[{]/.test(text)) return [...text.matchAll(/(['"])((?:\\.|(?!\1).)*)\1(?!\s*:)/g)].map((match) => match[2]);
  return text.trim().split(/\n/.test(text.trim()) ? /\s*\n\s*/ : /\s*[,;]\s*/);
}

/** @type {(metadata: Readonly<Record<string, string>>, count: number) => string[] | undefined} */
export const labelsFor = (metadata, count) =>
  Object.entries(metadata)
    .filter(([key]) => KEYS.test(key))
    .map(([, text]) => parse(text))
    .find((labels) => labels.length === count);
