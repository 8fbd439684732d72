/** mote-simd.wasm, gzipped and in base64. The build writes this module. */
declare const encoded: string;
export default encoded;
