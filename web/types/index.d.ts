/** The `data` of a tensor, by element type. */
export interface DataOf {
  float32: Float32Array;
  float64: Float64Array;
  int8: Int8Array;
  uint8: Uint8Array;
  int16: Int16Array;
  uint16: Uint16Array;
  int32: Int32Array;
  uint32: Uint32Array;
  int64: BigInt64Array;
  uint64: BigUint64Array;
  bool: Uint8Array;
  string: string[];
  /** Bits; see `toFloat16` and `fromFloat16`. A `Float16Array` is accepted as an input. */
  float16: Uint16Array;
  /** Bits; see `toBFloat16` and `fromBFloat16`. */
  bfloat16: Uint16Array;
  float8e4m3fn: Uint8Array;
  float8e4m3fnuz: Uint8Array;
  float8e5m2: Uint8Array;
  float8e5m2fnuz: Uint8Array;
  float8e8m0: Uint8Array;
  /** This type and those below are packed, low bits first. */
  int4: Uint8Array;
  uint4: Uint8Array;
  float4e2m1: Uint8Array;
  float6e2m3: Uint8Array;
  float6e3m2: Uint8Array;
  int2: Uint8Array;
  uint2: Uint8Array;
}

export type ElementType = keyof DataOf;
export type Data = DataOf[ElementType];

export interface Tensor<Type extends ElementType = ElementType> {
  type: Type;
  data: DataOf[Type];
  dims: number[];
}

/** A tensor as it may be given. A bare array does where the model leaves at most one dimension open. */
export type TensorInput =
  | { type?: ElementType; data: ArrayBufferView | readonly string[]; dims?: readonly number[] }
  | ArrayBufferView
  | readonly string[];

/** The keys and values of a map. int64 ones come back as bigint. */
export type Scalar = string | number | bigint;
export type Value = Tensor | Tensor[] | Map<Scalar, Scalar> | Map<Scalar, Scalar>[] | null;
export type Input = TensorInput | readonly TensorInput[] | Value;
export type Inputs = Readonly<Record<string, Input | undefined>>;

/** An input or output of a model. */
export interface Port {
  name: string;
  kind: 'tensor' | 'sequence' | 'optional' | 'map';
  /** Of the elements, or of a map's values. */
  type: ElementType;
  /** A dynamic dimension is its name, or null. Null as a whole when even the rank is unknown. */
  dims: (number | string | null)[] | null;
  /** For a map, or a sequence of maps. */
  keyType?: ElementType;
  /** For a quantised port: real = scale * (stored - zeroPoint). */
  scale?: number;
  zeroPoint?: number;
}

/** A URL, a path under Node.js, or the bytes in some form. */
export type Source = string | URL | Response | Blob | ArrayBufferLike | ArrayBufferView;

export interface Progress {
  /** 'read' while the model's bytes arrive; after that, the converter's stages. */
  stage: string;
  loaded: number;
  /** Zero when unknown. */
  total: number;
}

export interface LoadOptions {
  /** Threads that share a run, counting the caller's. Where there can be no threads, it is 1. */
  threads?: number;
  /** Gives the same bits on every machine, at some cost in speed. */
  deterministic?: boolean;
  /** Under Node.js, uses the addon if the package has one for this platform. */
  native?: boolean;
  /** The runtime to use in place of the package's own choice. */
  wasm?: Source | WebAssembly.Module;
  /** The files that an ONNX model keeps its weights in, by the path that it gives them. */
  externalData?: Readonly<Record<string, Source>>;
  /** The most working memory that the model may take, in bytes, beyond its own file. */
  maxMemory?: number;
  /** For one run, all loops together. The default is 10,000,000. */
  maxLoopIterations?: number;
  /** For random operators. */
  seed?: number;
  /** `{ output: input }` pairs: each output stays inside the model, and is that input in the next run. For an ONNX
   * model, 'auto' pairs `present*` with `past*`. They add to the pairs that a .mote file stores. */
  state?: Readonly<Record<string, string>> | 'auto';
  /** Keeps a converted ONNX model for next time: true, or the name of a Cache or, under Node.js, of a folder. */
  cache?: boolean | string;
  onProgress?: (progress: Progress) => void;
  signal?: AbortSignal;
}

export interface RunOptions {
  /** The outputs to return: a list of names, or names with the array to fill (null for a new one). */
  outputs?: readonly string[] | Readonly<Record<string, ArrayBufferView | { data: ArrayBufferView } | null>>;
  /** Returns windows on the model's own memory, valid until its next call, in place of copies. */
  views?: boolean;
}

/** Where a NaN or an infinity was made. */
export interface NonFinite {
  /** The ONNX node's name and operator; empty where the model has none. */
  node: string;
  op: string;
  /** Nodes whose scale or bias was folded into this one. Any of them may be the real cause. */
  folded: string[];
  /** The element's place in the node's output. */
  index: number[];
  value: number;
  /** For an elementwise node, the values that the element came from. For any other, the element of greatest magnitude
   * in each float input. */
  operands: number[];
  /** Beside a NaN, the first infinity, and the other way round; absent where no node made one. */
  also?: NonFinite;
}

export interface Profile {
  /** In the order that they first ran. A step inside a loop has the sum of its visits. */
  steps: { node: string; op: string; kernel: string; milliseconds: number; multiplyAdds: number }[];
  /** The working memory that this run needed. */
  memoryBytes: number;
}

export interface Model {
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  /** The ONNX model's metadata_props. */
  readonly metadata: Readonly<Record<string, string>>;
  /** The threads that a run really uses. */
  readonly threads: number;
  /** Whether the Node.js addon runs it. */
  readonly native: boolean;
  /** Runs the model. For one whose outputs are not all tensors, write `run<Value>(...)`. */
  run<Output extends Value = Tensor>(inputs?: Inputs, options?: RunOptions): Record<string, Output>;
  /** Runs the model slowly, and gives the first node that made a NaN from finite values or read one from a constant;
   * failing that, the first that made an infinity, or turned one into a NaN; or null. `state` does not advance. */
  trace(inputs?: Inputs): NonFinite | null;
  /** An input's place in the model's own memory. Fill its `data` and pass it to `run`, which then copies nothing. */
  view(name: string, dims?: readonly number[]): Readonly<Tensor>;
  /** Runs once, timing each step. */
  profile(inputs?: Inputs): Profile;
  /** Clears what `state` keeps. */
  reset(): void;
  /** Gives the memory back, and stops the threads. */
  dispose(): void;
}

export type ErrorCode =
  | 'READ_FAILED'
  | 'INVALID_MODEL'
  | 'UNSUPPORTED'
  | 'NEWER_FORMAT'
  | 'MISSING_KERNEL'
  | 'INVALID_OPTION'
  | 'INVALID_INPUT'
  | 'RUN_FAILED'
  | 'LIMIT_EXCEEDED'
  | 'NO_RUNTIME'
  | 'DISPOSED'
  | 'CRASHED';

/** What mote throws. */
export interface MoteError extends Error {
  name: 'MoteError';
  code: ErrorCode;
}

/** Loads a .mote file, or converts and loads an ONNX one. */
export function load(source: Source, options?: LoadOptions): Promise<Model>;

/** Rounds to the nearest half float, ties to even, and gives the bits. */
export function toFloat16(values: ArrayLike<number>): Uint16Array;
export function fromFloat16(bits: ArrayLike<number>): Float32Array;
export function toBFloat16(values: ArrayLike<number>): Uint16Array;
export function fromBFloat16(bits: ArrayLike<number>): Float32Array;
