// A list whose items are known only at run time. It is kept as the runs that were joined to make it, so that a
// branch or a loop can see that a list was only added to.
import { List, type Sequence, userSite } from "@weft/core/internal";
import { BOOLEAN, INTEGER, listType, NEVER, unify, type ValueType } from "../types/value-type.ts";
import { Scope, Trace } from "./scope.ts";
import {
  binaryTerm,
  callTerm,
  getTerm,
  itemType,
  listTerm,
  primitiveTerm,
  sourceTerm,
  type Term,
} from "./term.ts";
import { asListItem, lengthTerm, parameterTerm, PipelineValue, present, termOf } from "./values.ts";

/** The list that a term is the length of. */
export const lengths = new WeakMap<Term, PipelineList>();

export class PipelineList extends List {
  readonly runs: readonly Term[];
  /** The most iterations at once of a loop that fans out over it. */
  readonly parallelism: number | undefined;
  readonly #items = new Map<Term, Term>();
  #term: Term | undefined;
  #length: PipelineValue | undefined;

  constructor(runs: readonly Term[], parallelism?: number) {
    super();
    this.runs = runs;
    this.parallelism = parallelism;
  }

  /** The list for an array, a list of columns, or anything else that gives one. */
  static from(value: unknown): PipelineList {
    if (value instanceof PipelineList) return value;
    if (Array.isArray(value) && value.length === 0) return new PipelineList([]);
    return new PipelineList([termOf(value)]);
  }

  get term(): Term {
    return (this.#term ??= joinRuns(this.runs));
  }

  get length(): PipelineValue {
    if (!this.#length) {
      const length = lengthTerm(this.term);
      lengths.set(length, this);
      this.#length = new PipelineValue(length);
    }
    return this.#length;
  }

  get subject(): PipelineValue {
    return this.length;
  }

  /** The same term each time for one position, so that a loop can find its item. */
  itemTerm(position: Term): Term {
    const item = this.#items.get(position) ?? getTerm(this.term, position, itemType(this.term.type));
    this.#items.set(position, item);
    return item;
  }

  item(position: unknown): unknown {
    const term = this.itemTerm(parameterTerm(position, "a position"));
    if (typeof position === "number" && Trace.isActive) Trace.current().scope.noteRead(term, userSite());
    return asListItem(present(term));
  }

  with(position: unknown, item: unknown): List {
    const [at, added] = [termOf(position), termOf(asListItem(item))];
    const type = listType(unify(itemType(this.term.type), added.type));
    // `with` would count a negative position from the end.
    const checked = binaryTerm(
      "||",
      binaryTerm("&&", binaryTerm("<", at, primitiveTerm(0)), this.itemTerm(at)),
      at,
      INTEGER,
    );
    return new PipelineList([callTerm(".with", [this.term, checked, added], type)]);
  }

  append(item: unknown): List {
    return new PipelineList([...this.runs, listTerm([termOf(asListItem(item))])]);
  }

  prepend(item: unknown): List {
    return new PipelineList([listTerm([termOf(asListItem(item))]), ...this.runs]);
  }

  dropFirst(): List {
    return this.#slice(1);
  }

  dropLast(): List {
    return this.#slice(0, -1);
  }

  #slice(...bounds: number[]): List {
    return new PipelineList([callTerm(".slice", [this.term, ...bounds.map(primitiveTerm)], this.term.type)]);
  }
}

export function joinRuns(runs: readonly Term[]): Term {
  if (runs.length <= 1) return runs.at(0) ?? listTerm([]);
  return callTerm(".concat", runs, listType(runs.map(({ type }) => itemType(type)).reduce(unify, NEVER)));
}

/** The list of objects that the converter keeps as one list for each field. */
export function listOfColumns(list: Sequence): Term {
  const scope = new Scope(undefined);
  const variable = (name: string, type: ValueType): Term => sourceTerm({ kind: "input", scope, name }, type);
  const position = variable("position", INTEGER);
  const item = termOf(list.item(new PipelineValue(position)));
  const type = listType(item.type);
  const variables = [variable("again", BOOLEAN), position, variable("items", type)];
  const [length, next] = [termOf(list.length), binaryTerm("+", position, primitiveTerm(1), INTEGER)];
  const operands = [
    ...[binaryTerm(">", length, primitiveTerm(0)), primitiveTerm(0), listTerm([])],
    ...[binaryTerm(">", length, next), next, joinRuns([variables[2], listTerm([item])])],
  ];
  return getTerm({ form: { kind: "iterate", variables }, operands, type: listType(NEVER) }, 2, type);
}
