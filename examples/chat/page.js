import { connect, element } from '../hub/page.js';

const ask = connect(new Worker(new URL('./worker.js', import.meta.url), { type: 'module' }));

/** @type {(className: string, textContent?: string) => HTMLElement} */
const addTurn = (className, textContent = '') =>
  element('turns').appendChild(Object.assign(document.createElement('li'), { className, textContent }));

element('form').onsubmit = async (/** @type {Event} */ event) => {
  event.preventDefault();
  const message = element('message').value;
  element('message').value = '';
  addTurn('question', message);
  const reply = addTurn('reply');
  await ask({ message }, (text) => (reply.textContent = text));
  element('message').focus();
};

element('restart').onclick = () => {
  element('turns').replaceChildren();
  return ask({}, () => {});
};
