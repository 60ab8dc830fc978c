// Words for what a user gave, short and safe enough for an error's message.

const MOST_CHARACTERS = 80;

/** The key of a method by which a class words its own instances for `describe`. */
export const DESCRIBE = Symbol();

/** Text in quotes, with its control characters escaped, and cut short if it is long. */
export function quote(text: string): string {
  return JSON.stringify(text.length > MOST_CHARACTERS ? `${text.slice(0, MOST_CHARACTERS)}…` : text);
}

/** A few words for any value. */
export function describe(value: unknown): string {
  if (typeof value === "string") return quote(value);
  if (typeof value === "function") return value.name ? `the function ${value.name}` : "a function";
  if (Array.isArray(value)) return "an array";
  if (typeof value !== "object" || value === null) return String(value);
  // Only the prototype is asked, so that no proxy or getter of the user's runs.
  const prototype = Object.getPrototypeOf(value) as { [DESCRIBE]?(): string } | null;
  const name = prototype?.constructor?.name;
  return (
    prototype?.[DESCRIBE]?.call(value) ?? (name && name !== "Object" ? `an instance of ${name}` : "an object")
  );
}

/** `a, b and 3 more`, or `none`. */
export function listNames(names: Iterable<string>, most = 40): string {
  const all = [...names];
  const rest = all.length > most ? ` and ${all.length - most} more` : "";
  return all.length === 0 ? "none" : all.slice(0, most).join(", ") + rest;
}
