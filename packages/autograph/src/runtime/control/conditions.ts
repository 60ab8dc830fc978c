// Conditions in expressions: `?:`, `&&`, `||`, `??` and `?.`.
import { ABSENT, cursor, OneSided, settle, StagingError, Text, Unsettled } from "@weft/core/internal";
import { isObject, isSymbolic, overloadFor, requiredOverload } from "../dispatch.ts";
import { refusal, requireFeature } from "../refusals.ts";
import { Flow, RETURN } from "./flow.ts";

/** A value as a condition: a boolean if that is known now, or else a symbolic one. */
export function truth(value: unknown): unknown {
  if (!isObject(value)) return !!value;
  if (Unsettled.is(value)) return value instanceof OneSided ? onEachSide(value, truth) : value.settle();
  return overloadFor("truth", value)?.(value) ?? true;
}

/** As `truth`, in a place that cannot be staged. */
export function plainTruth(value: unknown, place = "code that is not being staged"): boolean {
  const condition = truth(value);
  if (typeof condition === "boolean") return condition;
  throw refusal(
    `A symbolic condition cannot be tested in ${place}.`,
    "Move the test into an ordinary converted function (for a symbol, one given to buildSymbol), or use a plain value.",
  );
}

/** `test ? consequent() : alternate()` */
export function branch(test: unknown, consequent: () => unknown, alternate: () => unknown): unknown {
  const site = cursor.site;
  const condition = truth(test);
  if (typeof condition === "boolean") return condition ? consequent() : alternate();
  const flow = new Flow();
  const run = (side: () => unknown): void => {
    try {
      flow.jump(RETURN, side());
    } catch (error) {
      flow.threw(error);
    }
  };
  try {
    flow.open(condition);
    run(consequent);
    flow.otherwise(0);
    run(alternate);
    flow.closeTo(0);
    flow.rethrow();
    cursor.site = site;
    return flow.ending.exits.get(RETURN)?.value;
  } finally {
    flow.abandonTo(0);
  }
}

export type LogicalOperator = "&&" | "||" | "??";

export function logical(operator: LogicalOperator, left: unknown, right: () => unknown): unknown {
  if (operator === "??") return unlessNullish(left, (value) => value, right);
  if (Unsettled.is(left) && left instanceof OneSided) {
    // A value that is true is there.
    if (operator === "||") return branch(left, () => presentValue(left), right);
  }
  const condition = truth(left);
  if (typeof condition !== "boolean")
    requireFeature("logicalExpressions", `\`${operator}\` on a symbolic value`);
  // A boolean's own value is known on each side, and keeping it plain can settle the whole expression.
  const known = condition === left ? operator === "||" : left;
  return operator === "&&" ? branch(condition, right, () => known) : branch(condition, () => known, right);
}

function presentValue(value: unknown): unknown {
  return value instanceof OneSided ? presentValue(value.value) : value;
}

export function unlessNullish(
  value: unknown,
  present: (value: unknown) => unknown,
  missing: () => unknown,
): unknown {
  if (Unsettled.is(value)) {
    if (value instanceof OneSided) return onEachSide(value, (side) => unlessNullish(side, present, missing));
    if (!(value instanceof Text)) value.settle();
  }
  return value === undefined || value === null ? missing() : present(value);
}

/** Uses a one-sided value as it is on each of its paths, and merges the results. */
export function onEachSide(value: OneSided, use: (side: unknown) => unknown): unknown {
  return branch(
    value.isPresent,
    () => use(value.value),
    () => use(value.otherwise === ABSENT ? undefined : value.otherwise),
  );
}

/** A check of Weft's own, which fails at run time and which no `catch` in staged code is meant to see. */
export function failUnless(test: unknown, error: () => Error): void {
  const condition = truth(test);
  if (condition === false) throw error();
  if (!isSymbolic(condition)) return;
  const fork = requiredOverload("if", condition)(condition);
  fork.otherwise();
  requiredOverload("throw", condition)(condition, error());
  fork.join([]);
}

export class PartlyDefined extends OneSided {
  readonly #name: string;
  readonly isPresent: unknown;
  readonly value: unknown;
  readonly otherwise: unknown;

  constructor(name: string, isPresent: unknown, value: unknown, otherwise: unknown) {
    super();
    this.#name = name;
    this.isPresent = isPresent;
    this.value = value;
    this.otherwise = otherwise;
  }

  settle(): unknown {
    const missing = this.otherwise === null ? "null" : "undefined";
    failUnless(
      this.isPresent,
      () =>
        new StagingError(`${this.#name} is ${missing} on the path that was taken, and is used as a value.`, {
          fix: `Give it a value on every path, or test it for ${missing} first.`,
        }),
    );
    return settle(this.value);
  }
}
