// The shape of a tensor that is about to be made, whose first size may be known only at run time.
import { DYNAMIC, isDynamic, type Shape, sizeOf } from "@weft/core";
import { apply, type Tensor } from "../runtime/index.ts";
import { isRunTime, readList, readShape } from "./arguments.ts";
import { toIndices } from "./indices.ts";
import * as p from "./primitives.ts";

export interface Sizes {
  readonly shape: Shape;
  /** The first size as an int32 scalar, if the shape is dynamic. */
  readonly length?: Tensor;
}

export function readSizes(given: Shape): Sizes {
  const [first, ...row] = readList("the shape", given);
  if (!isRunTime(first)) return { shape: readShape(given) };
  return { shape: [DYNAMIC, ...readShape(row)], length: toIndices(first) };
}

export function sizesOf(x: Tensor): Sizes {
  return isDynamic(x.shape) ? { shape: x.shape, length: p.extent(x, 0) as Tensor } : { shape: x.shape };
}

export function stretchTo(x: Tensor, { shape, length }: Sizes): Tensor {
  // Even if x is dynamic already, the primitive checks its length.
  return length ? apply({ op: "broadcast", shape }, [x, length]) : p.broadcast(x, shape);
}

/** Each element's position in row-major order. */
export function positionsIn({ shape, length }: Sizes): Tensor {
  return p.reshape(p.iota(length ? p.mul(length, sizeOf(shape.slice(1))) : sizeOf(shape)), shape);
}
