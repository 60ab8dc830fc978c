// The explicit functions, graph components, and what a task's handle can do.
import { BUILD_PIPELINE, type PipelineDefinition } from "@weft/core/internal/pipeline";
import {
  compilePipeline,
  component,
  constant,
  exitStatus,
  fold,
  forEach,
  graphComponent,
  group,
  onExit,
  parallel,
  pipeline,
  when,
  whileLoop,
} from "@weft/pipelines-dsl";
import { setTimeout } from "node:timers/promises";
import { afterAll, describe, expect, test } from "vitest";
import * as z from "zod";
import { expectEverywhere } from "./agreement.ts";
import { lacksArgo, lint } from "./argo-model.ts";
import { runAsKfp, runBuilt, type Values } from "./engines.ts";
import { calls, steps } from "./steps.ts";

const { double, say, check, save, open, openAll } = steps;
const inputs = { n: z.number().default(3), xs: z.array(z.number()).default([1, 2, 3]) };
const make = (body: (given: { n: number; xs: number[] }) => object | undefined) =>
  pipeline({ name: "test", inputs }, body);

const workflows: string[] = [];
afterAll(() => expect(lacksArgo || workflows.length === 0 ? "" : lint({ ...workflows } as never)).toBe(""));

async function gives(definition: PipelineDefinition, args: Values, outputs: object, targets = {}) {
  await expectEverywhere(definition, args, { status: "succeeded", outputs }, targets);
  workflows.push(compilePipeline(definition, { target: "argo", image: "image" }));
}

describe("explicit functions", () => {
  test("when merges objects, and gives undefined with no else", async () => {
    const definition = make(({ n }) => {
      const { model, size } = when(
        n > 0,
        () => save({ x: n }).outputs,
        () => save({ x: 9 }).outputs,
      );
      return {
        x: open({ model }).outputs.x,
        size,
        maybe: when(n > 0, () => double({ x: n }).outputs.y) ?? -1,
      };
    });
    await gives(definition, { n: 2 }, { x: 2, size: 2, maybe: 4 });
    await gives(definition, { n: 0 }, { x: 9, size: 9, maybe: -1 });
  });

  test("forEach collects values, objects and tasks", async () => {
    const definition = make(({ xs }) => {
      const saved = forEach(xs, (x) => save({ x }));
      forEach(["a"], (text) => void say({ text }));
      return {
        xs: openAll({ models: forEach(saved, (task) => task.outputs.model) }).outputs.xs,
        rows: forEach(xs, (x, at) => ({ at, y: double({ x }).outputs.y })),
      };
    });
    const rows = [
      { at: 0, y: 8 },
      { at: 1, y: 10 },
    ];
    await gives(definition, { xs: [4, 5] }, { xs: [4, 5], rows }, { kfp: false });
    await gives(definition, { xs: [] }, { xs: [], rows: [] }, { kfp: false });
  });

  test("whileLoop and fold", async () => {
    const definition = make(({ n, xs }) => ({
      grown: whileLoop(
        { y: n, count: 0 },
        ({ y }) => y < 20,
        ({ y, count }) => ({ y: double({ x: y }).outputs.y, count: count + 1 }),
      ),
      folded: fold(xs, 0, (total, x) => double({ x: total + x }).outputs.y),
    }));
    await gives(definition, {}, { grown: { y: 24, count: 3 }, folded: 22 }, { kfp: false });
    await gives(definition, { n: 50, xs: [] }, { grown: { y: 50, count: 0 }, folded: 0 }, { kfp: false });
  });

  test("an exit handler sees the status, and does not hide a failure", async () => {
    const handled = make(({ n }) => ({
      y: onExit(
        () => check({ x: n }).outputs.y,
        ({ state }) => say({ text: state }),
      ),
    }));
    const plain = make(({ n }) => {
      try {
        return { y: check({ x: n }).outputs.y };
      } finally {
        if (exitStatus().state === "FAILED") say({ text: "FAILED" });
      }
    });
    const failed = { status: "failed", outputs: {}, calls: ['check [["x",-1]]', 'say [["text","FAILED"]]'] };
    for (const definition of [handled, plain]) {
      await gives(definition, { n: 1 }, { y: 1 });
      await expectEverywhere(definition, { n: -1 }, failed);
    }
  });
});

describe("order", () => {
  let [running, most] = [0, 0];
  const log: string[] = [];
  const wait = component({
    name: "wait",
    inputs: { label: z.string(), ms: z.number() },
    async run({ label, ms }) {
      most = Math.max(most, ++running);
      await setTimeout(ms);
      running--;
      log.push(label);
    },
  });
  const observe = async (definition: PipelineDefinition, run = runBuilt) => {
    [most, log.length] = [0, 0];
    expect((await run(definition)).status).toBe("succeeded");
    return { most, log: log.join(" ") };
  };

  test.each([runBuilt, runAsKfp])("a loop fans out up to its limit", async (run) => {
    const loop = (items: (xs: number[]) => number[]) =>
      make(({ xs }) => void items(xs).forEach((x) => wait({ label: `${x}`, ms: 60 })));
    expect(
      (
        await observe(
          loop((xs) => xs),
          run,
        )
      ).most,
    ).toBe(3);
    expect(
      (
        await observe(
          loop((xs) => parallel(xs, { parallelism: 2 })),
          run,
        )
      ).most,
    ).toBe(2);
    expect(
      await observe(
        loop(() => parallel([7, 8], { parallelism: 1 })),
        run,
      ),
    ).toEqual({ most: 1, log: "7 8" });
  });

  test.each([runBuilt, runAsKfp])("after reaches into and out of branches, loops and groups", async (run) => {
    const definition = make(({ n, xs }) => {
      const first = wait({ label: "a", ms: 30 });
      let second = first;
      if (n > 0) second = wait({ label: "b", ms: 20 }).after(first);
      const each = xs.map(() => wait({ label: "c", ms: 10 }).after(second));
      const last = group("both", () => [wait({ label: "d", ms: 5 }), wait({ label: "d", ms: 5 })]).after(
        each,
      );
      wait({ label: "e", ms: 0 }).after(last);
      return undefined;
    });
    expect((await observe(definition, run)).log).toBe("a b c c c d d e");
  });

  test("a loop that hands a task on runs in sequence", async () => {
    const definition = make(({ xs }) => {
      let previous = wait({ label: "start", ms: 30 });
      for (const x of xs) previous = wait({ label: `${x}`, ms: 20 - 5 * x }).after(previous);
      return undefined;
    });
    expect(await observe(definition)).toEqual({ most: 1, log: "start 1 2 3" });
  });
});

test("a task may fail", async () => {
  const definition = make(({ n, xs }) => {
    const task = check({ x: n }).with({ retries: 1 }).allowFailure();
    const good = [];
    for (const x of xs) {
      const trial = check({ x }).allowFailure();
      if (trial.succeeded) good.push(x);
    }
    const { model } = save({ x: 4 }).allowFailure().outputs;
    return {
      ok: task.succeeded,
      y: double({ x: task.outputs.y ?? 10 }).outputs.y,
      good,
      x: model ? open({ model }).outputs.x : 0,
    };
  });
  await gives(definition, { n: 1 }, { ok: true, y: 2, good: [1, 2, 3], x: 4 });
  await gives(definition, { n: -1, xs: [-5, 5] }, { ok: false, y: 20, good: [5], x: 4 });
  expect(calls.filter((call) => call === 'check [["x",-1]]')).toHaveLength(2);
});

describe("graph components", () => {
  const grow: (y: number, depth: number) => { y: number; depth: number } = graphComponent({ name: "grow" })((
    y: number,
    depth: number,
  ) => {
    if (y > 20) return { y, depth };
    const deeper = grow(double({ x: y }).outputs.y, depth + 0.5);
    return { y: deeper.y, depth: deeper.depth + 100 };
  });

  test("one that calls itself is a reference", async () => {
    const definition = make(({ n }) => grow(n, constant(0)));
    await gives(definition, { n: 3 }, { y: 24, depth: 301.5 }, { kfp: false });
    await gives(definition, { n: 30 }, { y: 30, depth: 0 }, { kfp: false });
    expect(
      Object.values(definition[BUILD_PIPELINE]().spec.components).filter(({ name }) => name === "grow"),
    ).toHaveLength(1);
    expect(() => compilePipeline(definition, { target: "kfp", image: "image" })).toThrow(
      /recursion, and grow calls itself\.\n {2}at .*functions\.test/,
    );
    expect((await runBuilt(definition, { n: 0 })).error).toMatch(/grow has called itself 30 deep/);
  });

  test("decorators, mutual recursion and explicit branches", async () => {
    class Parity {
      @graphComponent
      isEven(n: number): boolean {
        return n === 0 ? true : this.isOdd(n - 1);
      }

      @graphComponent({ name: "odd" })
      isOdd(n: number): boolean {
        return when(
          n === 0,
          () => false,
          () => this.isEven(double({ x: n - 1 }).outputs.y / 2),
        );
      }
    }
    const definition = make(({ n }) => ({ even: new Parity().isEven(n) }));
    for (const n of [0, 3, 4]) await gives(definition, { n }, { even: n % 2 === 0 }, { kfp: false });
  });

  test("recursion with no result, and with no end", async () => {
    const countDown: (n: number) => void = graphComponent((n: number) => {
      if (check({ x: n }).outputs.y > 0) countDown(n - 1);
    });
    await gives(
      make(({ n }) => void countDown(n)),
      {},
      {},
      { kfp: false },
    );
    expect(calls).toHaveLength(4);
    const forever: (n: number) => void = graphComponent((n: number) => forever(n + 1));
    expect((await runBuilt(make(({ n }) => void forever(n)))).error).toMatch(/limit of recursion/);
  });

  test("two calls share one component, and artifacts pass in and out", async () => {
    const trial = graphComponent(({ x }: { x: number }) => save({ x: double({ x }).outputs.y }).outputs);
    const definition = make(({ n }) => ({
      xs: openAll({ models: [trial({ x: n }).model, trial({ x: n + 1 }).model] }).outputs.xs,
    }));
    await gives(definition, {}, { xs: [6, 8] });
    expect(Object.keys(definition[BUILD_PIPELINE]().spec.components)).toEqual([
      "double",
      "save",
      "graph",
      "open-all",
    ]);
  });

  test("a pipeline is a component of another, with its defaults", async () => {
    const settings = z.object({ k: z.number().default(5) });
    const inner = pipeline(
      { name: "inner", inputs: { x: z.number().default(7), settings } },
      ({ x, settings }) => ({ y: double({ x: x + settings.k }).outputs.y }),
    );
    const definition = make(({ n }) => ({
      a: inner({ settings: {} }).outputs.y,
      b: inner({ x: n > 0 ? n : undefined, settings: { k: n } }).outputs.y,
    }));
    await gives(definition, { n: 1 }, { a: 24, b: 4 });
    await gives(definition, { n: -1 }, { a: 24, b: 12 });
  });
});

test("a position that is out of range never passes in silence", async () => {
  const definition = make(({ xs }) => ({ has: xs[1] !== undefined }));
  await gives(definition, {}, { has: true });
  await expectEverywhere(definition, { xs: [1] }, { status: "failed", outputs: {} });
});

test("a long list is searched with no task", async () => {
  const xs = Array.from({ length: 3000 }, (_, at) => (at * 7) % 3001);
  const definition = make(({ xs }) => ({ at: xs.indexOf(Math.max(...xs)) }));
  const { outputs, tasks } = await runBuilt(definition, { xs });
  expect({ outputs, tasks }).toEqual({ outputs: { at: xs.indexOf(Math.max(...xs)) }, tasks: [] });
});
