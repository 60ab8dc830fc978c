// Resizing images, one axis at a time. Where each new row or column comes from is a table made on the host.
import type { ResizeBilinearAttrs } from "@tensorflow/tfjs-core";
import type { Tensor } from "@weft/tensor";
import { primitives as p } from "@weft/tensor/internal";
import { asFloat, filled, floatTable, indexTable, lying, tabulate } from "./arrays.ts";
import type { Kernel, Kernels } from "./kernel.ts";

type Placement = Pick<ResizeBilinearAttrs, "alignCorners" | "halfPixelCenters">;

/** Each new element is the `low` one, moved by `fraction` towards the `high` one. */
interface Sources {
  readonly low: Tensor;
  readonly blend?: { readonly high: Tensor; readonly fraction: Tensor };
}

type Method = (from: number, to: number, axis: number, placement: Placement) => Sources;

function placesOf(from: number, to: number, { alignCorners, halfPixelCenters }: Placement): number[] {
  const ratio = alignCorners && to > 1 ? (from - 1) / (to - 1) : from / to;
  return tabulate(to, (at) => ratio * (halfPixelCenters ? at + 0.5 : at));
}

const nearest: Method = (from, to, _, placement) => {
  const round = placement.alignCorners ? Math.round : Math.floor;
  return { low: indexTable(placesOf(from, to, placement).map((place) => Math.min(round(place), from - 1))) };
};

const bilinear: Method = (from, to, axis, placement) => {
  const shift = placement.halfPixelCenters ? 0.5 : 0;
  const places = placesOf(from, to, placement).map((place) => Math.min(Math.max(place - shift, 0), from - 1));
  const fractions = places.map((place) => place % 1);
  return {
    low: indexTable(places.map(Math.floor)),
    blend: { high: indexTable(places.map(Math.ceil)), fraction: floatTable(fractions, lying(to, axis, 4)) },
  };
};

function resize(method: Method, prepare: (images: Tensor) => Tensor): Kernel<ResizeBilinearAttrs> {
  return ({ images }, attributes) =>
    [2, 1].reduce<Tensor>((x, axis) => {
      const { low, blend } = method(x.shape[axis], attributes.size[axis - 1], axis, attributes);
      const start = p.gather(x, low, axis);
      return blend ? p.add(start, p.mul(p.sub(p.gather(x, blend.high, axis), start), blend.fraction)) : start;
    }, prepare(images));
}

/** The gradients of TensorFlow.js take no notice of `halfPixelCenters`. */
function resizeGradient(method: Method): Kernel<ResizeBilinearAttrs> {
  return ({ images, dy }, { alignCorners }) =>
    [1, 2].reduce<Tensor>((cotangent, axis) => {
      const size = images.shape[axis];
      const { low, blend } = method(size, cotangent.shape[axis], axis, {
        alignCorners,
        halfPixelCenters: false,
      });
      const zeros = filled(cotangent.shape.with(axis, size), 0, "float32");
      if (!blend) return p.scatter(zeros, low, cotangent, "add", axis);
      const upper = p.mul(cotangent, blend.fraction);
      return p.scatter(
        p.scatter(zeros, low, p.sub(cotangent, upper), "add", axis),
        blend.high,
        upper,
        "add",
        axis,
      );
    }, asFloat(dy));
}

export const RESIZING: Kernels = {
  ResizeBilinear: resize(bilinear, asFloat),
  ResizeBilinearGrad: resizeGradient(bilinear),
  ResizeNearestNeighbor: resize(nearest, (images) => images),
  ResizeNearestNeighborGrad: resizeGradient(nearest),
};
