// Importing this registers the backend "webgpu". TensorFlow.js and Dawn are loaded only when it starts.
export { WebGpuBackend } from "./backend.ts";
export { type GpuInfo, gpuInfo } from "./inspect.ts";
export { fromTfjs, toTfjs } from "./tfjs.ts";
