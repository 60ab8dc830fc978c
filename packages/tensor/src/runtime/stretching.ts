// Where a scalar on one path meets a larger tensor on another, it is broadcast. Elementwise ops cannot tell the
// difference, but a sum would count it many times. So such a tensor comes with a flag that says whether it is
// really a scalar, and a sum or product checks that at run time. Unless one does, the flag is dead code.
import {
  BINARY_OPS,
  COMPARE_OPS,
  type PureOperation,
  StagingError,
  UNARY_OPS,
  userSite,
  type Value,
} from "@weft/core/internal";
import { apply, scalar } from "./apply.ts";
import { check } from "./check.ts";
import { type Tensor, type TensorObject, unwrap, wrap } from "./tensor.ts";

const ELEMENTWISE = new Set<string>([...UNARY_OPS, ...BINARY_OPS, ...COMPARE_OPS, "select", "cast"]);

const flags = new WeakMap<Value, TensorObject>();

/** A bool scalar that is true if the tensor stands for a scalar, or `undefined` if it never does. */
export function scalarFlagOf({ value }: TensorObject): TensorObject | undefined {
  return value && flags.get(value);
}

export function setScalarFlag({ value }: TensorObject, flag: TensorObject): void {
  if (value) flags.set(value, flag);
}

/** Passes the flags of an op's inputs on to its result, or checks them. */
export function followStretching(
  operation: PureOperation,
  inputs: readonly TensorObject[],
  result: TensorObject,
): void {
  if (!inputs.some(scalarFlagOf)) return;
  const found = inputs.flatMap((input) => scalarFlagOf(input) ?? []).map(wrap);
  if (operation.op === "reduce") {
    const { reducer } = operation;
    if (reducer === "sum" || reducer === "prod") checkReduction(wrap(inputs[0]), found[0], reducer);
  } else if (
    ELEMENTWISE.has(operation.op) &&
    inputs.every((input) => input.shape.length === 0 || scalarFlagOf(input))
  ) {
    setScalarFlag(result, unwrap(found.reduce((a, b) => apply({ op: "and" }, [a, b]))));
  }
}

function checkReduction(x: Tensor, isScalar: Tensor, reducer: "sum" | "prod"): void {
  const isNeutral = apply({ op: "eq" }, [x, scalar(reducer === "sum" ? 0 : 1, x.dtype)]);
  const isHarmless = apply({ op: "reduce", reducer: "min", axes: [...x.shape.keys()] }, [isNeutral]);
  const site = userSite();
  const problem = "This reduces a value that is a scalar on the path taken, but a larger tensor on another.";
  const handler = (): never => {
    throw new StagingError(problem, {
      site,
      fix: "Give it its full shape from the start, with full(shape, value).",
    });
  };
  const holds = apply({ op: "or" }, [apply({ op: "not" }, [isScalar]), isHarmless]);
  check(holds, { errorName: "StagingError", template: [problem], handler });
}
