// A vector is reduced or sorted in one op. With a key, or rows for items, the builtin's own loop does the work.
import { ColumnList, isDynamic, isFloat, isNamed, type Ordering, overload } from "@weft/core/internal";
import * as p from "../../ops/primitives.ts";
import { toTensor } from "../../ops/promotion.ts";
import { argmax, argmin } from "../../ops/reductions.ts";
import { argsort, sort } from "../../ops/sorting.ts";
import { isTracing, refuse, type Tensor, TensorObject } from "../../runtime/index.ts";
import { unwrap, wrap } from "../../runtime/tensor.ts";
import { checkHasRows, lengthOf, rowOf } from "../indexing.ts";
import { TensorList } from "../list.ts";

function isVector(x: Tensor): boolean {
  checkHasRows(unwrap(x));
  return x.shape.length === 1;
}

overload(
  "len",
  TensorObject,
)((x: TensorObject) => {
  checkHasRows(x);
  return lengthOf(x);
});

// A page has a builtin only if it imports it, by name.
if (isNamed("import:any import:all")) {
  for (const [name, reducer] of [
    ["any", "max"],
    ["all", "min"],
  ] as const) {
    overload(
      name,
      TensorObject,
    )((x: Tensor) => {
      if (!isVector(x)) return undefined;
      // As in Python, and unlike in a condition, NaN is true.
      const answer = p.reduce(p.cast(p.not(p.eq(p.cast(x, "float64"), 0)), "bool"), reducer, [0]);
      return isTracing() ? answer : Boolean(answer.item());
    });
  }
}

if (isNamed("import:min import:max")) {
  for (const [name, find, worst] of [
    ["min", argmin, Infinity],
    ["max", argmax, -Infinity],
  ] as const) {
    overload(
      name,
      TensorObject,
    )((x: Tensor, { key }: Ordering) => {
      if (!isVector(x) || key || isDynamic(x.shape) || x.shape[0] === 0) return undefined;
      if (!isFloat(x.dtype)) return rowOf(unwrap(x), find(x));
      // Nothing compares with NaN, so it is the answer if it comes first, and never otherwise.
      const first = wrap(rowOf(unwrap(x), 0));
      const best = wrap(rowOf(unwrap(x), find(p.select(p.eq(x, x), x, worst))));
      return p.select(p.eq(first, first), best, first);
    });
  }
}

if (isNamed("import:sorted")) {
  overload(
    "sorted",
    TensorObject,
  )((x: Tensor, options) => {
    if (isVector(x) && !options.key) return sort(x, { descending: options.reverse });
    return rowOf(unwrap(x), toTensor(options.positions() as Tensor, "int32"));
  });
}

function columnsOf(list: unknown): Tensor[] {
  if (list instanceof ColumnList) return list.columns.flatMap(columnsOf);
  return list instanceof TensorList ? list.columns().map(wrap) : [];
}

if (isNamed("import:sorted")) {
  overload(
    "order",
    TensorObject,
  )((keys: unknown, descending) => {
    const list = Array.isArray(keys) ? TensorList.from(keys) : keys;
    const columns = columnsOf(list);
    if (columns.length === 0 || columns.some((column) => column.shape.length !== 1)) {
      throw refuse(
        "sorted() cannot order these keys, of which some are known only at run time.",
        "Give a key that maps each item to a scalar, or to an array of as many scalars.",
      );
    }
    // Stable sorts from the last column to the first give the order of the whole.
    return columns
      .slice(0, -1)
      .reduceRight(
        (order, column) => p.gather(order, argsort(p.gather(column, order, 0), { descending }), 0),
        argsort(columns[columns.length - 1], { descending }),
      );
  });
}
