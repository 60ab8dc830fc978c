import "./builtins/index.ts";

export { cond, scan, type ScanOptions, whileLoop } from "./control.ts";
export { log, stageThrow } from "./effects.ts";
export { asCount, lengthOf, rowOf } from "./indexing.ts";
export { TensorList } from "./list.ts";
export { isSymbolic, truthOf } from "./overloads.ts";
