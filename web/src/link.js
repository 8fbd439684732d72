// Calls to a model thread, as promises.
/** @import { LoadOptions } from '../types/index.js' */
/** @import { Thread } from './spawn.js' */
import { messageOf, moteError } from './errors.js';

/**
 * @typedef {object} Call
 * @property {object} request
 * @property {unknown[] | undefined} transfer
 * @property {AbortSignal | undefined} signal
 * @property {(value: any) => void} resolve
 * @property {(error: unknown) => void} reject
 */

export class Link {
  #thread;
  /** The calls not yet sent, in order. One that may be aborted waits here until the thread is idle, since only then is it
   * certain not to have begun.
   * @type {Map<number, Call>} */
  #held = new Map();
  /** @type {Map<number, Call>} */
  #sent = new Map();
  #lastId = 0;
  /** @type {unknown} */
  #closedBy;

  /**
   * @param {Thread} thread
   * @param {LoadOptions['onProgress']} onProgress
   */
  constructor(thread, onProgress) {
    this.#thread = thread;
    thread.listen(
      ({ id, value, error, progress }) => {
        if (progress) return onProgress?.(progress);
        const call = this.#sent.get(id);
        this.#sent.delete(id);
        this.#send();
        if (error) return call?.reject(moteError(error.code, error.message, error.cause));
        // The thread decides, so that a run is never reported as aborted after it has changed the model's state.
        return !value && call?.signal?.aborted ? call.reject(call.signal.reason) : call?.resolve(value);
      },
      (error) => this.close(moteError('CRASHED', `the worker failed: ${messageOf(error)}`, error)),
    );
  }

  #send() {
    for (const [id, call] of this.#held) {
      if (call.signal && this.#sent.size) break;
      this.#held.delete(id);
      try {
        this.#thread.post({ ...call.request, id }, call.transfer);
        this.#sent.set(id, call);
      } catch (error) {
        call.reject(moteError('INVALID_INPUT', `cannot send the values to the worker: ${messageOf(error)}`, error));
      }
    }
    this.#thread.hold(this.#sent.size > 0);
  }

  /** @type {(request: object, transfer?: unknown[], signal?: AbortSignal) => Promise<any>} */
  async call(request, transfer, signal) {
    if (this.#closedBy) throw this.#closedBy;
    const id = ++this.#lastId;
    const abort = () => {
      this.#held.get(id)?.reject(signal?.reason);
      if (this.#held.delete(id)) this.#send();
      else this.#thread.post({ cancel: id });
    };
    signal?.addEventListener('abort', abort);
    try {
      return await new Promise((resolve, reject) => {
        this.#held.set(id, { request, transfer, signal, resolve, reject });
        this.#send();
      });
    } finally {
      signal?.removeEventListener('abort', abort);
    }
  }

  /** The thread ends itself, once it has stopped its helpers.
   * @param {unknown} reason */
  close(reason = moteError('DISPOSED', 'the model has been disposed of')) {
    this.#closedBy ??= reason;
    for (const calls of [this.#sent, this.#held]) {
      for (const { reject } of calls.values()) reject(reason);
      calls.clear();
    }
    this.#thread.post({ close: true });
    this.#thread.hold(false);
  }
}
