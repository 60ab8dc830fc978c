// The control state of one call of a staged function: the branches that are open, and the jump or the
// exception that is under way.
//
// A jump under a symbolic condition ends its own side of the branch. The other side then stays open, and takes
// all that follows, until the jump's target is reached. So `if (c) return a; return b` is a single branch.
// Where that cannot be, the jump becomes a symbolic flag, and a new branch on it guards what follows.
import {
  cursor,
  type Fork,
  IndexError,
  type Join,
  journal,
  type Layer,
  type Site,
  type Slot,
  Text,
  UNUSED,
  WeftError,
} from "@weft/core/internal";
import { requiredOverload } from "../dispatch.ts";
import { unary } from "../operators.ts";
import { finalRefusal, isFatal, markFatal } from "../refusals.ts";
import { store, valueIn, viewAfter } from "../state/changes.ts";
import { flatten, NO_LAYOUT, rebuild, type View, widen } from "../state/layout.ts";
import { unwindForStagedThrow } from "./handlers.ts";

/** Where a jump goes: a number that the converter gave to a loop, a label or a switch of this function. */
export type Target = number;

export const RETURN: Target = 0;

/** The name of a flag that says whether a jump was made. Only its truth matters, so a condition can be one. */
export const JUMP = "a jump";

/** The most branches and loop bodies that may be open at once. */
const MAX_NESTING = 300;

export interface Exit {
  /** `true`, or the symbolic condition under which the jump was made. */
  readonly when: unknown;
  readonly value: unknown;
}

/** How a path has ended, if it has. */
export interface Ending {
  readonly exits: ReadonlyMap<Target, Exit>;
  /** Whether it has jumped or thrown for certain, so that nothing more runs on it. */
  readonly isOver: boolean;
  readonly thrown?: { readonly error: unknown };
}

const RUNNING: Ending = { exits: new Map(), isOver: false };

interface Side extends Ending {
  readonly changes: ReadonlyMap<Slot, unknown>;
  readonly view: View;
}

interface Branch {
  readonly condition: unknown;
  readonly fork: Fork;
  readonly site: Site | undefined;
  layer: Layer;
  consequent?: Side;
}

export class Flow {
  ending = RUNNING;
  readonly #branches: Branch[] = [];

  /** How many branches are open. Statements note it, to close only their own. */
  get depth(): number {
    return this.#branches.length;
  }

  conditionAt(depth: number): unknown {
    return this.#branches[depth]?.condition;
  }

  jump(target: Target, value?: unknown): void {
    this.ending = { exits: new Map<Target, Exit>().set(target, { when: true, value }), isOver: true };
  }

  threw(error: unknown): void {
    this.ending = { exits: RUNNING.exits, isOver: true, thrown: { error } };
  }

  /** Gives the ending, and goes on as if there were none. */
  takeEnding(): Ending {
    const { ending } = this;
    this.ending = RUNNING;
    return ending;
  }

  /** Hands a pending exception back to JavaScript. */
  rethrow(): void {
    const { thrown } = this.ending;
    if (!thrown) return;
    this.ending = RUNNING;
    throw thrown.error;
  }

  rethrowIfFatal(): void {
    if (isFatal(this.ending.thrown?.error)) this.rethrow();
  }

  /** Opens a branch on a symbolic condition, and gives the depth from before it. */
  open(condition: unknown): number {
    requireShallow();
    const fork = requiredOverload("if", condition)(condition);
    const layer = journal.open({ isConditional: true });
    return this.#branches.push({ condition, fork, layer, site: cursor.site }) - 1;
  }

  /** Ends the consequent of the branch at this depth, and starts its alternate. */
  otherwise(depth: number): void {
    this.closeTo(depth + 1);
    const branch = this.#branches[depth];
    branch.consequent = this.#endSide(branch);
    branch.layer = journal.open({ isConditional: true });
    branch.fork.otherwise();
  }

  /** Ends an `if`. After a jump in its consequent, its alternate stays open. */
  finish(depth: number): void {
    const { consequent } = this.#branches[depth];
    if (consequent?.isOver && !consequent.thrown) return;
    this.closeTo(depth);
    this.guard();
  }

  /** Reaches a jump's target, where the paths that jumped there meet the one that did not. */
  arrive(target: Target, depth: number): void {
    const first = this.#branches.findIndex(
      (branch, at) => at >= depth && branch.consequent?.exits.has(target),
    );
    if (first >= 0) this.closeTo(first);
    if (this.ending.exits.has(target)) {
      const exits = new Map(this.ending.exits);
      exits.delete(target);
      this.ending = { exits, isOver: false };
    }
    this.guard();
  }

  /** Makes what follows run only if no pending jump was made. */
  guard(): void {
    if (this.ending.isOver) return;
    this.takeEnding().exits.forEach(({ when, value }, target) => this.jumpIf(when, target, value));
  }

  jumpIf(condition: unknown, target: Target, value?: unknown): void {
    const depth = this.open(condition);
    this.jump(target, value);
    this.otherwise(depth);
  }

  closeTo(depth: number): void {
    while (this.#branches.length > depth) this.#join();
  }

  /** Trades nested open branches for one guard, in which the plain values of the running path still hold. */
  flattenTo(depth: number): void {
    const known = new Map<Slot, unknown>();
    for (const { layer } of this.#branches.slice(depth)) {
      for (const slot of layer.overwritten.keys()) {
        const value = slot.get();
        if (typeof value !== "object") known.set(slot, value);
      }
    }
    this.closeTo(depth);
    this.guard();
    for (const [slot, value] of known) journal.write(slot, value);
  }

  abandonTo(depth: number): void {
    while (this.#branches.length > depth) {
      const { fork, layer } = this.#branches.pop() as Branch;
      if (journal.layers.includes(layer)) journal.undo(layer);
      fork.abandon();
    }
    this.ending = RUNNING;
  }

  /** Records a pending exception in the open region, as something that happens at run time. */
  recordThrow(subject: unknown): void {
    const { thrown } = this.ending;
    if (!thrown) return;
    const { error } = thrown;
    if (isMistake(error)) markFatal(error);
    this.rethrowIfFatal();
    const site = cursor.site;
    unwindForStagedThrow();
    cursor.site = site;
    requiredOverload("throw", subject)(subject, error);
    if (error instanceof Error) Text.setMessage(error, undefined);
  }

  #endSide({ condition, layer }: Branch): Side {
    this.recordThrow(condition);
    const changes = journal.undo(layer);
    return { ...this.takeEnding(), changes, view: viewAfter(changes, layer.start) };
  }

  #join(): void {
    const branch = this.#branches[this.#branches.length - 1];
    const sides = [branch.consequent as Side, this.#endSide(branch)] as const;
    const site = cursor.site;
    cursor.site = branch.site;
    const merger = new Merger(branch.condition, sides);
    const live = sides.filter((side) => !side.thrown);
    const slots = [...new Set(live.flatMap((side) => [...side.changes.keys()]))].map(
      (slot) => [slot, merger.add(slot.name, (side) => valueIn(side.view, slot))] as const,
    );
    const exits = [...new Set(live.flatMap((side) => [...side.exits.keys()]))].map((target) => ({
      target,
      when: merger.add(JUMP, (side) => side.exits.get(target)?.when ?? false),
      value: merger.add("the result", ({ exits }) => (exits.has(target) ? exits.get(target)?.value : UNUSED)),
    }));
    this.#branches.pop();
    merger.join(branch.fork);
    for (const [slot, value] of slots) store(slot, value());
    const isOver = sides.every((side) => side.isOver);
    const isCertain = isOver && exits.length === 1;
    this.ending = {
      exits: new Map(
        exits.map(({ target, when, value }) => [target, { when: isCertain || when(), value: value() }]),
      ),
      isOver,
      thrown: live.length === 0 ? sides[1].thrown : undefined,
    };
    cursor.site = site;
  }
}

/** Collects the leaves that differ between two sides, and rebuilds the values once they are joined. */
class Merger {
  readonly #condition: unknown;
  readonly #sides: readonly [Side, Side];
  readonly #joins: Join[] = [];
  #joined: readonly unknown[] = [];

  constructor(condition: unknown, sides: readonly [Side, Side]) {
    this.#condition = condition;
    this.#sides = sides;
  }

  add(name: string, valueOn: (side: Side) => unknown): () => unknown {
    const [first, second] = this.#sides;
    const [a, b] = this.#sides.map((side) => (side.thrown ? UNUSED : valueOn(side)));
    if (Object.is(a, b)) return () => a;
    const layout = widen(name, widen(name, NO_LAYOUT, a, first.view), b, second.view);
    const alternates = flatten(layout, b, second.view);
    const leaves = flatten(layout, a, first.view).map((leaf, at) =>
      this.#addLeaf(name, leaf, alternates[at]),
    );
    const values = (): unknown[] => leaves.map((leaf) => leaf());
    return () => rebuild(name, layout, values());
  }

  join(fork: Fork): void {
    this.#joined = fork.join(this.#joins);
  }

  #addLeaf(name: string, consequent: unknown, alternate: unknown): () => unknown {
    if (Object.is(consequent, alternate)) return () => consequent;
    if (consequent === UNUSED && typeof alternate !== "object") return () => alternate;
    if (alternate === UNUSED && typeof consequent !== "object") return () => consequent;
    if (typeof consequent === "boolean" && typeof alternate === "boolean" && name === JUMP) {
      return () => (consequent ? this.#condition : unary("!", this.#condition));
    }
    const at = this.#joins.push({ name, consequent, alternate }) - 1;
    return () => this.#joined[at];
  }
}

/** Whether an error says that the trace went wrong, and not that the program chose to throw on this path. */
function isMistake(error: unknown): error is Error {
  if (error instanceof WeftError) return !(error instanceof IndexError);
  if (error instanceof RangeError && /call stack/i.test(error.message)) throw tooDeep();
  return false;
}

export function requireShallow(): void {
  if (journal.layers.length > MAX_NESTING) throw tooDeep();
}

function tooDeep(): Error {
  return finalRefusal(
    "This recursion ends only on a symbolic condition, so tracing it would never end.",
    "Write it as a loop, or give it a plain bound on its depth.",
  );
}
