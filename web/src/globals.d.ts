/** `text:NAME` is the bundled program web/src/NAME.js, as a string. */
declare module 'text:*' {
  const program: string;
  export default program;
}

/** `mote trim` replaces this name with where its wasm files are, by flavour. */
declare const TRIMMED_FLAVOURS: Record<string, () => URL>;

/** Changes whenever the converter does. */
declare const CONVERTER_VERSION: string;

/** True in the smaller modules that `mote trim` may write: for one flavour, one thread and plain tensors. */
declare const IS_LEAN: boolean;

/** False in the smallest of those. */
declare const HAS_STATE: boolean;
