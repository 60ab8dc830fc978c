import { ArgumentError, cursor, formatSite, isFloat, isNamed, overload } from "@weft/core/internal";
import { MATH, NUMBER_TESTS, toNumber, truthy } from "../../ops/javascript.ts";
import * as p from "../../ops/primitives.ts";
import { markNumber } from "../../ops/promotion.ts";
import { booleanFlagOf, withoutBooleanFlag } from "../../runtime/booleans.ts";
import { check, isWeak, snapshot, type Tensor, TensorObject, weaken } from "../../runtime/index.ts";

import { wrap } from "../../runtime/tensor.ts";

const FUNCTIONS = new Map<string, (...args: Tensor[]) => unknown>([
  ...Object.entries(MATH).map(([name, fn]) => [`Math.${name}`, fn] as const),
  ...Object.entries(NUMBER_TESTS).map(([name, test]) => [`Number.${name}`, (x: Tensor) => test(x)] as const),
  ["Number", (x) => toNumber(snapshot(x))],
  ["Boolean", (x) => truthy(x)],
  ["isNaN", (x) => NUMBER_TESTS.isNaN(toNumber(x))],
  ["isFinite", (x) => NUMBER_TESTS.isFinite(toNumber(x))],
]);

overload(
  "math",
  TensorObject,
)((name, args: Tensor[]) => {
  // A test looks at its first argument alone, and `rows.map(Number)` passes more.
  const isPlain = !name.startsWith("Math.") && !((args[0] as unknown) instanceof TensorObject);
  if (isPlain) return undefined;
  const result = FUNCTIONS.get(name)?.(...args.map(withoutBooleanFlag));
  const flag = name.startsWith("Number.") && booleanFlagOf(args[0]);
  // A boolean passes none of these tests.
  return flag ? markNumber(p.and(result as Tensor, p.not(wrap(flag))), args.slice(0, 1), "always") : result;
});

overload("abs", TensorObject)((x: Tensor) => MATH["abs"](withoutBooleanFlag(x)));

overload(
  "float",
  TensorObject,
)((given: Tensor) => {
  const x = withoutBooleanFlag(given);
  if (isWeak(x)) return toNumber(x);
  return isFloat(x.dtype) ? snapshot(x) : p.cast(x, "float32");
});

overload("count", TensorObject)((x: Tensor) => weaken(p.cast(p.stopGradient(x), "float64"), true));

// int32, but float64 stays so: it holds every whole number that JavaScript does, and int32 does not.
if (isNamed("import:int")) {
  overload(
    "int",
    TensorObject,
  )((given: Tensor, base) => {
    const x = withoutBooleanFlag(given);
    if (base !== undefined) {
      throw new ArgumentError("int() takes a base only with a string.", {
        fix: "Leave the base out for a tensor.",
      });
    }
    if (x.dtype === "bool") return isWeak(x) ? toNumber(x) : p.cast(x, "int32");
    if (!isFloat(x.dtype)) return snapshot(x);
    const value = p.stopGradient(x);
    if (x.dtype === "float64") {
      requireAll(p.lt(p.abs(value), Infinity), "int() cannot convert NaN or an infinity.");
      // An integer has no negative zero.
      return markNumber(p.add(MATH["trunc"](value), 0), [x], "always");
    }
    const fits = p.and(p.le(-(2 ** 31), value), p.lt(value, 2 ** 31));
    requireAll(fits, "int() cannot convert NaN, an infinity, or a float32 that is too large for int32.");
    return p.cast(value, "int32");
  });
}

/** Throws a RangeError, as the builtin does on a number. */
function requireAll(fine: Tensor, problem: string): void {
  const where = cursor.site ? `\n  at ${formatSite(cursor.site)}` : "";
  const template = [`${problem}${where}\nTest for it first.`];
  check(p.reduce(fine, "min", [...fine.shape.keys()]), { errorName: "RangeError", template });
}
