// Finding entries by a call string.
import { checkOptions, type Container, RegistryError } from "@weft/core/internal";
import { Binding, type Keywords } from "./binding.ts";
import { type ContainerOptions, entriesOf, Entry } from "./entries.ts";
import { adviceOn } from "./nearest.ts";
import { type Call, parseCall } from "./syntax/calls.ts";

/** The options of `lookup` and `knows`. */
export interface LookupOptions {
  /** Goes before the name, such as `"optimizers."`. */
  readonly prefix?: string;
  readonly container?: Container;
}

/**
 * The entry that a call names, with the call's arguments bound. `keywords` override them, and those given to
 * the returned function override both. Required arguments may wait until then.
 */
export function lookup<Made = unknown>(
  call: string | Call,
  keywords: Keywords = {},
  options?: LookupOptions,
): (keywords?: Keywords) => Made {
  const { prefix = "", container } = checkOptions("lookup", options, ["prefix", "container"]);
  const parsed = callOf(call);
  const entry = entriesOf(container).find(prefix + parsed.name);
  if (!(entry instanceof Entry)) {
    const known = registeredNames(prefix, { container }).map((name) => name.slice(prefix.length));
    throw new RegistryError(`Nothing is registered as "${prefix}${parsed.name}".`, {
      fix: adviceOn(parsed.name, known) ?? "Import the module that registers it.",
    });
  }
  const binding = Binding.of(parsed, entry.signature).overridden(keywords);
  return (more = {}) => entry.create(binding.overridden(more).complete()) as Made;
}

/** Whether a name, or the name in a call, is registered. */
export function knows(call: string | Call, options?: LookupOptions): boolean {
  const { prefix = "", container } = checkOptions("knows", options, ["prefix", "container"]);
  return entriesOf(container).find(prefix + callOf(call).name) instanceof Entry;
}

/** The full names that start with a prefix, sorted. */
export function registeredNames(prefix = "", options?: ContainerOptions): string[] {
  const { container } = checkOptions("registeredNames", options, ["container"]);
  const entries = entriesOf(container);
  return entries.names(prefix).filter((name) => entries.find(name) instanceof Entry);
}

function callOf(call: string | Call): Call {
  return typeof call === "object" && call !== null
    ? call
    : parseCall(typeof call === "string" ? call.trimStart() : call);
}
