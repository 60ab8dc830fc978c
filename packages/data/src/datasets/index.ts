import "./overloads.ts";

export { Dataset, type MapOptions } from "./dataset.ts";
export type { DatasetIterator, DatasetPosition } from "./iterator.ts";
export type { Batch, BatchOptions } from "./stages/batch.ts";
export type { ExampleContext } from "./stages/mapping.ts";
export type { ShuffleOptions } from "./stages/shuffle.ts";
