import type { Tensor } from "@weft/tensor";

export { type Checkpoint, loadCheckpoint, saveCheckpoint } from "./files/checkpoint.ts";
export { loadParams } from "./files/params-file.ts";
export { type FileSource, loadSymbol } from "./files/symbol-file.ts";
export { type InitializeOptions, initializeParams } from "./initialize.ts";
export { sym } from "./operators/index.ts";

declare module "@weft/symbol" {
  interface SymbolTypes {
    readonly tensor: Tensor;
  }
}
