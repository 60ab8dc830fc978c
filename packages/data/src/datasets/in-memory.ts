// Sources for what a program holds already, or makes as it goes.
import { ArgumentError, describe, formatType, isRecord, ShapeError } from "@weft/core/internal";
import { isTensor, type Tensor } from "@weft/tensor";
import { constant, read, snapshot, type TensorObject } from "@weft/tensor/internal";
import { indexedSource, type Stage, streamedSource } from "./stage.ts";
import { type Awaitable, run, type Task, wait } from "./task.ts";

/** Things with a row for each example. */
export type DatasetRows = Tensor | ArrayLike<unknown> | { readonly [field: string]: DatasetRows };

/** The example that `Dataset.from` makes of one row. */
export type DatasetRow<Given> = Given extends Tensor
  ? Tensor
  : Given extends ArrayLike<infer Element>
    ? Element
    : { -readonly [Field in keyof Given]: DatasetRow<Given[Field]> };

interface Table {
  readonly description: string;
  readonly length: number;
  row(position: number): Task<unknown>;
}

function tensorTable(given: Tensor): Table {
  if (given.shape.length === 0) throw new ShapeError("Dataset.from: a scalar has no rows.");
  const whole = snapshot(given);
  const [length, ...shape] = whole.shape;
  return {
    description: formatType(whole),
    length,
    *row(position) {
      const { dtype, data } = yield* wait(read(whole as unknown as TensorObject));
      const size = data.length / length;
      return constant({ dtype, shape, data: data.slice(position * size, (position + 1) * size) });
    },
  };
}

function tableOf(given: unknown): Table {
  if (isTensor(given)) return tensorTable(given);
  if (Array.isArray(given) || (ArrayBuffer.isView(given) && !(given instanceof DataView))) {
    const rows = given as ArrayLike<unknown>;
    return { description: `${rows.length}`, length: rows.length, row: (position) => wait(rows[position]) };
  }
  const fields = isRecord(given) ? Object.entries(given) : [];
  if (fields.length === 0) {
    throw new ArgumentError(`Dataset.from: cannot take examples from ${describe(given)}.`, {
      fix: "Give an array, a tensor, an object of those, or a function that starts an iterable for each epoch.",
    });
  }
  const tables = fields.map(([name, field]) => [name, tableOf(field)] as const);
  const { length } = tables[0][1];
  if (tables.some(([, table]) => table.length !== length)) {
    const lengths = tables.map(([name, table]) => `"${name}" has ${table.length}`).join(", ");
    throw new ShapeError(`Dataset.from: the fields differ in length: ${lengths}.`, {
      fix: "Give each field a row for each example.",
    });
  }
  return {
    description: `{${tables.map(([name, table]) => `${name}: ${table.description}`).join(", ")}}`,
    length,
    *row(position) {
      const entries: [string, unknown][] = [];
      for (const [name, table] of tables) entries.push([name, yield* table.row(position)]);
      return Object.fromEntries(entries);
    },
  };
}

export function rowsSource(given: unknown): Stage {
  const { description, length, row } = tableOf(given);
  return indexedSource(`from(${description})`, length, (position) => ({ read: () => run(row(position)) }));
}

export function generatedSource(start: () => unknown): Stage {
  let previous: unknown;
  return streamedSource("from(function)", () => {
    const made = start() as Partial<Iterable<unknown> & AsyncIterable<unknown>> | null | undefined;
    const iterator = made?.[Symbol.iterator]?.() ?? made?.[Symbol.asyncIterator]?.();
    if (!iterator) {
      throw new ArgumentError(`Dataset.from: the function gave ${describe(made)}, which is not iterable.`, {
        fix: "Pass a generator function, plain or async.",
      });
    }
    if (iterator === previous) {
      throw new ArgumentError(
        "Dataset.from: the function gave the same iterator again, which cannot start over.",
        {
          fix: "Make a new one inside the function, or pass the generator function itself.",
        },
      );
    }
    previous = iterator;
    type Group = IteratorResult<{ read(): unknown }[]>;
    function* next(): Task<Group> {
      const result = yield* wait<IteratorResult<unknown>>((iterator as Iterator<unknown>).next());
      return result.done ? result : { value: [{ read: (): unknown => result.value }] };
    }
    return { next: (): Awaitable<Group> => run(next()), return: () => iterator.return?.() };
  });
}
