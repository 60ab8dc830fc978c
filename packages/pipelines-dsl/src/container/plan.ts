// What compiled YAML tells the command `weft-task` to do. It is the command's first argument, as boxed JSON.
import {
  box,
  type ComponentSpec,
  type ContainerImplementation,
  type Expression,
  type InputSpec,
  type RetryPolicy,
} from "@weft/core/internal/pipeline";
import { Names } from "../names.ts";

export const TASK_COMMAND = "weft-task";
export const PLAN_VERSION = 1;

/** The output through which a task that may fail tells Kubeflow's later tasks how it ended. */
export const STATUS_OUTPUT = "weft-status";

/** `boxed` is for a value whose type the target cannot state, and `optional` one that need not be written. */
export type OutputForm = "value" | "optional" | "boxed" | "artifact";

/** Evaluates expressions over the task's inputs. With a function, they are its arguments, and else the outputs. */
export interface Compute {
  readonly kind: "compute";
  readonly values: Readonly<Record<string, Expression>>;
  readonly function?: {
    readonly id: string;
    /** Its inputs that are artifacts. */
    readonly artifacts: readonly string[];
    /** The variables whose text the target would change. */
    readonly env?: Readonly<Record<string, string>>;
  };
  /** The task's inputs that are lists of artifacts, which Kubeflow does not tell from single ones. */
  readonly lists?: readonly string[];
  readonly outputs: Readonly<Record<string, OutputForm>>;
  /** Kubeflow cannot let a task fail, so this one tries as often as it may, and then reports. */
  readonly mayFail?: { readonly task: string; readonly retry?: RetryPolicy };
}

/** Argo only. */
export type ArgoStep =
  /** Reads the workflow's parameters. */
  | {
      readonly kind: "arguments";
      readonly inputs: Readonly<Record<string, InputSpec>>;
      readonly checks: boolean;
    }
  /** Writes the pipeline's outputs as plain text. */
  | { readonly kind: "results"; readonly values: Compute["values"] }
  /** Fills in a container's command, as a patch for its pod. */
  | {
      readonly kind: "prepare";
      readonly values: Compute["values"];
      readonly component: ComponentSpec & { readonly implementation: ContainerImplementation };
    }
  /** Reads the files that such a command wrote. */
  | { readonly kind: "collect"; readonly outputs: ComponentSpec["outputs"] };

export type Plan = Compute | ArgoStep;

export function planText(plan: Plan): string {
  return box({ version: PLAN_VERSION, ...plan });
}

/** The same expression, with some of its parts replaced. What `change` gives is not looked into. */
export function rewrite(
  expression: Expression,
  change: (part: Expression) => Expression | undefined,
): Expression {
  const changed = change(expression);
  if (changed || !("operands" in expression)) return changed ?? expression;
  return {
    ...expression,
    operands: expression.operands.map((operand) => rewrite(operand, change)),
  } as Expression;
}

export type Leaf = Extract<Expression, { kind: "input" | "output" | "status" | "run-fact" }>;

export function isLeaf(expression: Expression): expression is Leaf {
  return ["input", "output", "status", "run-fact"].includes(expression.kind);
}

/** Expressions that read only a task's own inputs, and what each of those inputs must be given. */
export function overInputs(
  values: Readonly<Record<string, Expression>>,
  nameFor: (name: string) => string,
): {
  values: Record<string, Expression>;
  leaves: Map<string, Leaf>;
} {
  const names = new Names();
  const known = new Map<string, string>();
  const leaves = new Map<string, Leaf>();
  const replace = (part: Expression): Expression | undefined => {
    if (!isLeaf(part)) return undefined;
    const key = JSON.stringify(part);
    const name = known.get(key) ?? names.take(nameFor(part.kind === "status" ? "status" : part.name));
    known.set(key, name);
    leaves.set(name, part);
    return { kind: "input", name };
  };
  return {
    values: Object.fromEntries(
      Object.entries(values).map(([name, value]) => [name, rewrite(value, replace)]),
    ),
    leaves,
  };
}

/** An expression of a task's, with no reference to its other arguments. */
export function withoutArguments(
  expression: Expression,
  given: Readonly<Record<string, Expression>>,
): Expression {
  return rewrite(expression, (part) =>
    part.kind === "argument" ? withoutArguments(given[part.name], given) : undefined,
  );
}

export function call(name: string, ...operands: Expression[]): Expression {
  return { kind: "call", name, operands };
}
