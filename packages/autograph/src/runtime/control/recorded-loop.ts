// Records a loop as one loop. The body is traced again and again: each pass shows which state it changes, which
// is then carried, until a pass changes nothing new and the overload finds the types stable.
import {
  type Carried,
  cursor,
  journal,
  type Leaf,
  type Loop,
  type Slot,
  Unmergeable,
  UNUSED,
} from "@weft/core/internal";
import { requiredOverload } from "../dispatch.ts";
import { refusal } from "../refusals.ts";
import { Box, store, valueIn, viewAfter } from "../state/changes.ts";
import {
  CURRENT,
  findPart,
  flatten,
  type Layout,
  NO_LAYOUT,
  rebuild,
  type View,
  widen,
} from "../state/layout.ts";
import { truth } from "./conditions.ts";
import type { Driver, Steps } from "./drivers.ts";
import { type Ending, type Exit, type Flow, JUMP, requireShallow, type Target } from "./flow.ts";

const MAX_PASSES = 40;

/** The slots that a loop carries, and how each comes apart. */
class LoopState {
  readonly layouts = new Map<Slot, Layout>();
  /** Jumps out of the loop. They end it, so its body never reads them. */
  readonly exits = new Map<Target, { when: Slot; value: Slot }>();
  #samples: readonly Leaf[] = [];
  /** The objects of unknown age that earlier passes changed. */
  readonly #met = new Set<object>();
  #hadStrangers = false;

  plan(): Carried[] {
    const names = [...this.layouts].flatMap(([{ name }, layout]) =>
      flatten(layout, UNUSED, CURRENT).map(() => name),
    );
    return this.leaves(CURRENT).map((initial, at) => ({
      name: names[at],
      initial,
      sample: this.#samples[at],
    }));
  }

  leaves(view: View): Leaf[] {
    return [...this.layouts].flatMap(([slot, layout]) => flatten(layout, valueIn(view, slot), view));
  }

  assign(values: readonly unknown[], { withExits }: { withExits: boolean }): void {
    const exits = new Set([...this.exits.values()].flatMap(({ when, value }) => [when, value]));
    const leaves = [...values];
    for (const [slot, layout] of this.layouts) {
      const value = rebuild(slot.name, layout, leaves);
      if (withExits || !exits.has(slot)) store(slot, value);
    }
  }

  /** Takes in what a pass changed, and says whether that calls for another. */
  grow(changes: Map<Slot, unknown>, { exits }: Ending, view: View): boolean {
    for (const [target, exit] of exits) {
      const slots = this.exits.get(target) ?? {
        when: new Box(JUMP, false),
        value: new Box("the result", UNUSED),
      };
      this.exits.set(target, slots);
      changes.set(slots.when, exit.when).set(slots.value, exit.value);
    }
    let hasGrown = false;
    const strangers = new Set<object>();
    for (const slot of changes.keys()) {
      if (this.#isStranger(slot)) {
        strangers.add(slot.owner as object);
        continue;
      }
      const initial = valueIn(CURRENT, slot);
      const start: Layout = initial === UNUSED ? NO_LAYOUT : { kind: "same", value: initial, view: CURRENT };
      const before = this.layouts.get(slot) ?? start;
      const after = widen(slot.name, before, valueIn(view, slot), view);
      if (after !== before) this.layouts.set(slot, after);
      hasGrown ||= after !== before;
    }
    const isFirstPass = this.#met.size === 0;
    for (const slot of changes.keys()) this.#met.add(slot.owner ?? slot);
    // An object that foreign code makes anew in each pass is the body's own. One that comes back is state.
    const mustConfirm = strangers.size > 0 && (hasGrown || isFirstPass || !this.#hadStrangers);
    this.#hadStrangers = strangers.size > 0 && !hasGrown;
    this.#samples = this.leaves(view);
    return hasGrown || mustConfirm;
  }

  #isStranger({ owner }: Slot): boolean {
    return owner !== undefined && !journal.hasSeen(owner) && !this.#met.has(owner);
  }
}

export interface Recorded {
  /** Whether some state could not be carried, or became a run-time list. */
  readonly hasConflict: boolean;
  readonly hasList: boolean;
  /** Whether the number of iterations is known now. */
  readonly isCounted: boolean;
}

export interface LoopToRecord {
  readonly flow: Flow;
  readonly driver: Driver;
  readonly subject: unknown;
  readonly go: unknown;
  readonly breakTarget: Target;
  /** One iteration and the test after it. It gives that test's truth, unless the path is over. */
  iterate(iteration: unknown): Steps<unknown>;
  /** How many objects have become ambiguous so far. A pass that adds one may have read it too early. */
  staleCount(): number;
}

export function* recordLoop(request: LoopToRecord): Steps<Recorded> {
  const { flow, driver, subject, go, breakTarget } = request;
  const site = cursor.site;
  const state = new LoopState();
  const planned = driver.remaining();
  const start = (): Loop =>
    requiredOverload("loop", subject)(subject, { go, carried: state.plan(), over: driver.over });
  let loop = start();
  let isConfirming = false;
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    requireShallow();
    const depth = flow.depth;
    const staleBefore = request.staleCount();
    const { iteration, values } = loop.begin();
    const layer = journal.open({ isConditional: true });
    let isOpen = true;
    try {
      state.assign(values, { withExits: false });
      const goesOn = new Box(JUMP, false);
      const test = yield* request.iterate(iteration);
      if (!flow.ending.isOver) journal.write(goesOn, test);
      flow.closeTo(depth);
      flow.recordThrow(subject);
      cursor.site = site;
      const ending = flow.takeEnding();
      const next = ending.thrown ? false : truth(goesOn.get());
      const changes = journal.undo(layer);
      const view = viewAfter(changes, layer.start);
      const exits = new Map([...ending.exits].filter(([target]) => target !== breakTarget));
      const hasGrown = state.grow(changes, { ...ending, exits }, view);
      const mustConfirm: boolean = !isConfirming && request.staleCount() > staleBefore;
      isConfirming ||= mustConfirm;
      if (hasGrown || mustConfirm) {
        isOpen = false;
        loop.abandon();
        loop = start();
        continue;
      }
      const isCounted = ending.exits.size === 0 && !ending.isOver && go === true && driver.keepsBound();
      const leaves = state.leaves(view);
      isOpen = false;
      const finals = loop.end({ go: next, next: leaves, trips: isCounted ? planned : undefined });
      if (!finals) continue;
      // What every iteration sets to the same plain value has that value after at least one of them.
      const isKnown = (leaf: Leaf): boolean => go === true && typeof leaf !== "object" && leaf !== UNUSED;
      state.assign(
        finals.map((final, at) => (isKnown(leaves[at]) ? leaves[at] : final)),
        { withExits: true },
      );
      const isEndless = go === true && test === true && !ending.exits.has(breakTarget);
      leaveThrough(flow, state, isEndless);
      const layouts = [...state.layouts.values()];
      return {
        hasConflict:
          finals.some((final) => final instanceof Unmergeable) ||
          layouts.some((one) => findPart(one, "conflict")),
        hasList: layouts.some((layout) => findPart(layout, "list")),
        isCounted: isCounted && planned !== undefined,
      };
    } finally {
      if (isOpen) {
        flow.abandonTo(depth);
        if (journal.layers.includes(layer)) journal.undo(layer);
        loop.abandon();
      }
    }
  }
  throw refusal(
    "The state of this loop takes a new form at every iteration.",
    "Keep the same variables, objects and shapes from one iteration to the next.",
  );
}

/** Turns the jumps that the loop carried out into the flow's ending. */
function leaveThrough(flow: Flow, state: LoopState, isEndless: boolean): void {
  const exits = new Map<Target, Exit>();
  for (const [target, slots] of state.exits) {
    const when = slots.when.get();
    if (when !== false) exits.set(target, { when, value: slots.value.get() });
  }
  const isOver = (isEndless && exits.size > 0) || [...exits.values()].some(({ when }) => when === true);
  if (isOver && exits.size === 1) exits.forEach(({ value }, target) => flow.jump(target, value));
  else flow.ending = { exits, isOver };
}
