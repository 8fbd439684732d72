// The page's side of an example whose model runs in a worker: choosing the model, and asking it for text.

/** @type {(id: string) => any} */
export const element = (id) => document.getElementById(id);

/**
 * Lets the form #source load a model into `worker`, and enables #controls while that is idle.
 * @param {Worker} worker
 * @returns {(request: object, onText: (text: string) => void) => Promise<void>}
 */
export function connect(worker) {
  /** @type {(request: object, onText?: (text: string) => void) => Promise<boolean>} */
  function call(request, onText) {
    element('source').disabled = element('controls').disabled = element('error').hidden = true;
    return new Promise((resolve) => {
      /** @param {string} [error] */
      const finish = (error) => {
        Object.assign(element('error'), { textContent: error, hidden: !error });
        element('source').disabled = false;
        resolve(!error);
      };
      worker.onerror = () => finish('The worker did not start. Run npm ci and scripts/build first.');
      worker.onmessage = ({ data }) => {
        if (data.status !== undefined) element('status').textContent = data.status;
        if (data.text !== undefined) onText?.(data.text);
        if (data.isDone) finish(data.error);
      };
      worker.postMessage(request);
    });
  }

  /** @param {string | File[]} folder */
  async function load(folder) {
    // A file's path within its folder does not reach a worker by itself.
    const sent = typeof folder === 'string' ? folder : folder.map((file) => [file.webkitRelativePath, file]);
    element('controls').disabled = !(await call({ folder: sent }));
  }
  element('load').onclick = () => load(new URL(element('address').value.replace(/\/?$/, '/'), location.href).href);
  element('folder').onchange = () => load([...element('folder').files]);

  return async (request, onText) => {
    await call(request, onText);
    element('controls').disabled = false;
  };
}
