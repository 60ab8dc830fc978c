// Whether a value may be wired to an input. An untyped side matches anything.
import type { ErrorDetails } from "@weft/core";
import { type NamedType, PipelineError } from "@weft/core/pipeline";
import { formatType, type ValueType } from "./value-type.ts";

export interface Inconsistency {
  readonly component: string;
  /** The name of the input, or of the pipeline's output. */
  readonly input: string;
  readonly expected: string;
  readonly given: string;
}

/** A value is wired to an input of another type. */
export class InconsistentTypeError extends PipelineError implements Inconsistency {
  override name = "InconsistentTypeError";
  readonly component: string;
  readonly input: string;
  readonly expected: string;
  readonly given: string;

  constructor(
    { component, input, expected, given }: Inconsistency,
    details: ErrorDetails = {},
    port = "input",
  ) {
    super(`The ${port} "${input}" of ${component} expects ${expected}, but it is given ${given}.`, details);
    this.component = component;
    this.input = input;
    this.expected = expected;
    this.given = given;
  }
}

export function isCompatible(given: ValueType, expected: ValueType): boolean {
  if (given.kind === "never") return true;
  if (given.named && expected.named && !isNamedCompatible(given.named, expected.named)) return false;
  if (given.kind === "any" || expected.kind === "any") return true;
  if (given.kind !== expected.kind) {
    return ["integer number", "status struct"].includes(`${given.kind} ${expected.kind}`);
  }
  if (given.item && expected.item) return isCompatible(given.item, expected.item);
  return [...(expected.fields ?? [])].every(([key, field]) => {
    const found = given.fields?.get(key) ?? given.rest;
    return found ? isCompatible(found, field) : field.mayBeAbsent === true || field.kind === "any";
  });
}

/** As in KFP: the names are equal, and every property that the given type states is the same in the expected one. */
function isNamedCompatible(given: NamedType, expected: NamedType): boolean {
  if (given.name !== expected.name) return false;
  return Object.entries(given.properties ?? {}).every(
    ([key, value]) => JSON.stringify(value) === JSON.stringify(expected.properties?.[key]),
  );
}

export function inconsistency(
  component: string,
  input: string,
  given: ValueType,
  expected: ValueType,
): Inconsistency {
  return { component, input, expected: formatType(expected), given: formatType(given) };
}
