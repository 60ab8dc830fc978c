// JavaScript fills in a parameter's default before any converted code runs, and only for a real `undefined`. A value
// that may be absent at run time would pass it by in silence, so such a call is refused.
import { factsOf, listOf, type Site, StagingError } from "@weft/core/internal";
import type { ValueType } from "../types/value-type.ts";
import { Optional, PipelineValue, termOf } from "./values.ts";

/** A key in a pattern, and then a default, or a pattern of its own. */
const KEY = /([\w$-]+)["']?\s*(?:=(?!>)|:\s*(?:[\w$]+\s*=|([{[])))/g;
const MAX_DEPTH = 4;

/** Calls a function of the user's from code that is not converted. */
export function callBody(body: object, self: unknown, args: readonly unknown[], site?: Site): unknown {
  requireDefaultsApply(body, args, { isBranched: false, site });
  return Reflect.apply(body as () => unknown, self, args);
}

/** With `isBranched`, the converter makes the call once for each side of the optional values that it can see. */
export function requireDefaultsApply(
  callee: object,
  args: readonly unknown[],
  { isBranched, site }: { isBranched: boolean; site?: Site },
): void {
  if (!factsOf(callee).hasDefaults) return;
  const parameters = parametersOf(callee);
  args.slice(0, parameters.length).forEach((arg, at) => {
    const parameter = parameters[at];
    const keys = new Map([...parameter.matchAll(KEY)].map(([, key, nested]) => [key, Boolean(nested)]));
    const isLost = (value: unknown): boolean =>
      !isBranched && value instanceof Optional && Boolean(termOf(value).type.mayBeAbsent);
    const search = (value: unknown, depth: number): string | undefined => {
      if (value instanceof Optional || value instanceof PipelineValue)
        return absentKeyIn(termOf(value).type, keys);
      if (typeof value !== "object" || value === null || listOf(value) || depth > MAX_DEPTH) return undefined;
      for (const [key, { value: field }] of Object.entries(Object.getOwnPropertyDescriptors(value))) {
        const isNested = Array.isArray(value) || keys.get(key);
        if (isNested === undefined) continue;
        const lost = isLost(field) ? key : isNested ? search(field, depth + 1) : undefined;
        if (lost !== undefined) return lost;
      }
      return undefined;
    };
    const isPattern = /^\s*[{[]/.test(parameter);
    const inner = isPattern && parameter.includes("=") ? search(arg, 0) : undefined;
    const lost = parameter.includes("=") && isLost(arg) ? parameter.split("=")[0].trim() : inner;
    if (lost === undefined) return;
    throw new StagingError(
      `A default among a function's parameters cannot fill in "${lost}", which may be absent at run time.`,
      { fix: "Give its schema a .default(), or use ?? in the function's body.", ...(site && { site }) },
    );
  });
}

/** `keys` says of each whether it has a pattern of its own. */
function absentKeyIn(type: ValueType, keys: ReadonlyMap<string, boolean>): string | undefined {
  const isOpen = type.kind === "any" || type.rest !== undefined;
  for (const [key, isNested] of keys) {
    const field = type.fields?.get(key);
    if (field ? field.mayBeAbsent && field.default === undefined : isOpen && !isNested) return key;
    const lost = field && isNested ? absentKeyIn(field, keys) : undefined;
    if (lost !== undefined) return lost;
  }
  return undefined;
}

/** The source of each parameter. */
function parametersOf(fn: object): string[] {
  const source = Function.prototype.toString.call(fn);
  const start = /^class\b/.test(source) ? source.search(/\bconstructor\s*\(/) : 0;
  const parameters = [""];
  let depth = 0;
  const tokens = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\/\*[^]*?\*\/|\/\/.*|[^]/g;
  for (const [token] of source.slice(source.indexOf("(", start) + 1).matchAll(tokens)) {
    if (/^[([{]$/.test(token)) depth++;
    else if (/^[)\]}]$/.test(token) && --depth < 0) break;
    if (token === "," && depth === 0) parameters.push("");
    else if (!/^\/[/*]/.test(token)) parameters[parameters.length - 1] += token;
  }
  return parameters;
}
