// The whole program of a helper thread: it joins one model's pool, and ends when that stops.
import { onMessage, post, quit } from './worker-scope.js';

onMessage(async (/** @type {import('./model.js').Seat} */ { module, memory, thread, stackTop }) => {
  /** @type {any} */
  let exports;
  try {
    ({ exports } = await WebAssembly.instantiate(module, { env: { memory } }));
    exports.__stack_pointer.value = stackTop;
    post(true);
    exports.mote_pool_work(thread);
  } catch {
    post(false);
    exports?.mote_pool_fail();
  }
  quit();
});
post(true);
