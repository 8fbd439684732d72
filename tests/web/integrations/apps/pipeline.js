// transformers.js, with its models and onnxruntime-web's wasm files on the test's own server.
import { env, pipeline } from '@huggingface/transformers';

Object.assign(env, {
  allowLocalModels: true,
  allowRemoteModels: false,
  localModelPath: '/hub/',
  useBrowserCache: false,
});
env.backends.onnx.wasm.wasmPaths = '/ort/';

export { pipeline };
