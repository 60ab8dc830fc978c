// Records a function as a closed region. The transformations are built on this and on `evaluate`.
import {
  branchesUnseen,
  journal,
  type Region,
  settle,
  StagingError,
  type TensorType,
  type Value,
  withStaging,
  type Write,
} from "@weft/core/internal";
import { context, sourcesOf, Trace } from "./block.ts";
import { REWINDING } from "./checkpoint.ts";
import { box } from "./numbers.ts";
import { type Template, TemplateBuilder } from "./template.ts";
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
import { snapshot, store } from "./variable.ts";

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
  commit(writes: readonly Tensor[], skip?: (variable: Variable) => boolean): void;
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
    arg instanceof TensorObject ? root.param(arg, arg.weakness, sourcesOf([arg])) : root.param(arg),
  );
  const bound = new Map(variables.map((given) => [unwrap(given) as VariableObject, root.param(given)]));
  if (variables.length > 0) recording.variables = new Set(variables);
  let outputs: TensorObject[] = [];
  let repeats: (readonly [Write["slot"], Template])[];
  let state: TemplateBuilder;
  let left: Map<VariableObject, TensorObject>;
  root.open();
  try {
    for (const [target, param] of bound) store(target, param);
    const start = journal.now;
    const writes = journaled(() => {
      outputs = fn(params.map(wrap)).map((output) => root.adopt(unwrap(box(settle(output) as Operand))));
    });
    state = new TemplateBuilder({ isFresh: (object) => journal.birthOf(object) > start });
    const purpose = root.outer ? "traced" : "state";
    repeats = writes.map(({ slot, value }) => [slot, state.of(value, purpose)]);
  } catch (error) {
    throw session.refusal ?? error;
  } finally {
    root.close();
    left = root.rollBack();
  }
  if (session.refusal) throw session.refusal;
  for (const [made, home] of session.created) if (home === root) left.set(made, made.current);
  const assigned = [...left].filter(([target, value]) => value !== bound.get(target));
  const results = [...outputs, ...assigned.map(([, value]) => value), ...state.tensors];
  const captured = [...recording.captures.keys()];
  return {
    region: root.region(results.map(({ value }) => value as Value)),
    captures: captured.map((outer) => snapshot(wrap(outer))),
    variables: captured.map((outer) => (isVariable(outer) ? outer : undefined)),
    written: [...assigned.map(([target]) => wrap(target) as Variable), ...state.tensors.map(() => undefined)],
    outputs: outputs.map(wrap),
    commit(writes, skip) {
      assigned.forEach(([target], at) => {
        if (skip?.(wrap(target) as Variable)) return;
        if (context.block && session.created.get(target) === root) session.created.set(target, context.block);
        store(target, unwrap(writes[at]));
      });
      const filling = { values: writes.slice(assigned.length).map(unwrap), given: [], isFirst: true };
      for (const [slot, template] of repeats) journal.write(slot, template(filling));
    },
  };
}

/** Runs `body` staged, undoes what it wrote to older state, and returns those writes. */
function journaled(body: () => void): Write[] {
  if (!journal.isRecording) return journal.trace({ ...REWINDING, read: (_, value) => value }, body).writes;
  const layer = journal.open({ isConditional: false });
  let left;
  try {
    withStaging(true, body);
  } finally {
    left = journal.undo(layer);
  }
  return [...left].map(([slot, value]) => ({ slot, value }));
}

/** In a gradient by variables: those variables, and the others that the function has read so far. */
export function variablesOfGradient(): { chosen: ReadonlySet<unknown>; others: Variable[] } | undefined {
  const { variables: chosen, captures } = context.block?.trace ?? {};
  return chosen && captures && { chosen, others: [...captures.keys()].map(wrap).filter(isVariable) };
}

/** Runs `fn` at once, even in the middle of a trace: for state that is made at its first use. */
export function outsideTrace<Result>(fn: () => Result): Result {
  const { block } = context;
  context.block = undefined;
  try {
    return journal.suspend(fn);
  } finally {
    context.block = block;
  }
}

/** JavaScript has no hook on `if (object)`, so a function that was not converted could branch wrongly. */
export function refuseUnconverted(fn: object, transformation: string): void {
  if (!branchesUnseen(fn)) return;
  const name = (fn as { name?: string }).name || "this function";
  throw new StagingError(
    `${transformation}: ${name} has a branch or a loop, but Weft has not converted it.`,
    {
      fix:
        "Run the program with `weft run`, `node --import @weft/autograph/register` or a Weft bundler plugin, or " +
        "pass convert(fn). If it never branches on a tensor or a number argument, pass doNotConvert(fn).",
    },
  );
}
