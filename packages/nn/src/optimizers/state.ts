// An optimiser's variables. Each is made when it is first asked for, which may be in the middle of a trace,
// and has to outlive that trace. So it is made outside it, and whatever must happen at a certain call (taking
// a computed first value, or starting afresh) is left to the graph.
import { ArgumentError, formatType, sameType, type TensorType } from "@weft/core";
import { add, equal, full, isTensor, type Operand, variable, type Variable, where } from "@weft/tensor";
import { isTracing, isWeak, outsideTrace } from "@weft/tensor/internal";
import { read } from "../tracked.ts";

export interface Slot {
  readonly value: Variable;
  /** What it holds before its first use. */
  fill: number;
  /** Whether its shape or dtype may differ from its parameter's. */
  ownType: boolean;
  /** The generation in which it got its first value. */
  readonly startedIn: Variable;
  /** Whether graphs consult `startedIn`. If not, the slot starts at `fill` and counts as started. */
  startsInGraph: boolean;
  /** Whether the optimiser has asked for it. Until then, a slot that a checkpoint made has no known `fill`. */
  used: boolean;
}

function lasting({ dtype, shape }: TensorType, fill: number): Variable {
  return outsideTrace(() => variable(full(shape, fill, { dtype })));
}

const counter = (start: number): Variable => lasting({ dtype: "int32", shape: [] }, start);

/** Slots that are no rule's own. A rule's names have no hyphen. */
export const GRADIENT_SUM = "gradient-sum";
export const OWN_STEPS = "own-steps";

export class OptimizerState {
  /** `steps` counts the updates, and `pending` the gradients that wait for the next. */
  readonly counters = { steps: counter(0), pending: counter(0) };
  readonly slots = new Map<Variable, Map<string, Slot>>();
  /** A compiled function that makes an optimiser needs a new one at each call. This counts those calls. */
  readonly generation = counter(1);
  /** The parameters of the first update. For them `steps` is their own count, which spares each a counter. */
  founders: ReadonlySet<Variable> | undefined;
  readonly #madeInTrace = isTracing();

  constructor() {
    if (!this.#madeInTrace) return;
    this.generation.assign(add(this.generation, 1));
    for (const count of Object.values(this.counters)) count.assign(0);
  }

  /** A parameter's variable of this name, which starts as `initial`. A number fills `type`, or else the parameter's shape. */
  use(parameter: Variable, name: string, initial: Operand, type?: TensorType): Variable {
    const computed = isTensor(initial);
    const ownType = computed && !isWeak(initial) ? initial : type;
    const slot = this.slotFor(parameter, name, ownType ?? parameter, computed ? 0 : initial);
    slot.fill = computed ? 0 : initial;
    slot.ownType = ownType !== undefined;
    slot.used = true;
    slot.startsInGraph = computed || this.#madeInTrace;
    if (slot.startsInGraph) {
      slot.value.assign(where(equal(slot.startedIn, this.generation), slot.value, initial));
      slot.startedIn.assign(this.generation);
    }
    return slot.value;
  }

  /** Counts an update of a parameter that joined after the first. A founder has no count of its own. */
  countLateUpdate(parameter: Variable): Variable | undefined {
    if (read<OptimizerState, "founders">(this, "founders")?.has(parameter)) return undefined;
    const count = this.use(parameter, OWN_STEPS, 0, this.counters.steps);
    count.assign(add(count, 1));
    return count;
  }

  /** Works out the founders from the slots that a checkpoint had. A compiled step retraces if they are others. */
  restoreFounders(loaded: readonly { readonly parameter: Variable; readonly slot: string }[]): void {
    const founders = new Set(
      loaded.filter(({ slot }) => slot !== GRADIENT_SUM).map(({ parameter }) => parameter),
    );
    for (const { parameter, slot } of loaded) if (slot === OWN_STEPS) founders.delete(parameter);
    for (const founder of founders) this.slots.get(founder)?.delete(OWN_STEPS);
    const isSame =
      this.founders?.size === founders.size && [...this.founders].every((it) => founders.has(it));
    if (!isSame) this.founders = founders;
  }

  slotFor(parameter: Variable, name: string, type: TensorType, fill = 0): Slot {
    let named = this.slots.get(parameter);
    if (!named) this.slots.set(parameter, (named = new Map<string, Slot>()));
    let slot = named.get(name);
    if (!slot) {
      const [value, startedIn] = [lasting(type, fill), counter(0)];
      slot = { value, fill, ownType: false, startedIn, startsInGraph: false, used: false };
      named.set(name, slot);
    }
    if (sameType(slot.value, type)) return slot;
    throw new ArgumentError(
      `The optimiser's state "${name}" is ${formatType(slot.value)}, but is now asked for as ${formatType(type)}.`,
      { fix: "Give each kind of state a name of its own, and load only checkpoints of this optimiser." },
    );
  }

  /** Goes back to before the first step. Variables that a compiled function may hold stay the same objects. */
  reset(): void {
    for (const count of Object.values(this.counters)) count.assign(0);
    for (const named of this.slots.values()) {
      for (const [name, slot] of named) {
        if (!slot.used) named.delete(name);
        slot.value.assign(slot.fill);
        slot.startedIn.assign(0);
      }
    }
  }
}
