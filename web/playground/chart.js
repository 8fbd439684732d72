// Draws a profile.
/** @import { Profile } from 'mote-onnx' */
import { bar, byId, element, percent, rounded, showTime } from './page.js';

/** @typedef {Profile['steps'][number]} Step */

const NAMED_COLOURS = 4;
const SLOWEST = 8;

/** @param {Step[]} steps */
const timeOf = (steps) => steps.reduce((sum, { milliseconds }) => sum + milliseconds, 0);

/** @param {Step} step */
const nameOf = ({ node, op, kernel }) => node || op || kernel;

/** @param {Step} step */
function detailsOf({ op, kernel, milliseconds, multiplyAdds }) {
  const rate = multiplyAdds && milliseconds && `${rounded(multiplyAdds / milliseconds / 1e6)} G multiply-adds/s`;
  return [op, kernel, rate].filter(Boolean).join(' · ');
}

/** @param {Step[]} steps */
export function drawSteps(steps) {
  const total = timeOf(steps);
  const slowest = steps.toSorted((a, b) => b.milliseconds - a.milliseconds);
  const longest = slowest[0]?.milliseconds;
  const kernels = [...new Set(steps.map(({ kernel }) => kernel))]
    .map((name) => ({ name, time: timeOf(steps.filter(({ kernel }) => kernel === name)) }))
    .sort((a, b) => b.time - a.time);
  const others = kernels.splice(NAMED_COLOURS);
  if (others.length) kernels.push({ name: 'other', time: others.reduce((sum, { time }) => sum + time, 0) });

  /** @type {(item: HTMLElement, kernel: string) => HTMLElement} */
  const coloured = (item, kernel) => {
    const place = kernels.findIndex(({ name }) => name === kernel);
    item.style.setProperty('--colour', `var(--series-${place < 0 ? NAMED_COLOURS : place})`);
    return item;
  };
  const summary = `${steps.length} steps in running order; the tallest takes ${showTime(longest ?? 0)}`;
  const caption = byId('caption');
  caption.textContent = summary;

  const columns = steps.map((step) => {
    const column = element('div', {
      onpointerenter: () =>
        (caption.textContent = `${showTime(step.milliseconds)} · ${nameOf(step)} · ${detailsOf(step)}`),
    });
    column.style.setProperty('--share', `${(100 * step.milliseconds) / longest || 0}%`);
    return coloured(column, step.kernel);
  });
  byId('chart').replaceChildren(...columns);
  byId('chart').onmouseleave = () => (caption.textContent = summary);
  byId('legend').replaceChildren(
    ...kernels.map(({ name, time }) => coloured(element('li', {}, `${name} ${percent(time / total)}`), name)),
  );
  byId('slowest').replaceChildren(
    ...slowest.slice(0, SLOWEST).map((step) => {
      const label = [nameOf(step), element('span', { className: 'quiet' }, ` ${detailsOf(step)}`)];
      const figure = `${showTime(step.milliseconds)} · ${percent(step.milliseconds / total)}`;
      return coloured(bar(label, figure, step.milliseconds / longest), step.kernel);
    }),
  );
}
