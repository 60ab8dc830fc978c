// What converted code asks in its hottest places: whether a trace is on, and whether an object may be a tensor.
// It finds the answers in globals, since the engine folds those into any function. A closure, or a loop that is
// compiled while it runs, would have to fetch a module's variable each time.

/** What the globals `weftSwitchOn` and `weftSwitchNow` hold during a trace. At other times they are undefined. */
interface On {
  /** Converted code of version 1 tests this. */
  readonly weftStaging: true;
  /** The converter's runtime, for a function that runs apart from its file. */
  operations?: object;
}

class Off {
  declare readonly operations: undefined;
}

const OFF = new Off();
const ON: On = { weftStaging: true };

/** Each settling makes the next trace discard some compiled code, so after these it waits for a quiet spell. */
const FREE_SETTLINGS = 32;
const QUIET_MILLISECONDS = 1000;

const realm = globalThis as { weftSwitch?: Switch; weftSwitchOn?: On; weftSwitchNow?: On };

const Overloaded = function (): void {};

/** A prologue tests one of those globals, or else `isInUse && mode.operations`. */
class Switch {
  /** A constant to the engine between traces. It is on the prototype, where it can change and be a constant again. */
  declare isInUse: boolean;
  /**
   * For a program that traces too often for that. The two modes differ in shape, not in a value. So in a function
   * that has never been staged, the test is one check of a shape, with no branch in the way of its caller's loops.
   */
  mode: On | Off = OFF;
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
    // An older copy of Weft provides no runtime, and its converted code tests the first of these.
    realm.weftSwitchOn = on ? ON : undefined;
    realm.weftSwitchNow = on && ON.operations ? ON : undefined;
    if (on && !this.isInUse) setInUse(true);
  }

  /** Prologues are not taken until there is a runtime for the staged bodies to call. */
  provide(operations: object): void {
    ON.operations ??= operations;
    if (this.weftStaging) realm.weftSwitchNow = ON;
  }

  /** Called when staging has ended. */
  settle(): void {
    const now = Date.now();
    if (this.#settlings++ < FREE_SETTLINGS || now - this.#lastEnd > QUIET_MILLISECONDS) rest();
    this.#lastEnd = now;
  }
}

/** What has been assigned twice is no constant to the engine, but what is made anew is. */
function setInUse(isInUse: boolean): void {
  Reflect.deleteProperty(Switch.prototype, "isInUse");
  Switch.prototype.isInUse = isInUse;
}

/** After this, and until the next trace, prologues compile to nothing. */
function rest(): void {
  setInUse(false);
  delete realm.weftSwitchNow;
  Object.defineProperty(realm, "weftSwitchNow", { value: undefined, configurable: true, writable: true });
}

function install(): Switch {
  const made = new Switch();
  Object.defineProperty(realm, "weftSwitch", { value: made, configurable: true });
  // Having changed once, this one is no constant, and no compiled code depends on it.
  Object.defineProperty(realm, "weftSwitchOn", { value: ON, configurable: true, writable: true });
  realm.weftSwitchOn = undefined;
  rest();
  return made;
}

/** A copy of Weft that knows only code of version 1 may have loaded first. Its switch is given what it lacks. */
function completed(found: Switch): Switch {
  if (Reflect.has(found, "provide")) return found;
  Object.defineProperty(realm, "weftSwitchNow", { get: () => realm.weftSwitchOn, configurable: true });
  found.provide = (operations): void => {
    const before = found.weftStaging;
    found.weftStaging = true;
    (found.mode as On).operations ??= operations;
    found.weftStaging = before;
  };
  return found;
}

export const staging = completed(realm.weftSwitch ?? install());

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
