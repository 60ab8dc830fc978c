// Strings with symbolic values in them, and the errors that take one as their message.
import { journal, OneSided, settle, Text, Unsettled } from "@weft/core/internal";
import { needsCoercion, toPrimitive } from "./coercion.ts";
import { isSymbolic, overloadFor } from "./dispatch.ts";

/** Whether it is symbolic on some paths and missing on the others, which a log or a message can show. */
export function isOptionalSymbolic(value: unknown): boolean {
  return (
    journal.tracer !== undefined &&
    Unsettled.is(value) &&
    value instanceof OneSided &&
    isSymbolic(value.value)
  );
}

/** One `${…}` of a template string. A plain value becomes a string at once, as JavaScript has it. */
export function templatePart(value: unknown): unknown {
  if (isOptionalSymbolic(value)) return value;
  if (Unsettled.is(value)) return value instanceof Text ? value : templatePart(value.settle());
  if (needsCoercion(value)) return templatePart(toPrimitive(value, "string"));
  return isSymbolic(value) ? value : `${value as string}`;
}

export function concatenate(parts: readonly unknown[]): unknown {
  const strings = [""];
  const values: unknown[] = [];
  for (let at = 0; at < parts.length; at++) {
    const part = templatePart(parts[at]);
    if (typeof part === "string") strings[strings.length - 1] += part;
    else {
      const text = part instanceof Text ? part : new Text(["", ""], [part]);
      strings[strings.length - 1] += text.strings[0];
      strings.push(...text.strings.slice(1));
      values.push(...text.values);
    }
  }
  if (values.length === 0) return strings[0];
  const text = new Text(strings, values);
  return overloadFor("template", values[0])?.(text) ?? text;
}

const GAP = "${…}";

/** The texts that the error under construction has been given. */
let given: Text[] | undefined;

/** An argument for a native or a parent constructor. While an error is being made, a Text passes as a string. */
export function constructorArgument(value: unknown): unknown {
  if (given && overloadFor("typeof", value)?.(value) === "string") {
    return constructorArgument(new Text(["", ""], [value]));
  }
  if (!given || !Unsettled.is(value)) return value;
  if (!(value instanceof Text)) return value instanceof OneSided ? value : settle(value);
  given.push(value);
  return value.strings.join(GAP);
}

/** Makes an error, and remembers the symbolic values that belong in its message. */
export function makeError(make: () => unknown): unknown {
  const outer = given;
  const texts: Text[] = (given = []);
  try {
    const error = make();
    if (texts.length > 0 && error instanceof Error) {
      const strings = error.message.split(GAP);
      const values = texts.flatMap((text) => text.values);
      if (strings.length === values.length + 1) Text.setMessage(error, new Text(strings, values));
    }
    return error;
  } finally {
    given = outer;
  }
}
