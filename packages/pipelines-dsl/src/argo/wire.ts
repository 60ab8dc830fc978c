// How values pass between Argo's templates, which know only text.
import { box, type JsonValue, unbox } from "@weft/core/internal/pipeline";
import { slug } from "../names.ts";

/**
 * Every value is this mark and then boxed JSON, so nothing in it looks like one of Argo's `{{…}}` or Kubernetes'
 * `$(…)`. With the mark it is no JSON itself, so Argo keeps it a string when it gathers the outputs of a loop.
 */
export const MARK = "=";

/** The value of a workflow's parameter that was not given. */
export const UNSET = "(unset)";

export function toWire(value: unknown): string {
  return MARK + box(value);
}

type Gathered = string | Gathered[];

/** A list that Argo gathered from a loop has no mark of its own, but each item has. Lists in it may be text, or lists. */
export function fromWire(given: Gathered): JsonValue | undefined {
  if (typeof given !== "string") return given.map(fromWire).filter((item) => item !== undefined);
  if (!given.startsWith(MARK)) return fromWire(JSON.parse(given) as Gathered[]);
  return unbox(given.slice(MARK.length)) as JsonValue | undefined;
}

/** Argo evaluates `depends` as an expression, in which these words cannot be names. */
const KEYWORD = /^(?:if|else|let|in|not|and|or|matches|contains|true|false|nil)$/;

export function taskName(wanted: string): string {
  const name = slug(wanted.replace(/^comp-/, ""));
  return KEYWORD.test(name) ? `${name}-task` : name;
}

/** Argo allows letters, digits, `-` and `_` in a parameter's name. */
export function portName(name: string): string {
  return name.replace(/[^\w-]/g, (one) => `_${one.charCodeAt(0).toString(16)}_`);
}

/** Kubernetes expands `$(NAME)` in a command and in the environment, and reads `$$` as `$`. */
export function forKubernetes(text: string): string {
  return text.replaceAll("$", "$$$$");
}

export function resourcesOf(given: Readonly<Record<string, string | undefined>>): object | undefined {
  const { cpuRequest, cpuLimit, memoryRequest, memoryLimit, acceleratorType, acceleratorCount = "1" } = given;
  const limits = {
    cpu: cpuLimit,
    memory: memoryLimit,
    ...(acceleratorType && { [acceleratorType]: acceleratorCount }),
  };
  const groups = Object.entries({ requests: { cpu: cpuRequest, memory: memoryRequest }, limits });
  const used = groups.filter(([, group]) => Object.values(group).some(Boolean));
  return used.length > 0 ? Object.fromEntries(used) : undefined;
}
