import type { Progress, Source, TensorInput } from './index.js';

/** `Uint8Array<ArrayBuffer>`, in a form that TypeScript before 5.7 can read too. */
type Bytes = ReturnType<Uint8Array['slice']>;

/** What making a model smaller cost. An error is a root-mean-square, relative to that of the float model's values. */
export interface Report {
  outputs: { name: string; error: number }[];
  /** Worst first. */
  layers: { name: string; error: number }[];
  /** Tensors and nodes left in higher precision. */
  kept: { name: string; reason: string }[];
  /** Where a stream saves less than it might, and a hop that would do better. */
  notes: string[];
}

export interface ConvertOptions {
  /** The files that the model keeps its weights in, by the path that it gives them. */
  externalData?: Readonly<Record<string, Source>>;
  /** Fixes input shapes, by input name. `null` leaves a size open. */
  shapes?: Readonly<Record<string, readonly (number | null)[]>>;
  /** Fixes dynamic dimensions, by their name. */
  dims?: Readonly<Record<string, number>>;
  /** Makes inputs constants, so that branches on them fold away. One number fills the input's shape. */
  values?: Readonly<Record<string, TensorInput | number | bigint | boolean | readonly (number | bigint | boolean)[]>>;
  /** Keeps only these outputs, which may be inner tensors. */
  outputs?: readonly string[];
  /** By output, an axis of which only the last index is computed. */
  last?: Readonly<Record<string, number>>;
  /** `{ output: input }` pairs that the file keeps from run to run; 'auto' pairs `present*` with `past*`. */
  state?: Readonly<Record<string, string>> | 'auto';
  /** By input name: a run takes `hop` new entries along `axis`, and gives the model's result on the latest window. */
  stream?: Readonly<Record<string, { axis: number; hop: number }>>;
  /** Stores the weights in a smaller type. */
  weights?: 'f16' | 'bf16' | 'int8' | 'int4';
  /** Typical inputs. With them, the whole model is quantised to int8. */
  calibrate?: Iterable<Readonly<Record<string, TensorInput>>>;
  /** The type of a calibrated model's inputs and outputs. The default is 'float32'. */
  io?: 'float32' | 'int8';
  /** The largest relative error that calibration may leave in an output. */
  maxError?: number;
  /** The names of nodes to leave out of quantisation. */
  keepFloat?: readonly string[];
  /** Runs layers in bands of rows until the arena takes at most so many bytes. The inputs need fixed shapes. */
  maxArena?: number;
  /** With `calibrate`, this has the layers ranked, which takes a conversion for each. */
  onReport?: (report: Report) => void;
  onProgress?: (progress: Progress) => void;
}

/** Converts an ONNX model to a .mote file. The same model and options always give the same bytes. */
export function convert(source: Source, options?: ConvertOptions): Promise<Bytes>;
