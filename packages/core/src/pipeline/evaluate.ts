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
  try {
    return new Evaluation(scope).value(expression) as JsonValue | undefined;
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

/** The most iterations of a loop that has no task in it. */
const MAX_ITERATIONS = 1_000_000;

type Binding = Extract<Expression, { kind: "let" | "iterate" | "variable" }>;

/** The whole expression, or one iteration of a loop in it. */
interface Frame {
  readonly variables: ReadonlyMap<string, unknown>;
  readonly known: Map<Expression, { readonly value: unknown; readonly reads: number }>;
}

/** Keeps each result in the innermost frame that it read, so that a loop computes nothing fixed twice. */
class Evaluation {
  readonly #scope: ExpressionScope;
  readonly #definitions = new Map<string, Expression>();
  readonly #frames: Frame[] = [{ variables: new Map(), known: new Map() }];
  /** A bit for each frame whose variables the current expression has read. */
  #reads = 0;

  constructor(scope: ExpressionScope) {
    this.#scope = scope;
  }

  readonly value = (expression: Expression): unknown => {
    if (expression.kind === "constant") return expression.value;
    const outer = this.#reads;
    let result = this.#frames.find(({ known }) => known.has(expression))?.known.get(expression);
    if (!result) {
      this.#reads = 0;
      const value = isBinding(expression)
        ? this.#bind(expression)
        : step(expression, this.#scope, this.value);
      result = { value, reads: this.#reads };
      this.#frames[31 - Math.clz32(this.#reads | 1)].known.set(expression, result);
    }
    this.#reads = outer | result.reads;
    return result.value;
  };

  #bind(expression: Binding): unknown {
    if (expression.kind === "variable") return this.#lookUp(expression.name);
    const { names, operands } = expression;
    if (expression.kind === "let") {
      names.forEach((name, at) => this.#definitions.set(name, operands[at]));
      return this.value(operands[names.length]);
    }
    if (this.#frames.length > 30) throw new RangeError("loops are nested more than 30 deep");
    let state = operands.slice(0, names.length).map(this.value);
    for (let count = 0; state[0]; count++) {
      if (count === MAX_ITERATIONS) throw new RangeError(`a loop has not ended after ${count} iterations`);
      const variables = new Map(state.map((value, at) => [names[at], value]));
      this.#frames.push({ variables, known: new Map() });
      state = operands.slice(names.length).map(this.value);
      this.#frames.pop();
      this.#reads &= ~(1 << this.#frames.length);
    }
    return state;
  }

  #lookUp(name: string): unknown {
    const at = this.#frames.findLastIndex(({ variables }) => variables.has(name));
    if (at >= 0) {
      this.#reads |= 1 << at;
      return this.#frames[at].variables.get(name);
    }
    const definition = this.#definitions.get(name);
    if (!definition) throw new ReferenceError(`${name} is not defined`);
    return this.value(definition);
  }
}

function isBinding(expression: Expression): expression is Binding {
  return expression.kind === "let" || expression.kind === "iterate" || expression.kind === "variable";
}

function step(
  expression: Exclude<Expression, Binding>,
  scope: ExpressionScope,
  value: (each: Expression) => unknown,
): unknown {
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
