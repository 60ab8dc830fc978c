// Pipeline values as a body sees them, and the way back to terms.
//
// A list is a real array whose contents the journal keeps, an object of known fields is a real object, and a value
// that may be missing is `OneSided`. So the converter's runtime gives them JavaScript's meaning. The rest are
// `PipelineValue`s.
import {
  ABSENT,
  allow,
  ColumnList,
  contentsSlot,
  cursor,
  journal,
  List,
  listItems,
  listOf,
  OneSided,
  Text,
  Unsettled,
} from "@weft/core/internal";
import { ANY, BOOLEAN, fixedFields, INTEGER, NEVER, STRING, type ValueType } from "../types/value-type.ts";
import { listOfColumns, PipelineList } from "./list.ts";
import { memberOf } from "./members.ts";
import { refuse } from "./scope.ts";
import {
  binaryTerm,
  chooseTerm,
  constantTerm,
  getTerm,
  listTerm,
  NOTHING,
  primitiveTerm,
  retyped,
  structTerm,
  type Term,
} from "./term.ts";

const terms = new WeakMap<object, Term>();

/** Stands for a value that a run will compute. */
export class PipelineValue {
  constructor(term: Term) {
    // Parameters are destructured before any converted code runs, so plain reads must work too.
    const proxy = new Proxy(this, {
      get: (target, key): unknown => (isOwnMember(key) ? Reflect.get(target, key) : memberOf(term, key)),
      set() {
        throw refuse(
          "A pipeline value cannot be changed in place.",
          "Make a new object, or change it in a component.",
        );
      },
      has: (target, key) => (isOwnMember(key) ? key in target : refuseKeys()),
      ownKeys: refuseKeys,
      getOwnPropertyDescriptor: (_, key) => (isOwnMember(key) ? undefined : refuseKeys()),
    });
    terms.set(proxy, term);
    return proxy;
  }

  [Symbol.toPrimitive](): never {
    throw refuse(
      "A pipeline value is known only at run time, and this needs it now.",
      cursor.site
        ? "Compute the value in a component."
        : "Run the file with `weft`, so that its operators are converted.",
    );
  }

  toJSON(): never {
    return this[Symbol.toPrimitive]();
  }

  [Symbol.iterator](): never {
    return refuseIteration();
  }
}

function isOwnMember(key: string | symbol): boolean {
  return typeof key === "symbol" || key === "toJSON" || key === "constructor" || key === "weftOperand";
}

function refuseKeys(): never {
  throw refuse(
    "Which keys this pipeline value has is known only at run time.",
    "Describe it with z.object() and no optional fields, or read each field and test it for undefined.",
  );
}

function refuseIteration(): never {
  throw refuse(
    "How many items this list has is known only at run time, and this needs to know it now.",
    "Loop over it with for…of or forEach(), or index it, in the body of a converted function.",
  );
}

/** A value that may be absent or null. To pass it on needs no check, since an expression can be either. */
export class Optional extends OneSided {
  readonly isPresent: PipelineValue;
  readonly value: unknown;
  readonly otherwise: unknown;

  constructor(term: Term, otherwise: undefined | null) {
    super();
    const narrowed = otherwise === null ? { mayBeNull: false } : { mayBeAbsent: false };
    this.isPresent = new PipelineValue(
      binaryTerm("!==", term, otherwise === null ? primitiveTerm(null) : NOTHING),
    );
    this.value = present(retyped(term, { ...term.type, ...narrowed }));
    this.otherwise = otherwise;
    terms.set(this, term);
  }

  settle(): unknown {
    return this.value instanceof Optional ? this.value.settle() : this.value;
  }
}

export const optionalTakers = new WeakSet<object>();

/** Marks a function of the DSL's that must see which of its arguments may be absent or null. */
export function takingOptionals<Taker extends object>(taker: Taker): Taker {
  optionalTakers.add(taker);
  return allow(taker);
}

/** A term as the body sees it. */
export function present(term: Term): unknown {
  const { type } = term;
  if (type.mayBeAbsent) return new Optional(term, undefined);
  if (type.mayBeNull) return new Optional(term, null);
  if (type.kind === "list") return arrayOf(new PipelineList([term]));
  const keys = fixedFields(type)?.keys();
  if (!keys) return new PipelineValue(term);
  const fields = [...keys].map((key) => [key, present(fieldTerm(term, key))] as const);
  const record = Object.setPrototypeOf(
    Object.fromEntries(fields),
    type.prototype ?? Object.prototype,
  ) as object;
  return journal.created(record);
}

export function fieldTerm(target: Term, key: string): Term {
  const { fields, rest, kind } = target.type;
  const type: ValueType = fields?.get(key) ?? {
    ...(kind === "struct" ? (rest ?? NEVER) : ANY),
    mayBeAbsent: true,
  };
  const field = getTerm(target, key, type);
  if (type.default === undefined) return field;
  const filled = { ...type, mayBeAbsent: false };
  return { form: { kind: "one-of" }, operands: [field, constantTerm(type.default, filled)], type: filled };
}

export function arrayOf(list: List): unknown[] {
  const array = journal.created<unknown[]>([]);
  contentsSlot(array).set(list);
  // Only code that is not converted reaches this.
  const value = (): unknown => (listOf(array) ? refuseIteration() : Array.prototype.values.call(array));
  return Object.defineProperty(array, Symbol.iterator, { value, configurable: true });
}

/** Marks data that a list holds by value, so that a change to it is refused and not lost. */
export function asListItem<Item>(item: Item): Item {
  if (typeof item !== "object" || item === null || terms.has(item) || listItems.has(item)) return item;
  listItems.add(item);
  if (!Unsettled.is(item) && !listOf(item)) Object.values(item).forEach(asListItem);
  return item;
}

/** The prototypes, beside that of a plain object, whose instances are nothing but their fields. */
export const recordPrototypes = new WeakSet<object>();

/** The term for a pipeline value, a constant, or arrays and objects of those. */
export function termOf(value: unknown, depth = 0): Term {
  if (value === undefined || value === ABSENT) return NOTHING;
  if (
    value === null ||
    typeof value === "string" ||
    typeof value === "number" ||
    typeof value === "boolean"
  ) {
    return primitiveTerm(value);
  }
  if (typeof value !== "object") throw notData(`a ${typeof value}`);
  const known = terms.get(value);
  if (known) return known;
  if (depth > 100) throw notData("data that has a cycle, or is nested more than 100 deep");
  const inner = (part: unknown): Term => termOf(part, depth + 1);
  if (value instanceof OneSided)
    return chooseTerm(inner(value.isPresent), inner(value.value), inner(value.otherwise));
  if (value instanceof Text) return textTerm(value);
  if (Unsettled.is(value)) return inner(value.settle());
  if (value instanceof PipelineList) return value.term;
  if (value instanceof ColumnList) return listOfColumns(value);
  if (Array.isArray(value)) {
    const contents = contentsSlot(value).get();
    return Array.isArray(contents) ? listTerm(Array.from(contents, inner)) : inner(contents);
  }
  const prototype = Object.getPrototypeOf(value) as object | null;
  const isPlain = prototype === null || Object.getPrototypeOf(prototype) === null;
  if (!isPlain && !recordPrototypes.has(prototype)) throw notData(`an instance of ${value.constructor.name}`);
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  const parts = new Map(fields.map(([key, field]) => [key, inner(field)]));
  return (isPlain ? wholeOf(parts) : undefined) ?? structTerm(parts, isPlain ? undefined : prototype);
}

/** The struct that these are all the fields of, if there is one. */
function wholeOf(fields: ReadonlyMap<string, Term>): Term | undefined {
  const whole = [...fields.values()].at(0)?.operands.at(0);
  const isField = ([key, { form, operands }]: [string, Term]): boolean =>
    form.kind === "get" &&
    operands[0] === whole &&
    operands[1].form.kind === "constant" &&
    operands[1].form.value === key;
  return whole?.type.fields?.size === fields.size && !whole.type.rest && [...fields].every(isField)
    ? whole
    : undefined;
}

function notData(what: string): Error {
  return refuse(
    `A pipeline passes JSON values and artifacts between its tasks, and this is ${what}.`,
    "Pass what it is made from, and make it inside the component.",
  );
}

export function textTerm({ strings, values }: Text): Term {
  const operands = strings.flatMap((text, at) => [
    ...(text === "" ? [] : [primitiveTerm(text)]),
    ...(at < values.length ? [parameterTerm(values[at], "put in a string")] : []),
  ]);
  return { form: { kind: "text" }, operands, type: STRING };
}

/** As `termOf`, for something that an artifact cannot take part in. */
export function parameterTerm(value: unknown, use: string): Term {
  const term = termOf(value);
  if (term.type.kind !== "artifact") return term;
  throw refuse(
    `An artifact cannot be ${use}: only a task can open it.`,
    "Pass it to a component, and have that return what you need as a parameter.",
  );
}

/** A value as a condition. */
export function conditionTerm(value: unknown): Term {
  const term = termOf(value);
  const { kind, mayBeAbsent, mayBeNull } = term.type;
  if (kind === "boolean" && !mayBeAbsent && !mayBeNull) return term;
  return { form: { kind: "call", name: "Boolean" }, operands: [term], type: BOOLEAN };
}

export function lengthTerm(term: Term): Term {
  return getTerm(term, "length", INTEGER);
}
