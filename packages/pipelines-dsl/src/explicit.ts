// Control flow as functions. Each does what a plain statement does, and needs no converter.
import {
  allow,
  ArgumentError,
  ColumnList,
  journal,
  type Leaf,
  type List,
  listOf,
  Unmergeable,
  UNUSED,
} from "@weft/core/internal";
import type { TaskFinalStatus } from "@weft/core/pipeline";
import * as z from "zod";
import { groupHandleOf, type Task } from "./components/task.ts";
import { checkSchemas } from "./options.ts";
import { callBody } from "./tracing/defaults.ts";
import { ExitHandler, exitStatusTerm } from "./tracing/exit.ts";
import { Branch, requireAlike } from "./tracing/fork.ts";
import { PendingResult, requireConverted } from "./tracing/graph.ts";
import { PipelineList } from "./tracing/list.ts";
import { LoopRecording } from "./tracing/loop.ts";
import { itemsTerm } from "./tracing/overloads.ts";
import { refuse, Scope, Trace } from "./tracing/scope.ts";
import { assemble, partAt, pathsIn, StructList } from "./tracing/structure.ts";
import { binaryTerm, primitiveTerm, retyped, type Term } from "./tracing/term.ts";
import { arrayOf, conditionTerm, PipelineValue, present, takingOptionals, termOf } from "./tracing/values.ts";
import { INTEGER, type ValueType } from "./types/value-type.ts";

/** Runs a callback that may run any number of times, and so must not assign to anything outside it. */
function runApart<Args extends unknown[]>(
  what: string,
  callback: (...args: Args) => unknown,
  ...args: Args
): unknown {
  if (typeof callback !== "function")
    throw new ArgumentError(`${what}() is given something that is not a function.`);
  requireConverted(callback, `The callback of ${what}()`);
  const layer = journal.open({ isConditional: true });
  try {
    const result = callBody(callback, undefined, args);
    const changed = [...layer.overwritten.keys()].find(
      ({ born, owner }) => born !== undefined || !owner || journal.hasSeen(owner),
    );
    if (!changed) return result;
    throw refuse(
      `The callback of ${what}() changes ${changed.name}, which is outside it.`,
      "Return the value, or use a plain statement.",
    );
  } finally {
    if (journal.layers.includes(layer)) journal.keep(layer);
  }
}

function presentLeaf(leaf: unknown): unknown {
  return leaf instanceof Unmergeable ? leaf : present(termOf(leaf));
}

/** `if (condition) … else …`. It gives what the side that ran returned. */
export function when<Result>(condition: unknown, consequent: () => Result, alternate: () => Result): Result;
export function when<Result>(condition: unknown, consequent: () => Result): Result | undefined;
export function when(
  condition: unknown,
  consequent: () => unknown,
  alternate: () => unknown = () => undefined,
): unknown {
  Trace.current("when()");
  if (typeof condition !== "object" || condition === null) return condition ? consequent() : alternate();
  const branch = new Branch(conditionTerm(condition));
  let pending: unknown;
  const side = (callback: () => unknown): Term | undefined => {
    try {
      return termOf(runApart("when", callback));
    } catch (error) {
      if (!(error instanceof PendingResult) || pending) throw error;
      pending = error;
      return undefined;
    }
  };
  try {
    const first = side(consequent);
    branch.otherwise();
    const sides = [first, side(alternate)];
    const [a, b] = sides.map((term, at) => term ?? (sides[1 - at] as Term));
    const type = requireAlike("The result of when()", a, b);
    const leaf = (term: Term | undefined, path: string[]): Leaf =>
      term ? new PipelineValue(partAt(term, path)) : UNUSED;
    const merge = (path: string[]): unknown =>
      present(branch.merge(path.join("-") || "result", leaf(sides[0], path), leaf(sides[1], path)));
    const result = type.kind === "never" && !type.mayBeNull ? undefined : assemble(type, merge);
    branch.join([]);
    return result;
  } finally {
    branch.abandon();
  }
}

/** The options of `parallel` and `forEach`. */
export interface FanOutOptions {
  /** The most iterations that run at once. */
  readonly parallelism?: number;
}

function listFor(what: string, items: unknown, options: FanOutOptions): List {
  Trace.current(`${what}()`);
  checkSchemas(what, options, { parallelism: z.int().positive() });
  const list = listOf(items);
  // Lists of objects stay apart by field, so that a field that the loop never reads is not collected.
  const limit = (column: List): List => new PipelineList(PipelineList.from(column).runs, options.parallelism);
  if (list instanceof ColumnList) return list.withColumns(list.columns.map(limit));
  if (list instanceof StructList) return new StructList(list.type, list.lists.map(limit));
  return new PipelineList([itemsTerm(termOf(items))], options.parallelism);
}

/** The same items, for a `for…of` or `map` that fans out over them. A plain array's loop is then recorded once. */
export function parallel<Item>(items: readonly Item[], options: FanOutOptions = {}): Item[] {
  return arrayOf(listFor("parallel", items, options)) as Item[];
}

interface LoopRequest {
  readonly go: Term;
  readonly over?: List;
  readonly initial?: Term;
  iterate(state: unknown, iteration: Term): { readonly result: Term; readonly go: Term };
}

/** Records a loop. With no `initial` it collects the results, and with one, each result is the next state. */
function record({ go, over, initial, iterate }: LoopRequest): unknown {
  let type: ValueType | undefined = initial?.type;
  for (let pass = 0; pass < 20; pass++) {
    const paths = type ? pathsIn(type) : [];
    const carried = paths.map((path) => ({
      name: path.join("-") || "result",
      initial: initial ? new PipelineValue(partAt(initial, path)) : [],
      sample: UNUSED,
    }));
    const loop = new LoopRecording({ go: new PipelineValue(go), carried, over });
    const at = (leaves: readonly unknown[], path: string[]): unknown =>
      leaves[paths.findIndex((each) => each.join("\0") === path.join("\0"))];
    try {
      for (;;) {
        const { iteration, values } = loop.begin();
        const state = initial && type && assemble(type, (path) => presentLeaf(at(values, path)));
        const { result, go: again } = iterate(state, termOf(iteration));
        const wider = type
          ? requireAlike("The state of this loop", retyped(result, type), result)
          : result.type;
        const isSame = type && JSON.stringify(pathsIn(wider)) === JSON.stringify(paths);
        type = wider;
        if (!isSame) break;
        const next = paths.map((path, index) => {
          const part = new PipelineValue(partAt(result, path));
          return initial ? part : (values[index] as PipelineList).append(part);
        });
        const finals = loop.end({ go: new PipelineValue(again), next });
        if (!finals) continue;
        if (initial) return assemble(wider, (path) => presentLeaf(at(finals, path)));
        const failed = finals.find((final) => final instanceof Unmergeable);
        if (failed || paths.length === 0) return failed;
        return arrayOf(paths[0].length === 0 ? (finals[0] as List) : new StructList(wider, finals as List[]));
      }
    } finally {
      loop.abandon();
    }
  }
  throw refuse(
    "The state of this loop takes a new form at every iteration.",
    "Keep the same fields from one iteration to the next.",
  );
}

function walk(
  list: List,
  visit: (item: unknown, position: unknown, state: unknown) => unknown,
): Pick<LoopRequest, "go" | "over" | "iterate"> {
  const length = termOf(list.length);
  return {
    go: binaryTerm("<", primitiveTerm(0), length),
    over: list,
    iterate(state, iteration) {
      const position = new PipelineValue(iteration);
      const result = termOf(visit(list.item(position), position, state));
      return { result, go: binaryTerm("<", binaryTerm("+", iteration, primitiveTerm(1), INTEGER), length) };
    },
  };
}

/** `for…of` that fans out. It gives the list of what the body returned, in the order of the items. */
export function forEach<Item, Result>(
  items: readonly Item[],
  body: (item: Item, position: number) => Result,
  options: FanOutOptions = {},
): Result[] {
  const list = listFor("forEach", items, options);
  return record(
    walk(list, (item, position) => runApart("forEach", body, item as Item, position as number)),
  ) as Result[];
}

/** `for…of` that carries a value from each iteration to the next, and so runs them in sequence. */
export function fold<Item, State>(
  items: readonly Item[],
  initial: State,
  body: (state: State, item: Item, position: number) => State,
): State {
  const visit = (item: unknown, position: unknown, state: unknown): unknown =>
    runApart("fold", body, state as State, item as Item, position as number);
  return record({ ...walk(listFor("fold", items, {}), visit), initial: termOf(initial) }) as State;
}

/** `while (test(state)) state = body(state)` */
export function whileLoop<State>(
  initial: State,
  test: (state: State) => unknown,
  body: (state: State) => State,
): State {
  Trace.current("whileLoop()");
  const goesOn = (state: unknown): Term => conditionTerm(runApart("whileLoop", test, state as State));
  return record({
    go: goesOn(initial),
    initial: termOf(initial),
    iterate(state) {
      const next = runApart("whileLoop", body, state as State);
      return { result: termOf(next), go: goesOn(next) };
    },
  }) as State;
}

/** `try { return body() } finally { handler() }` */
export function onExit<Result>(body: () => Result, handler: (status: TaskFinalStatus) => unknown): Result {
  Trace.current("onExit()");
  for (const callback of [body, handler]) requireConverted(callback, "The callback of onExit()");
  const region = new ExitHandler();
  try {
    return body();
  } finally {
    region.endBlock();
    handler(exitStatus());
    region.endFinally();
  }
}

/** In a `finally` block, how the tasks of its `try` block ended. */
export function exitStatus(): TaskFinalStatus {
  return new PipelineValue(exitStatusTerm()) as unknown as TaskFinalStatus;
}

/** Makes one task of all that `body` starts, so that it can be ordered with `after` as a whole. */
export function group<Result>(name: string, body: () => Result): Task<Result> {
  const trace = Trace.current("group()");
  if (typeof name !== "string" || typeof body !== "function")
    throw new ArgumentError("group() takes a name and a function.");
  requireConverted(body, "The callback of group()");
  const scope = new Scope(trace.scope, true);
  const result = trace.within(scope, body);
  return groupHandleOf(trace.add({ name, body: { kind: "group", scope } }), result);
}

/** A plain value as a pipeline value, which a graph component can take. */
export function constant<Value>(value: Value): Value {
  Trace.current("constant()");
  return present(termOf(value)) as Value;
}

/** The same value, which may be wired to an input of any type. The task still checks what it gets. */
export function unchecked(value: unknown): never {
  Trace.current("unchecked()");
  const term = termOf(value);
  return new PipelineValue({ ...retyped(term, term.type), isUnchecked: true }) as never;
}

allow({ onExit, exitStatus, group, unchecked });
[when, parallel, forEach, fold, whileLoop, constant].forEach(takingOptionals);
