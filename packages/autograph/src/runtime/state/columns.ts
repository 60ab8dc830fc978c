import { ColumnList, type List } from "@weft/core";
import { noteListItem } from "./aliases.ts";
import { CURRENT, flattenItem, type Layout, rebuild } from "./layout.ts";

/** A run-time list of objects or arrays that are all alike, kept as one list for each of their leaves. */
export class Columns extends ColumnList {
  readonly layout: Layout;
  readonly columns: readonly List[];

  constructor(layout: Layout, columns: readonly List[]) {
    super();
    this.layout = layout;
    this.columns = columns;
  }

  get length(): unknown {
    return this.columns[0].length;
  }

  get subject(): unknown {
    return this.columns[0].subject;
  }

  item(position: unknown): unknown {
    const leaves = this.columns.map((column) => column.item(position));
    return rebuild("an item", this.layout, leaves, noteListItem);
  }

  withColumns(columns: readonly List[]): List {
    return new Columns(this.layout, columns);
  }

  assemble(leaves: unknown[]): unknown {
    return rebuild("an item", this.layout, leaves);
  }

  with(position: unknown, item: unknown): List {
    return this.#put(item, (column, leaf) => column.with(position, leaf));
  }

  append(item: unknown): List {
    return this.#put(item, (column, leaf) => column.append(leaf));
  }

  prepend(item: unknown): List {
    return this.#put(item, (column, leaf) => column.prepend(leaf));
  }

  dropFirst(): List {
    return this.#map((column) => column.dropFirst());
  }

  dropLast(): List {
    return this.#map((column) => column.dropLast());
  }

  #put(item: unknown, put: (column: List, leaf: unknown) => List): List {
    const leaves = flattenItem(this.layout, item, CURRENT);
    return this.#map((column, at) => put(column, leaves[at]));
  }

  #map(change: (column: List, at: number) => List): List {
    return new Columns(this.layout, this.columns.map(change));
  }
}
