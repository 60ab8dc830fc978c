// Groups examples, and stacks each group field by field.
import {
  ArgumentError,
  describe,
  type DType,
  DTypeError,
  formatType,
  isRecord,
  sameType,
  ShapeError,
  WeftError,
} from "@weft/core/internal";
import { isTensor, tensor, type Tensor } from "@weft/tensor";
import { constant, read, type TensorObject } from "@weft/tensor/internal";
import { reclaim } from "../lending.ts";
import { type Cursor, following, indexed, type Item, loadAll, type Stage, type State } from "../stage.ts";
import { Stock } from "../stock.ts";
import { type Task, wait } from "../task.ts";

/** The options of a dataset's `batch`. */
export interface BatchOptions {
  /** Leaves out a last batch that is not full, which a compiled step would be compiled again for. */
  readonly dropRemainder?: boolean;
  /** The dtype of each field that needs another than its own, by its dotted path. Numbers are float32. */
  readonly dtypes?: Readonly<Record<string, DType>>;
}

type Numeric = number | bigint | boolean | ArrayBufferView | readonly Numeric[];

/** What `batch` makes of examples. */
export type Batch<Example> = unknown extends Example
  ? unknown
  : [Example] extends [number | bigint | boolean | ArrayBufferView]
    ? Tensor
    : [Example] extends [string]
      ? string[]
      : [Example] extends [readonly (infer Element)[]]
        ? [Element] extends [Tensor | object]
          ? [Element] extends [readonly Numeric[]]
            ? Tensor
            : { -readonly [At in keyof Example]: Batch<Example[At]> }
          : [Element] extends [Numeric]
            ? Tensor
            : [Element] extends [string]
              ? string[][]
              : { -readonly [At in keyof Example]: Batch<Example[At]> }
        : [Example] extends [object]
          ? { -readonly [Key in keyof Example]: Batch<Example[Key]> }
          : Tensor | string[];

export function batched(upstream: Stage, size: number, options: BatchOptions): Stage {
  const { dropRemainder = false, dtypes = {} } = options;
  const facts = following(upstream, `batch(${size}${dropRemainder ? ", full" : ""})`);
  const { index, length: examples } = upstream;
  const length =
    examples === undefined ? examples : (dropRemainder ? Math.floor : Math.ceil)(examples / size);
  function* load(items: readonly Item[], stock: Stock): Task<unknown> {
    const batch = yield* new Stacker(items, dtypes, stock).stackAll(yield* loadAll(items));
    for (const { loans } of items) loans?.forEach(reclaim);
    return batch;
  }
  const join = (items: readonly Item[], stock: Stock): Item => ({
    key: items[0].key,
    load: () => load(items, stock),
  });
  if (index && examples !== undefined) {
    return indexed(facts, length as number, (pass) => {
      const [itemAt, stock] = [index(pass), new Stock()];
      return (batch) => {
        const length = Math.min(size, examples - batch * size);
        return join(
          Array.from({ length }, (_, at) => itemAt(batch * size + at)),
          stock,
        );
      };
    });
  }
  return {
    ...facts,
    length,
    open(pass, state): Cursor {
      const [cursor, stock] = [upstream.open(pass, state), new Stock()];
      let hasEnded = false;
      return {
        *next() {
          const items: Item[] = [];
          let after: State = null;
          while (items.length < size && !hasEnded) {
            const step = yield* cursor.next();
            hasEnded = !step;
            if (!step) break;
            items.push(step.item);
            after = step.after;
          }
          return items.length < (dropRemainder ? size : 1) ? undefined : { item: join(items, stock), after };
        },
        close: () => cursor.close(),
      };
    },
  };
}

const MAX_DEPTH = 32;

function isNumeric(value: unknown, depth = 0): boolean {
  if (Array.isArray(value)) return depth < MAX_DEPTH && value.every((part) => isNumeric(part, depth + 1));
  return ["number", "boolean", "bigint"].includes(typeof value) || (depth === 0 && ArrayBuffer.isView(value));
}

function kindOf(value: unknown): "tensor" | "numbers" | "text" | "tuple" | "record" | undefined {
  if (isTensor(value)) return "tensor";
  if (isNumeric(value)) return "numbers";
  if (typeof value === "string") return "text";
  if (Array.isArray(value)) return value.every((part) => typeof part === "string") ? "text" : "tuple";
  return isRecord(value) ? "record" : undefined;
}

/** Stacks one batch. A mismatch is reported with the field, and the file or row of the example. */
class Stacker {
  readonly #items: readonly Item[];
  readonly #dtypes: Map<string, DType>;
  readonly #stock: Stock;

  constructor(items: readonly Item[], dtypes: Readonly<Record<string, DType>>, stock: Stock) {
    this.#stock = stock;
    this.#items = items;
    this.#dtypes = new Map(Object.entries(dtypes));
  }

  *stackAll(values: readonly unknown[]): Task<unknown> {
    const batch = yield* this.#stack(values, []);
    const [unused] = this.#dtypes.keys();
    if (unused === undefined) return batch;
    throw new ArgumentError(`batch: dtypes names "${unused}", which is not a field of numbers.`);
  }

  *#stack(values: readonly unknown[], path: readonly string[]): Task<unknown> {
    const [first] = values;
    const kind = kindOf(first);
    const odd = values.findIndex((value) => kind === undefined || kindOf(value) !== kind);
    if (odd >= 0 || path.length > MAX_DEPTH) {
      const fix = "Map it to tensors, numbers or strings, alike in all examples, or leave it out.";
      throw this.#mismatch(DTypeError, path, Math.max(odd, 0), (at) => describe(values[at]), fix);
    }
    if (kind === "text") return values;
    if (kind === "tensor") return yield* this.#stackTensors(values as Tensor[], path, this.#dtypeOf(path));
    if (kind === "numbers") return yield* this.#stackNumbers(values, path);

    const records = values as Record<string, unknown>[];
    const keys = new Set(records.flatMap((record) => Object.keys(record)));
    const fields: [string, unknown][] = [];
    for (const key of keys) {
      const column = records.map((record) => (Object.hasOwn(record, key) ? record[key] : undefined));
      fields.push([key, yield* this.#stack(column, [...path, key])]);
    }
    return kind === "tuple" ? fields.map(([, field]) => field) : Object.fromEntries(fields);
  }

  *#stackNumbers(values: readonly unknown[], path: readonly string[]): Task<Tensor> {
    const dtype = this.#dtypeOf(path);
    const isAlike = values.every((value) => typeof value === typeof values[0] && !ArrayBuffer.isView(value));
    try {
      if (isAlike) return tensor(values as number[], { dtype });
    } catch {
      // Taking them one by one, below, finds the example to blame.
    }
    const rows = values.map((value, at) => {
      try {
        return tensor(value as number[], { dtype });
      } catch (cause) {
        if (!(cause instanceof WeftError)) throw cause;
        const problem = cause.message.split("\n")[0].replace(/^tensor: /, "");
        throw new DTypeError(`batch: ${fieldName(path)} of ${this.#nameOf(at)}: ${problem}`, { cause });
      }
    });
    return yield* this.#stackTensors(rows, path, undefined);
  }

  *#stackTensors(given: readonly Tensor[], path: readonly string[], wanted: DType | undefined): Task<Tensor> {
    // Whole numbers become int32 in a chain of ops, so one field may well have two dtypes.
    const isMixed = given.some(({ dtype }) => dtype !== given[0].dtype);
    const rows = isMixed && wanted ? given.map((row) => tensor(row, { dtype: wanted })) : given;
    const odd = rows.findIndex((row) => !sameType(row, rows[0]));
    if (odd >= 0) {
      const fix =
        rows[odd].dtype === rows[0].dtype
          ? "Give all examples one shape first: decode and resize images, and pad sequences."
          : `Name one dtype for all, as in { dtypes: { ${JSON.stringify(path.join("."))}: "float32" } }.`;
      throw this.#mismatch(ShapeError, path, odd, (at) => formatType(rows[at]), fix);
    }
    const type = { dtype: rows[0].dtype, shape: [rows.length, ...rows[0].shape] };
    const data = this.#stock.take(path.join("."), type);
    for (const [at, row] of rows.entries()) {
      const { data: elements } = yield* wait(read(row as unknown as TensorObject));
      data.set(elements, at * elements.length);
    }
    const stacked = constant({ ...type, data });
    return wanted === undefined || wanted === type.dtype ? stacked : tensor(stacked, { dtype: wanted });
  }

  #dtypeOf(path: readonly string[]): DType | undefined {
    const dtype = this.#dtypes.get(path.join("."));
    this.#dtypes.delete(path.join("."));
    return dtype;
  }

  #nameOf(at: number): string {
    return this.#items[at].origin ?? `example ${at} of the batch`;
  }

  #mismatch(
    Kind: typeof WeftError,
    path: readonly string[],
    odd: number,
    show: (at: number) => string,
    fix: string,
  ): Error {
    const found = [...new Set([odd, 0])].map((at) => `${show(at)} in ${this.#nameOf(at)}`);
    return new Kind(`batch: ${fieldName(path)} is ${found.join(", but ")}.`, { fix });
  }
}

function fieldName(path: readonly string[]): string {
  return path.length === 0 ? "the value" : `"${path.join(".")}"`;
}
