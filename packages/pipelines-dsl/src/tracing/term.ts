// A term is an expression while a pipeline is being traced. It has a type, and it belongs to no graph: it may be
// used wherever its sources, the inputs and task outputs that it reads, can be seen.
import type { Expression, JsonValue } from "@weft/core/pipeline";
import {
  ANY,
  BOOLEAN,
  INTEGER,
  listType,
  NEVER,
  NUMBER,
  unify,
  type ValueType,
} from "../types/value-type.ts";
import type { Scope, TaskDraft } from "./scope.ts";

type Without<Each, Key extends string> = Each extends unknown ? Omit<Each, Key> : never;

/** An expression but for its operands. An `iterate` has the terms that stand for its variables. */
export type Operation =
  | Without<Exclude<Extract<Expression, { operands: unknown }>, { kind: "let" | "iterate" }>, "operands">
  | { readonly kind: "constant"; readonly value: JsonValue }
  | { readonly kind: "iterate"; readonly variables: readonly Term[] };

export type Source =
  /** A graph's input, a loop's item, or a value that a loop carries. */
  | { readonly kind: "input"; readonly scope: Scope; readonly name: string }
  | { readonly kind: "output"; readonly task: TaskDraft; readonly name: string }
  | { readonly kind: "status"; readonly task: TaskDraft };

export interface Term {
  /** A loop that turns out to be a fan-out makes the terms that read its item into sources. */
  form: Operation | Source;
  readonly operands: readonly Term[];
  readonly type: ValueType;
  readonly isUnchecked?: boolean;
}

export type SourceTerm = Term & { readonly form: Source };

export function isSource(term: Term): term is SourceTerm {
  return term.form.kind === "input" || term.form.kind === "output" || term.form.kind === "status";
}

export function sourceTerm(form: Source, type: ValueType): SourceTerm {
  return { form, operands: [], type };
}

/** The terms that these are made of, not looking inside sources or those for which `stops` holds. */
export function partsOf(terms: Iterable<Term>, stops: (term: Term) => boolean = () => false): Set<Term> {
  const parts = new Set(terms);
  for (const part of parts)
    if (!isSource(part) && !stops(part)) part.operands.forEach((operand) => parts.add(operand));
  return parts;
}

/** The sources that these read, less the variables of the loops inside them. */
export function sourcesOf(terms: Iterable<Term>): SourceTerm[] {
  const parts = [...partsOf(terms)];
  const bound = new Set(parts.flatMap(({ form }) => (form.kind === "iterate" ? form.variables : [])));
  return parts.filter(isSource).filter((source) => !bound.has(source));
}

/** Whether two terms are the same operations on the same sources. */
export function isSameTerm(a: Term, b: Term): boolean {
  if (a === b) return true;
  if ([a, b].some((term) => isSource(term) || term.form.kind === "iterate")) return false;
  const isAlike =
    JSON.stringify(a.form) === JSON.stringify(b.form) && a.operands.length === b.operands.length;
  return isAlike && a.operands.every((operand, at) => isSameTerm(operand, b.operands[at]));
}

/** The same value, known as another type. */
export function retyped(term: Term, type: ValueType): Term {
  return { form: { kind: "one-of" }, operands: [term], type };
}

export const NOTHING: Term = {
  form: { kind: "one-of" },
  operands: [],
  type: { kind: "never", mayBeAbsent: true },
};

export function constantTerm(value: JsonValue, type: ValueType): Term {
  return { form: { kind: "constant", value }, operands: [], type };
}

export function primitiveTerm(value: string | number | boolean | null): Term {
  if (value === null) return constantTerm(value, { kind: "never", mayBeNull: true });
  if (typeof value !== "number")
    return constantTerm(value, { kind: typeof value === "string" ? "string" : "boolean" });
  if (Number.isFinite(value)) return constantTerm(value, Number.isSafeInteger(value) ? INTEGER : NUMBER);
  // JSON has no such number, but it has the division that gives it. As an integer, it leaves the type of
  // `Math.max(-Infinity, count)` to the count.
  const operands = [primitiveTerm(Math.sign(value) || 0), primitiveTerm(0)];
  return {
    form: { kind: "binary", operator: "/" },
    operands,
    type: { kind: "integer", mayBeInfinite: true },
  };
}

function constantsIn(terms: readonly Term[]): JsonValue[] | undefined {
  const values = terms.flatMap(({ form }) => (form.kind === "constant" ? [form.value] : []));
  return values.length === terms.length ? values : undefined;
}

export function listTerm(items: readonly Term[]): Term {
  const type = listType(items.map((item) => item.type).reduce(unify, NEVER));
  const values = constantsIn(items);
  return values ? constantTerm(values, type) : { form: { kind: "list" }, operands: items, type };
}

export function structTerm(fields: ReadonlyMap<string, Term>, prototype?: object): Term {
  const [keys, operands] = [[...fields.keys()], [...fields.values()]];
  const type: ValueType = {
    kind: "struct",
    fields: new Map(keys.map((key, at) => [key, operands[at].type])),
    prototype,
  };
  const values = constantsIn(operands);
  if (values) return constantTerm(Object.fromEntries(keys.map((key, at) => [key, values[at]])), type);
  return { form: { kind: "struct", keys }, operands, type };
}

export function callTerm(name: string, operands: readonly Term[], type: ValueType): Term {
  return { form: { kind: "call", name }, operands, type };
}

export function getTerm(target: Term, key: Term | string | number, type: ValueType): Term {
  return {
    form: { kind: "get" },
    operands: [target, typeof key === "object" ? key : primitiveTerm(key)],
    type,
  };
}

export function binaryTerm(
  operator: Extract<Expression, { kind: "binary" }>["operator"],
  left: Term,
  right: Term,
  type = BOOLEAN,
): Term {
  return { form: { kind: "binary", operator }, operands: [left, right], type };
}

export function notTerm(term: Term): Term {
  return { form: { kind: "unary", operator: "!" }, operands: [term], type: BOOLEAN };
}

export function chooseTerm(condition: Term, consequent: Term, alternate: Term): Term {
  const [yes, no] = [consequent, alternate].map(({ form }) =>
    form.kind === "constant" ? form.value : undefined,
  );
  if (yes === true && no === false) return condition;
  if (yes === false && no === true) return notTerm(condition);
  // A target can often test these by itself.
  if (no === false && consequent.type === BOOLEAN) return binaryTerm("&&", condition, consequent);
  if (yes === true && alternate.type === BOOLEAN) return binaryTerm("||", condition, alternate);
  return {
    form: { kind: "choose" },
    operands: [condition, consequent, alternate],
    type: unify(consequent.type, alternate.type),
  };
}

export function itemType({ item }: ValueType): ValueType {
  return item ?? ANY;
}

/** Something of this type, for a path on which nothing reads it. */
export function fillerTerm(type: ValueType): Term {
  const fillers: Partial<Record<ValueType["kind"], JsonValue>> = {
    string: "",
    integer: 0,
    number: 0,
    boolean: false,
    list: [],
  };
  const filler = fillers[type.kind];
  return filler === undefined ? { ...NOTHING, type } : constantTerm(filler, type);
}
