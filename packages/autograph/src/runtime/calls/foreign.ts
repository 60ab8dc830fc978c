// A call of a function that the converter never saw: a native one, a dependency's, or Weft's own.
import {
  ABSENT,
  allow,
  branchesUnseen,
  container,
  contentsSlot,
  cursor,
  factsOf,
  formatSite,
  isAllowed,
  journal,
  listOf,
  Logger,
  OneSided,
  propertySlot,
  Text,
  Unsettled,
} from "@weft/core/internal";
import { overloadedGlobal } from "../../builtins/globals.ts";
import { namesEnteredBy } from "../control/frame.ts";
import { beforeAdvancing, isNativeIterator, itemsOfSequence } from "../control/iteration.ts";
import { isObject, isOverloaded, isSymbolic } from "../dispatch.ts";
import { refusal } from "../refusals.ts";
import { beforeChanging } from "../state/aliases.ts";
import { expose, exposeShallowly, isBuiltInData, isPlainData } from "../state/exposure.ts";
import { callUnknownBound, isBound } from "./bound.ts";
import { call } from "./calls.ts";
import { onEachDefault } from "./defaults.ts";
import type { Callee } from "./natives.ts";

/** Give the imports of converted files from allowed modules. They may not be initialised when those load. */
export const allowedImports: (() => unknown)[] = [];

function isVouchedFor(callee: Callee, self: unknown): boolean {
  for (const imported of allowedImports.splice(0)) {
    try {
      const value = imported();
      if (typeof value === "function" || isObject(value)) allow(value);
    } catch {
      allowedImports.push(imported);
    }
  }
  return isAllowed(callee) || isOverloaded(self) || (typeof self === "function" && isAllowed(self));
}

export function callForeign(
  callee: Callee,
  self: unknown,
  args: unknown[],
  invoke: (args: unknown[]) => unknown,
  label = callee.name,
): unknown {
  const isNative = factsOf(callee).kind === "native";
  // A bound function shows no source, and its target may well be converted.
  if (isNative && journal.isRecording && isBound(callee)) {
    const takesSymbolic = args.map((arg) => expose(arg, { settles: false })).includes(true);
    const run = (): unknown =>
      onEachDefault(args, true, (ready) => callUnknownBound(callee, () => invoke(ready)));
    if (!takesSymbolic || !journal.tracer?.refusesBlindResults) return run();
    const { result, names } = namesEnteredBy(run);
    if (names.size === 0 && isBlind(result)) throw blindResult(label);
    return result;
  }
  if (!journal.isRecording) return invoke(args.some(needsPreparing) ? args.map(prepare(isNative)) : args);
  const takesOneSided = journal.tracer?.takesOneSided?.(callee) ?? false;
  const ready = args.map((arg) => (takesOneSided && arg instanceof OneSided ? arg : prepare(isNative)(arg)));
  const isTrusted = isNative || isVouchedFor(callee, self);
  if (!isTrusted) for (const layer of journal.layers) layer.callsUnseenCode = true;
  let hasSymbolic = false;
  for (const arg of ready) {
    // Weft's own classes report what they read of their instances.
    const isData = !isObject(arg) || isOverloaded(arg) || isPlainData(arg) || isBuiltInData(arg);
    if (isData || isNative || !isTrusted)
      hasSymbolic = expose(arg, { settles: !isNative && !takesOneSided }) || hasSymbolic;
    if (isNativeIterator(arg)) beforeAdvancing(arg);
  }
  if (isNative && isObject(self) && isBuiltInData(self)) exposeShallowly(self);
  if (hasSymbolic && !isTrusted && branchesUnseen(callee)) warnOfBranch(callee.name || label);
  const refusesBlind =
    journal.tracer?.refusesBlindResults &&
    (isNative || !isTrusted) &&
    (hasSymbolic || args.some(needsPreparing));
  let result: unknown;
  try {
    result = isTrusted ? invoke(ready) : journalingChanges(ready.filter(isPlainData), () => invoke(ready));
  } catch (error) {
    const isRejection = error instanceof TypeError || error instanceof DOMException;
    if (refusesBlind && isRejection && !journal.hasSeen(error)) throw blindResult(label, error);
    throw hasSymbolic && !isNative ? asRefusal(error, label) : error;
  }
  if (refusesBlind && !isTrusted && isBlind(result)) throw blindResult(label);
  if (viewsOutsideMemory(result, [self, ...ready])) return result;
  if (isObject(result) && result !== self && !ready.includes(result)) noteResult(result, isNative);
  return result;
}

/** Whether it is data with nothing symbolic in it, and so cannot depend on what a run will compute. */
function isBlind(result: unknown): boolean {
  if (isObject(result))
    return isPlainData(result) && !expose(result, { settles: false, entersInstances: true });
  return result !== undefined && typeof result !== "function";
}

function blindResult(label: string, cause?: unknown): Error {
  const error = refusal(
    `${label} is not converted, and cannot see a value that is known only at run time.`,
    "Call it where the value is known, such as in a component. If it never looks at the value, wrap it in doNotConvert().",
  );
  return Object.assign(error, cause === undefined ? {} : { cause });
}

/**
 * A library that rejects a symbolic value might have taken the plain one, so the graph must not throw its error. As a
 * refusal, it makes a loop unroll, or `jit` trace again with plain numbers.
 */
function asRefusal(error: unknown, label: string): unknown {
  const isLibrarys = error instanceof Error && error.constructor === Error && !journal.hasSeen(error);
  if (!isLibrarys || !journal.layers.some((layer) => layer.isConditional)) return error;
  const problem = `${label} failed on a value that is known only at run time: ${error.message}`;
  return Object.assign(refusal(problem, "Give it a plain value."), { cause: error });
}

/** Whether it is a new typed array over older memory, so that writing to it changes outside state. */
export function viewsOutsideMemory(made: unknown, sources: readonly unknown[]): boolean {
  if (!ArrayBuffer.isView(made)) return false;
  return sources.some(
    (source) =>
      isObject(source) &&
      journal.isOutside(source) &&
      (ArrayBuffer.isView(source) ? source.buffer : source) === made.buffer,
  );
}

function needsPreparing(value: unknown): boolean {
  return Unsettled.is(value) || listOf(value) !== undefined;
}

function prepare(isNative: boolean): (value: unknown) => unknown {
  return (value) => {
    if (Unsettled.is(value))
      return value instanceof Text && !isNative ? value : prepare(isNative)(value.settle());
    if (typeof value === "function" && isNative && overloadedGlobal(value)) {
      return (...args: unknown[]) => call(value, undefined, args);
    }
    const list = listOf(value);
    return !list ? value : isNative ? itemsOfSequence(list) : list;
  };
}

/** A call whose result is dropped is made for its effect, which a compiled function cannot repeat. */
export function warnIfEffectIsLost(callee: Callee, self: unknown, label = callee.name): void {
  if (!journal.tracer || factsOf(callee).kind !== "foreign" || isVouchedFor(callee, self)) return;
  const where = cursor.site ? `\n  at ${formatSite(cursor.site)}` : "";
  container
    .resolve(Logger)
    .warnOnce(
      `effect of ${label}`,
      `${label} is not converted, so it runs only while the function is traced, and not at each call.${where}\n` +
        "Call it outside the compiled function. If that is what you want, wrap it in doNotConvert().",
    );
}

export function warnOfClock(source: string): void {
  // Only a tracer that keeps its traces asks what cannot be repeated. An eager `grad` runs the function every time.
  if (!journal.tracer?.cannotRepeat) return;
  const where = cursor.site ? `\n  at ${formatSite(cursor.site)}` : "";
  const message =
    `${source} reads the clock only while the function is traced, so every call gets the same time.${where}\n` +
    "Read it outside the compiled function, and pass it as an argument.";
  container.resolve(Logger).warnOnce(message, message);
}

function warnOfBranch(name: string): void {
  const where = cursor.site ? `\n  at ${formatSite(cursor.site)}` : "";
  container
    .resolve(Logger)
    .warnOnce(
      `unconverted ${name}`,
      `${name} is not converted, has a branch in it, and is given a symbolic value. If it tests that value, ` +
        `it takes the same side at every call.${where}\nIf it does not, wrap it in doNotConvert(), or add its ` +
        "module to the converter's allowlist.",
    );
}

/** Runs code that may change these objects in place, and then makes the same changes through the journal. */
export function journalingChanges<Result>(objects: readonly object[], run: () => Result): Result {
  const before = objects.map((object) => [object, dataOf(object)] as const);
  const result = run();
  for (const [object, old] of before) {
    const now = dataOf(object);
    const changed = [...new Set([...old.keys(), ...now.keys()])].filter(
      (key) => old.has(key) !== now.has(key) || !Object.is(old.get(key), now.get(key)),
    );
    if (changed.length === 0) continue;
    beforeChanging(object);
    const write = (values: typeof now, how: "set" | "write"): void => {
      for (const key of changed) {
        const slot = propertySlot(object, key);
        const value = values.has(key) ? values.get(key) : ABSENT;
        if (how === "set") slot.set(value);
        else journal.write(slot, value);
      }
    };
    const items = Array.isArray(object) ? contentsSlot(object).get() : undefined;
    write(old, "set");
    if (Array.isArray(object)) {
      journal.edit(object);
      contentsSlot(object).set(items);
    } else write(now, "write");
  }
  return result;
}

function dataOf(object: object): Map<PropertyKey, unknown> {
  const data = new Map<PropertyKey, unknown>();
  for (const key of Reflect.ownKeys(object)) {
    const property = Object.getOwnPropertyDescriptor(object, key);
    if (property?.writable) data.set(key, property.value);
  }
  return data;
}

/**
 * Marks what a foreign call has just made. Natives that return an existing object have staged versions. For
 * other functions, only a symbolic value inside proves it, and what is not proved stays outside state.
 */
function noteResult(result: object, isNative: boolean, depth = 0): boolean {
  if (isOverloaded(result)) return isSymbolic(result);
  if (journal.hasSeen(result) || depth > 32) return false;
  const isMade = isNative && (isBuiltInData(result) || isNativeIterator(result));
  let holdsSymbolic = false;
  if (!isNative && (result instanceof Map || isPlainData(result))) {
    for (const value of result instanceof Map ? result.values() : dataOf(result).values()) {
      if (isObject(value)) holdsSymbolic = noteResult(value, false, depth + 8) || holdsSymbolic;
    }
  }
  if (isMade || holdsSymbolic || isNativeIterator(result)) journal.created(result);
  return holdsSymbolic;
}
