import "./methods.ts";
import "./printing.ts";

export * from "./library.ts";
export type { Axes } from "./arguments.ts";
export type { TensorLike } from "./promotion.ts";
export type { ReduceOptions } from "./reductions.ts";
export type { Index, Range, Selector } from "./selectors.ts";
export type { Padding, PerAxis } from "./windows.ts";
export type { DType, Shape } from "@weft/core";
