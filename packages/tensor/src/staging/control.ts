// Branches and loops as plain functions, for code that is not converted. Outside a trace they are JavaScript's.
import { ArgumentError, describe, journal, settle, ShapeError, UNUSED, WeftError } from "@weft/core/internal";
import { readFlag, readInteger, readOptions } from "../ops/arguments.ts";
import { op } from "../ops/op.ts";
import { toTensor } from "../ops/promotion.ts";
import { stack } from "../ops/joining.ts";
import { apply, isTensor, isTracing, type Operand, refuse, scalar, type Tensor } from "../runtime/index.ts";
import { type TensorObject, unwrap, wrap } from "../runtime/tensor.ts";
import { flatten, sameStructure, type Structure, unflatten } from "../runtime/tree.ts";
import { stageThrow } from "./effects.ts";
import { GraphFork } from "./fork.ts";
import type { Term } from "./forms.ts";
import { checkHasRows, lengthOf, rowOf, toPosition } from "./indexing.ts";
import { isTerm, TensorList } from "./list.ts";
import { GraphLoop } from "./loop.ts";
import { truthOf } from "./overloads.ts";

interface Flat {
  readonly leaves: readonly Term[];
  readonly structure: Structure;
}

function conditionOf(value: unknown): boolean | TensorObject {
  return isTensor(value) ? truthOf(unwrap(value)) : Boolean(value);
}

/** Runs a callback that may not run at all. If it throws, so does the graph there, and this gives `undefined`. */
function conditionally<Result>(name: string, body: () => Result): Result | undefined {
  const layer = journal.open({ isConditional: true });
  let result: Result | undefined;
  let written;
  try {
    result = body();
  } catch (error) {
    if (error instanceof WeftError) throw error;
    stageThrow(error);
  } finally {
    [written] = journal.undo(layer).keys();
  }
  if (!written) return result;
  throw refuse(
    `${name}: its function changes ${written.name}, which is outside it.`,
    "Return the value instead, keep it in a variable(), or write an ordinary if or while.",
  );
}

function checkAlike(name: string, a: Flat, b: Flat | undefined): void {
  if (!b || sameStructure(a.structure, b.structure)) return;
  throw refuse(
    `${name}: the values on two paths are built differently, and a tensor decides between them.`,
    "Give the same arrays, keys and strings on both, with only the tensors and numbers differing.",
  );
}

/** Calls one of two functions, by a scalar condition. Only the one that is taken has any effect. */
export function cond<Result>(
  condition: Operand | boolean,
  onTrue: () => Result,
  onFalse: () => Result,
): Result {
  const test = conditionOf(condition);
  if (typeof test === "boolean") return test ? onTrue() : onFalse();
  const fork = new GraphFork(test);
  try {
    const first = conditionally("cond", () => flatten(onTrue(), isTerm));
    fork.otherwise();
    const second = conditionally("cond", () => flatten(onFalse(), isTerm));
    const shown = first ?? second ?? flatten(undefined, isTerm);
    checkAlike("cond", shown, second);
    const joins = shown.leaves.map((_, at) => ({
      name: "cond's result",
      consequent: first?.leaves[at] ?? UNUSED,
      alternate: second?.leaves[at] ?? UNUSED,
    }));
    return unflatten(shown.structure, fork.join(joins).map(settle)) as Result;
  } finally {
    fork.abandon();
  }
}

interface Step<State> {
  readonly state: State;
  readonly go: boolean | TensorObject;
  readonly outputs?: TensorList;
}

function recordLoop<State>(
  name: string,
  first: Step<State>,
  step: (state: State, iteration: TensorObject, outputs: TensorList) => Step<State>,
  trips?: number,
): [State, TensorList] {
  const start = flatten(first.state, isTerm);
  const carried = [TensorList.EMPTY, ...start.leaves].map((initial) => ({
    name: `${name}'s state`,
    initial,
    sample: UNUSED,
  }));
  const loop = new GraphLoop({ go: first.go, carried });
  const stateOf = (leaves: readonly unknown[]): State =>
    unflatten(start.structure, leaves.map(settle)) as State;
  for (;;) {
    const { iteration, values } = loop.begin();
    try {
      const outputs = values[0] as TensorList;
      const outcome = conditionally(name, () => step(stateOf(values.slice(1)), iteration, outputs));
      const end = outcome && flatten(outcome.state, isTerm);
      checkAlike(name, start, end);
      const next = end ? [outcome.outputs ?? outputs, ...end.leaves] : values;
      const finals = loop.end({ go: outcome?.go ?? false, next, trips });
      if (finals) return [stateOf(finals.slice(1)), settle(finals[0]) as TensorList];
    } catch (error) {
      loop.abandon();
      throw error;
    }
  }
}

/** Applies `body` to a tree of state for as long as `test` holds of it. */
export function whileLoop<State>(
  test: (state: State) => Operand | boolean,
  body: (state: State) => State,
  initial: State,
): State {
  const at = (state: State): Step<State> => ({ state, go: conditionOf(test(state)) });
  let step = at(initial);
  if (isTracing() && step.go !== false) return recordLoop("whileLoop", step, (state) => at(body(state)))[0];
  while (step.go) step = at(body(step.state));
  return step.state;
}

/** The options of `scan`. */
export interface ScanOptions {
  /** The number of steps, where there are no inputs to tell it. */
  readonly length?: number;
  /** Goes from the last row to the first. Each output still lands in its input's row. */
  readonly reverse?: boolean;
}

/** A tree with a tensor in the place of each number. */
export type Stacked<Tree> = Tree extends number | boolean
  ? Tensor
  : Tree extends object
    ? { [Key in keyof Tree]: Stacked<Tree[Key]> }
    : Tree;

const readScanOptions = op("scan", (options: ScanOptions) => {
  const { length, reverse } = readOptions(options, ["length", "reverse"]);
  return {
    given: length === undefined ? undefined : readInteger("length", length, 0),
    isReversed: readFlag("reverse", reverse),
  };
});

/** Carries state over the rows of a tree of tensors, and gives the last state and the stacked outputs. */
export function scan<State, Inputs, Output>(
  step: (state: State, row: Inputs) => readonly [State, Output],
  initial: State,
  inputs: Inputs,
  options: ScanOptions = {},
): [State, Stacked<Output>] {
  const { given, isReversed } = readScanOptions(options);
  const { leaves, structure } = flatten(inputs, isTensor);
  const columns = leaves.map(unwrap);
  const length = scanLength(columns, given);
  const advance = (state: State, position: unknown): readonly [State, Output] => {
    const pair = step(
      state,
      unflatten(
        structure,
        columns.map((column) => rowOf(column, position)),
      ) as Inputs,
    );
    if (Array.isArray(pair) && pair.length === 2) return pair;
    throw new ArgumentError(`scan: its function returned ${describe(pair)}.`, {
      fix: "Return [state, output].",
    });
  };
  if (isTracing()) return recordScan(advance, initial, length, isReversed) as [State, Stacked<Output>];
  let state = initial;
  const outputs = Array.from({ length: length as number }, (_, at) => {
    const [next, output] = advance(state, isReversed ? (length as number) - 1 - at : at);
    state = next;
    return flatten(output, isTerm);
  });
  if (isReversed) outputs.reverse();
  if (outputs.length === 0) throw new ShapeError("scan: there are no rows.", { fix: "Give at least one." });
  for (const output of outputs) checkAlike("scan", outputs[0], output);
  const stacks = outputs[0].leaves.map((_, leaf) =>
    stack(outputs.map(({ leaves }) => leaves[leaf] as Operand)),
  );
  return [state, unflatten(outputs[0].structure, stacks) as Stacked<Output>];
}

function scanLength(columns: readonly TensorObject[], given: number | undefined): number | TensorObject {
  columns.forEach(checkHasRows);
  const sizes = new Set([...columns.map(({ shape }) => shape[0]), ...(given === undefined ? [] : [given])]);
  if (sizes.size === 1) return given ?? lengthOf(columns[0]);
  throw new ShapeError(`scan: it needs one number of rows, but got ${[...sizes].join(" and ") || "none"}.`, {
    fix: "Give tensors with equally long first axes, or the option length.",
  });
}

function recordScan<State>(
  advance: (state: State, position: unknown) => readonly [State, unknown],
  initial: State,
  length: number | TensorObject,
  isReversed: boolean,
): [State, unknown] {
  const count = wrap(toPosition(length));
  const one = scalar(1, "int32");
  const last = apply({ op: "sub" }, [count, one]);
  const mirror = (positions: Tensor): Tensor =>
    isReversed ? apply({ op: "sub" }, [last, positions]) : positions;
  const isBelow = (a: Tensor, b: Tensor): TensorObject => unwrap(apply({ op: "lt" }, [a, b]));
  let bare: unknown;
  const [state, list] = recordLoop(
    "scan",
    { state: initial, go: isBelow(scalar(0, "int32"), count) },
    (before, iteration, outputs) => {
      const at = wrap(toPosition(iteration));
      const [after, output] = advance(before, mirror(at));
      const hasLeaves = flatten((bare = output), isTerm).leaves.length > 0;
      return { state: after, go: isBelow(at, last), outputs: hasLeaves ? outputs.append(output) : outputs };
    },
    typeof length === "number" ? length : undefined,
  );
  const { form } = list;
  if (!form) return [state, bare];
  const stacks = list.columns().map((column, at) => {
    const size = column.shape[0];
    const positions = (): Tensor => apply({ op: "iota", size }, typeof length === "number" ? [] : [count]);
    const ordered = wrap(isReversed ? rowOf(column, mirror(positions())) : column);
    return form.leaves[at].weakness && column.dtype !== "bool" ? toTensor(ordered, "float32") : ordered;
  });
  return [state, unflatten(form.structure, stacks)];
}
