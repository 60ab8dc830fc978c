// Parameters at the edge of a component: bound to its inputs, written on a command line and read from a file.
import { PipelineError } from "./errors.ts";
import type { JsonValue } from "./expression.ts";
import type { CommandPart, ComponentSpec, ParameterKind, Placeholder } from "./spec.ts";

/** A string as it is, an absent value as nothing, and anything else as JSON. */
export function parameterText(value: JsonValue | undefined): string {
  if (value === undefined) return "";
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** The reverse of `parameterText`. `what` names the parameter for an error: `The output "n" of count`. */
export function parseParameter(text: string, kind: ParameterKind, what: string): JsonValue {
  if (kind === "string") return text;
  // Unlike JSON, this takes a byte-order mark for space.
  const trimmed = text.trim();
  let value: JsonValue;
  try {
    // Python writes its booleans with a capital.
    value = JSON.parse(kind === "boolean" ? trimmed.toLowerCase() : trimmed) as JsonValue;
  } catch {
    if (kind === "any") return text;
    value = text;
  }
  if (!isOfKind(value, kind)) throw mismatch(what, kind, text);
  return value;
}

export function requireKind(value: JsonValue, kind: ParameterKind, what: string): void {
  if (!isOfKind(value, kind)) throw mismatch(what, kind, value);
}

/** What a fan-out goes through: a list, or as in KFP, a string that holds one. */
export function loopItems(value: JsonValue | undefined): readonly JsonValue[] {
  const items = typeof value === "string" ? parseParameter(value, "list", "What it loops over") : value;
  if (Array.isArray(items)) return items as JsonValue[];
  throw new PipelineError(`It loops over ${JSON.stringify(items)?.slice(0, 200)}, which is no list.`, {
    site: null,
  });
}

export function isOfKind(value: JsonValue, kind: ParameterKind): boolean {
  switch (kind) {
    case "any":
      return true;
    case "integer":
      return Number.isSafeInteger(value);
    case "number":
      return Number.isFinite(value);
    case "list":
      return Array.isArray(value);
    case "struct":
    case "status":
      return typeof value === "object" && value !== null && !Array.isArray(value);
    case "string":
    case "boolean":
      return typeof value === kind;
  }
}

function mismatch(what: string, kind: ParameterKind, value: JsonValue): PipelineError {
  const shown = typeof value === "number" ? String(value) : JSON.stringify(value).slice(0, 200);
  return new PipelineError(`${what} must be of type ${kind}, but it is ${shown}.`, { site: null });
}

/** Throws unless JSON can hold the value exactly, so that NaN never turns into `null` on its way. */
export function requireJson(value: unknown, what: string): asserts value is JsonValue {
  const visit = (each: unknown, path: string, depth: number): void => {
    if (each === null || typeof each === "string" || typeof each === "boolean" || Number.isFinite(each))
      return;
    const prototype: unknown = typeof each === "object" ? Object.getPrototypeOf(each) : undefined;
    const isPlain =
      prototype === null || (prototype !== undefined && Object.getPrototypeOf(prototype) === null);
    if (depth < 200 && Array.isArray(each)) {
      for (const [at, item] of each.entries()) visit(item, `${path}[${at}]`, depth + 1);
    } else if (depth < 200 && isPlain) {
      for (const [key, field] of Object.entries(each as object)) {
        if (field !== undefined) visit(field, `${path}.${key}`, depth + 1);
      }
    } else {
      const found = depth < 200 ? describe(each) : "a cycle, or more than 200 levels";
      throw new PipelineError(
        `${what} has ${found}${path && depth < 200 ? ` at ${path}` : ""}, which JSON cannot hold.`,
        {
          site: null,
          fix: "Use finite numbers, strings, booleans, null, arrays and plain objects, or pass a file as an artifact.",
        },
      );
    }
  };
  visit(value, "", 0);
}

function describe(value: unknown): string {
  if (typeof value === "number" || value === undefined) return String(value);
  return `a ${typeof value === "object" ? Object.prototype.toString.call(value).slice(8, -1) : typeof value}`;
}

/**
 * The arguments with the component's defaults. For a component that is no graph, it throws if one that is required
 * is absent or one is not of its kind. A graph takes anything, since a branch may never read it.
 */
export function bindInputs(
  component: ComponentSpec,
  given: Readonly<Record<string, JsonValue>>,
  name: string,
): Record<string, JsonValue> {
  const bound = new Map(Object.entries(given));
  for (const [key, input] of Object.entries(component.inputs)) {
    const what = `The input "${key}" of ${name}`;
    const value = bound.has(key) ? bound.get(key) : input.default;
    if (value !== undefined) bound.set(key, value);
    if (component.implementation.kind === "graph") continue;
    if (value === undefined || value === null) {
      if (input.isOptional || (value === null && input.type.kind === "any")) continue;
      throw new PipelineError(`${what} has no value.`, {
        site: null,
        fix: "It comes from a task that did not succeed or left it out. Test for that first, or make the input optional.",
      });
    }
    requireJson(value, what);
    if (input.type.kind !== "artifact") requireKind(value, input.type.kind, what);
  }
  return Object.fromEntries(bound);
}

/** The words of a command line. A value is never searched for placeholders itself. */
export function expandCommand(
  parts: readonly CommandPart[],
  context: { isPresent(input: string): boolean; text(placeholder: Placeholder): string },
): string[] {
  return parts.flatMap((part) => {
    if (typeof part === "string") return [part];
    if (part.kind === "concat") return [expandCommand(part.parts, context).join("")];
    if (part.kind !== "if-present") return [context.text(part)];
    return expandCommand(context.isPresent(part.name) ? part.then : (part.else ?? []), context);
  });
}
