// Two walks along an axis, of static or run-time length, that the derivatives of running results are made of.
import { isDynamic, type Value } from "@weft/core";
import type { Emitter } from "../ir/emitter.ts";
import { INT_SCALAR } from "./checks.ts";

interface Direction {
  readonly axis: number;
  readonly reverse: boolean;
}

function sizeAlong(e: Emitter, x: Value, axis: number): Value {
  return axis === 0 ? e.length(x) : e.scalar(x.type.shape[axis], "int32");
}

/** `result[i] = x[i - 1]`, with the fill first. In reverse, `x[i + 1]` with the fill last. */
export function shift(e: Emitter, x: Value, { axis, reverse }: Direction, fill: number): Value {
  const own = e.positions(x, axis);
  const source = reverse
    ? e.binary("min", e.add(own, 1), e.sub(sizeAlong(e, x, axis), 1))
    : e.binary("max", e.sub(own, 1), 0);
  const isEdge = e.reshape(e.binary("eq", source, own), x.type.shape.slice(axis).fill(1, 1));
  return e.select(isEdge, fill, e.gather(x, source, axis));
}

/** `result[i] = weights[i] * result[i - 1] + terms[i]`, starting from the first term. */
export function recur(e: Emitter, weights: Value, terms: Value, direction: Direction): Value {
  const { axis, reverse } = direction;
  const { dtype, shape } = terms.type;
  const row = { dtype, shape: shape.toSpliced(axis, 1) };
  // A loop stacks only rows of a static shape.
  if (isDynamic(row.shape)) return recurInPlace(e, weights, terms, direction);
  const last = e.sub(sizeAlong(e, terms, axis), 1);
  const body = e.region([INT_SCALAR, row], ([iteration, before]) => {
    const at = reverse ? e.sub(last, iteration) : iteration;
    const carried = e.select(e.binary("eq", iteration, 0), 0, e.mul(e.gather(weights, at, axis), before));
    const next = e.add(e.gather(terms, at, axis), carried);
    return [e.binary("lt", iteration, last), next, next];
  });
  const start = [e.binary("le", 0, last), e.zeros(row)];
  const [, rows] = e.emitAll({ op: "loop", trips: shape[axis], regions: [body] }, start);
  return e.moveAxis(reverse ? e.gather(rows, e.sub(last, e.positions(terms, axis))) : rows, 0, axis);
}

/** Compiled, this updates one row at each step. Run op by op, it copies them all. */
function recurInPlace(e: Emitter, weights: Value, terms: Value, { axis, reverse }: Direction): Value {
  const last = terms.type.shape[axis] - 1;
  const body = e.region([INT_SCALAR, terms.type], ([iteration, sums]) => {
    const step = e.add(iteration, 1);
    const [from, to] = reverse ? [e.sub(last, iteration), e.sub(last, step)] : [iteration, step];
    const carried = e.mul(e.gather(weights, to, axis), e.gather(sums, from, axis));
    return [
      e.scalar(1, "bool"),
      e.emit({ op: "scatter", combine: "add", axis, batchDims: 0 }, [sums, to, carried]),
    ];
  });
  return e.emitAll({ op: "loop", trips: Math.max(last, 0), regions: [body] }, [
    e.scalar(1, "bool"),
    terms,
  ])[0];
}
