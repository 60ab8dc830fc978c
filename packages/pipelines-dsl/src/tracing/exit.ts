// `try` and `finally`: a graph for each block, the second of which runs however the first one ends.
import { journal, type Layer, type Slot, type TryRegion, Unmergeable } from "@weft/core/internal";
import { doneTerm, FROM_TRY, FROM_TRY_FIX, refuse, Scope, type TaskDraft, Trace } from "./scope.ts";
import type { Term } from "./term.ts";

const statuses = new WeakMap<Scope, Term>();

/** How the `try` block of the innermost exit handler ended. */
export function exitStatusTerm(): Term {
  for (const scope of Trace.current("exitStatus()").scope.outwards()) {
    const status = statuses.get(scope);
    if (status) return status;
  }
  throw refuse(
    "exitStatus() is called outside an exit handler.",
    "Call it in a `finally` block, or in the handler of onExit().",
  );
}

export class ExitHandler implements TryRegion {
  readonly #trace = Trace.current();
  readonly #outer = this.#trace.scope;
  /** Both blocks are in one graph, so that the handler does not run if what the block waits for fails. */
  readonly #both = new Scope(this.#outer, true);
  readonly #block = new Scope(this.#both, true);
  readonly #handler = new Scope(this.#both, true);
  readonly #tasks: TaskDraft[];
  readonly #layer: Layer = journal.open({ isConditional: false });
  readonly #hidden = new Map<Slot, unknown>();
  readonly #unknown = new Unmergeable(FROM_TRY, FROM_TRY_FIX);

  constructor() {
    const add = (name: string, scope: Scope, rest: Partial<TaskDraft> = {}): TaskDraft =>
      this.#trace.add({ name, scope: scope.parent, body: { kind: "group", scope }, ...rest });
    const block = add("block", this.#block);
    const handler = add("finally", this.#handler, { trigger: "completed", after: [doneTerm(block)] });
    this.#tasks = [block, handler, add("try", this.#both)];
    statuses.set(this.#handler, doneTerm(block));
    this.#trace.scope = this.#block;
  }

  endBlock(): void {
    const changed = [...this.#layer.overwritten.keys()];
    if (journal.layers.includes(this.#layer)) journal.keep(this.#layer);
    this.#trace.scope = this.#handler;
    if (this.#block.tasks.length === 0) return;
    this.#handler.handles = this.#block;
    // What the block assigned holds only if it got that far, which the handler cannot know.
    for (const slot of changed) {
      this.#hidden.set(slot, slot.get());
      journal.write(slot, this.#unknown);
    }
  }

  endFinally(): void {
    if (this.#trace.scope !== this.#handler) {
      throw refuse(
        "A `finally` block cannot jump out under a pipeline's condition.",
        "Move the jump after the block.",
      );
    }
    for (const [slot, value] of this.#hidden) if (slot.get() === this.#unknown) journal.write(slot, value);
    this.#trace.scope = this.#outer;
    const isEmpty = this.#block.tasks.length + this.#handler.tasks.length === 0;
    if (isEmpty) this.#outer.tasks.splice(this.#outer.tasks.indexOf(this.#tasks[2]), 1);
    else this.#tasks.forEach((task) => this.#trace.noteThrow(task));
  }
}

/** A `catch` would never see a task fail, so no task may start inside its `try` block. */
export function enterCatch(): TryRegion {
  const trace = Trace.current();
  trace.catching++;
  return { endBlock: () => void trace.catching--, endFinally() {} };
}

export function requireNoCatch(trace: Trace): void {
  if (trace.catching === 0) return;
  throw refuse(
    "A task is started inside a `try` with a `catch`, which cannot see it fail.",
    "Write `const task = step().allowFailure()`, and test `task.succeeded`.",
  );
}
