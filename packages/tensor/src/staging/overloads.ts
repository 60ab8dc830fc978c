// What JavaScript's statements and operators mean for a tensor. The converter finds these in the container.
import { type BinaryOperator, formatShape, isDynamic, journal, overload, ShapeError, Text } from "@weft/core";
import { binaryOperator, truthy, unaryOperator } from "../ops/javascript.ts";
import { context, DATA, mergedVariables } from "../runtime/block.ts";
import { isTensor, refuse, snapshot, type Tensor } from "../runtime/index.ts";
import { itemOf } from "../runtime/reading.ts";
import { TensorObject, unwrap, wrap } from "../runtime/tensor.ts";
import { Formatted, stageThrow } from "./effects.ts";
import { GraphFork } from "./fork.ts";
import { assignRow, checkHasRows, lengthOf, positionIn, rowOf } from "./indexing.ts";
import { ITEMS_FIX, TensorList } from "./list.ts";
import { GraphLoop } from "./loop.ts";
import { wrappingFork, wrappingLoop } from "./wrapped.ts";

export function isSymbolic(tensor: TensorObject): boolean {
  return tensor.current ? context.block !== undefined : tensor.block !== undefined;
}

/** Whether the elements can be read now: an eager tensor's, or those of a constant in a trace. */
function isKnown(tensor: TensorObject): boolean {
  return !isSymbolic(tensor) || tensor.host !== undefined;
}

/** A tensor as a condition: a boolean if that is known now, and else a bool scalar. */
export function truthOf(tensor: TensorObject): boolean | TensorObject {
  if (tensor.shape.length > 0) {
    throw new ShapeError(
      `A condition must be a scalar, but this one has the shape ${formatShape(tensor.shape)}.`,
      {
        fix: "Reduce it with any() or all(), or choose element by element with where(), logicalAnd() or logicalOr().",
      },
    );
  }
  return isKnown(tensor) ? Boolean(itemOf(tensor)) : unwrap(truthy(snapshot(wrap(tensor))));
}

/** Where a boolean has met a number it became 0 or 1, and `===` can no longer tell. */
function refuseIfWidened(left: unknown, right: unknown): void {
  const other = typeof left === "boolean" ? right : typeof right === "boolean" ? left : undefined;
  if (
    !(other instanceof TensorObject) ||
    other.dtype === "bool" ||
    !other.block?.trace.session.widensBooleans
  )
    return;
  throw refuse(
    "This value may be a boolean on one path and a number on another, so it cannot be compared with true or false.",
    "Use null or undefined for a missing number, or keep the boolean in a variable of its own.",
  );
}

function binary(operator: BinaryOperator, left: unknown, right: unknown): unknown {
  if (operator === "===" || operator === "!==") refuseIfWidened(left, right);
  // A value that is missing on some path is traced on that path too, where a scalar must treat it as a number would.
  const isLenient =
    context.block && [left, right].every((side) => !isTensor(side) || side.shape.length === 0);
  const numeric = (side: unknown): unknown =>
    isLenient && (side === undefined || side === null) ? Number(side) : side;
  return binaryOperator(operator, numeric(left), numeric(right));
}

const FORMATTERS = ["toFixed", "toPrecision", "toExponential", "toLocaleString", "toString"] as const;

function member(tensor: TensorObject, key: unknown): unknown {
  const position = positionIn(key);
  if (position !== undefined) return rowOf(tensor, position);
  if (key === "shape" && isDynamic(tensor.shape))
    return journal.created([lengthOf(tensor), ...tensor.shape.slice(1)]);
  if (key === "assign" && mergedVariables.has(tensor)) {
    throw refuse(
      "A tensor decides which variable this is, so it cannot be assigned.",
      "Assign inside each branch.",
    );
  }
  const formatter = FORMATTERS.find((name) => name === key);
  if (formatter && !isKnown(tensor) && tensor.shape.length === 0) {
    const value = unwrap(snapshot(wrap(tensor)));
    return (...options: never[]) =>
      new Text(
        ["", ""],
        [new Formatted(value, (number) => Reflect.apply(number[formatter], number, options) as string)],
      );
  }
  return Reflect.get(tensor, key as PropertyKey);
}

overload("symbolic", TensorObject)(isSymbolic);
overload(
  "anonymous",
  TensorObject,
)(({ block, current, shape }: TensorObject) => block !== undefined && !current && shape.length === 0);
overload("binary", TensorObject)(binary);
overload("unary", TensorObject)((operator, value: Tensor) => unaryOperator(operator, value));
overload("truth", TensorObject)(truthOf);
overload("get", TensorObject)(member);

overload(
  "set",
  TensorObject,
)((tensor: TensorObject, key: unknown, value: unknown) => {
  const position = positionIn(key);
  if (position !== undefined) assignRow(tensor, position, value);
  else
    throw refuse(
      `A tensor has no property ${String(key)} to set.`,
      "Keep it in an object beside the tensor.",
    );
});

overload(
  "plain",
  TensorObject,
)((tensor: TensorObject) => {
  if (tensor.shape.length > 0) return undefined;
  // Reading a value that comes from traced numbers alone makes `jit` specialise on them.
  const isSpecialisable = !tensor.current && tensor.sources !== 0n && (tensor.sources & DATA) === 0n;
  return isKnown(tensor) || isSpecialisable ? itemOf(tensor) : undefined;
});

overload(
  "typeof",
  TensorObject,
)(({ weakness, dtype }: TensorObject) => {
  if (!weakness) return "object";
  return dtype === "bool" ? "boolean" : "number";
});

overload(
  "iterate",
  TensorObject,
)((tensor: TensorObject) => {
  if (!context.block) return undefined;
  checkHasRows(tensor);
  return { length: lengthOf(tensor), item: (position) => rowOf(tensor, position), subject: tensor };
});

overload("if", TensorObject)((condition: TensorObject) => wrappingFork(new GraphFork(condition)));
overload("loop", TensorObject)((_subject, plan) => wrappingLoop(plan, (bare) => new GraphLoop(bare)));
overload("throw", TensorObject)((_subject, error) => stageThrow(error));

overload(
  "list",
  TensorObject,
)((_subject, items) => {
  const list = TensorList.from(items);
  if (list) return list;
  throw refuse("This array is indexed by a tensor, and its items are not all alike.", ITEMS_FIX);
});
