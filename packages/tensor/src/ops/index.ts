import "./methods.ts";
import "./printing.ts";

export * from "./library.ts";
export type { Axes } from "./arguments.ts";
export type {
  ArangeOptions,
  DTypeOptions,
  LinspaceOptions,
  MatrixOptions,
  OneHotOptions,
  TensorOptions,
} from "./creation.ts";
export type { ScatterOptions, SliceOptions } from "./indexing.ts";
export type { PadOptions } from "./joining.ts";
export type { MatmulOptions, OffsetOptions, TensordotOptions } from "./linear-algebra.ts";
export type { CloseOptions } from "./logic.ts";
export type {
  ArgOptions,
  CumulativeOptions,
  DiffOptions,
  NormOptions,
  ReduceOptions,
  VarianceOptions,
} from "./reductions.ts";
export type { AxesOptions, AxisOptions, FlattenOptions } from "./shapes.ts";
export type { TensorLike } from "./promotion.ts";
export type { Index, AxisRange, Selector } from "./selectors.ts";
export type { Padding, PerAxis } from "./windows.ts";
export type { DType, Shape } from "@weft/core";
