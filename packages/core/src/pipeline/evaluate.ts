// The one evaluator of expressions: in the interpreter, and inside the small tasks that a compiler generates.
// Values on the way may be NaN or infinite, as in `let best = -Infinity`. Those that reach a task may not.
import { messageOf } from "../errors.ts";
import { PipelineError } from "./errors.ts";
import type { Expression, JsonValue } from "./expression.ts";
import { callPipelineFunction } from "./functions.ts";
import { parameterText } from "./parameters.ts";
import type { TaskFinalStatus, TaskSpec } from "./spec.ts";

/** What an expression can see. `undefined` is an absent value. */
export interface ExpressionScope {
  input(name: string): JsonValue | undefined;
  output(task: string, name: string): JsonValue | undefined;
  status(task: string): TaskFinalStatus;
  runFact(name: string): string;
  /** Only `when` and a fan-out's `items` need it: give them the result of `evaluateArguments`. */
  argument?(name: string): JsonValue | undefined;
}

type Binary = Extract<Expression, { kind: "binary" }>["operator"];

// The operands are typed as numbers only to please the compiler: JavaScript's own coercions apply.
const BINARY: Record<Exclude<Binary, "&&" | "||">, (left: number, right: number) => unknown> = {
  "+": (left, right) => left + right,
  "-": (left, right) => left - right,
  "*": (left, right) => left * right,
  "/": (left, right) => left / right,
  "%": (left, right) => left % right,
  "**": (left, right) => left ** right,
  "&": (left, right) => left & right,
  "|": (left, right) => left | right,
  "^": (left, right) => left ^ right,
  "<<": (left, right) => left << right,
  ">>": (left, right) => left >> right,
  ">>>": (left, right) => left >>> right,
  "<": (left, right) => left < right,
  "<=": (left, right) => left <= right,
  ">": (left, right) => left > right,
  ">=": (left, right) => left >= right,
  "==": (left, right) => left == right,
  "!=": (left, right) => left != right,
  "===": (left, right) => left === right,
  "!==": (left, right) => left !== right,
};

/** Throws a PipelineError, which fails the task or graph that the expression belongs to. */
export function evaluateExpression(expression: Expression, scope: ExpressionScope): JsonValue | undefined {
  const known = new Map<Expression, unknown>();
  const value = (each: Expression): unknown => {
    if (!known.has(each)) known.set(each, step(each, scope, value));
    return known.get(each);
  };
  try {
    return value(expression) as JsonValue | undefined;
  } catch (error) {
    if (error instanceof PipelineError) throw error;
    throw new PipelineError(`An expression failed: ${messageOf(error)}.`, { site: null, cause: error });
  }
}

/** A task's arguments, less the absent ones. Then test `when`, and give each run's to `bindInputs`. */
export function evaluateArguments(task: TaskSpec, scope: ExpressionScope): Record<string, JsonValue> {
  const argument = (name: string): JsonValue | undefined =>
    Object.hasOwn(task.arguments, name) ? evaluateExpression(task.arguments[name], inner) : undefined;
  const inner: ExpressionScope = {
    input: (name) => scope.input(name),
    output: (producer, name) => scope.output(producer, name),
    status: (producer) => scope.status(producer),
    runFact: (name) => scope.runFact(name),
    argument,
  };
  return Object.fromEntries(
    Object.keys(task.arguments).flatMap((name) => {
      const value = argument(name);
      return value === undefined ? [] : [[name, value]];
    }),
  );
}

function step(expression: Expression, scope: ExpressionScope, value: (each: Expression) => unknown): unknown {
  switch (expression.kind) {
    case "constant":
      return expression.value;
    case "input":
      return scope.input(expression.name);
    case "argument":
      return scope.argument?.(expression.name);
    case "output":
      return scope.output(expression.task, expression.name);
    case "status":
      return scope.status(expression.task);
    case "run-fact":
      return scope.runFact(expression.name);
    case "unary": {
      const operand = value(expression.operands[0]);
      if (expression.operator === "!") return !operand;
      if (expression.operator === "~") return ~Number(operand);
      return expression.operator === "-" ? -Number(operand) : Number(operand);
    }
    case "binary": {
      const [left, right] = expression.operands;
      if (expression.operator === "&&") return value(left) && value(right);
      if (expression.operator === "||") return value(left) || value(right);
      return BINARY[expression.operator](value(left) as number, value(right) as number);
    }
    case "choose":
      return value(expression.operands[value(expression.operands[0]) ? 1 : 2]);
    case "get":
      return read(value(expression.operands[0]), value(expression.operands[1]));
    case "one-of": {
      const present = expression.operands.find((operand) => value(operand) !== undefined);
      return present && value(present);
    }
    case "list":
      return expression.operands.map((operand) => {
        if (value(operand) === undefined) throw new TypeError("an item of a list has no value");
        return value(operand);
      });
    case "struct":
      return Object.fromEntries(
        expression.keys
          .map((key, at) => [key, value(expression.operands[at])])
          .filter(([, field]) => field !== undefined),
      );
    case "text":
      return expression.operands.map((operand) => String(value(operand))).join("");
    case "parameter-text":
      return expression.operands.map((operand) => parameterText(value(operand) as JsonValue)).join("");
    case "fail":
      throw new PipelineError(expression.operands.map((operand) => String(value(operand))).join(""), {
        site: null,
      });
    case "call":
      return callPipelineFunction(expression.name, expression.operands.map(value));
  }
}

function read(target: unknown, key: unknown): unknown {
  const name = String(key);
  if (target === undefined || target === null) {
    throw new TypeError(`${JSON.stringify(name)} is read from ${String(target)}`);
  }
  if (Object.hasOwn(Object(target) as object, name)) return (target as Record<string, unknown>)[name];
  if (typeof key === "number" && (Array.isArray(target) || typeof target === "string")) {
    throw new RangeError(`position ${name} is out of range for a length of ${target.length}`);
  }
  return undefined;
}
