// Backends around the reference interpreter that lack float64, or that must be waited for, or both.
import { interpret, ReferenceBackend } from "@weft/backend-kit";
import {
  type Backend,
  Backends,
  container,
  type DeviceBuffer,
  DTYPES,
  type Executable,
  type Graph,
  type HostArray,
  type PureOperation,
  type TensorType,
} from "@weft/core";
import { forEachNode, verify } from "@weft/graph";
import { isTensor } from "@weft/sdk";

function dtypesFor(hasFloat64: boolean) {
  return DTYPES.filter((dtype) => hasFloat64 || dtype !== "float64");
}

function admit({ capabilities }: Backend, types: readonly TensorType[]) {
  for (const { dtype } of types) {
    if (!capabilities.dtypes.includes(dtype)) throw new Error(`The mock was given ${dtype}.`);
  }
}

function admitGraph(backend: Backend, graph: Graph) {
  verify(graph);
  const values = [...graph.params];
  forEachNode(graph, ({ outputs }) => values.push(...outputs));
  admit(
    backend,
    values.map(({ type }) => type),
  );
}

class Narrow implements Backend<HostArray> {
  readonly #inner = new ReferenceBackend();
  readonly capabilities = { dtypes: dtypesFor(false), synchronous: true };
  start() {}
  dispose() {}
  read = (buffer: HostArray) => buffer;
  upload(array: HostArray) {
    admit(this, [array]);
    return array;
  }
  compile(graph: Graph) {
    admitGraph(this, graph);
    return this.#inner.compile(graph);
  }
  apply(operation: PureOperation, inputs: readonly HostArray[], type: TensorType) {
    admit(this, [...inputs, type]);
    return this.#inner.apply(operation, inputs, type);
  }
}

interface Pending extends DeviceBuffer {
  array?: HostArray;
  failure?: { error: unknown };
}

/** Nothing runs until a read. An error goes to that read, and to any read of what depends on the failed run. */
class Queued implements Backend<Pending> {
  readonly capabilities;
  readonly #queue: (() => void)[] = [];

  constructor(hasFloat64: boolean) {
    this.capabilities = { dtypes: dtypesFor(hasFloat64), synchronous: false };
  }

  start = () => new Promise<void>((resolve) => setTimeout(resolve));
  dispose() {}

  upload(array: HostArray): Pending {
    admit(this, [array]);
    return { dtype: array.dtype, shape: array.shape, array };
  }

  async read(buffer: Pending) {
    const due = this.#queue.splice(0);
    await Promise.resolve();
    const errors: unknown[] = [];
    for (const job of due) {
      try {
        job();
      } catch (error) {
        errors.push(error);
      }
    }
    if (errors.length > 0) throw errors[0];
    if (!buffer.array) throw buffer.failure?.error;
    return buffer.array;
  }

  compile(graph: Graph): Executable<Pending> {
    admitGraph(this, graph);
    const run = (inputs: readonly Pending[]) => {
      const results: Pending[] = graph.results.map(({ type }) => ({ dtype: type.dtype, shape: type.shape }));
      this.#queue.push(() => {
        let failure = inputs.find((input) => input.failure)?.failure;
        try {
          if (failure) return;
          const arrays = inputs.map(({ array }) => array as HostArray);
          interpret(graph, arrays).forEach((array, at) => (results[at].array = array));
        } catch (error) {
          failure = { error };
          throw error;
        } finally {
          for (const result of results) result.failure = failure;
        }
      });
      return results;
    };
    return { run };
  }
}

const MOCKS = {
  narrow: () => new Narrow(),
  queued: () => new Queued(true),
  "queued-narrow": () => new Queued(false),
};

for (const [name, create] of Object.entries(MOCKS)) {
  container.resolve(Backends).register({ name, priority: -1000, create });
}

export const ALL = Object.keys(MOCKS);
export const NARROW = ["narrow", "queued-narrow"];
export const QUEUED = ["queued", "queued-narrow"];

/** The numbers in a value, in order, on any backend. */
export async function numbersIn(value: unknown): Promise<number[]> {
  if (isTensor(value)) return [...(await value.data())];
  if (typeof value !== "object" || value === null) return [Number(value)];
  const numbers: number[] = [];
  for (const part of Object.values(value)) numbers.push(...(await numbersIn(part)));
  return numbers;
}
