// Importing this registers the backend "webgpu". TensorFlow.js and Dawn are loaded only when it starts.
import "./backend.ts";

export { type GpuInfo, gpuInfo } from "./inspect.ts";
export { fromTfjs, toTfjs } from "./tfjs.ts";
