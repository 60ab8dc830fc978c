// Puts a body's roots into groups, and those in order. A root joins the group of the last thing that it
// needs, or else one that reads the same memory; scalars run as early as they can, so as to be in nobody's way.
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
import { Group } from "./group.ts";
import { type Work, workOf } from "./work.ts";

export interface Step {
  /** A term is a scalar of the main body. */
  readonly does: Group | Action | Term;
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
  /** Whole for groups and actions. A scalar comes half a tick after what it needs. */
  readonly time: number;
}

export function schedule(
  body: Body,
  roots: ReadonlySet<Term>,
  target: Target,
  successions: Successions,
): Schedule {
  const steps: Timed[] = [];
  const makers = new Map<Term | Action, Timed>();
  const lastReaders = new Map<Term, Timed>();
  let [clock, lastFailure] = [0, 0];

  const open = (does: Step["does"], time: number, bodies: readonly Schedule[] = []): Timed => {
    const step = { does, time, bodies, reads: new Set<Term>(), canFail: false };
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
    if (canFail) lastFailure = Math.max(lastFailure, step.time);
  };

  function groupFor(work: Work, needs: readonly Timed[]): Timed | undefined {
    let earliest = needs.reduce((latest, { time }) => Math.max(latest, time), 0);
    const predecessor = successions.get(work.root);
    // Wait for whatever still reads the memory that the root will take. A donation must also outlast failures.
    if (predecessor) {
      earliest = Math.max(
        earliest,
        lastReaders.get(predecessor)?.time ?? 0,
        body.parent ? 0 : lastFailure + 0.5,
      );
    }
    const alongside = [...work.reads].filter(([source, { aligned }]) => aligned && !isScalar(source));
    const siblings = alongside.map(([source]) => lastReaders.get(source));
    return [...needs, ...siblings].find(
      (step) => step && step.time >= earliest && step.does.kind === "group" && step.does.accepts(work),
    );
  }

  function place(root: Term): void {
    const work = workOf(root, roots, target);
    const reads = [...work.reads.keys(), ...(root.kind === "update" ? [root.base] : [])];
    const needs = [...reads, ...work.guards].flatMap((need) => makers.get(need) ?? []);
    let step: Timed | undefined;
    if (isRegister(root)) {
      step = open(root, Math.floor(Math.max(0, ...needs.map(({ time }) => time))) + 0.5);
    } else {
      step = groupFor(work, needs);
      if (step?.does.kind === "group") step.does.add(work);
      step ??= open(new Group(work, target), ++clock);
    }
    makers.set(root, step);
    note(step, reads, root.length !== undefined);
  }

  function act(action: Action): void {
    const inner: Successions = new Map(
      action.kind === "loop"
        ? action.initial.map((_, at) => [action.body.results[at + 1], action.body.params[at + 1]])
        : [],
    );
    const bodies = bodiesOf(action).map((nested) => schedule(nested, roots, target, inner));
    const step = open(action, ++clock, bodies);
    const outputs = outputsOf(action);
    for (const made of [action, ...outputs]) makers.set(made, step);
    const canFail =
      bodies.length === 0 ||
      outputs.some(({ length }) => length) ||
      bodies.some((it) => it.steps.some((s) => s.canFail));
    note(step, [...inputsOf(action), ...bodies.flatMap(outerReads)], canFail);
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
