// What a trace records: a tree of scopes, each with its tasks. A scope may read what the scopes around it made;
// `emit.ts` later turns each into a closed graph.
import { formatSite, type Site, StagingError, userSite } from "@weft/core/internal";
import {
  type ComponentFunction,
  type ComponentSpec,
  type InputSpec,
  PipelineError,
  type TaskSpec,
} from "@weft/core/internal/pipeline";
import type { TaskSettings } from "../components/settings.ts";
import { type Source, sourcesOf, type Term } from "./term.ts";

/** The most tasks that a pipeline's body may make, counting a loop's body once. */
const MAX_TASKS = 20_000;

/** A component that was made or loaded beforehand. */
export interface Ready {
  readonly name: string;
  readonly spec: ComponentSpec;
  readonly function?: ComponentFunction;
  /** For a graph from a file, the components that its tasks name. */
  readonly library?: Readonly<Record<string, ComponentSpec>>;
}

/** A pipeline or a graph component. Its scope is replaced each time that it is traced again. */
export interface Traced {
  readonly name: string;
  readonly description?: string;
  inputs: Readonly<Record<string, InputSpec>>;
  scope: Scope;
  /** As far as the passes so far have shown. */
  mayThrow?: boolean;
}

export type Body =
  | { readonly kind: "ready"; readonly ready: Ready; settings: TaskSettings }
  | { readonly kind: "traced"; readonly traced: Traced }
  | { readonly kind: "group"; readonly scope: Scope };

export interface TaskDraft extends Pick<TaskSpec, "trigger"> {
  readonly name: string;
  readonly scope: Scope;
  readonly body: Body;
  readonly arguments: ReadonlyMap<string, Term>;
  /** It waits for whatever these wait for. */
  readonly after: Term[];
  readonly site: Site | undefined;
  readonly when?: Term;
  readonly loop?:
    | { readonly kind: "fan-out"; readonly items: Term; readonly item: string; readonly parallelism?: number }
    | { readonly kind: "repeat"; readonly while: string; readonly initials: ReadonlyMap<string, Term> };
  displayName?: string;
  mayFail?: boolean;
}

export class Scope {
  readonly tasks: TaskDraft[] = [];
  /** What it can give. Only those that something reads become outputs. */
  readonly results = new Map<string, Term>();
  /** Reads of a list at a fixed position. One that nothing uses must still fail if it is out of range. */
  readonly checks: { readonly terms: Term[]; readonly site: Site | undefined }[] = [];
  /** The scope whose values it can see. A graph component's has none. */
  readonly parent: Scope | undefined;
  /** Whether it always runs, once, so that its values stay usable after it. */
  readonly isPlain: boolean;
  /** Set on the `finally` block of this `try` block. */
  handles: Scope | undefined;
  /** Whether all that it does is a `throw`. */
  isThrow = false;
  /** Its tasks that have a `throw` somewhere in them. */
  readonly throwers: TaskDraft[] = [];

  constructor(parent: Scope | undefined, isPlain = false) {
    this.parent = parent;
    this.isPlain = isPlain;
  }

  /** This scope and those around it, from the inside out. */
  *outwards(): Generator<Scope> {
    yield this;
    if (this.parent) yield* this.parent.outwards();
  }

  /** The fields of an object in a list are read at one site, and one check serves them all. */
  noteRead(term: Term, site: Site | undefined): void {
    const last = this.checks.at(-1);
    if (site && last?.site === site && last.terms[0].operands[0] !== term.operands[0]) last.terms.push(term);
    else this.checks.push({ terms: [term], site });
  }

  /** Whether the run may stop in it, so that the code after it must wait. */
  get mayThrow(): boolean {
    return this.isThrow || this.throwers.length > 0;
  }
}

export function scopeOf(source: Source): Scope {
  return source.kind === "input" ? source.scope : source.task.scope;
}

export function refuse(problem: string, fix: string): StagingError {
  return new StagingError(problem, { fix });
}

/** One run of a pipeline's body. */
export class Trace {
  static #active: Trace | undefined;
  scope = new Scope(undefined);
  checksTypes = true;
  /** How many `try` blocks with a `catch` are open. */
  catching = 0;
  #count = 0;

  static get isActive(): boolean {
    return Trace.#active !== undefined;
  }

  /** `what` is the subject of the message that there is no trace. */
  static current(what = "A pipeline value"): Trace {
    if (Trace.#active) return Trace.#active;
    throw new PipelineError(`${what} can be used only while a pipeline's body runs.`, {
      fix: "Use it inside pipeline(), with no await. A component's function gets pipeline values through its inputs.",
    });
  }

  run<Result>(body: () => Result): Result {
    const outer = Trace.#active;
    Trace.#active = this;
    try {
      return body();
    } finally {
      Trace.#active = outer;
    }
  }

  within<Result>(scope: Scope, body: () => Result): Result {
    const outer = this.scope;
    this.scope = scope;
    try {
      return body();
    } finally {
      this.scope = outer;
    }
  }

  /** Adds a task to the open scope, or to the one that it names. */
  add(given: Pick<TaskDraft, "name" | "body"> & Partial<TaskDraft>): TaskDraft {
    if (++this.#count > MAX_TASKS) {
      throw refuse(
        `This pipeline's body has made more than ${MAX_TASKS} tasks.`,
        "End the loop on a task's output, or fan out with parallel(items), which records the loop's body once.",
      );
    }
    const scope = given.scope ?? this.scope;
    const last = scope.throwers.at(-1);
    const after = [...(given.after ?? []), ...(last && !given.trigger ? [doneTerm(last)] : [])];
    const task: TaskDraft = { arguments: new Map(), ...given, site: given.site ?? userSite(), scope, after };
    scope.tasks.push(task);
    this.noteThrow(task);
    return task;
  }

  /** Makes later tasks wait for this one if it may throw. For a task that was added before its body was known. */
  noteThrow(task: TaskDraft): void {
    const { body, scope } = task;
    const inner = body.kind === "group" ? body.scope : body.kind === "traced" ? body.traced : undefined;
    if (inner?.mayThrow && !scope.throwers.includes(task)) scope.throwers.push(task);
  }

  /** Refuses a value that was made where the open scope cannot see it. */
  requireVisible(term: Term): Term {
    const around = [...this.scope.outwards()];
    for (const { form } of sourcesOf([term])) {
      const owners = [...scopeOf(form).outwards()];
      const closed = owners.filter((scope) => !around.includes(scope));
      const from =
        form.kind !== "input" && form.task.site ? ` It comes from ${formatSite(form.task.site)}.` : "";
      if (closed.length === owners.length) {
        throw refuse(
          `This reads a pipeline value from outside the graph component or pipeline that it is in.${from}`,
          "Pass the value as an argument.",
        );
      }
      if (around.some(({ handles }) => handles && closed.includes(handles)))
        throw refuse(FROM_TRY + from, FROM_TRY_FIX);
      if (closed.some((scope) => !scope.isPlain)) {
        throw refuse(
          `This reads a value that was made inside a branch or a loop, after its end.${from}`,
          "Return it from the callback, or assign it to a variable in a converted file, so that it can be merged.",
        );
      }
    }
    return term;
  }
}

export const FROM_TRY =
  "An exit handler reads what its `try` block made or changed, which may never have happened.";
export const FROM_TRY_FIX = "Make the value before the `try`, or ask exitStatus() how the block ended.";

/** Stands for the end of a task. */
export function doneTerm(task: TaskDraft): Term {
  return { form: { kind: "status", task }, operands: [], type: { kind: "status" } };
}

/** Every term that the tasks of a scope use, at any depth. */
export function* termsIn(scope: Scope): Generator<Term> {
  for (const task of scope.tasks) {
    yield* [...task.arguments.values(), ...task.after, ...(task.when ? [task.when] : [])];
    if (task.loop) yield* task.loop.kind === "fan-out" ? [task.loop.items] : task.loop.initials.values();
    if (task.body.kind !== "group") continue;
    yield* task.body.scope.results.values();
    yield* termsIn(task.body.scope);
  }
}
