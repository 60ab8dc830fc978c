// A bound function hides its target. That does no harm where the target is converted, but a built-in method would
// read or change state behind the journal's back. So `bind` is noted where the converter sees it, and a bound
// function from elsewhere is refused if it behaves like one of those.
import { namesEnteredBy } from "../control/frame.ts";
import { isSymbolic } from "../dispatch.ts";
import { refusal } from "../refusals.ts";

interface Binding {
  readonly target: unknown;
  readonly self: unknown;
  readonly args: readonly unknown[];
}

const bindings = new WeakMap<object, Binding>();

const STATEFUL = new Set([
  ...[Array, Object.getPrototypeOf(Int8Array) as typeof Array, DataView, Map, Set, Date, RegExp].flatMap(
    ({ prototype }) => Object.getOwnPropertyNames(prototype),
  ),
  ...["next", "random", "now", "log", "info", "debug", "warn", "error"],
]);

const { bind } = Function.prototype;

export function noteBinding(result: unknown, target: unknown, given: readonly unknown[]): void {
  if (typeof result !== "function" || typeof target !== "function" || target.bind !== bind) return;
  bindings.set(result, { target, self: given[0], args: given.slice(1) });
}

export function bindingOf(callee: object): Binding | undefined {
  return bindings.get(callee);
}

export function isBound(callee: object): boolean {
  const name: unknown = Object.getOwnPropertyDescriptor(callee, "name")?.value;
  return typeof name === "string" && name.startsWith("bound ") && !Object.hasOwn(callee, "prototype");
}

/** Runs a bound function whose target is not known. One that is converted shows itself by starting a staged body. */
export function callUnknownBound(callee: { readonly name: string }, invoke: () => unknown): unknown {
  const name = callee.name.replace(/^(?:bound )+/, "");
  if (!STATEFUL.has(name)) return invoke();
  const { result, names } = namesEnteredBy(invoke);
  if (names.has(name) || isSymbolic(result)) return result;
  throw refusal(
    `This is a bound \`${name}\` that Weft cannot see into, so what it reads or changes would be used only once.`,
    `Write an arrow in its place, as in (...args) => object.${name}(...args).`,
  );
}
