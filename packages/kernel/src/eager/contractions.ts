// Eager matmul and convolutions, each as the axes and strides of a `Product`.
import {
  type ContractionOperation,
  isNamed,
  leftOut,
  type Pair,
  stridesOf,
  type TensorType,
  type Window,
} from "@weft/core/internal";
import { broadcastView } from "./elementwise.ts";
import type { Device } from "./family.ts";
import { copyView, wholeView, windowView, zero } from "./layout.ts";
import type { Axis } from "./offsets.ts";
import { multiply } from "./product.ts";

/** From this many columns on, each element of a is read often enough to pay for laying it out by rows. */
const TRANSPOSE_COLUMNS = 128;

export function contract<Tensor extends TensorType>(
  device: Device<Tensor>,
  operation: ContractionOperation,
  [a, b]: readonly Tensor[],
  result: Tensor,
): void {
  if (a.shape.includes(0) || b.shape.includes(0)) zero(device, result);
  else if (operation.op === "matmul") matmul(device, operation, a, b, result);
  else if (isNamed("op:conv")) {
    if (operation.op === "convInput") return convInput(device, operation.window, a, b, result);
    withPadding(device, a, operation.window.padding, (image) => {
      if (operation.op === "conv") conv(device, operation.window, image, b, result);
      else convFilter(device, operation.window, image, b, result);
    });
  } else leftOut(operation.op);
}

function matmul<Tensor extends TensorType>(
  device: Device<Tensor>,
  { transposeA, transposeB }: { transposeA: boolean; transposeB: boolean },
  a: Tensor,
  b: Tensor,
  result: Tensor,
): void {
  const { shape } = result;
  const last = shape.length - 1;
  const [ofA, ofB] = [a, b].map((x) => broadcastView(x.shape, x.shape).strides);
  const [rowAxis, depthAxis] = transposeA ? [last, last - 1] : [last - 1, last];
  const depth = a.shape[depthAxis];
  if (transposeA && shape[last] >= TRANSPOSE_COLUMNS && depth * shape[last - 1] >= TRANSPOSE_COLUMNS ** 2) {
    const upright = device.allocate({
      dtype: a.dtype,
      shape: [...a.shape.slice(0, -2), shape[last - 1], depth],
    });
    copyView(
      device,
      upright.shape,
      a,
      { start: 0, strides: [...ofA.slice(0, -2), ofA[last], ofA[last - 1]] },
      upright,
    );
    matmul(device, { transposeA: false, transposeB }, upright, b, result);
    device.release(upright);
    return;
  }
  const ofResult = stridesOf(shape);
  const batch: Axis[] = [];
  const rows: Axis[] = [];
  // Batches that share their b are only more rows.
  for (let axis = 0; axis < last - 1; axis++) {
    if (ofB[axis] === 0) rows.push([shape[axis], ofA[axis], ofResult[axis]]);
    else batch.push([shape[axis], ofA[axis], ofB[axis], ofResult[axis]]);
  }
  rows.push([shape[last - 1], ofA[rowAxis], ofResult[last - 1]]);
  const [down, across] = transposeB ? [ofB[last], ofB[last - 1]] : [ofB[last - 1], ofB[last]];
  multiply(
    device,
    {
      starts: [0, 0, 0],
      batch,
      rows,
      depth: [[depth, ofA[depthAxis], down]],
      columns: [shape[last], across],
    },
    a,
    b,
    result,
  );
}

/** Lends an image with zeros around it. */
function withPadding<Tensor extends TensorType>(
  device: Device<Tensor>,
  image: Tensor,
  [[top, bottom], [left, right]]: readonly [Pair, Pair],
  use: (padded: Tensor) => void,
): void {
  if (top + bottom + left + right === 0) return use(image);
  const [count, height, width, channels] = image.shape;
  const shape = [count, top + height + bottom, left + width + right, channels];
  const padded = device.allocate({ dtype: image.dtype, shape });
  zero(device, padded);
  copyView(device, image.shape, image, wholeView(image.shape), padded, windowView(shape, [0, top, left, 0]));
  use(padded);
  device.release(padded);
}

/** The two indices into a padded image, with strides in it and then in the output or the filter. */
function windowAxes(
  { stride, dilation }: Window,
  image: TensorType,
  filter: TensorType,
  output: TensorType,
): { places: Axis[]; taps: Axis[] } {
  const [ofImage, ofFilter, ofOutput] = [image, filter, output].map(({ shape }) => stridesOf(shape));
  const placeSteps = [1, ...stride];
  const tapSteps = [...dilation, 1];
  return {
    places: placeSteps.map((step, axis) => [output.shape[axis], step * ofImage[axis], ofOutput[axis]]),
    taps: tapSteps.map((step, axis) => [filter.shape[axis], step * ofImage[axis + 1], ofFilter[axis]]),
  };
}

function conv<Tensor extends TensorType>(
  device: Device<Tensor>,
  window: Window,
  image: Tensor,
  filter: Tensor,
  output: Tensor,
): void {
  const { places, taps } = windowAxes(window, image, filter, output);
  const width = filter.shape[3] / window.groups;
  const batch: Axis[] = [[window.groups, filter.shape[2], width, width]];
  multiply(
    device,
    { starts: [0, 0, 0], batch, rows: places, depth: taps, columns: [width, 1] },
    image,
    filter,
    output,
  );
}

function convFilter<Tensor extends TensorType>(
  device: Device<Tensor>,
  window: Window,
  image: Tensor,
  cotangent: Tensor,
  filter: Tensor,
): void {
  const { places, taps } = windowAxes(window, image, filter, cotangent);
  const width = filter.shape[3] / window.groups;
  const batch: Axis[] = [[window.groups, filter.shape[2], width, width]];
  multiply(
    device,
    { starts: [0, 0, 0], batch, rows: taps, depth: places, columns: [width, 1] },
    image,
    cotangent,
    filter,
  );
}

/** The image's positions along one axis that are a stride apart. The same taps of the filter reach them all. */
interface Phase {
  readonly first: number;
  readonly count: number;
  readonly taps: readonly number[];
  /** For each tap, the cotangent's position that it links to the first. It may be out of range. */
  readonly sources: readonly number[];
}

function phasesOf(
  { stride, dilation, padding }: Window,
  axis: number,
  size: number,
  filterSize: number,
): Phase[] {
  return Array.from({ length: Math.min(stride[axis], size) }, (_, first) => {
    const source = (tap: number): number => (first + padding[axis][0] - tap * dilation[axis]) / stride[axis];
    const taps = Array.from({ length: filterSize }, (_, tap) => tap).filter((tap) =>
      Number.isInteger(source(tap)),
    );
    return { first, count: Math.ceil((size - first) / stride[axis]), taps, sources: taps.map(source) };
  });
}

/** One product for each pair of phases, so that a stride wastes no work on zeros. */
function convInput<Tensor extends TensorType>(
  device: Device<Tensor>,
  window: Window,
  cotangent: Tensor,
  filter: Tensor,
  image: Tensor,
): void {
  const phases = [0, 1].map((axis) => phasesOf(window, axis, image.shape[axis + 1], filter.shape[axis]));
  const [vertical, horizontal] = phases.map((ofAxis, axis): Pair => {
    let [before, after] = [0, 0];
    for (const { count, sources } of ofAxis.filter(({ taps }) => taps.length > 0)) {
      before = Math.max(before, -sources[sources.length - 1]);
      after = Math.max(after, sources[0] + count - cotangent.shape[axis + 1]);
    }
    return [before, after];
  });
  const [channels, width] = [filter.shape[2], filter.shape[3] / window.groups];
  withPadding(device, cotangent, [vertical, horizontal], (padded) => {
    const [ofPadded, ofFilter, ofImage] = [padded, filter, image].map(({ shape }) => stridesOf(shape));
    const gap = (list: readonly number[]): number => (list.length > 1 ? list[1] - list[0] : 0);
    for (const pair of phases[0].flatMap((down) => phases[1].map((across) => [down, across]))) {
      const starts: [number, number, number] = [0, 0, 0];
      const rows: Axis[] = [[image.shape[0], ofPadded[0], ofImage[0]]];
      const depth: Axis[] = [];
      pair.forEach(({ first, count, taps, sources }, axis) => {
        starts[0] += ((sources.at(0) ?? 0) + [vertical, horizontal][axis][0]) * ofPadded[axis + 1];
        starts[1] += (taps.at(0) ?? 0) * ofFilter[axis];
        starts[2] += first * ofImage[axis + 1];
        rows.push([count, ofPadded[axis + 1], window.stride[axis] * ofImage[axis + 1]]);
        depth.push([taps.length, gap(sources) * ofPadded[axis + 1], gap(taps) * ofFilter[axis]]);
      });
      depth.push([width, 1, 1]);
      const batch: Axis[] = [[window.groups, width, width, channels]];
      multiply(
        device,
        { starts, batch, rows, depth, columns: [channels, ofFilter[2]] },
        padded,
        filter,
        image,
      );
    }
  });
}
