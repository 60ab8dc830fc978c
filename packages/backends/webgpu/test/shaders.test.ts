// What the lowering makes of a graph, which needs no device. The tests that run it are in sdk/test/webgpu.
import { shadersOf } from "@weft/backend-webgpu/internal";
import type { Node, Operation, Value } from "@weft/core";
import { expect, test } from "vitest";

type Emit = (operation: Operation, inputs: Value[], shape?: number[]) => Value;

function shadersFor(shapes: number[][], build: (emit: Emit, ...params: Value[]) => Value, scope?: string) {
  const valueOf = (shape: readonly number[]): Value => ({ type: { dtype: "float32", shape } });
  const params = shapes.map(valueOf);
  const nodes: Node[] = [];
  const emit: Emit = (operation, inputs, shape) => {
    const output = valueOf(shape ?? inputs[0].type.shape);
    nodes.push({ ...operation, inputs, outputs: [output], scope });
    return output;
  };
  return shadersOf({ name: "f", params, nodes, results: [build(emit, ...params)] });
}

const MATMUL = { op: "matmul", transposeA: false, transposeB: false } as const;

test("a layer is one tiled shader, named after its function", () => {
  const shaders = shadersFor(
    [[1024, 256], [256, 1024], [1024]],
    (emit, x, w, bias) =>
      emit({ op: "tanh" }, [emit({ op: "add" }, [emit(MATMUL, [x, w], [1024, 1024]), bias])]),
    "step/layer",
  );
  expect(shaders.map(({ name }) => name)).toEqual([expect.stringMatching(/^run_layer_.*matmul/)]);
  expect(shaders[0].source.match(/var<workgroup> \w+: array<vec4<f32>, 2\d\d>/g)).toHaveLength(2);
});

function normalise(emit: Emit, x: Value) {
  const [rows] = x.type.shape;
  const powers = emit({ op: "exp" }, [x]);
  const sums = emit({ op: "reduce", reducer: "sum", axes: [1] }, [powers], [rows]);
  return emit({ op: "div" }, [powers, emit({ op: "reshape", shape: [rows, 1] }, [sums], [rows, 1])]);
}

test("rows are normalised in one shader if they fit a workgroup's memory, and else in two", () => {
  expect([1024, 8192].map((width) => shadersFor([[512, width]], normalise).length)).toEqual([1, 2]);
});

test("no shader binds more than eight buffers", () => {
  const shaders = shadersFor(
    Array.from({ length: 30 }, () => [100]),
    (emit, ...xs) => xs.reduce((sum, x) => emit({ op: "add" }, [sum, x])),
  );
  const counts = shaders.map(({ source }) => source.match(/var<storage/g)?.length ?? 0);
  expect(Math.max(...counts)).toBeLessThanOrEqual(8);
  expect(counts.length).toBeLessThan(10);
});

test("a function's name reaches a shader only as letters and digits", () => {
  const [{ name, source }] = shadersFor([[100]], (emit, x) => emit({ op: "neg" }, [x]), "a() {} fn é__b");
  expect(name).toBe("run_a_fn_b_neg");
  expect(source).not.toContain("é");
});
