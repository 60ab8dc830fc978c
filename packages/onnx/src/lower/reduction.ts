// Primitives that combine or order the elements along axes.
import { type DType, isDynamic, type NodeOf, rangeOf, type Reducer } from "@weft/core";
import { filled, joined, part, product, reshape, type Size, sizesOf, transpose } from "../model/shapes.ts";
import type { GraphWriter, Term, Typed } from "../model/writer.ts";
import { binary, isReal } from "./elementwise.ts";
import { widened } from "./integers.ts";

const OPERATORS = { sum: "ReduceSum", prod: "ReduceProd", min: "ReduceMin", max: "ReduceMax" } as const;
const STEPS = { sum: "add", prod: "mul", min: "min", max: "max" } as const;

/** Past the end of any axis. */
const FAR = 2 ** 40;

export function identityOf(reducer: Reducer, dtype: DType): number {
  return { sum: 0, prod: 1, min: rangeOf(dtype)[1], max: rangeOf(dtype)[0] }[reducer];
}

export function reduce(
  w: GraphWriter,
  { reducer, axes, outputs }: NodeOf<"reduce">,
  x: Typed,
  sizes: Size[],
): Term {
  const { dtype } = outputs[0].type;
  if (axes.length === 0) return x.term;
  let { term } = x;
  if (isDynamic(x.shape) && axes[0] === 0) {
    // Runtimes differ on what no elements reduce to.
    term = w.op("Concat", [term, filled(w, dtype, identityOf(reducer, dtype), x.shape.with(0, 1))], {
      axis: 0,
    });
  }
  const over = (operator: string, operand: Term): Term => w.op(operator, [operand, axes], { keepdims: 0 });
  const isExtreme = reducer === "min" || reducer === "max";
  if (isReal(term)) {
    const result = over(OPERATORS[reducer], term);
    if (!isExtreme) return result;
    const hasNaN = w.op("Greater", [over("ReduceMax", w.cast(w.op("IsNaN", [term]), "float32")), 0]);
    return w.where(hasNaN, NaN, result);
  }
  if (isExtreme)
    return w.cast(
      w.cast(over(OPERATORS[reducer], w.cast(term, dtype === "uint32" ? "float64" : "int32")), "int64"),
      dtype,
    );

  // Runtimes may total integers in floats, which do not wrap. A running total is exact, and its last is the answer.
  const all = sizesOf(w, { term, shape: x.shape });
  const count = product(
    w,
    axes.map((axis) => all[axis]),
  );
  const kept = [...x.shape.keys()].filter((axis) => !axes.includes(axis));
  const width = product(w, sizes);
  const rows = reshape(w, transpose(w, term, [...axes, ...kept]), [count, width]);
  return reshape(w, part(w, runningDown(w, reducer, rows, count, width), 0, -1, FAR), sizes);
}

export function cumulate(w: GraphWriter, { reducer, axis, reverse }: NodeOf<"cumulate">, x: Typed): Term {
  if (reducer === "sum") return runningSum(w, x.term, axis, reverse);
  const flip = (term: Term): Term => (reverse ? w.op("Slice", [term, [-1], [-FAR], [0], [-1]]) : term);
  const sizes = sizesOf(w, x);
  const order = [axis, ...[...sizes.keys()].filter((other) => other !== axis)];
  const width = product(w, sizes.toSpliced(axis, 1));
  const rows = flip(reshape(w, transpose(w, x.term, order), [sizes[axis], width]));
  const totals = flip(runningDown(w, reducer, rows, sizes[axis], width));
  const restored = reshape(
    w,
    totals,
    order.map((other) => sizes[other]),
  );
  return transpose(
    w,
    restored,
    order.map((_, other) => order.indexOf(other)),
  );
}

function runningSum(w: GraphWriter, x: Term, axis: number, reverse: boolean): Term {
  const totals = w.op("CumSum", [widened(w, x), w.scalar("int64", axis)], { reverse: Number(reverse) });
  return w.cast(totals, x.dtype);
}

/** Running totals down a matrix. Each trip combines every row with the one that is twice as far above it as before. */
function runningDown(w: GraphWriter, reducer: Reducer, rows: Term, count: Size, width: Size): Term {
  if (reducer === "sum") return runningSum(w, rows, 0, false);
  const trips = typeof count === "number" ? Math.ceil(Math.log2(count)) : 31;
  const initial = [reshape(w, rows, [product(w, [count, width])]), joined(w, [width])];
  const [totals] = w.repeat(w.scalar("int64", trips), initial, ([flat, reach]) => {
    const above = part(w, flat, 0, 0, w.op("Neg", [reach]));
    const combined = binary(w, STEPS[reducer], above, part(w, flat, 0, reach, FAR));
    return [w.op("Concat", [part(w, flat, 0, 0, reach), combined], { axis: 0 }), w.op("Mul", [reach, 2])];
  });
  return reshape(w, totals, [count, width]);
}

/** `TopK` keeps ties in order. It knows nothing of NaN, so a second sort moves those past the infinities. */
export function argsort(w: GraphWriter, { descending }: NodeOf<"argsort">, x: Typed): Term {
  const count = joined(w, sizesOf(w, x).slice(-1));
  const orderOf = (keys: Term): Term => {
    const positions = w.fresh("int64");
    w.add("TopK", [keys, count], [w.fresh(keys.dtype), positions], { largest: Number(descending) });
    return positions;
  };
  if (!isReal(x.term)) return w.cast(orderOf(widened(w, x.term)), "int32");
  const isNaN = w.op("IsNaN", [x.term]);
  const order = orderOf(w.where(isNaN, Infinity, x.term));
  const inOrder = (term: Term, positions: Term): Term =>
    w.op("GatherElements", [term, positions], { axis: -1 });
  return w.cast(inOrder(order, orderOf(inOrder(w.cast(isNaN, "int32"), order))), "int32");
}
