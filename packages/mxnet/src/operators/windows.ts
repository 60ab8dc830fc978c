// The geometry that convolution and pooling share.
import type { Shape } from "@weft/core";
import { option } from "@weft/symbol";
import { badOptions } from "./define.ts";

export const layoutOption = option.choice("NCW", "NCHW", "NCDHW", "NWC", "NHWC", "NDHWC").or(null);

type Layout = string | null;
type Sizes = readonly number[];

interface WindowOptions {
  readonly kernel: Sizes;
  readonly stride: Sizes;
  readonly pad: Sizes;
  readonly dilate?: Sizes;
  readonly layout: Layout;
}

export interface Window extends Required<Omit<WindowOptions, "layout">> {
  /** How many elements the dilated kernel covers. */
  readonly reach: Sizes;
}

export function checkWindow({ kernel, stride, pad, dilate = [], layout }: WindowOptions): void {
  if (kernel.length < 1 || kernel.length > 3)
    throw badOptions(`the kernel has ${kernel.length} axes.`, "Give 1, 2 or 3 sizes, as in kernel: [3, 3].");
  // Old versions wrote their defaults for two axes, whatever the kernel.
  for (const [name, given, usual] of [
    ["stride", stride, 1],
    ["pad", pad, 0],
    ["dilate", dilate, 1],
  ] as const) {
    if (given.length !== kernel.length && given.some((size) => size !== usual))
      throw badOptions(`${name} and kernel differ in length.`, "Give a number for each axis of the kernel.");
  }
  if (layout !== null && layout.length !== kernel.length + 2)
    throw badOptions(`the layout ${layout} does not fit the kernel.`, "Leave it out for channels first.");
}

export function windowOf({ kernel, stride, pad, dilate = [] }: WindowOptions): Window {
  const filled = (given: Sizes, usual: number): number[] => kernel.map((_, axis) => given[axis] ?? usual);
  const reach = filled(dilate, 1).map((gap, axis) => (kernel[axis] - 1) * gap + 1);
  return { kernel, stride: filled(stride, 1), pad: filled(pad, 0), dilate: filled(dilate, 1), reach };
}

export function hasChannelsLast(layout: Layout): boolean {
  return layout?.endsWith("C") ?? false;
}

export function partsOf(shape: Shape, layout: Layout): { batch: number; channels: number; spatial: Sizes } {
  const axis = hasChannelsLast(layout) ? shape.length - 1 : 1;
  return { batch: shape[0], channels: shape[axis], spatial: shape.toSpliced(axis, 1).slice(1) };
}

export function shapeIn(layout: Layout, batch: number, channels: number, spatial: Sizes): Shape {
  return hasChannelsLast(layout) ? [batch, ...spatial, channels] : [batch, channels, ...spatial];
}
