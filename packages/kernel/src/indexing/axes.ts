// Strided axes: how the elements of one flat array, in order, are found in another.
import { DYNAMIC, type Shape, stridesOf } from "@weft/core";
import { Position } from "./position.ts";

/** Only the first of a list may have a DYNAMIC size. */
export interface Axis {
  readonly size: number;
  readonly stride: number;
}

export function axesOf(shape: Shape, strides: readonly number[] = stridesOf(shape)): Axis[] {
  return shape.map((size, axis) => ({ size, stride: strides[axis] }));
}

/** The axes that stretch one shape to another, as NumPy does. */
export function stretched(from: Shape, to: Shape): Axis[] {
  const strides = stridesOf(from);
  return to.map((size, axis) => {
    const own = axis - (to.length - from.length);
    return { size, stride: own < 0 || from[own] === 1 ? 0 : strides[own] };
  });
}

/** An axis of the same size that stays on one element. */
export function still({ size }: Pick<Axis, "size">): Axis {
  return { size, stride: 0 };
}

/** The number of elements, counting a dynamic axis as one row. */
export function countOf(axes: readonly { readonly size: number }[]): number {
  return axes.reduce((count, { size }) => (size === DYNAMIC ? count : count * size), 1);
}

export function startsDynamic(axes: readonly { readonly size: number }[]): boolean {
  return axes.at(0)?.size === DYNAMIC;
}

/** Drops axes of size 1, and merges the neighbours that `continues` allows. A dynamic axis stays alone. */
export function merged<Item extends { readonly size: number }>(
  axes: readonly Item[],
  continues: (outer: Item, inner: Item) => boolean,
): Item[] {
  const result: Item[] = [];
  for (const axis of axes) {
    if (axis.size === 1) continue;
    const outer = result.at(-1);
    if (outer && outer.size !== DYNAMIC && continues(outer, axis)) {
      result[result.length - 1] = { ...axis, size: outer.size * axis.size };
    } else result.push(axis);
  }
  return result;
}

/** The fewest axes that address the same elements. */
export function collapsed(axes: readonly Axis[]): Axis[] {
  return merged(axes, (outer, inner) => outer.stride === inner.stride * inner.size);
}

/** Where the axes lead, for a position in row-major order over them. */
export function locate(axes: readonly Axis[], position: Position): Position {
  let address = Position.at(0);
  let outer = position;
  for (let axis = axes.length - 1; axis >= 0; axis--) {
    const [rest, coordinate] = axis === 0 ? [outer, outer] : outer.divide(axes[axis].size);
    address = address.plus(coordinate.times(axes[axis].stride));
    outer = rest;
  }
  return address;
}

/**
 * Into how many equal blocks both the axes and an array of `size` elements can be cut, so that each block
 * of the one stays within the same block of the other. Any divisor of the answer will do too.
 */
export function blocksOf(axes: readonly Axis[], size: number): number {
  let blocks = 1;
  for (const axis of axes) {
    if (axis.size === DYNAMIC || axis.stride * axis.size * blocks !== size) break;
    blocks *= axis.size;
  }
  return blocks;
}
