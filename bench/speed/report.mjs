// Tables as Markdown, and speed-ups as a chart.

/** @type {(rows: string[][]) => string} */
export function markdownTable([titles, ...rows]) {
  const rule = titles.map((_, column) => (column === 0 ? '---' : '--:'));
  const lines = [titles, rule, ...rows].map((cells) => cells.map((cell) => cell.replaceAll('|', '\\|')));
  return lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

/** Replaces what is between a section's two markers. @type {(page: string, section: string, text: string) => string} */
export function fillSection(page, section, text) {
  const opening = `<!-- ${section} -->`;
  const [start, end] = [page.indexOf(opening), page.indexOf(`<!-- /${section} -->`)];
  if (start < 0 || end < start) throw new Error(`the page has no markers for the section "${section}"`);
  return `${page.slice(0, start)}${opening}\n${text}\n${page.slice(end)}`;
}

const COLOURS = ['#1b6ca8', '#e08a1e', '#3a9a6b'];
const [WIDTH, LEFT, RIGHT, TOP, BAR, GAP] = [720, 170, 50, 62, 14, 12];

/** @type {(text: string) => string} */
const escaped = (text) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);

/** A group of bars for each model. @type {(series: Record<string, [string, number][]>) => string} */
export function speedUpChart(series) {
  const lists = Object.values(series);
  const longest = Math.max(1, ...lists.flat().map(([, ratio]) => ratio));
  /** @type {(ratio: number) => number} */
  const length = (ratio) => Math.round((ratio / longest) * (WIDTH - LEFT - RIGHT));
  /** @type {(x: number, y: number, text: string, attributes?: string) => string} */
  const label = (x, y, text, attributes = '') => `<text x="${x}" y="${y}"${attributes}>${escaped(text)}</text>`;
  /** @type {(x: number, y: number, width: number, colour: number) => string} */
  const bar = (x, y, width, colour) =>
    `<rect x="${x}" y="${y}" width="${width}" height="${BAR - 2}" fill="${COLOURS[colour]}"/>`;

  const shapes = [label(12, 22, 'Times as fast as onnxruntime-web', ' font-size="15" font-weight="bold"')];
  for (const [index, name] of Object.keys(series).entries()) {
    shapes.push(bar(12 + 170 * index, 34, BAR - 2, index), label(30 + 170 * index, 44, name));
  }
  let y = TOP;
  for (const model of new Set(lists.flat().map(([name]) => name))) {
    shapes.push(label(LEFT - 8, y + 10, model, ' text-anchor="end"'));
    for (const [index, list] of lists.entries()) {
      const ratio = list.find(([name]) => name === model)?.[1];
      if (ratio === undefined) continue;
      shapes.push(bar(LEFT, y, length(ratio), index), label(LEFT + length(ratio) + 5, y + 10, `${ratio.toFixed(1)}×`));
      y += BAR;
    }
    y += GAP;
  }
  shapes.push(
    `<path d="M${LEFT + length(1)} ${TOP - 6}V${y - 4}" stroke="#222" stroke-dasharray="3 3"/>`,
    label(LEFT + length(1), y + 10, 'equal', ' text-anchor="middle"'),
  );
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${y + 22}" width="${WIDTH}"
  font-family="sans-serif" font-size="12" fill="#222">
<rect width="100%" height="100%" fill="#fff"/>
${shapes.join('\n')}
</svg>
`;
}
