// A tensor that fusion never stores may have more elements than 32 bits can count.
import { type Backend, Backends, childContainer, DYNAMIC } from "@weft/core";
import { buildGraph } from "@weft/graph";
import { expect, test } from "vitest";
import "@weft/sdk";
import { need } from "../native/toolchains.ts";

const COUNT = { dtype: "int32", shape: [] } as const;
const WIDTH = 2 ** 16;

/** A function of a run-time number of rows, each of which is WIDTH times its own number. */
function overRows(backend: Backend, finish) {
  const graph = buildGraph("rows", [COUNT], (b, [rows]) => {
    const numbers = b.emit({ op: "iota", size: DYNAMIC }, [rows]);
    const column = b.emit({ op: "reshape", shape: [DYNAMIC, 1] }, [numbers]);
    return [finish(b, b.emit({ op: "broadcast", shape: [DYNAMIC, WIDTH] }, [column, rows]))];
  });
  const executable = backend.compile(graph);
  return async (rows: number) => {
    const [result] = executable.run([backend.upload({ ...COUNT, data: Int32Array.of(rows) })]);
    return (await backend.read(result)).data[0];
  };
}

const start = (name: string) => childContainer().resolve(Backends).use(name);

test("cpu refuses a run-time length that makes it too large", async () => {
  const greatest = overRows(await start("cpu"), (b, x) =>
    b.emit({ op: "reduce", reducer: "max", axes: [0, 1] }, [x]),
  );
  await expect(greatest(WIDTH + 1)).rejects.toThrow(`no room for ${WIDTH * (WIDTH + 1)} elements of 4 bytes`);
  await expect(greatest(WIDTH / 2)).rejects.toThrow(`no room for ${2 ** 31} elements`);
  expect(await greatest(5)).toBe(4);
});

test.for(["cpu", "native"])(
  "on %s, the length of its reshape does not wrap around",
  async (name, context) => {
    if (name === "native") need(context, "cc");
    const length = overRows(await start(name), (b, x) =>
      b.emit({ op: "length" }, [b.emit({ op: "reshape", shape: [DYNAMIC] }, [x])]),
    );
    await expect(length(WIDTH + 1)).rejects.toThrow("no room for");
    expect(await length(WIDTH / 2 - 1)).toBe(2 ** 31 - WIDTH);
  },
);

test("cpu refuses the windows of a convolution, if there are too many to count", async () => {
  const backend = await start("cpu");
  const padding = [0, 1].map(() => [0, 0]);
  const window = { stride: [1, 1], dilation: [1, 1], padding, groups: 32 };
  const shapes = [
    [8, 512, 512, 32],
    [15, 15, 1, 32],
  ];
  const graph = buildGraph(
    "depthwise",
    shapes.map((shape) => ({ dtype: "float32", shape })),
    (b, inputs) => [b.emit({ op: "conv", window }, inputs)],
  );
  expect(() => backend.compile(graph)).toThrow(`no room for ${8 * 498 * 498 * 32 * 15 * 15} elements`);
});
