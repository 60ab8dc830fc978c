// The interpreter, with an engine that ends attempts in a seeded order.
import type { ComponentSpec, Expression, PipelineSpec, TaskSpec } from "@weft/core/pipeline";
import {
  type Attempt,
  interpret,
  type TaskRequest,
  type Values,
} from "@weft/pipelines-runner/internal/interpreter";
import fc from "fast-check";
import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";

const ANY = { type: { kind: "any" }, isOptional: true } as const;
const LEAF: ComponentSpec = {
  inputs: { x: ANY },
  outputs: { x: ANY },
  implementation: { kind: "function", id: "leaf" },
};

const input = (name: string): Expression => ({ kind: "input", name });
const output = (task: string, name = "x"): Expression => ({ kind: "output", task, name });
const constant = (value: Values[string]): Expression => ({ kind: "constant", value });
const leaf = (x: Expression, more: Partial<TaskSpec> = {}): TaskSpec => ({
  component: "leaf",
  arguments: { x },
  ...more,
});

function graph(tasks: Record<string, TaskSpec>, outputs: Record<string, Expression> = {}): ComponentSpec {
  const ports = Object.fromEntries(Object.keys(outputs).map((name) => [name, ANY]));
  return { inputs: { x: ANY }, outputs: ports, implementation: { kind: "graph", tasks, outputs } };
}

/** A leaf adds 1 to its input, and fails at a negative one. `picks` chooses which attempt ends next. */
async function run(
  root: ComponentSpec,
  { components = {}, picks = [0], parallelism = 4, maxIterations = 10_000 } = {},
) {
  const spec: PipelineSpec = {
    format: "weft-pipeline",
    version: 1,
    name: "test",
    root,
    components: { leaf: LEAF, ...components },
  };
  const seen = { requests: [] as TaskRequest[], waits: [] as number[], widest: 0 };
  const open: (() => void)[] = [];
  let isOver = false;
  const concluding = interpret(
    {
      spec,
      arguments: {},
      facts: { id: "1", pipeline: "test", startedAt: "", workspace: "" },
      limits: { parallelism, maxDepth: 100, maxIterations },
    },
    {
      isInterrupted: () => false,
      wait: async (seconds) => void seen.waits.push(seconds),
      attempt: (request) =>
        new Promise<Attempt>((end) => {
          const x = Number(request.inputs.x ?? 0);
          seen.requests.push(request);
          open.push(() =>
            end(
              x < 0
                ? { status: "failed", error: "negative" }
                : { status: "succeeded", cached: false, outputs: { x: x + 1 } },
            ),
          );
          seen.widest = Math.max(seen.widest, open.length);
        }),
    },
  ).finally(() => (isOver = true));
  for (let turn = 0; !isOver; turn++) {
    await setImmediate();
    open.splice(picks[turn % picks.length] % (open.length || 1), 1)[0]?.();
  }
  return { ...(await concluding), ...seen };
}

const PICKS = fc.array(fc.nat(9), { minLength: 1 });

test("in any order of events, a random graph does what a plain loop over its tasks does", async () => {
  const node = fc.record({
    from: fc.option(fc.nat()),
    after: fc.array(fc.nat(), { maxLength: 2 }),
    kind: fc.constantFrom("plain", "plain", "plain", "fails", "may fail", "skipped", "handler"),
  });
  const property = fc.asyncProperty(
    fc.array(node, { minLength: 1, maxLength: 12 }),
    PICKS,
    async (nodes, picks) => {
      const tasks: [string, TaskSpec][] = [];
      const plain: { value?: number; blocks: boolean; status?: string }[] = [];
      for (const [at, { kind, ...wiring }] of nodes.entries()) {
        const from = at > 0 && wiring.from !== null && !kind.includes("fail") ? wiring.from % at : undefined;
        const after = at > 0 ? wiring.after.map((each) => each % at) : [];
        const x = kind.includes("fail")
          ? constant(-1)
          : from === undefined
            ? constant(at)
            : output(`t${from}`);
        const more = {
          mayFail: kind === "may fail",
          when: constant(kind !== "skipped"),
          trigger: kind === "handler" ? ("completed" as const) : undefined,
        };
        tasks.unshift([`t${at}`, leaf(x, { ...more, after: after.map((each) => `t${each}`) })]);

        if (kind !== "handler" && [...after, from ?? []].flat().some((each) => plain[each].blocks))
          plain.push({ blocks: true });
        else if (kind === "skipped") plain.push({ blocks: false });
        else if (kind.includes("fail")) plain.push({ blocks: kind === "fails", status: "failed" });
        else
          plain.push({
            value: (from === undefined ? at : (plain[from].value ?? 0)) + 1,
            blocks: false,
            status: "succeeded",
          });
      }
      const root = graph(
        Object.fromEntries(tasks),
        Object.fromEntries(tasks.map(([name]) => [name, output(name)])),
      );
      const result = await run(root, { picks, parallelism: 3 });
      const fails = plain.some(({ blocks }) => blocks);
      expect(result.status).toBe(fails ? "failed" : "succeeded");
      expect(plain.map((_, at) => result.tasks.find(({ name }) => name === `t${at}`)?.status)).toEqual(
        plain.map(({ status }) => status),
      );
      if (!fails)
        expect(plain.map((_, at) => result.outputs[`t${at}`])).toEqual(plain.map(({ value }) => value));
      expect(result.widest).toBeLessThanOrEqual(3);
      // Temporal replays a workflow, and needs the same requests in the same order.
      expect((await run(root, { picks, parallelism: 3 })).requests).toEqual(result.requests);
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 150 });
});

test("a fan-out keeps its items' order and its limit, and sets equal items apart", async () => {
  const loop = { kind: "fan-out", items: constant("[5, 1, 5, 2, 5]"), item: "x", parallelism: 2 } as const;
  const root = graph({ each: { component: "leaf", arguments: {}, loop } }, { all: output("each") });
  const property = fc.asyncProperty(PICKS, async (picks) => {
    const { outputs, widest, requests } = await run(root, { picks });
    expect({ outputs, widest }).toEqual({ outputs: { all: [6, 2, 6, 3, 6] }, widest: 2 });
    expect(requests.map(({ place }) => place)).toEqual(["#0", "#0", "#1", "#0", "#2"]);
  });
  await fc.assert(property, { seed: 7, numRuns: 20 });
});

test("the waits between retries grow to their limit", async () => {
  const retry = { count: 4, backoffSeconds: 2, backoffFactor: 3, maxBackoffSeconds: 20 };
  const { waits, tasks } = await run(graph({ bad: leaf(constant(-1), { retry }) }));
  expect(waits).toEqual([2, 6, 18, 20]);
  expect(tasks).toMatchObject([{ status: "failed", attempts: 5 }]);
});

test("an endless loop stops at its limit", async () => {
  const body = graph({ step: leaf(input("x")) }, { x: output("step") });
  const loop: TaskSpec = {
    component: "body",
    arguments: { x: constant(1) },
    loop: { kind: "repeat", while: "x" },
  };
  const { error, requests } = await run(graph({ loop }), { components: { body }, maxIterations: 30 });
  expect(error).toContain("The loop has run 30 times");
  expect(new Set(requests.map(({ place }) => place)).size).toBe(30);
});

test.each([
  ["after a task", output("step"), { step: leaf(input("x")) }],
  ["with no task", input("x"), {}],
])(
  "a graph that calls itself twice %s reaches the depth limit long before it has doubled that often",
  async (_, x, tasks) => {
    const call: TaskSpec = { component: "tree", arguments: { x } };
    const tree = graph({ ...tasks, left: call, right: call });
    const { error, requests } = await run(graph({ top: { component: "tree", arguments: {} } }), {
      components: { tree },
    });
    expect(error).toContain("tree has called itself 100 deep");
    expect(requests.length).toBeLessThan(2000);
  },
);

test("an output that JSON cannot hold fails the run", async () => {
  const infinite: Expression = { kind: "binary", operator: "/", operands: [constant(1), constant(0)] };
  expect((await run(graph({}, { best: infinite }))).error).toContain('output "best" has Infinity');
  expect((await run(graph({ use: leaf(infinite) }))).tasks).toMatchObject([
    { status: "failed", attempts: 0 },
  ]);
});
