// Variables that are assigned to. They stay JavaScript's own, and the journal reaches them through two closures.
import { journal, type Slot, type Tracer } from "@weft/core/internal";

type Getter = () => unknown;
type Setter = (value: unknown) => void;

export interface Variable {
  /** The one slot of this variable, which is needed only while the journal records. */
  readonly slot: Slot;
  get: Getter;
  set: Setter;
}

/** A variable that a staged body declares. */
export class Local implements Slot, Variable {
  readonly name: string;
  readonly born = journal.now;
  readonly get: Getter;
  readonly set: Setter;

  constructor(name: string, get: Getter, set: Setter) {
    this.name = name;
    this.get = get;
    this.set = set;
  }

  get slot(): Slot {
    return this;
  }
}

const MARK = Object.freeze({});

/** Whether `get` reads the variable of this slot. Closures do not show what they capture, so this tries it. */
export function isSeenThrough(slot: Slot, get: Getter): boolean {
  const value = slot.get();
  if (!Object.is(value, get())) return false;
  slot.set(MARK);
  const isSame = get() === MARK;
  slot.set(value);
  return isSame;
}

/** The slots of captured variables that each trace has met. An import may be one of them by another name. */
const met = new WeakMap<Tracer, Set<Slot>>();

/** The slots that each trace has made for what the text of an `eval` assigns to. */
const evaluated = new WeakMap<Tracer, Slot[]>();

function evaluatedSlot(name: string, get: Getter): Slot | undefined {
  const slots = journal.tracer && evaluated.get(journal.tracer);
  return slots?.find((slot) => slot.name === name && isSeenThrough(slot, get));
}

/** This slot, unless the text of an `eval` has already made one for its variable. */
export function sharedSlot(slot: Slot & { name: string }): Slot {
  const { tracer } = journal;
  const known = evaluatedSlot(slot.name, slot.get);
  if (!known && tracer) evaluated.set(tracer, [...(evaluated.get(tracer) ?? []), slot]);
  return known ?? slot;
}

/** One declaration in host code. Each run of its scope makes another variable, with a slot of its own. */
export class Declaration {
  #slots: WeakRef<Slot>[] = [];
  #readOnly: Slot | undefined;

  slotFor(name: string, get: Getter, set: Setter | undefined): Slot {
    const { tracer } = journal;
    const others = (tracer && met.get(tracer)) ?? new Set<Slot>();
    if (!set || this === UNKNOWN) {
      const exported = [...others].find((slot) => isSeenThrough(slot, get));
      if (exported) return exported;
      if (!set) return (this.#readOnly ??= { name, get, set() {} });
      return sharedSlot({ name, get, set });
    }
    let slot =
      evaluatedSlot(name, get) ??
      this.#slots.map((known) => known.deref()).find((known) => known && isSeenThrough(known, get));
    if (!slot) {
      slot = { name, get, set };
      this.#slots = [...this.#slots.filter((known) => known.deref()), new WeakRef(slot)];
    }
    if (tracer) met.set(tracer, others.add(slot));
    return slot;
  }
}

/** Stands for the declaration of an outside variable that the text of an `eval` assigns to. */
export const UNKNOWN = new Declaration();

/** A variable from outside the staged body. Without a setter, it is an import or a global. */
export class Captured implements Variable {
  readonly get: Getter;
  readonly #set: Setter | undefined;
  readonly #name: string;
  readonly #declaration: Declaration;
  #slot: Slot | undefined;

  constructor(declaration: Declaration, name: string, get: Getter, set?: Setter) {
    this.#declaration = declaration;
    this.#name = name;
    this.get = get;
    this.#set = set;
  }

  get slot(): Slot {
    if (!this.#set) return this.#declaration.slotFor(this.#name, this.get, undefined);
    return (this.#slot ??= this.#declaration.slotFor(this.#name, this.get, this.#set));
  }

  set(value: unknown): void {
    this.#set?.(value);
  }
}

function slotOf(variable: Variable | Slot): Slot {
  return "slot" in variable ? variable.slot : variable;
}

export function readVariable(variable: Variable | Slot): unknown {
  return journal.tracer ? journal.read(slotOf(variable)) : variable.get();
}

export function writeVariable<Value>(variable: Variable | Slot, value: Value): Value {
  if (journal.isRecording) journal.write(slotOf(variable), value);
  else variable.set(value);
  return value;
}
