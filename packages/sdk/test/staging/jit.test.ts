// jit's inputs, results, cache and switches.
import { ArgumentError, StagingError } from "@weft/core";
import {
  arange,
  isVariable,
  jit,
  ones,
  type Operand,
  reshape,
  runEagerly,
  stack,
  sum,
  type Tensor,
  tensor,
  useBackend,
  variable,
  type Variable,
  zeros,
} from "@weft/sdk";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { on } from "./backends.ts";
import { plainly } from "./observe.ts";
import { watchGraphs, watchMessages } from "./watch.ts";

on("reference");

describe("arguments", () => {
  test("nested arrays, objects and Maps are taken apart, and only a new shape, dtype or structure retraces", () => {
    const graphs = watchGraphs();
    const total = jit(
      (tree: { a: Operand[]; b: Map<string, Operand> }) => tree.a[0] * tree.a[1] + sum(tree.b.get("k") ?? 0),
    );
    const call = (x: Tensor, k: number, key = "k") =>
      total({ a: [x, k], b: new Map([[key, tensor([k, 1])]]) }).toArray();
    expect([call(tensor(2), 3), call(tensor(4), 0.5)]).toEqual([10, 3.5]);
    expect(graphs).toHaveLength(1);
    expect([
      call(tensor([1, 2]), 1),
      call(tensor(2, { dtype: "float64" }), 1),
      call(tensor(2), 1, "other"),
    ]).toEqual([[3, 4], 4, 2]);
    expect(call(tensor(1), 1)).toBe(3);
    expect(graphs).toHaveLength(4);
  });

  test("a number is specialised on where it must be plain, and the others stay traced", () => {
    const graphs = watchGraphs();
    const layers = [(x: Operand) => x + 1, (x: Operand) => x * 2, (x: Operand) => x - 5];
    const fn = jit((x: Tensor, columns: number, depth: number, scale: number) => {
      let y: Operand = reshape(x, [-1, columns]);
      for (let i = 0; i < depth; i++) y = layers[i](y);
      return y * scale;
    });
    const x = tensor([1, 2]);
    expect(fn(x, 1, 2, 1).toArray()).toEqual([[4], [6]]);
    expect(fn(x, 1, 2, 10).toArray()).toEqual([[40], [60]]);
    expect(graphs).toHaveLength(1);
    expect(fn(x, 2, 3, 1).toArray()).toEqual([[-1, 1]]);
  });

  test("a number that picks between things that cannot be merged is specialised on", () => {
    const name = jit((n: number) => (n > 1 ? "many" : "one"));
    expect([name(1), name(2)]).toEqual(["one", "many"]);
  });

  test("a number takes an integer tensor's dtype only while it is whole", () => {
    const scale = jit((x: Tensor, k: number) => x * k);
    const x = tensor([1, 3], { dtype: "int32" });
    const results = [2, 0.5, 3].map((k) => scale(x, k));
    expect(results.map(({ dtype }) => dtype)).toEqual(["int32", "float32", "int32"]);
    expect(plainly(results)).toEqual([
      [2, 6],
      [0.5, 1.5],
      [3, 9],
    ]);
  });

  test("changes to an argument reach the caller's object", () => {
    const step = jit((state: { count: number; seen: Operand[] }, x: Tensor) => {
      state.count++;
      state.seen.push(x * 2);
      return state;
    });
    for (const count of [0, 5]) {
      const state = { count, seen: [] };
      expect(step(state, tensor(count))).toBe(state);
      expect(plainly(state)).toEqual({ count: count + 1, seen: [count * 2] });
    }
  });

  test("one object is one object, given twice or also captured", () => {
    const shared = { n: 1 };
    const bump = jit((a: { n: number }, b: { n: number }) => ++a.n * 100 + b.n * 10 + shared.n);
    const other = { n: 1 };
    expect(
      [bump({ n: 1 }, { n: 1 }), bump(other, other), bump(shared, { n: 1 })].map((x) => x.item()),
    ).toEqual([211, 221, 212]);
  });

  test("a typed array is checked by its elements", () => {
    const total = jit((data: Float32Array) => sum(tensor(data)));
    const data = Float32Array.of(1, 2);
    expect(total(data).item()).toBe(3);
    data[0] = 10;
    expect(total(data).item()).toBe(12);
  });

  test("an argument that contains itself is refused", () => {
    const loop: unknown[] = [];
    loop.push(loop);
    expect(() => jit((x: unknown) => x)(loop)).toThrow(ArgumentError);
  });
});

describe("outside state", () => {
  test("a captured tensor is an input", () => {
    const graphs = watchGraphs();
    let bias = tensor([1, 2]);
    const model = { weights: [tensor(2)] };
    const fn = jit((x: Tensor) => x * model.weights[0] + bias);
    expect(fn(tensor(1)).toArray()).toEqual([3, 4]);
    bias = tensor([10, 20]);
    model.weights[0] = tensor(3);
    expect(fn(tensor(1)).toArray()).toEqual([13, 23]);
    expect(graphs).toHaveLength(1);
  });

  test("what an op reads from a captured array does not go stale", () => {
    const rows = [tensor(1)];
    const shape = [2];
    const data = Float32Array.of(1);
    const fn = jit(() => [sum(stack(rows)), sum(ones(shape)), sum(tensor(data))]);
    expect(plainly(fn())).toEqual([1, 2, 1]);
    rows.push(tensor(5));
    expect(plainly(fn())).toEqual([6, 2, 1]);
    shape[0] = 3;
    expect(plainly(fn())).toEqual([6, 3, 1]);
    data[0] = 7;
    expect(plainly(fn())).toEqual([6, 3, 7]);
  });

  test("a flag keeps one trace for each value", () => {
    const graphs = watchGraphs();
    const model = {
      training: true,
      forward: jit(function (this: { training: boolean }, x: Tensor) {
        return this.training ? x * 2 : x + 0.5;
      }),
    };
    const results = [true, false, true, false].map((training) =>
      Object.assign(model, { training }).forward(tensor(1)),
    );
    expect(plainly(results)).toEqual([2, 1.5, 2, 1.5]);
    expect(graphs).toHaveLength(2);
  });

  test("parameters that are replaced at each call compile once", () => {
    const graphs = watchGraphs();
    let params = { w: tensor(8) as Operand };
    const step = jit(() => void (params = { w: params.w / 2 }));
    for (let i = 0; i < 4; i++) step();
    expect(plainly(params)).toEqual({ w: 0.5 });
    expect(graphs).toHaveLength(1);
  });

  test("Math.random draws afresh", () => {
    const draw = jit(() => Math.random());
    expect(new Set([draw().item(), draw().item(), draw().item()]).size).toBe(3);
  });
});

describe("results", () => {
  test("each call gets its own containers, and outside objects keep their identity", () => {
    const outside = { name: "kept" };
    class Pair {
      constructor(
        readonly first: Operand,
        readonly second: Operand,
      ) {}
    }
    const fn = jit((x: Tensor) => ({ list: [1, "two"], outside, pair: new Pair(x + 1, 2) }));
    const [a, b] = [fn(tensor(1)), fn(tensor(2))];
    expect(a.list).not.toBe(b.list);
    expect(a.outside).toBe(outside);
    expect(b.pair).toBeInstanceOf(Pair);
    expect(plainly([a.pair, b.pair, b.list])).toEqual([
      { first: 2, second: 2 },
      { first: 3, second: 2 },
      [1, "two"],
    ]);
  });

  test("a boxed number still behaves as a number", () => {
    const half = jit((n: number) => n / 2)(4);
    expect(tensor(tensor([1, 2], { dtype: "int32" }) * half).dtype).toBe("int32");
    expect(jit((n: number) => zeros([1, n]))(half).shape).toEqual([1, 2]);
  });

  test("a function within another joins its graph", () => {
    const graphs = watchGraphs();
    const inner = jit((x: Tensor) => (x > 0 ? 1 : 2));
    expect(jit((x: Tensor) => inner(x).add(inner(-x)))(tensor(5)).item()).toBe(3);
    expect(graphs).toHaveLength(1);
  });
});

describe.each(["reference", "cpu", "native"] as const)("variables on the %s backend", (backend) => {
  on(backend);

  test("an update in place spares every tensor that shares the old value", () => {
    const start = tensor([1, 2]);
    const [w, copy] = [variable(start), variable(start)];
    const step = jit(() => {
      const old = tensor(w);
      w.assign(w * 2);
      return old;
    });
    const first = step();
    step();
    const seen = reshape(w, [2]);
    copy.assign(w);
    const third = step();
    step();
    expect(plainly([start, first, seen, copy, third, w])).toEqual([
      [1, 2],
      [1, 2],
      [4, 8],
      [4, 8],
      [4, 8],
      [16, 32],
    ]);
  });

  test("rows are written in a loop, and only the branch taken assigns", () => {
    const [v, count] = [variable(zeros([4])), variable(0)];
    const fill = jit((n: Tensor) => {
      for (let i = 0; i < n; i++) {
        v[i] = tensor(v[i] + i);
        if (i > 1) count.assign(count + 1);
      }
    });
    fill(tensor(3));
    fill(tensor(4));
    expect(plainly([v, count])).toEqual([[0, 2, 4, 3], 3]);
    expect(() => fill(tensor(5))).toThrow(/index 4 is out of range/);
    expect(plainly([v, count])).toEqual([[0, 2, 4, 3], 3]);
  });

  test("a staged throw keeps the assignments before it, and makes none after it", () => {
    const [before, after] = [variable(0), variable(0)];
    const fn = jit((x: Tensor) => {
      before.assign(before + 1);
      if (x < 0) throw new Error("negative");
      after.assign(after + 1);
    });
    fn(tensor(1));
    fn(tensor(1));
    expect(() => fn(tensor(-1))).toThrow("negative");
    fn(tensor(1));
    expect(plainly([before, after])).toEqual([4, 3]);
  });

  test("a variable made at the first call lives on, and one made at each call starts afresh", () => {
    const state = new WeakMap<object, Variable>();
    const accumulate = jit((x: Tensor) => {
      const total = state.get(state) ?? variable(zeros([]));
      state.set(state, total);
      total.assign(total + x);
      return total * 1;
    });
    const local = jit((x: Tensor) => {
      const v = variable(arange(2, { dtype: "float32" }));
      v[1] = tensor(v[1] + x);
      return v;
    });
    const inputs = [1, 2, 3, 4].map((x) => tensor(x));
    expect(plainly(inputs.map((x) => accumulate(x)))).toEqual([1, 3, 6, 10]);
    const made = inputs.map((x) => local(x));
    expect(plainly(made)).toEqual([
      [0, 2],
      [0, 3],
      [0, 4],
      [0, 5],
    ]);
    expect(made.every(isVariable)).toBe(true);
  });

  test("tensors, variables and compiled functions follow a change of backend", async () => {
    const w = variable(tensor([1, 2]));
    const x = tensor([1, 1]).add(1);
    const step = jit(() => w.assign(w * x));
    step();
    await useBackend("reference");
    step();
    await useBackend(backend);
    step();
    expect(w.toArray()).toEqual([8, 16]);
  });
});

describe("the cache and the switches", () => {
  test("frequent retracing warns once, with the cause", () => {
    const messages = watchMessages();
    const total = jit(function total(batch: { x: Tensor }) {
      return sum(batch.x);
    });
    for (let size = 1; size < 20; size++) total({ x: ones([size]) });
    expect(messages).toEqual([
      expect.stringMatching(/total was traced.*argument 1\.x was a tensor float32\[5\] and is now/),
    ]);
  });

  test("the least recently used trace is dropped", () => {
    const graphs = watchGraphs();
    const total = jit((x: Tensor) => sum(x), { maxTraces: 2 });
    expect([1, 2, 1, 3, 1, 2].map((size) => total(ones([size])).item())).toEqual([1, 2, 1, 3, 1, 2]);
    expect(graphs.map(({ params }) => params[0].type.shape[0])).toEqual([1, 2, 3, 2]);
  });

  test("retracing can be forbidden", () => {
    const total = jit((x: Tensor) => sum(x), { retrace: false });
    total(ones([2]));
    expect(() => total(ones([3]))).toThrow(StagingError);
    expect(total(ones([2])).item()).toBe(2);
  });

  test("runEagerly runs the function as ordinary code", () => {
    onTestFinished(() => runEagerly(false));
    runEagerly(true);
    expect(jit((x: Tensor) => (x > 0 ? x.item() : 0))(tensor(3)).item()).toBe(3);
  });

  test("WEFT_DEBUG shows the graph", () => {
    const messages = watchMessages();
    vi.stubEnv("WEFT_DEBUG", "graph");
    onTestFinished(() => void vi.unstubAllEnvs());
    jit((x: Tensor) => Math.tanh(x), { name: "squash" })(tensor(1));
    expect(messages).toEqual([expect.stringMatching(/graph: squash[^]*tanh/)]);
  });

  test("bad options are refused", () => {
    expect(() => jit(() => 1, { retraces: false } as object)).toThrow(/retraces/);
    expect(() => jit(() => 1, { maxTraces: 0 })).toThrow(ArgumentError);
    expect(() => jit(async () => 1)).toThrow(/async/);
  });

  test("using frees a tensor, and later use says so", () => {
    const x = tensor([1, 2]).add(1);
    const kept = reshape(x, [2]);
    x[Symbol.dispose]();
    expect(() => x.toArray()).toThrow(/disposed/);
    expect(kept.toArray()).toEqual([2, 3]);
  });
});
