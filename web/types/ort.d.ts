import type { DataOf, ElementType, Source } from './index.js';

type Triple = number | readonly number[];

export interface ImageOptions {
  /** The order of the tensor's channels. The default is 'RGBA' from an image element, and otherwise 'RGB'. */
  tensorFormat?: 'RGB' | 'RGBA' | 'BGR' | 'RBG';
  /** The default is 'NCHW'. */
  tensorLayout?: 'NCHW' | 'NHWC';
  /** value = (pixel + bias) / mean, but pixel = (value - bias) * mean. The defaults are 0 and 255. */
  norm?: { bias?: Triple; mean?: Triple };
}

export interface FromImageOptions extends ImageOptions {
  resizedWidth?: number;
  resizedHeight?: number;
  dataType?: 'float32' | 'uint8';
}

export interface ToImageOptions extends Omit<ImageOptions, 'tensorFormat'> {
  format?: ImageOptions['tensorFormat'];
}

export class Tensor<Type extends ElementType = ElementType> {
  constructor(
    type: Type,
    data: ArrayBufferView | readonly (number | bigint | boolean | string)[],
    dims?: readonly number[],
  );
  constructor(data: ArrayBufferView | readonly boolean[] | readonly string[], dims?: readonly number[]);
  readonly type: Type;
  readonly dims: readonly number[];
  readonly size: number;
  readonly data: DataOf[Type];
  readonly location: 'cpu' | 'none';
  getData(releaseData?: boolean): Promise<DataOf[Type]>;
  reshape(dims: readonly number[]): Tensor<Type>;
  dispose(): void;
  toImageData(options?: ToImageOptions): ImageData;
  toDataURL(options?: ToImageOptions): string;
  static fromImage(image: ImageData | CanvasImageSource | string, options?: FromImageOptions): Promise<Tensor>;
  static fromPinnedBuffer<T extends ElementType>(type: T, data: DataOf[T], dims?: readonly number[]): Tensor<T>;
}

export type TypedTensor<Type extends ElementType> = Tensor<Type>;
export type OnnxValue = Tensor;

export namespace Tensor {
  type Type = ElementType;
  type DataTypeMap = DataOf;
  type DataType = DataOf[ElementType];
}

export namespace InferenceSession {
  interface SessionOptions {
    externalData?: readonly (string | { path: string; data: Source })[];
    freeDimensionOverrides?: Readonly<Record<string, number>>;
    /** Execution providers, optimisation levels and the rest are accepted, and ignored. */
    [option: string]: unknown;
  }
  type RunOptions = Readonly<Record<string, unknown>>;
  type OnnxValueMapType = Readonly<Record<string, Tensor>>;
  type FeedsType = OnnxValueMapType;
  type FetchesType = readonly string[] | Readonly<Record<string, Tensor | null>>;
  type ReturnType = OnnxValueMapType;
  type ValueMetadata =
    | { name: string; isTensor: true; type: ElementType; shape: readonly (number | string)[] }
    | { name: string; isTensor: false };
}

export class InferenceSession {
  private constructor();
  static create(source: Source, options?: InferenceSession.SessionOptions): Promise<InferenceSession>;
  static create(
    buffer: ArrayBufferLike,
    byteOffset: number,
    byteLength?: number,
    options?: InferenceSession.SessionOptions,
  ): Promise<InferenceSession>;
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  readonly inputMetadata: readonly InferenceSession.ValueMetadata[];
  readonly outputMetadata: readonly InferenceSession.ValueMetadata[];
  run(
    feeds: InferenceSession.FeedsType,
    fetches?: InferenceSession.FetchesType | InferenceSession.RunOptions,
    options?: InferenceSession.RunOptions,
  ): Promise<InferenceSession.ReturnType>;
  release(): Promise<void>;
  startProfiling(): void;
  endProfiling(): void;
}

/** Only `wasm.numThreads` and `wasm.proxy` have any effect. */
export const env: {
  wasm: { numThreads?: number; proxy?: boolean; [flag: string]: unknown };
  webgl: Record<string, unknown>;
  webgpu: Record<string, unknown>;
  versions: { common: string };
  logLevel: string;
  [flag: string]: unknown;
};

declare const ort: { InferenceSession: typeof InferenceSession; Tensor: typeof Tensor; env: typeof env };
export default ort;
