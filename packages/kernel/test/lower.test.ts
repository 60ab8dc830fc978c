// What the lowering promises about the shape of its programs. Their results are checked on real backends.
import { DYNAMIC } from "@weft/core";
import { buildGraph } from "@weft/graph";
import { describe, expect, test } from "vitest";
import { lower } from "../src/index.ts";

const TARGET = { vectorBytes: 32, vectorRegisters: 16, l1Bytes: 2 ** 15, l2Bytes: 2 ** 19, threads: 2 };
const floats = (...shape) => ({ dtype: "float32", shape });
const INT = { dtype: "int32", shape: [] };
const MATMUL = { op: "matmul", transposeA: false, transposeB: false };

function lowered(types, build, options) {
  return lower(buildGraph("test", types, build), TARGET, options);
}

function all(statements, kind) {
  return statements.flatMap((it) => [
    ...(it.kind === kind ? [it] : []),
    ...all([...(it.body ?? []), ...(it.whenTrue ?? []), ...(it.whenFalse ?? [])], kind),
  ]);
}

function softmax(b, x) {
  const row = (reducer, source) =>
    b.emit({ op: "reshape", shape: [x.type.shape[0], 1] }, [
      b.emit({ op: "reduce", reducer, axes: [1] }, [source]),
    ]);
  const raised = b.emit({ op: "exp" }, [b.emit({ op: "sub" }, [x, row("max", x)])]);
  return b.emit({ op: "div" }, [raised, row("sum", raised)]);
}

test("a softmax is one kernel whose rows never reach main memory", () => {
  const program = lowered([floats(2048, 1024)], (b, [x]) => [softmax(b, x)]);
  expect(all(program.main, "launch")).toHaveLength(1);
  expect(program.arenaBytes).toBe(0);
  expect(program.scratchBytes).toBeLessThanOrEqual(TARGET.l1Bytes * 2);
});

test("what follows a matmul runs in its kernel", () => {
  const program = lowered([floats(1024, 64), floats(64, 16), floats(16)], (b, [x, w, bias]) => [
    softmax(b, b.emit({ op: "add" }, [b.emit(MATMUL, [x, w]), bias])),
  ]);
  expect(all(program.main, "launch")).toHaveLength(1);
  expect(program.arenaBytes).toBe(0);
});

test("a convolution makes no patch matrix", () => {
  const window = {
    stride: [1, 1],
    dilation: [1, 1],
    padding: [
      [2, 2],
      [2, 2],
    ],
    groups: 1,
  };
  const program = lowered([floats(64, 32, 32, 16), floats(5, 5, 16, 32)], (b, inputs) => [
    b.emit({ op: "conv", window }, inputs),
  ]);
  expect(program.arenaBytes + program.scratchBytes).toBeLessThan(64 * 32 * 32 * 16 * 4);
});

test("equal layers share their kernels and their memory", () => {
  const layers = (count) =>
    lowered([floats(256, 256), floats(256, 256)], (b, [x, w]) => {
      let h = x;
      for (let layer = 0; layer < count; layer++) h = b.emit({ op: "tanh" }, [b.emit(MATMUL, [w, h])]);
      return [h];
    });
  const [few, many] = [layers(4), layers(40)];
  expect(many.kernels).toHaveLength(few.kernels.length);
  expect(many.arenaBytes).toBe(few.arenaBytes);
});

describe("a donated param", () => {
  const step = (indexOf) =>
    lowered(
      [floats(4096), floats(4096), INT],
      (b, [w, g, i]) => {
        const next = b.emit({ op: "sub" }, [w, g]);
        return [next, b.emit({ op: "gather", axis: 0, batchDims: 0 }, [next, indexOf(b, next, i)])];
      },
      { donations: [{ param: 0, result: 0 }] },
    ).main.map(({ kind }) => kind);

  test("is updated in place, after the checks that need not wait for it", () => {
    const kinds = step((_b, _next, i) => i);
    expect(kinds).not.toContain("copy");
    expect(kinds.indexOf("if")).toBeLessThan(kinds.indexOf("launch"));
  });

  test("is left alone while the run could still fail", () => {
    const kinds = step((b, next) =>
      b.emit({ op: "cast", dtype: "int32" }, [b.emit({ op: "reduce", reducer: "max", axes: [0] }, [next])]),
    );
    expect(kinds.indexOf("copy")).toBeGreaterThan(kinds.indexOf("if"));
  });
});

test("a loop that writes one row or pushes one copies nothing at each step", () => {
  const program = lowered([floats(1000, 64), floats(64)], (b, [cache, row]) => {
    const go = b.scalar(1, "bool");
    const list = b.emit({ op: "resize" }, [cache, b.scalar(0, "int32")]);
    const body = b.region([INT, cache.type, floats(DYNAMIC, 64)], ([i, held, grown]) => [
      go,
      b.emit({ op: "scatter", combine: "set", axis: 0, batchDims: 0 }, [held, i, row]),
      b.emit({ op: "concat", axis: 0 }, [grown, b.emit({ op: "reshape", shape: [1, 64] }, [row])]),
    ]);
    return b.emitAll({ op: "loop", trips: 1000, regions: [body] }, [go, cache, list]);
  });
  const [loop] = all(program.main, "for");
  expect(all(loop.body, "launch")).toHaveLength(2);
  expect(all(loop.body, "copy")).toEqual([]);
});

test("a loop over scalars launches nothing", () => {
  const program = lowered([INT], (b, [n]) => {
    const body = b.region([INT, INT], ([, x]) => {
      const half = b.emit({ op: "div" }, [x, b.scalar(2, "int32")]);
      return [b.emit({ op: "lt" }, [b.scalar(1, "int32"), half]), half];
    });
    return b.emitAll({ op: "loop", trips: DYNAMIC, regions: [body] }, [b.scalar(1, "bool"), n]);
  });
  expect(all(program.main, "while")).toHaveLength(1);
  expect(program.kernels).toEqual([]);
});

test("a very long chain does not overflow the stack", () => {
  const program = lowered([floats(64)], (b, [x]) => {
    let y = x;
    for (let step = 0; step < 12_000; step++) y = b.emit({ op: "add" }, [y, x]);
    return [y];
  });
  expect(program.kernels.length).toBeLessThan(20);
});
