import { CONVOLUTIONS } from "./convolution.ts";
import { CREATION } from "./creation.ts";
import { ELEMENTWISE } from "./elementwise.ts";
import { INDEXING } from "./indexing.ts";
import type { Kernels } from "./kernel.ts";
import { ORDERING } from "./ordering.ts";
import { POOLING } from "./pooling.ts";
import { PRODUCTS } from "./products.ts";
import { REDUCTIONS } from "./reductions.ts";
import { RESIZING } from "./resizing.ts";
import { SHAPES } from "./shapes.ts";
import { WARPING } from "./warping.ts";

export { IGNORE_VALUES } from "./creation.ts";
export { FORMULAS } from "./elementwise.ts";
export type { Inputs, Kernel } from "./kernel.ts";
export { VIEWS } from "./shapes.ts";

export const KERNELS: Kernels = {
  ...CONVOLUTIONS,
  ...CREATION,
  ...ELEMENTWISE,
  ...INDEXING,
  ...ORDERING,
  ...POOLING,
  ...PRODUCTS,
  ...REDUCTIONS,
  ...RESIZING,
  ...SHAPES,
  ...WARPING,
};
