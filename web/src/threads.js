// Starts the helper threads of web/runtime/pool.cpp. Loaded only for `threads` above 1.
import helperText from 'text:helper-thread';
import { spawn } from './spawn.js';

/** @param {import('./model.js').Seat} seat */
async function startHelper(seat) {
  const fromFile = () => new Worker(new URL('./helper-thread.js', import.meta.url), { type: 'module' });
  const thread = await spawn(fromFile, helperText);
  try {
    return await new Promise((resolve, reject) => {
      thread.listen(resolve, reject);
      thread.post(seat);
    });
  } finally {
    thread.hold(false);
  }
}

/** The pool shares work among whichever threads turn up, so one that cannot start is no error.
 * @type {import('./model.js').StartHelpers} */
export async function startHelpers(seats) {
  const started = await Promise.all(seats.map((seat) => startHelper(seat).catch(() => false)));
  return started.filter(Boolean).length;
}
