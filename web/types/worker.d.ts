import type { Inputs, LoadOptions, Model, NonFinite, Profile, Source, Tensor, Value } from './index.js';

export interface WorkerRunOptions {
  /** The outputs to return. */
  outputs?: readonly string[];
  /** Stops the run between two steps. The model stays usable. */
  signal?: AbortSignal;
}

/** A model on a thread of its own. Calls are carried out in the order that they were made. */
export interface WorkerModel extends Pick<Model, 'inputs' | 'outputs' | 'metadata' | 'threads' | 'native'> {
  /** The inputs are copied before this returns. */
  run<Output extends Value = Tensor>(inputs?: Inputs, options?: WorkerRunOptions): Promise<Record<string, Output>>;
  trace(inputs?: Inputs): Promise<NonFinite | null>;
  profile(inputs?: Inputs): Promise<Profile>;
  reset(): Promise<void>;
  /** Ends the worker. Unfinished calls fail with the code DISPOSED. */
  dispose(): void;
}

/** As `load` in mote-onnx, but converts and runs the model in a worker. */
export function load(source: Source, options?: LoadOptions): Promise<WorkerModel>;
