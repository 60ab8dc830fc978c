// A loop. One with no task in it is an expression. One over a list whose iterations hand nothing on, but for
// what they push, is a fan-out. Any other runs in sequence.
import {
  type Leaf,
  type List,
  type Loop,
  type LoopPlan,
  Unmergeable,
  UNUSED,
  userSite,
} from "@weft/core/internal";
import { Names, slug } from "../names.ts";
import { BOOLEAN, INTEGER, isSameType, listType, NEVER, unify, type ValueType } from "../types/value-type.ts";
import { isListLeaf, orUnmergeable, requireAlike } from "./fork.ts";
import { joinRuns, lengths, PipelineList } from "./list.ts";
import { Scope, type TaskDraft, termsIn, Trace } from "./scope.ts";
import {
  binaryTerm,
  callTerm,
  chooseTerm,
  fillerTerm,
  getTerm,
  isSameTerm,
  itemType,
  listTerm,
  partsOf,
  primitiveTerm,
  retyped,
  sourceTerm,
  type Term,
} from "./term.ts";
import { conditionTerm, PipelineValue, termOf } from "./values.ts";

/** After this many passes, a type that still grows, as `list = [list]` does, is given up on. */
const MAX_WIDENINGS = 8;

interface Carried {
  readonly name: string;
  readonly label: string;
  readonly initial: Leaf;
  isList: boolean;
  type: ValueType;
  /** What stands for it in the body. */
  variable: Term;
  failure?: Unmergeable;
}

/** A carried value at the end of the body. */
interface Step extends Carried {
  readonly first: Term;
  readonly next: Term;
  /** For a list that the body only adds to, and never reads: the runs that one iteration adds. */
  added?: readonly Term[];
}

export class LoopRecording implements Loop {
  readonly #trace = Trace.current();
  readonly #outer = this.#trace.scope;
  readonly #site = userSite();
  readonly #plan: LoopPlan;
  readonly #carried: Carried[];
  #scope = new Scope(this.#outer);
  #iteration = this.#variable("iteration", INTEGER);
  #passes = 0;

  constructor(plan: LoopPlan) {
    this.#plan = plan;
    const names = new Names(["iteration", "again", "item"]);
    this.#carried = plan.carried.map(({ name: label, initial, sample }) => {
      const known = [initial, sample].filter((leaf) => leaf !== UNUSED && leaf !== undefined);
      const type = orUnmergeable(() => known.map((leaf) => termOf(leaf).type).reduce(unify, NEVER));
      return {
        name: names.take(slug(label.replace(/^(?:the|an?) /, ""), "value")),
        label,
        initial,
        isList: known.some(isListLeaf),
        variable: this.#iteration,
        ...(type instanceof Unmergeable ? { type: NEVER, failure: type } : { type }),
      };
    });
  }

  begin(): { iteration: unknown; values: unknown[] } {
    this.#trace.scope = this.#scope = new Scope(this.#outer);
    this.#iteration = this.#variable("iteration", INTEGER);
    const values = this.#carried.map((carried) => {
      carried.variable = this.#variable(carried.name, carried.type);
      return carried.failure ?? leafOf(carried, carried.variable);
    });
    return { iteration: new PipelineValue(this.#iteration), values };
  }

  abandon(): void {
    this.#trace.scope = this.#outer;
  }

  end({ go, next }: { go: unknown; next: readonly Leaf[] }): unknown[] | undefined {
    this.#trace.scope = this.#scope;
    const again = this.#trace.requireVisible(conditionTerm(go));
    const before = this.#carried.map(({ type, failure }) => ({ type, failure }));
    const steps = this.#carried.map((carried, at) => this.#step(carried, next[at]));
    this.abandon();
    const isStable = this.#carried.every(
      ({ type, failure }, at) => failure === before[at].failure && isSameType(type, before[at].type),
    );
    this.#passes++;
    if (!isStable) return undefined;

    const live = steps.filter((step) => step !== undefined);
    const start = conditionTerm(this.#plan.go);
    const finals =
      this.#scope.tasks.length === 0
        ? this.#asExpression(live, start, again)
        : this.#asTask(live, next, start, again);
    return steps.map((step, at) => (step ? finals[live.indexOf(step)] : this.#carried[at].failure));
  }

  #variable(name: string, type: ValueType): Term {
    return sourceTerm({ kind: "input", scope: this.#scope, name }, type);
  }

  /** Widens the carried value's type, or gives up on it. */
  #step(carried: Carried, leaf: Leaf): Step | undefined {
    if (carried.failure) return undefined;
    const step = orUnmergeable(() => {
      const next = leaf === UNUSED ? fillerTerm(carried.type) : this.#trace.requireVisible(termOf(leaf));
      const first = carried.initial === UNUSED ? fillerTerm(carried.type) : termOf(carried.initial);
      requireAlike(carried.label, first, next);
      carried.isList ||= isListLeaf(leaf);
      const wider = unify(carried.type, next.type);
      const isEndless = this.#passes >= MAX_WIDENINGS && !isSameType(wider, carried.type);
      carried.type = isEndless ? (carried.isList ? listType({ kind: "any" }) : { kind: "any" }) : wider;
      return { ...carried, first, next };
    });
    if (!(step instanceof Unmergeable)) return step;
    carried.failure = step;
    return undefined;
  }

  #asExpression(steps: readonly Step[], start: Term, again: Term): unknown[] {
    const variables = [
      this.#variable("again", BOOLEAN),
      this.#iteration,
      ...steps.map(({ variable }) => variable),
    ];
    const operands = [
      ...[start, primitiveTerm(0), ...steps.map(({ first }) => first)],
      ...[again, this.#nextIteration(), ...steps.map(({ next }) => next)],
    ];
    const loop: Term = { form: { kind: "iterate", variables }, operands, type: listType(NEVER) };
    return steps.map((step, at) => leafOf(step, getTerm(loop, at + 2, step.type)));
  }

  #nextIteration(): Term {
    return binaryTerm("+", this.#iteration, primitiveTerm(1), INTEGER);
  }

  #asTask(steps: readonly Step[], leaves: readonly Leaf[], start: Term, again: Term): unknown[] {
    for (const step of steps) {
      const leaf = leaves[this.#carried.findIndex(({ name }) => name === step.name)];
      if (leaf instanceof PipelineList && leaf.runs[0] === step.variable) step.added = leaf.runs.slice(1);
    }
    const list = this.#listGoneThrough(start, again);
    const item = list?.itemTerm(this.#iteration);
    const uses = [
      ...termsIn(this.#scope),
      ...steps.flatMap((step) => step.added ?? [step.next]),
      ...(list ? [] : [again]),
    ];
    const read = partsOf(uses, (term) => term === item);
    for (const step of steps) if (read.has(step.variable)) step.added = undefined;
    const isFanOut = list && item && steps.every(({ variable }) => !read.has(variable));
    return isFanOut
      ? this.#fanOut(steps, list, item, read.has(this.#iteration))
      : this.#repeat(steps, start, again);
  }

  /** The list, if the loop's only test is whether it has come to the end of one. */
  #listGoneThrough(start: Term, again: Term): PipelineList | undefined {
    const isBelow = ({ form }: Term): boolean => form.kind === "binary" && form.operator === "<";
    if (this.#plan.over === undefined || !isBelow(start) || !isBelow(again)) return undefined;
    const [[from, length], [position, bound]] = [start.operands, again.operands];
    const isWhole =
      from.form.kind === "constant" && from.form.value === 0 && position.operands[0] === this.#iteration;
    if (!isWhole || !isSameTerm(length, bound)) return undefined;
    // A sequence such as `range(n)` has a length and no list.
    return (
      lengths.get(length) ??
      new PipelineList([callTerm("range", [callTerm("Math.ceil", [length], INTEGER)], listType(INTEGER))])
    );
  }

  #add(name: string, loop: TaskDraft["loop"]): TaskDraft {
    return this.#trace.add({ name, body: { kind: "group", scope: this.#scope }, loop, site: this.#site });
  }

  #fanOut(steps: readonly Step[], list: PipelineList, item: Term, readsPosition: boolean): unknown[] {
    // A target hands each iteration one thing. If the position is needed, that is it, and the item is looked up.
    const length = termOf(list.length);
    const items = readsPosition ? callTerm("range", [length], listType(INTEGER)) : list.term;
    if (!readsPosition) item.form = { kind: "input", scope: this.#scope, name: "item" };
    const loop = { items, item: readsPosition ? "iteration" : "item", parallelism: list.parallelism };
    const task = this.#add("for", { kind: "fan-out", ...loop });
    const collect = (name: string, each: Term): Term => {
      // The task's output leaves out what is absent and joins lists of artifacts, so those go in a wrapper.
      const isWrapped =
        each.type.mayBeAbsent || (each.type.kind === "list" && each.type.item?.kind === "artifact");
      this.#scope.results.set(name, isWrapped ? wrap(each) : each);
      const collected = sourceTerm(
        { kind: "output", task, name },
        listType(isWrapped ? wrap(each).type : each.type),
      );
      return isWrapped ? callTerm("unwrap", [collected], listType(each.type)) : collected;
    };
    return steps.map(({ name, added, initial, first, next, ...step }) => {
      if (!added) {
        const last = getTerm(
          collect(name, next),
          binaryTerm("-", length, primitiveTerm(1), INTEGER),
          next.type,
        );
        return leafOf(
          step,
          retyped(chooseTerm(binaryTerm(">", length, primitiveTerm(0)), last, first), step.type),
        );
      }
      const run = joinRuns(added);
      const before = initial === UNUSED ? [] : PipelineList.from(initial).runs;
      if (run.form.kind === "list" && run.operands.length === 1)
        return new PipelineList([...before, collect(name, run.operands[0])]);
      if (itemType(run.type).kind !== "artifact")
        return new PipelineList([...before, callTerm(".flat", [collect(name, run)], run.type)]);
      this.#scope.results.set(name, run);
      return new PipelineList([...before, sourceTerm({ kind: "output", task, name }, run.type)]);
    });
  }

  #repeat(steps: readonly Step[], start: Term, again: Term): unknown[] {
    const initials = new Map([
      ["again", start],
      ["iteration", primitiveTerm(0)],
    ]);
    this.#scope.results.set("again", again).set("iteration", this.#nextIteration());
    for (const { name, added, first, next, type } of steps) {
      // A list that only grows starts empty, so that a loop around this one sees that it only grows.
      initials.set(name, added ? listTerm([]) : first);
      this.#scope.results.set(name, retyped(next, type));
    }
    const task = this.#add(this.#plan.over === undefined ? "while" : "for", {
      kind: "repeat",
      while: "again",
      initials,
    });
    return steps.map((step) => {
      const final = sourceTerm({ kind: "output", task, name: step.name }, step.type);
      if (!step.added || step.initial === UNUSED) return leafOf(step, final);
      return new PipelineList([...PipelineList.from(step.initial).runs, final]);
    });
  }
}

function wrap(term: Term): Term {
  return {
    form: { kind: "struct", keys: ["value"] },
    operands: [term],
    type: { kind: "struct", fields: new Map([["value", term.type]]) },
  };
}

function leafOf({ isList }: { isList: boolean }, term: Term): List | PipelineValue {
  return isList ? new PipelineList([term]) : new PipelineValue(term);
}
