// Converts models and arrays in a worker, so that the page stays awake and the work can be stopped.
/** @typedef {typeof import('./jobs-worker.js').JOBS} Jobs */

/** @type {Worker | undefined} */
let worker;
/** @type {Set<(reason: unknown) => void>} */
const waiting = new Set();

/** Fails every job that is under way.
 * @param {unknown} reason */
export function stopJobs(reason) {
  if (!waiting.size) return;
  worker?.terminate();
  worker = undefined;
  for (const reject of waiting) reject(reason);
  waiting.clear();
}

/** @type {<Name extends keyof Jobs>(name: Name, ...operands: Parameters<Jobs[Name]>) => ReturnType<Jobs[Name]>} */
export const job = (name, ...operands) =>
  /** @type {any} */ (
    new Promise((resolve, reject) => {
      worker ??= new Worker(new URL('./jobs-worker.js', import.meta.url), { type: 'module' });
      worker.onerror = () => stopJobs(new Error('the converter could not be started'));
      const { port1, port2 } = new MessageChannel();
      waiting.add(reject);
      port1.onmessage = ({ data: { value, failure } }) => {
        waiting.delete(reject);
        port1.close();
        return failure ? reject(Object.assign(new Error(), failure)) : resolve(value);
      };
      worker.postMessage({ name, operands, port: port2 }, [port2]);
    })
  );
