// Records a function as a closed region. The transformations are built on this and on `evaluate`.
import type { Region, TensorType } from "@weft/core";
import { context, Trace } from "./block.ts";
import { box } from "./numbers.ts";
import {
  isVariable,
  type Operand,
  type Tensor,
  TensorObject,
  unwrap,
  type Variable,
  type VariableObject,
  wrap,
} from "./tensor.ts";
import { rollBack, snapshot, store } from "./variable.ts";

export interface Traced {
  /** (...args, ...variables, ...captures) => (...outputs, ...writes) */
  readonly region: Region;
  /** What the function used from outside: the region's last inputs. */
  readonly captures: readonly Tensor[];
  /** For each capture, and for each write, the variable that it is the value of, if any. */
  readonly variables: readonly (Variable | undefined)[];
  readonly written: readonly (Variable | undefined)[];
  /** What the function returned, for the types and the weak marks. */
  readonly outputs: readonly Tensor[];
  /** Makes the changes to variables and other state that the function made, given the region's last results. */
  commit(writes: readonly Tensor[]): void;
}

export interface TraceOptions {
  /** Variables whose values are params, so that a transformation can tell them from the other captures. */
  readonly variables?: readonly Variable[];
}

/** Runs `fn` once, on symbolic tensors like `args`. Nothing that it changes stays changed before `commit`. */
export function trace(
  fn: (params: Tensor[]) => readonly (Operand | boolean)[],
  args: readonly TensorType[],
  { variables = [] }: TraceOptions = {},
): Traced {
  const recording = new Trace();
  const { root, session } = recording;
  const params = args.map((arg) =>
    arg instanceof TensorObject
      ? root.param(arg, arg.weakness, (arg.current ?? arg).sources)
      : root.param(arg),
  );
  const bound = variables.map((given) => [unwrap(given) as VariableObject, root.param(given)] as const);
  const createdBefore = session.created.size;
  let left: Map<VariableObject, TensorObject>;
  let outputs: TensorObject[];
  try {
    outputs = root.record(() => {
      for (const [target, param] of bound) store(target, param);
      return fn(params.map(wrap)).map((output) => root.adopt(unwrap(box(output))));
    });
  } catch (error) {
    throw session.refusal ?? error;
  } finally {
    const created = [...session.created].slice(createdBefore).map((made) => [made, made.current] as const);
    left = new Map([...created, ...rollBack(root)]);
  }
  if (session.refusal) throw session.refusal;
  for (const [target, param] of bound) if (left.get(target) === param) left.delete(target);
  const written = [...left].filter(([, value]) => value.block === root);
  const results = [...outputs, ...written.map(([, value]) => value)].flatMap(({ value }) => value ?? []);
  return {
    region: root.region(results),
    captures: [...recording.captures.keys()].map((outer) => snapshot(wrap(outer))),
    variables: [...recording.captures.keys()].map((outer) => (isVariable(outer) ? outer : undefined)),
    written: written.map(([target]) => target as unknown as Variable),
    outputs: outputs.map(wrap),
    commit: (writes) => written.forEach(([target], at) => store(target, unwrap(writes[at]))),
  };
}

/** Runs `fn` at once, even in the middle of a trace: for state that is made at its first use. */
export function outsideTrace<Result>(fn: () => Result): Result {
  const { block } = context;
  context.block = undefined;
  try {
    return fn();
  } finally {
    context.block = block;
  }
}
