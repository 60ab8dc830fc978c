// Expressions: how a task's arguments, its condition and a graph's outputs follow from what ran before.
import type { BinaryOperator, UnaryOperator } from "../staging/signatures.ts";
import type { TaskSpec } from "./spec.ts";

/** What a parameter can be. */
export type JsonValue =
  null | boolean | number | string | readonly JsonValue[] | { readonly [key: string]: JsonValue };

/** Operators mean what they do in JavaScript, and `undefined` stands for a value that is absent. */
export type Expression =
  | { readonly kind: "constant"; readonly value: JsonValue }
  /** An input of the graph. */
  | { readonly kind: "input"; readonly name: string }
  /** Another argument of the same task. */
  | { readonly kind: "argument"; readonly name: string }
  /** An output of a task of the graph. It is absent unless the task succeeded. */
  | { readonly kind: "output"; readonly task: string; readonly name: string }
  /** That task's `TaskFinalStatus`. */
  | { readonly kind: "status"; readonly task: string }
  | { readonly kind: "run-fact"; readonly name: string }
  | { readonly kind: "unary"; readonly operator: UnaryOperator; readonly operands: readonly [Expression] }
  | {
      readonly kind: "binary";
      readonly operator: BinaryOperator | "&&" | "||";
      readonly operands: readonly [Expression, Expression];
    }
  /** A condition, and two values of which only one is evaluated. */
  | { readonly kind: "choose"; readonly operands: readonly [Expression, Expression, Expression] }
  /** A list, string or object, and a position or key. A position that is out of range is an error. */
  | { readonly kind: "get"; readonly operands: readonly [Expression, Expression] }
  /**
   * `one-of` is the first that is present, and absent if there is none. `list` is a list of them. `text` joins them
   * as a template string does, and `parameter-text` as a command line does. `fail` is an error with that text.
   */
  | {
      readonly kind: "one-of" | "list" | "text" | "parameter-text" | "fail";
      readonly operands: readonly Expression[];
    }
  | { readonly kind: "struct"; readonly keys: readonly string[]; readonly operands: readonly Expression[] }
  /** Names all operands but the last, which is its value. Each is evaluated only if it is read, and then once. */
  | { readonly kind: "let"; readonly names: readonly string[]; readonly operands: readonly Expression[] }
  /**
   * A loop with no task in it. The operands are each name's first value, and then each one's next value. It goes on
   * while the first name is true, and gives the list of the last values.
   */
  | { readonly kind: "iterate"; readonly names: readonly string[]; readonly operands: readonly Expression[] }
  /** A name from a `let` or an `iterate`. No two in one expression are alike. */
  | { readonly kind: "variable"; readonly name: string }
  /** One of the pure functions that `isPipelineFunction` knows. */
  | { readonly kind: "call"; readonly name: string; readonly operands: readonly Expression[] };

/** The expression and all that are inside it. One that is shared is given once. */
export function subexpressions(expression: Expression): Expression[] {
  const found = new Set([expression]);
  for (const each of found) if ("operands" in each) for (const operand of each.operands) found.add(operand);
  return [...found];
}

/** All that is evaluated in order to start a task. */
export function expressionsOf(task: TaskSpec): Expression[] {
  return [
    ...Object.values(task.arguments),
    ...(task.when ? [task.when] : []),
    ...(task.loop?.kind === "fan-out" ? [task.loop.items] : []),
  ];
}

/** The tasks of the same graph that must be over before this one starts. */
export function dependenciesOf(task: TaskSpec): string[] {
  const read = expressionsOf(task)
    .flatMap(subexpressions)
    .flatMap((each) => ("task" in each ? [each.task] : []));
  return [...new Set([...(task.after ?? []), ...read])];
}
