// JavaScript's own functions that go through the builtins' registries: `Math.*`, `Number`, `console.log`…
import { journal, settle } from "@weft/core/internal";
import { truth } from "../runtime/control/conditions.ts";
import { overloadFor } from "../runtime/dispatch.ts";
import { output } from "./print.ts";

type Callable = (...args: unknown[]) => unknown;

const NUMBER_TESTS = ["isNaN", "isFinite", "isInteger", "isSafeInteger"];
const CONSOLE_METHODS = ["log", "info", "debug", "warn", "error"] as const;

function functionsOf(owner: object, prefix: string, names: readonly string[]): [string, Callable][] {
  return names.flatMap((name) => {
    const value: unknown = Reflect.get(owner, name);
    return typeof value === "function" ? [[prefix + name, value as Callable]] : [];
  });
}

const NATIVE = new Map([
  ...functionsOf(Math, "Math.", Object.getOwnPropertyNames(Math)),
  ...functionsOf(Number, "Number.", NUMBER_TESTS),
  ...functionsOf(globalThis, "", ["Number", "Boolean", "isNaN", "isFinite"]),
]);

/** Calls one of them by its full name, through an overload if an argument has one. */
export function callJavaScript(name: string, given: readonly unknown[]): unknown {
  const args = name === "Boolean" ? given : given.map(settle);
  const [first] = args;
  let result = name === "Math.abs" ? overloadFor("abs", first)?.(first) : undefined;
  for (const subject of name === "Math.random" ? [journal.tracer?.subject] : args) {
    result ??= overloadFor("math", subject)?.(name, args);
  }
  if (name === "Number") result ??= overloadFor("float", first)?.(first);
  if (name === "Boolean") result ??= truth(first);
  return result ?? NATIVE.get(name)?.(...args);
}

const OVERLOADED = new Map<unknown, Callable>(
  Array.from(NATIVE, ([name, native]) => [native, (...args) => callJavaScript(name, args)]),
);

/** Each looks its method up when it writes, since programs replace them. */
const WRITERS = CONSOLE_METHODS.map((method) => (...args: unknown[]): void => {
  output(args, (shown) => console[method](...shown));
});

/** Whether it stands for a method of `console`, which can show a value that is missing on some paths. */
export function isWriter(overloaded: Callable): boolean {
  return WRITERS.includes(overloaded);
}

/** What converted code calls in the place of one of JavaScript's functions, if there is anything. */
export function overloadedGlobal(fn: unknown): Callable | undefined {
  const overloaded = OVERLOADED.get(fn);
  if (overloaded || typeof fn !== "function") return overloaded;
  return WRITERS[CONSOLE_METHODS.findIndex((method) => console[method] === fn)];
}
