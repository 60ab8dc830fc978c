// Takes values apart and puts them together again, for the explicit functions. Plain statements leave that to the
// converter's runtime. Each field passes by itself, so that one that nothing reads is never computed.
import { journal, type List, type Sequence } from "@weft/core/internal";
import { fixedFields, type ValueType } from "../types/value-type.ts";
import { listOfColumns, PipelineList } from "./list.ts";
import type { Term } from "./term.ts";
import { asListItem, fieldTerm, type PipelineValue } from "./values.ts";

/** The paths to the parts of a value that pass separately: the fields of its plain objects and tasks. */
export function pathsIn(type: ValueType): string[][] {
  const fields = fixedFields(type);
  if (!fields) return [[]];
  return [...fields].flatMap(([key, field]) => pathsIn(field).map((path) => [key, ...path]));
}

export function partAt(term: Term, path: readonly string[]): Term {
  return path.reduce((whole, key) => {
    const at = whole.form.kind === "struct" ? whole.form.keys.indexOf(key) : -1;
    return at >= 0 ? whole.operands[at] : fieldTerm(whole, key);
  }, term);
}

/** A value of this type, from a value for each of its paths. */
export function assemble(type: ValueType, part: (path: string[]) => unknown, path: string[] = []): unknown {
  if (pathsIn(type).at(0)?.length === 0) return part(path);
  const fields = [...(type.fields ?? [])].map(
    ([key, field]) => [key, assemble(field, part, [...path, key])] as const,
  );
  return journal.created(
    Object.setPrototypeOf(Object.fromEntries(fields), type.prototype ?? Object.prototype) as object,
  );
}

/** A list of structs, kept as one list for each path. */
export class StructList extends PipelineList {
  readonly type: ValueType;
  readonly lists: readonly List[];
  readonly #columns: Sequence;

  constructor(type: ValueType, lists: readonly List[]) {
    const item = (position: unknown): unknown => {
      const parts = lists.map((list) => list.item(position));
      return asListItem(assemble(type, () => parts.shift()));
    };
    const columns = { length: lists[0].length, item };
    super([listOfColumns(columns)]);
    this.type = type;
    this.lists = lists;
    this.#columns = columns;
  }

  override get length(): PipelineValue {
    return this.#columns.length as PipelineValue;
  }

  override item(position: unknown): unknown {
    return this.#columns.item(position);
  }
}
