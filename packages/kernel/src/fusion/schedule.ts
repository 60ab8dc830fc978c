// Puts a body's roots into groups, and those in order. A root joins the group of the last thing that it
// needs, or else one that reads the same memory; scalars and checks run as early as they can, so as to be in nobody's way.
import { plannerOf } from "../planner.ts";
import type { Target } from "../target.ts";
import {
  type Action,
  bodiesOf,
  type Body,
  inputsOf,
  isRegister,
  isScalar,
  isTerm,
  outputsOf,
  type Term,
} from "../terms/term.ts";
import { type Fusion, Group } from "./group.ts";
import { type Work, workOf } from "./work.ts";

export interface Step {
  /** A term is a scalar of the main body. */
  readonly does: Fusion | Action | Term;
  /** The roots that it reads, also in its bodies, and does not make itself. */
  readonly reads: Set<Term>;
  readonly bodies: readonly Schedule[];
  /** Whether the run may end here. */
  canFail: boolean;
}

export interface Schedule {
  readonly body: Body;
  readonly steps: readonly Step[];
}

/** For each result that should take the memory of a param, that param. */
export type Successions = ReadonlyMap<Term, Term>;

interface Timed extends Step {
  /** Steps run in the order of their times, and then of their making. A scalar has the time of what it needs. */
  time: number;
  /** The time of the last step that it must follow. */
  ready: number;
}

export interface Circumstances {
  readonly roots: ReadonlySet<Term>;
  readonly target: Target;
  /** Gives each contraction a kernel of its own, so that its time can be told from the next one's. */
  readonly profile: boolean;
}

export function schedule(body: Body, successions: Successions, circumstances: Circumstances): Schedule {
  const { roots, target, profile } = circumstances;
  const steps: Timed[] = [];
  const makers = new Map<Term | Action, Timed>();
  const lastReaders = new Map<Term, Timed>();
  let clock = 0;
  let lastAction: Timed | undefined;
  let lastFailure: Timed | undefined;

  const open = (does: Step["does"], time: number, bodies: readonly Schedule[] = []): Timed => {
    const step = { does, time, ready: 0, bodies, reads: new Set<Term>(), canFail: false };
    steps.push(step);
    return step;
  };
  const note = (step: Timed, reads: Iterable<Term>, canFail: boolean): void => {
    for (const source of reads) {
      if (makers.get(source) === step || !roots.has(source)) continue;
      step.reads.add(source);
      if ((lastReaders.get(source)?.time ?? 0) <= step.time) lastReaders.set(source, step);
    }
    step.canFail ||= canFail;
    if (canFail && step.time >= (lastFailure?.time ?? 0)) lastFailure = step;
  };

  /** The steps that a root must not come before: to take another term's memory, it waits for that one's readers. */
  function precedents(work: Work, reads: readonly Term[]): Timed[] {
    const predecessor = successions.get(work.root);
    const waits = predecessor ? [lastReaders.get(predecessor), body.parent ? undefined : lastFailure] : [];
    const needs = [...reads, ...work.guards].map((need) => makers.get(need));
    return [...new Set([...needs, ...waits])].filter((step) => step !== undefined);
  }

  /** Adds the work to a group if it can, first moving ahead of that group what the work needs and the group does not. */
  function join(work: Work, needs: readonly Timed[]): Timed | undefined {
    const alongside = [...work.reads].filter(([source, { aligned }]) => aligned && !isScalar(source));
    const siblings = alongside.flatMap(([source]) => lastReaders.get(source) ?? []);
    const handed = (step: Timed): number =>
      [...work.reads.keys()].reduce(
        (size, source) => size + (makers.get(source) === step ? source.size : 0),
        0,
      );
    // In a loop, each launch is paid for again and again, so even unrelated work shares one.
    const previous = body.repeats ? (steps.findLast(({ does }) => does.kind === "group") ?? []) : [];
    for (const step of [needs.toSorted((a, b) => handed(b) - handed(a)), siblings, previous].flat()) {
      const late = needs.filter((need) => need !== step && need.time >= step.time);
      const movable = ({ does, ready, canFail }: Timed): boolean =>
        does.kind === "group" && does.cost < work.cost && ready + 1e-6 < step.time && !canFail;
      if (step.does.kind !== "group" || !late.every(movable) || !step.does.accepts(work)) continue;
      if (profile && [work, ...step.does.works].filter(({ root }) => root.kind === "product").length > 1)
        continue;
      for (const need of late) need.time = (Math.max(need.ready, step.time - 1) + step.time) / 2;
      step.does.add(work);
      return step;
    }
    return undefined;
  }

  function place(root: Term): void {
    const work = workOf(root, roots, target);
    const reads = [...work.reads.keys(), ...(root.kind === "update" ? [root.base] : [])];
    const needs = precedents(work, reads);
    const step = isRegister(root)
      ? open(root, latest(needs))
      : (join(work, needs) ?? open(plannerOf(target)?.group(work) ?? new Group(work, target), ++clock));
    step.ready = Math.max(step.ready, latest(needs.filter((need) => need !== step)));
    makers.set(root, step);
    note(step, reads, root.length !== undefined);
  }

  function act(action: Action): void {
    const inner: Successions = new Map(
      action.kind === "loop"
        ? action.initial.map((_, at) => [action.body.results[at + 1], action.body.params[at + 1]])
        : [],
    );
    const bodies = bodiesOf(action).map((nested) => schedule(nested, inner, circumstances));
    // A check comes as soon as it can, so that it holds up neither a fusion nor an update in place.
    // A branch with no outputs is a check too, as a rule.
    const outputs = outputsOf(action);
    const isCheck = action.kind === "check" || (action.kind === "branch" && outputs.length === 0);
    const inputs = [...inputsOf(action), ...bodies.flatMap(outerReads)];
    const needs = [lastAction, ...inputs.map((input) => makers.get(input))].filter((it) => it !== undefined);
    const step = (lastAction = open(action, isCheck ? latest(needs) : ++clock, bodies));
    for (const made of [action, ...outputs]) makers.set(made, step);
    const canFail =
      bodies.length === 0 ||
      (action.kind === "loop" && target.interruptible === true) ||
      outputs.some(({ length }) => length) ||
      bodies.some((it) => it.steps.some((s) => s.canFail));
    note(step, inputs, canFail);
  }

  for (const item of body.items) {
    if (!isTerm(item)) act(item);
    else if (roots.has(item) && item.kind !== "constant" && item.size > 0) place(item);
  }
  return { body, steps: steps.sort((a, b) => a.time - b.time) };
}

/** What a body reads from the bodies around it. */
export function outerReads({ body, steps }: Schedule): Term[] {
  return [...steps.flatMap(({ reads }) => [...reads]), ...body.results].filter(({ home }) => home !== body);
}

function latest(steps: readonly Timed[]): number {
  return steps.reduce((last, { time }) => Math.max(last, time), 0);
}
