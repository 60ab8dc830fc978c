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

/**
 * A converted function starts by testing `weftSwitch.mode.weftStaging`, and `factsOf` knows one by that name. The
 * two modes differ in shape, not in a value. So in a function that has never been staged, an optimising compiler
 * turns the test into one check of a shape, and leaves no branch to get in the way of its caller's loops.
 */
class Switch {
  mode: Mode = OFF;
  /**
   * The next test, which only a function that has been staged gets to. Between traces it is a constant, so the
   * staged body compiles to nothing there too. It is on the prototype, where it can become a constant again.
   */
  declare isInUse: boolean;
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
    if (on && !this.isInUse) Switch.prototype.isInUse = true;
  }

  /** Called when staging has ended. */
  settle(): void {
    const now = Date.now();
    if (this.#settlings++ < FREE_SETTLINGS || now - this.#lastEnd > QUIET_MILLISECONDS) {
      Reflect.deleteProperty(Switch.prototype, "isInUse");
      Switch.prototype.isInUse = false;
    }
    this.#lastEnd = now;
  }
}

function install(): Switch {
  const made = new Switch();
  Switch.prototype.isInUse = false;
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
