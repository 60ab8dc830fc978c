// The promises of the `Backend` interface that no single graph can test: storage, order across runs, and recovery.
import {
  allocate,
  type Backend,
  type CompileOptions,
  type DeviceBuffer,
  type Executable,
  type Graph,
  type HostArray,
  IndexError,
  type OpName,
} from "@weft/core";
import { buildGraph } from "@weft/graph";
import { copyOf } from "../reference/walk.ts";
import { settle } from "./check.ts";
import { compareArrays } from "./compare.ts";
import { Dice } from "./random/dice.ts";

export interface Clause {
  /** The primitives that it uses, on float32. */
  readonly needs: readonly OpName[];
  /** Throws if the backend breaks it. */
  readonly check: (backend: Backend) => Promise<void>;
}

const floats = (...values: number[]): HostArray => ({
  dtype: "float32",
  shape: [values.length],
  data: Float32Array.from(values),
});
const index = (value: number): HostArray => ({ dtype: "int32", shape: [1], data: Int32Array.of(value) });

const PAIR = { dtype: "float32", shape: [2] } as const;
const doubling = (): Graph =>
  buildGraph("double", [PAIR], (builder, [x]) => [builder.emit({ op: "add" }, [x, x])]);

async function compiled(backend: Backend, graph: Graph, options?: CompileOptions): Promise<Executable> {
  const executable = backend.compile(graph, options);
  await executable.ready;
  return executable;
}

async function expectToHold(backend: Backend, buffer: DeviceBuffer, expected: HostArray): Promise<void> {
  const problem = compareArrays(expected, await backend.read(buffer));
  if (problem) throw new Error(problem);
}

export const CONTRACT: Readonly<Record<string, Clause>> = {
  "read gives back what upload took": {
    needs: [],
    async check(backend) {
      for (const dtype of backend.capabilities.dtypes) {
        for (const shape of [[], [0, 3], [7], [3, 1, 5]]) {
          const array = new Dice(1).array({ dtype, shape }, 0.5);
          // The data may be a view into a larger buffer.
          const data = allocate({ dtype, shape: [array.data.length + 5] }).subarray(3, -2);
          data.set(array.data);
          await expectToHold(backend, backend.upload({ ...array, data }), array);
        }
      }
    },
  },
  "read waits if and only if the capabilities say so": {
    needs: [],
    async check(backend) {
      const read = backend.read(backend.upload(floats(1)));
      await read;
      if (read instanceof Promise !== backend.capabilities.synchronous) return;
      throw new Error(
        `capabilities.synchronous is ${backend.capabilities.synchronous}, but read says otherwise`,
      );
    },
  },
  "results feed later runs before they are read, and outlive them": {
    needs: ["add"],
    async check(backend) {
      const executable = await compiled(backend, doubling());
      const chain = [backend.upload(floats(1, -3))];
      for (let step = 0; step < 5; step++) chain.push(...executable.run([chain[step]]));
      for (const step of [5, 1, 0, 3])
        await expectToHold(backend, chain[step], floats(2 ** step, -3 * 2 ** step));
    },
  },
  "a result outlives the disposal of its input and its executable": {
    needs: ["add"],
    async check(backend) {
      const executable = await compiled(backend, doubling());
      const input = backend.upload(floats(1, 2));
      const [result] = executable.run([input]);
      backend.dispose(input);
      backend.dispose(executable);
      backend.upload(floats(7, 7));
      await expectToHold(backend, result, floats(2, 4));
    },
  },
  "compiling in the background or with a profile changes no result": {
    needs: ["add"],
    async check(backend) {
      for (const options of [{ background: true }, { profile: true }]) {
        const executable = await compiled(backend, doubling(), options);
        await expectToHold(backend, executable.run([backend.upload(floats(4, 5))])[0], floats(8, 10));
      }
    },
  },
  "prints keep their order across runs": {
    needs: ["print"],
    async check(backend) {
      const printed: HostArray[] = [];
      const handler = (values: readonly HostArray[]): void => void printed.push(copyOf(values[0]));
      const graph = buildGraph("say", [PAIR], (builder, [x]) =>
        builder.emitAll({ op: "print", template: ["", ""], handler }, [x]),
      );
      const executables = [await compiled(backend, graph), await compiled(backend, graph)];
      for (const step of [0, 1, 2, 3]) executables[step % 2].run([backend.upload(floats(step, 0))]);
      await settle(backend);
      const order = printed.map(({ data }) => data[0]).join();
      if (order !== "0,1,2,3") throw new Error(`expected the prints 0,1,2,3, but got ${order || "none"}`);
    },
  },
  "an executable works again after a run that failed": {
    needs: ["gather"],
    async check(backend) {
      const graph = buildGraph("pick", [PAIR, { dtype: "int32", shape: [1] }], (builder, params) => [
        builder.emit({ op: "gather", axis: 0, batchDims: 0 }, params),
      ]);
      const executable = await compiled(backend, graph);
      const x = backend.upload(floats(6, 7));
      const pick = (at: number): DeviceBuffer => executable.run([x, backend.upload(index(at))])[0];
      let outcome: unknown = "no error";
      try {
        await backend.read(pick(2));
      } catch (error) {
        outcome = error;
      }
      if (!(outcome instanceof IndexError))
        throw new Error(`expected an IndexError, but got ${String(outcome)}`);
      await expectToHold(backend, pick(1), floats(7));
    },
  },
};
