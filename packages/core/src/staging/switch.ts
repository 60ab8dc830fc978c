// What converted code asks in its hottest places: whether a trace is on, and whether an object may be a tensor.
// It finds the answers in two globals, since the engine folds those into any function. A closure, or a loop that is
// compiled while it runs, would have to fetch a module's variable each time.

interface Mode {
  readonly weftStaging: boolean | undefined;
}

class Off implements Mode {
  declare readonly weftStaging: undefined;
}

const OFF = new Off();
const ON: Mode = { weftStaging: true };

/** Each settling makes the next trace discard some compiled code, so after these it waits for a quiet spell. */
const FREE_SETTLINGS = 32;
const QUIET_MILLISECONDS = 1000;

const realm = globalThis as { weftSwitch?: Switch; weftSwitchOn?: Mode };

const Overloaded = function (): void {};

/** A converted function starts by testing `isInUse && mode.weftStaging`, and `factsOf` knows one by the last name. */
class Switch {
  /**
   * A constant to the engine, so that between traces the whole prologue compiles to nothing. It is on the prototype,
   * where it can change and be a constant again.
   */
  declare isInUse: boolean;
  /**
   * For a program that traces too often for that. The two modes differ in shape, not in a value. So in a function
   * that has never been staged, the test is one check of a shape, with no branch in the way of its caller's loops.
   */
  mode: Mode = OFF;
  #settlings = 0;
  #lastEnd = 0;

  /** The one ancestor of the classes with overloads, so that one walk up an object's prototypes rules out all. */
  readonly Overloaded = Overloaded;

  /** Whether a condition or `===` may mean something else for this value. A proxy sees no property being read. */
  readonly mayBeOverloaded = (value: unknown): boolean => {
    try {
      return value instanceof Overloaded;
    } catch {
      return false; // A revoked proxy.
    }
  };

  get weftStaging(): boolean {
    return this.mode === ON;
  }

  set weftStaging(on: boolean) {
    this.mode = on ? ON : OFF;
    realm.weftSwitchOn = on ? ON : undefined;
    if (on && !this.isInUse) setInUse(true);
  }

  /** Called when staging has ended. */
  settle(): void {
    const now = Date.now();
    if (this.#settlings++ < FREE_SETTLINGS || now - this.#lastEnd > QUIET_MILLISECONDS) setInUse(false);
    this.#lastEnd = now;
  }
}

/** A property that has been assigned twice is no constant to the engine, but one that is made anew is. */
function setInUse(isInUse: boolean): void {
  Reflect.deleteProperty(Switch.prototype, "isInUse");
  Switch.prototype.isInUse = isInUse;
}

function install(): Switch {
  const made = new Switch();
  setInUse(false);
  Object.defineProperties(realm, {
    weftSwitch: { value: made, configurable: true },
    weftSwitchOn: { value: ON, configurable: true, writable: true },
  });
  // Having changed once, it is no constant, and no compiled code depends on it.
  realm.weftSwitchOn = undefined;
  return made;
}

export const staging = realm.weftSwitch ?? install();

let depth = 0;

/** Runs `body` with converted functions using their staged bodies, or with `on` false, their ordinary ones. */
export function withStaging<Result>(on: boolean, body: () => Result): Result {
  const before = staging.weftStaging;
  if (on === before) return body();
  staging.weftStaging = on;
  depth++;
  try {
    return body();
  } finally {
    staging.weftStaging = before;
    if (--depth === 0 && !before) staging.settle();
  }
}
