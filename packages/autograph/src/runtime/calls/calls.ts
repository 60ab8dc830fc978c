// Calls from staged code. A converted callee needs nothing, since its own prologue stages it. A native one may
// have a staged version. Any other is foreign, and the runtime does around it what it cannot do inside it.
import { allow, factsOf, isAllowed, journal, listOf, settle, Text, Unsettled } from "@weft/core/internal";
import { isWriter, overloadedGlobal } from "../../builtins/globals.ts";
import { isObject, isSymbolic, overloadFor, plainIfKnown } from "../dispatch.ts";
import { refusal } from "../refusals.ts";
import { requireKnownKeys } from "../state/collections.ts";
import { expose } from "../state/exposure.ts";
import { itemsOf } from "../state/arrays.ts";
import { constructorArgument, isOptionalSymbolic, makeError } from "../text.ts";
import { bindingOf } from "./bound.ts";
import { onEachDefault } from "./defaults.ts";
import { callForeign, viewsOutsideMemory, warnIfEffectIsLost, warnOfClock } from "./foreign.ts";
import { type Callee, stagedVersionOf } from "./natives.ts";

export interface CallSite {
  /** The callee as the source spells it. */
  readonly label?: string;
  /** Whether the result is not used. */
  readonly isStatement?: boolean;
}

export function call(given: unknown, receiver: unknown, args: unknown[], site: CallSite = {}): unknown {
  const callee = settle(given) as Callee;
  if (typeof callee !== "function") {
    if (!isSymbolic(callee)) throw new TypeError(`${site.label ?? "The value"} is not a function`);
    throw refusal(
      `${site.label ?? "The value"} is known only at run time, and cannot be called.`,
      "If it is meant as a method, declare the type of the value that has it.",
    );
  }
  const self = settle(receiver);
  if (listOf(args)) return callOnList(callee, self, args, site);
  const binding = bindingOf(callee);
  if (binding) return call(binding.target, binding.self, [...binding.args, ...args], site);
  const around = overloadFor("method", self);
  return around
    ? around(self, args, () => dispatch(callee, self, args, site))
    : dispatch(callee, self, args, site);
}

function dispatch(callee: Callee, self: unknown, args: unknown[], site: CallSite): unknown {
  // This comes first, since `console.log` may be a converted function that a test put there.
  const overloaded = overloadedGlobal(callee);
  if (overloaded) {
    const isShown = (arg: unknown): boolean => isWriter(overloaded) && isOptionalSymbolic(arg);
    return Reflect.apply(
      overloaded,
      self,
      args.map((arg) => (isShown(arg) ? arg : builtinArgument(arg))),
    );
  }
  if (factsOf(callee).kind === "converted") {
    const result = enter(callee, args, (ready) => Reflect.apply(callee, self, ready));
    return isGenerator(result) ? journal.created(result) : result;
  }
  const staged = stagedVersionOf(callee);
  if (staged) return staged(self, args, site);

  if (isErrorClass(callee))
    return makeError(() => Reflect.apply(callee, self, args.map(constructorArgument)));
  if (site.isStatement) warnIfEffectIsLost(callee, self, site.label);
  return callForeign(callee, self, args, (ready) => Reflect.apply(callee, self, ready), site.label);
}

/** A call with a run-time list spread into it. `Math.max` and `Math.min` can take its items one at a time. */
function callOnList(callee: Callee, self: unknown, list: unknown[], site: CallSite): unknown {
  if (callee !== Math.max && callee !== Math.min) return call(callee, self, itemsOf(list), site);
  const step = allow((best: unknown, item: unknown) => call(callee, self, [best, item], site));
  return call(Array.prototype.reduce, list, [step, callee()]);
}

/** Calls a converted function, whose parameters are taken apart and filled in before its prologue runs. */
function enter(callee: Callee, args: unknown[], invoke: (args: unknown[]) => unknown): unknown {
  if (!journal.isRecording) return invoke(args);
  const { destructures, destructuresDeeply, hasDefaults } = factsOf(callee);
  if (destructures && hasDefaults) journal.tracer?.beforeDefaults?.(callee, args);
  if (destructures)
    args.forEach((arg) => expose(arg, { settles: false, entersInstances: destructuresDeeply }));
  // These pass their arguments on to parameters that their own source does not show.
  const forwards = isAllowed(callee) || Object.getPrototypeOf(callee) !== Function.prototype;
  return hasDefaults || forwards ? onEachDefault(args, destructures, invoke) : invoke(args);
}

const GENERATOR = (Object.getPrototypeOf(function* () {}) as { prototype: object }).prototype;

function isGenerator(value: unknown): value is object {
  return journal.isRecording && isObject(value) && Object.prototype.isPrototypeOf.call(GENERATOR, value);
}

function builtinArgument(value: unknown): unknown {
  if (Unsettled.is(value)) return value instanceof Text ? value : value.settle();
  if (journal.isRecording) expose(value, { settles: true });
  return listOf(value) ?? value;
}

function isErrorClass(callee: Callee): boolean {
  return journal.isRecording && (callee === Error || Object.prototype.isPrototypeOf.call(Error, callee));
}

export function construct(given: unknown, args: unknown[], label: string): unknown {
  const callee = settle(given) as Callee;
  if (typeof callee !== "function") throw new TypeError(`${label} is not a constructor`);
  if (callee === Date && args.length === 0) warnOfClock("new Date()");
  if (callee === Boolean && (isSymbolic(args[0]) || (Unsettled.is(args[0]) && !(args[0] instanceof Text))))
    throw refusal("new Boolean() cannot hold a value that is known only at run time.", "Leave out `new`.");
  const { kind } = factsOf(callee);
  const make = (ready: unknown[]): unknown => Reflect.construct(callee, ready);
  let made: unknown;
  if (isErrorClass(callee)) {
    const isDirect =
      kind !== "converted" || !/\bconstructor\s*\(/.test(Function.prototype.toString.call(callee));
    made = makeError(() => make(isDirect ? args.map(constructorArgument) : args));
  } else if (kind === "converted")
    return enter(callee, args, (ready) => journal.created(make(ready) as object));
  else made = callForeign(callee, undefined, takesLength(callee) ? args.map(plainLength) : args, make, label);
  if (journal.isRecording && (callee === (Map as unknown) || callee === (Set as unknown)))
    requireKnownKeys(made as Set<unknown>);
  return viewsOutsideMemory(made, args) ? made : journal.created(made as object);
}

const TypedArray = Object.getPrototypeOf(Int8Array) as object;

function takesLength(callee: unknown): boolean {
  return callee === Array || Object.getPrototypeOf(callee) === TypedArray;
}

/** These constructors do not coerce an object to a length: they would take it for an item, or for no items. */
export function plainLength(value: unknown): unknown {
  const length = plainIfKnown(settle(value));
  if (!isSymbolic(length)) return length;
  throw refusal(
    "An array cannot be made from a length that is known only at run time.",
    "Start with [] and push to it, or use Array.from({ length }, (_, at) => …).",
  );
}
