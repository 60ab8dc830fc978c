// How a window slides along each spatial axis, from the geometry that TensorFlow.js works out for its kernels.
import type { backend_util } from "@tensorflow/tfjs-core";

export interface Slide {
  /** The size of the input, and how many places the window takes on it. */
  readonly size: number;
  readonly count: number;
  /** How many elements the window reads, and how far apart. */
  readonly taps: number;
  readonly dilation: number;
  readonly stride: number;
  /** How far the windows reach past each end. It is negative where they leave elements out. */
  readonly before: number;
  readonly after: number;
}

function slide(
  size: number,
  count: number,
  taps: number,
  dilation: number,
  stride: number,
  before: number,
): Slide {
  const after = (count - 1) * stride + (taps - 1) * dilation + 1 - before - size;
  return { size, count, taps, dilation, stride, before, after };
}

/** Outermost first. */
export function slidesOf(info: backend_util.Conv2DInfo | backend_util.Conv3DInfo): Slide[] {
  const { padInfo } = info;
  const planar = [
    slide(
      info.inHeight,
      info.outHeight,
      info.filterHeight,
      info.dilationHeight,
      info.strideHeight,
      padInfo.top,
    ),
    slide(info.inWidth, info.outWidth, info.filterWidth, info.dilationWidth, info.strideWidth, padInfo.left),
  ];
  if (!("inDepth" in info)) return planar;
  const { inDepth, outDepth, filterDepth, dilationDepth, strideDepth } = info;
  return [slide(inDepth, outDepth, filterDepth, dilationDepth, strideDepth, info.padInfo.front), ...planar];
}
