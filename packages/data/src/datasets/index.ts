import "./overloads.ts";

export { Dataset, type MapOptions } from "./dataset.ts";
export type { DatasetRow, DatasetRows } from "./in-memory.ts";
export type { DatasetIterator, DatasetPosition } from "./iterator.ts";
export type { Batch, BatchOptions } from "./stages/batch.ts";
export type { ExampleContext, ExampleFunction } from "./stages/mapping.ts";
export type { ShuffleOptions } from "./stages/shuffle.ts";
