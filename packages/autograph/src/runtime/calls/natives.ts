// Staged versions of native functions that would change state, or test a value, where the journal cannot see.
import {
  ABSENT,
  allow,
  ifNamed,
  isNamed,
  journal,
  listOf,
  OneSided,
  propertySlot,
  settle,
  Unsettled,
} from "@weft/core/internal";
import { requireThat } from "../control/assertions.ts";
import { arrayFrom, beforeAdvancing, isNativeIterator, iterableOf } from "../control/iteration.ts";
import { onEachSide, plainTruth } from "../control/conditions.ts";
import { isObject, isOverloaded, isSymbolic, overloadFor, plainIfKnown } from "../dispatch.ts";
import { binary } from "../operators.ts";
import { changeIrreversibly, refusal } from "../refusals.ts";
import { isStale, requireDistinguishable } from "../state/aliases.ts";
import { lengthOf } from "../state/arrays.ts";
import { isChosen, onEachCandidate } from "../state/choices.ts";
import { guardEntries, type Kind, MAP, readEntry, writeEntry } from "../state/collections.ts";
import { expose, isBuiltInData, isPlainData, requireKeysSettled } from "../state/exposure.ts";
import { guardPrototypes } from "../state/guard-all.ts";
import {
  deleteProperty,
  getProperty,
  hasOwnProperty,
  hasProperty,
  setProperty,
} from "../state/properties.ts";
import { concatenate } from "../text.ts";
import { ARRAY_METHODS } from "./array-methods.ts";
import { noteBinding } from "./bound.ts";
import { call, type CallSite, plainLength } from "./calls.ts";
import { mayBeUndefined, onEachDefault } from "./defaults.ts";
import { callForeign, journalingChanges, warnOfClock } from "./foreign.ts";
import { generate, LIST_METHODS } from "./list-methods.ts";
import { locking, testingLock } from "./locks.ts";
import { lookUp } from "./look-up.ts";

export type Callee = (...args: never[]) => unknown;

/** `native` makes the call as it is, with other arguments if given. */
export type StagedVersion<Self = unknown> = (
  self: Self,
  args: unknown[],
  native: (args?: unknown[]) => unknown,
  site: CallSite,
) => unknown;

let versions: Map<unknown, StagedVersion> | undefined;

/** Called before a converted file runs, since it may replace the natives, or the iterator of arrays. */
export function rememberNatives(): Map<unknown, StagedVersion> {
  return (versions ??= collectVersions());
}

export function stagedVersionOf(
  callee: Callee,
): ((self: unknown, args: unknown[], site: CallSite) => unknown) | undefined {
  const version = rememberNatives().get(callee);
  if (!version) return undefined;
  return (self, args, site) => {
    const invoke = (ready: unknown[]): unknown => Reflect.apply(callee, self, ready);
    return version(
      self,
      args,
      (others = args) => callForeign(callee, self, others, invoke, site.label),
      site,
    );
  };
}

function collectVersions(): Map<unknown, StagedVersion> {
  const all = new Map<unknown, StagedVersion>();
  const add = <Self>(owner: object, names: string, version: StagedVersion<Self>): void => {
    for (const name of names.split(" ")) all.set(Reflect.get(owner, name), version as StagedVersion);
  };
  /** With nothing to record, the native function is right as it is. */
  const addIfRecording: typeof add = (owner, names, version) =>
    add(owner, names, (self: never, args, native, site) =>
      journal.isRecording ? version(self, args, native, site) : native(),
    );
  for (const [name, version] of Object.entries(ARRAY_METHODS)) {
    const method = Reflect.get(Array.prototype, name) as unknown;
    const isChanging = /^(?:push|pop|shift|unshift|splice|fill|copyWithin|reverse|sort)$/.test(name);
    add(Array.prototype, name, (self, args, native, site) => {
      if (!Array.isArray(self)) return native();
      if (isChosen(self) && (isChanging || isStale(self))) {
        return onEachCandidate(self, (item) => call(method, item, args, site));
      }
      // These have defaults, for which an argument that may be undefined has to be told apart.
      if (/^(?:at|join|slice)$/.test(name) && args.some(mayBeUndefined))
        return onEachDefault(args, false, (known) => call(method, self, known, site));
      const isList =
        listOf(self) && Object.hasOwn(LIST_METHODS, name) && isSymbolic(plainIfKnown(lengthOf(self)));
      return isList && !(name === "slice" && args.length === 0)
        ? LIST_METHODS[name](self, args)
        : version(self, args, native, site);
    });
  }
  addIndirectCalls(add);
  addObjectFunctions(addIfRecording);
  addCollections(addIfRecording);
  addIrreversible(addIfRecording);
  addClocks(addIfRecording);
  if (isNamed("assert assert/strict node:assert node:assert/strict")) addAssertions(add);
  add(globalThis, "String", (_, args, native) =>
    args.length > 0 && (isSymbolic(args[0]) || Unsettled.is(args[0])) ? concatenate([args[0]]) : native(),
  );
  add(globalThis, "Array", (_, args, native) => native(args.length === 1 ? [plainLength(args[0])] : args));
  addTable(add, Array, ifNamed({ from: arrayFromAnything }));
  add(Array, "isArray", (_, args, native) =>
    Unsettled.is(args[0]) && args[0] instanceof OneSided
      ? onEachSide(args[0], (side) => call(Array.isArray, undefined, [side]))
      : Array.isArray(args[0]) || (overloaded("Array.isArray", args) ?? native()),
  );
  add(globalThis, "parseInt", (_, args, native) => overloaded("parseInt", args) ?? native());
  add(globalThis, "parseFloat", (_, args, native) => overloaded("parseFloat", args) ?? native());
  all.delete(undefined);
  return all;
}

const arrayFromAnything: StagedVersion = (self, [source, map, receiver], native) => {
  const counted = self === Array && map !== undefined ? symbolicLengthOf(source) : undefined;
  if (counted) return generate(counted, counted, (at) => call(map, receiver, [undefined, at]));
  const items = self === Array ? arrayFrom(source) : undefined;
  const isIterable = journal.isRecording && isObject(source) && Symbol.iterator in source;
  if (!items)
    return isIterable && !isBuiltInData(source) && !isNativeIterator(source)
      ? native([iterableOf(source), map, receiver])
      : native();
  if (map === undefined) return items;
  const visit = allow((item: unknown, at: unknown) => call(map, receiver, [item, at]));
  return call(Array.prototype.map, items, [visit]);
};

/** What the `math` overload of a symbolic first argument makes of a function, if anything. */
function overloaded(name: string, args: unknown[]): unknown {
  return isSymbolic(args[0]) ? overloadFor("math", args[0])?.(name, args) : undefined;
}

/** The number of items that `Array.from` finds in `{ length }`, if that is known only at run time. */
function symbolicLengthOf(source: unknown): unknown {
  if (!journal.isRecording || !isPlainData(source) || Reflect.ownKeys(source).map(String).join() !== "length")
    return undefined;
  if (Array.isArray(source) || !("value" in (Object.getOwnPropertyDescriptor(source, "length") ?? {})))
    return undefined;
  const length = plainIfKnown(settle(getProperty(source, "length")));
  return isSymbolic(length) ? call(Math.trunc, undefined, [length]) : undefined;
}

type Add = <Self>(owner: object, names: string, version: StagedVersion<Self>) => void;

function addIndirectCalls(add: Add): void {
  const listed = (args: unknown): unknown[] => Array.from(iterableOf(args));
  add(Function.prototype, "call", (self, args, native) =>
    typeof self === "function" ? call(self, args[0], args.slice(1)) : native(),
  );
  add(Function.prototype, "apply", (self, args, native) =>
    typeof self === "function" && journal.isRecording && Array.isArray(args[1])
      ? call(self, args[0], listed(args[1]))
      : native(),
  );
  const { bind } = Function.prototype;
  add(Function.prototype, "bind", (self, args) => {
    const result = Reflect.apply(bind, self, args) as unknown;
    noteBinding(result, self, args);
    return result;
  });
  add(Reflect, "apply", (_, args, native) =>
    journal.isRecording && Array.isArray(args[2]) ? call(args[0], args[1], listed(args[2])) : native(),
  );
}

/** Adds the entries of a table under their keys. A page has only those that it names. */
function addTable(add: Add, owner: object, table: Readonly<Record<string, StagedVersion>>): void {
  for (const [name, version] of Object.entries(table)) add(owner, name, version);
}

type Versions = Record<string, StagedVersion>;

const changingTarget: StagedVersion = (_, [target], native) =>
  isObject(target) && !isOverloaded(target) ? journalingChanges([target], native) : native();

const creating: StagedVersion = (_, __, native) => journal.created(native() as object);

const listing: StagedVersion = (_, [target], native) => {
  requireKeysSettled(target);
  return native();
};

const copying: StagedVersion = (_, __, native) => createdDeeply(native());

const matching: StagedVersion = (self, _, native) => {
  if (!(self instanceof RegExp) || !(self.global || self.sticky)) return native();
  // Where it goes on from is state, which the native method reads and writes by itself.
  const slot = propertySlot(self, "lastIndex");
  const before = slot.get();
  Number(journal.read(slot));
  const result = native();
  const after = slot.get();
  slot.set(before);
  journal.write(slot, after);
  return result;
};

const gettingPrototype: StagedVersion = (_, [target], native) => {
  if (isObject(target)) guardPrototypes(target);
  return native();
};

const OBJECT_FUNCTIONS = ifNamed<Versions>({
  assign(self, args, ...rest) {
    for (const source of args.slice(1)) requireKeysSettled(source);
    return changingTarget(self, args, ...rest);
  },
  keys: listing,
  values: listing,
  getOwnPropertyNames: listing,
  defineProperty: changingTarget,
  defineProperties: changingTarget,
  hasOwn: (_, [target, key], native) => (isObject(target) ? hasOwnProperty(target, key) : native()),
  create: creating,
  fromEntries: creating,
  entries: (...given) =>
    journal.created((listing(...given) as object[]).map((entry) => journal.created(entry))),
  is(_, args, native) {
    if (!args.some(isSymbolic)) requireDistinguishable(args[0], args[1]);
    if (args[0] === args[1] || !args.some(isSymbolic)) return native();
    throw refusal("Object.is cannot compare a value that is known only at run time.", "Use ===.");
  },
  freeze: locking(Object.isFrozen),
  seal: locking(Object.isSealed),
  isFrozen: testingLock,
  isSealed: testingLock,
});

const REFLECT_FUNCTIONS = ifNamed<Versions>({
  defineProperty: changingTarget,
  get: (_, args, native) => (args.length === 2 ? getProperty(args[0], args[1]) : native()),
  ownKeys: listing,
  has: (_, [target, key]) => hasProperty(key, target),
  deleteProperty: (_, [target, key]) => deleteProperty(target, key),
  set(_, args, native) {
    if (args.length !== 3 || !isObject(args[0]) || Object.isFrozen(args[0])) return native();
    setProperty(args[0], args[1], args[2]);
    return true;
  },
});

/** `Object` and `Reflect` both have these. */
const SHARED_FUNCTIONS = ifNamed<Versions>({
  preventExtensions: locking((target) => !Object.isExtensible(target)),
  isExtensible: testingLock,
  setPrototypeOf: locking(() => false, "Setting the prototype of an object"),
  getPrototypeOf: gettingPrototype,
});

const JSON_FUNCTIONS = ifNamed<Versions>({
  stringify(_, args, native) {
    const subject = expose(args[0], { settles: false, entersInstances: true }) && journal.tracer?.subject;
    return overloadFor("math", subject)?.("JSON.stringify", args) ?? native();
  },
  parse: (self, args, ...rest) => overloaded("JSON.parse", args) ?? copying(self, args, ...rest),
});

function addObjectFunctions(add: Add): void {
  addTable(add, Object, { ...OBJECT_FUNCTIONS, ...SHARED_FUNCTIONS });
  addTable(add, Reflect, { ...REFLECT_FUNCTIONS, ...SHARED_FUNCTIONS });
  addTable(add, JSON, JSON_FUNCTIONS);
  addTable(add, RegExp.prototype, ifNamed({ exec: matching, test: matching }));
  add(Object.prototype, "hasOwnProperty", (self, [key], native) =>
    isObject(self) ? hasOwnProperty(self, key) : native(),
  );
  add(globalThis, "structuredClone", copying);
}

function createdDeeply(value: unknown): unknown {
  if (!isObject(value) || journal.hasSeen(value)) return value;
  journal.created(value);
  if (isPlainData(value)) Object.values(value).forEach(createdDeeply);
  return value;
}

function addCollections(add: Add): void {
  const kinds: Kind[] = [
    MAP,
    { name: "Set", natives: Set.prototype },
    { name: "WeakMap", natives: WeakMap.prototype as never },
    { name: "WeakSet", natives: WeakSet.prototype as never },
  ];
  for (const kind of kinds) {
    const { natives } = kind;
    add(natives, "has", (self: object, [key]) => lookUp(kind, self, key, (value) => value !== ABSENT));
    add(natives, "get", (self: object, [key]) =>
      lookUp(kind, self, key, (value) => (value === ABSENT ? undefined : value)),
    );
    add(natives, "set add", (self: object, [key, value]) => {
      writeEntry(kind, self, key, "get" in natives ? value : true);
      return self;
    });
    add(natives, "delete", (self: object, [key]) => {
      const had = readEntry(kind, self, key) !== ABSENT;
      if (had) writeEntry(kind, self, key, ABSENT);
      return had;
    });
    add(natives, "clear", (self: Set<unknown>) => {
      for (const key of [...guardEntries(self).keys()]) writeEntry(kind, self, key, ABSENT);
    });
  }
}

function addIrreversible(add: Add): void {
  const iterators = [
    [].values(),
    new Map().keys(),
    new Set().keys(),
    ""[Symbol.iterator](),
    "".matchAll(/./g),
  ];
  const generator = (Object.getPrototypeOf(function* () {}) as { prototype: object }).prototype;
  for (const prototype of [generator, ...iterators.map((one) => Object.getPrototypeOf(one) as object)]) {
    add(prototype, "next return throw", (self: object, _, native) => {
      beforeAdvancing(self);
      return createdShallowly(native());
    });
  }
  const changing =
    (what: string): StagedVersion<object> =>
    (self, _, native) => {
      changeIrreversibly(
        what,
        self,
        "Use a plain array or a variable, or do it outside the compiled function.",
      );
      return native();
    };
  const typed = Object.getPrototypeOf(Int8Array.prototype) as object;
  add(typed, "copyWithin fill reverse set sort", changing("Changing a typed array with a method"));
  add(typed, "every filter find findIndex findLast findLastIndex some", (_, [test, self], native) =>
    typeof test === "function"
      ? native([(...args: unknown[]) => plainTruth(call(test, self, args), "a typed array's method")])
      : native(),
  );
  const setters = (prototype: object): string =>
    Object.getOwnPropertyNames(prototype)
      .filter((name) => name.startsWith("set"))
      .join(" ");
  add(DataView.prototype, setters(DataView.prototype), changing("Changing a DataView"));
  add(Date.prototype, setters(Date.prototype), changing("Changing a Date"));
}

function addClocks(add: Add): void {
  const reading: StagedVersion = (_, __, native, { label = "now" }) => {
    warnOfClock(`${label}()`);
    return native();
  };
  const host = globalThis as { performance?: object; process?: Partial<NodeJS.Process> };
  add(globalThis, "Date", reading);
  add(Date, "now", reading);
  add(host.performance ?? {}, "now", reading);
  add(host.process ?? {}, "hrtime uptime", reading);
  add(host.process?.hrtime ?? {}, "bigint", reading);
}

function createdShallowly(value: unknown): unknown {
  return isObject(value) ? journal.created(value) : value;
}

/** Node's own assertions, where there is Node. */
function addAssertions(add: Add): void {
  const node = (globalThis as { process?: NodeJS.Process }).process?.getBuiltinModule?.("node:assert");
  if (!node) return;
  const check = (condition: unknown, message: unknown, operator: string): void =>
    requireThat(condition, message, (text) => new node.AssertionError({ message: text, operator }));
  const ok: StagedVersion = (_, [condition, message], native) =>
    isObject(condition) ? check(condition, message, "==") : native();
  add({ node, strict: node.strict, ok: node.ok }, "node strict ok", ok);
  const operators = { equal: "==", notEqual: "!=", strictEqual: "===", notStrictEqual: "!==" } as const;
  for (const [name, operator] of Object.entries(operators)) {
    add(node, name, (_, [a, b, message], native) =>
      isOverloaded(a) || isOverloaded(b) ? check(binary(operator, a, b), message, name) : native(),
    );
  }
}
