// What `tsc` refuses, what building refuses, and how each can be switched off.
import { BUILD_PIPELINE } from "@weft/core/internal/pipeline";
import {
  artifact,
  component,
  Dataset,
  exitStatus,
  forEach,
  graphComponent,
  InconsistentTypeError,
  Model,
  pipeline,
  unchecked,
  when,
} from "@weft/pipelines-dsl";
import { fileURLToPath } from "node:url";
import ts from "typescript";
import { describe, expect, test } from "vitest";
import * as z from "zod";

const count = component({
  name: "count",
  outputs: { n: z.int(), word: z.string(), data: Dataset },
  run: () => ({ n: 1, word: "a" }),
});
const train = component({
  name: "train",
  inputs: {
    lr: z.number().positive(),
    epochs: z.int().default(1),
    from: Model.optional(),
    any: artifact().optional(),
  },
  outputs: { model: Model, loss: z.number() },
  run: ({ lr, epochs }) => ({ loss: lr / epochs }),
});

const INPUTS = {
  n: z.number(),
  xs: z.array(z.number()),
  text: z.string(),
  bag: z.record(z.string(), z.number()),
};
type Body = (inputs: z.output<z.ZodObject<typeof INPUTS>>) => unknown;
const build = (body: Body, options = {}) =>
  pipeline({ name: "p", inputs: INPUTS, ...options }, (inputs) => void body(inputs))[BUILD_PIPELINE]();

function thrownBy(body: Body) {
  try {
    build(body);
  } catch (error) {
    return error as Error;
  }
  throw new Error("It was built.");
}

describe("types", () => {
  test("tsc finds just the errors that this file expects", () => {
    const [file, config] = [import.meta.url, new URL("../../../tsconfig.json", import.meta.url)].map((url) =>
      fileURLToPath(url),
    );
    const { options } = ts.getParsedCommandLineOfConfigFile(config, {}, ts.sys as never) ?? {};
    const program = ts.createProgram([file], options ?? {});
    const problems = program.getSemanticDiagnostics(program.getSourceFile(file));
    expect(
      problems.map(
        ({ messageText, start = 0 }) =>
          `${program.getSourceFile(file)?.getLineAndCharacterOfPosition(start).line}: ${ts.flattenDiagnosticMessageText(messageText, "\n")}`,
      ),
    ).toEqual([]);
  });
  test("a mismatch names the component, the input and both types", () => {
    // @ts-expect-error A string is no number.
    const error = thrownBy(() => train({ lr: count().outputs.word }));
    expect(error).toBeInstanceOf(InconsistentTypeError);
    expect(error).toMatchObject({ component: "train", input: "lr", expected: "number", given: "string" });
    expect(error.message).toMatch(
      /^The input "lr" of train expects number, but it is given string\.\n {2}at .*wiring\.test\.ts:\d+/,
    );
  });

  test.each<[string, Body]>([
    [
      "expects system.Model, but it is given system.Dataset",
      // @ts-expect-error Another artifact type.
      () => train({ lr: 1, from: count().outputs.data }),
    ],
    // @ts-expect-error An artifact is no parameter.
    ["expects number, but it is given system.Dataset", () => train({ lr: count().outputs.data })],
    // @ts-expect-error A task is not its output.
    ["it is given a task", () => train({ lr: count() })],
    // @ts-expect-error A missing input.
    ['"lr" of train is given no value', () => train({})],
    // @ts-expect-error An unknown input.
    ['train has no input "rate"', () => train({ lr: 1, rate: 2 })],
    ["expects integer, but it is given number", () => train({ lr: 1, epochs: count().outputs.n / 2 })],
    ["it is given -1", () => train({ lr: -1 })],
  ])("%s", (problem, body) => expect(thrownBy(body).message).toContain(problem));

  test("what fits is let through", () => {
    const { spec } = build(() => {
      const { n, data } = count().outputs;
      // @ts-expect-error A task that may fail may give nothing.
      train({ lr: count().allowFailure().outputs.n });
      train({ lr: n, epochs: Math.floor(n / 2) + 1, any: data });
    });
    expect(Object.keys(spec.components)).toEqual(["count", "train"]);
  });

  test("the check can be switched off, for one value or for all", () => {
    const one = build(() => train({ lr: 1, from: unchecked(count().outputs.data) }));
    const all = build(() => train({ lr: 1, from: count().outputs.data as never }), { typeCheck: false });
    for (const { spec } of [one, all])
      expect(spec.components.train.inputs.from.type).toEqual({ kind: "artifact" });
    expect(
      thrownBy(() => train({ lr: count().outputs.word as never, from: unchecked(count().outputs.data) })),
    ).toBeInstanceOf(InconsistentTypeError);
  });

  test("declared outputs are checked", () => {
    // @ts-expect-error A string is no number.
    const wrong = pipeline({ name: "p", outputs: { n: z.number() } }, () => ({ n: count().outputs.word }));
    expect(wrong[BUILD_PIPELINE]).toThrow('The output "n" of p expects number');
  });
});

describe("what cannot be expressed is refused at its line", () => {
  const passOn = graphComponent((n: number) => n);
  const endless = (n: number): number => (n > 0 ? endless(n - 1) : 0);
  test.each<[string, Body]>([
    ["cannot compute .match", ({ text }) => text.match(/a/)],
    ["Math.random() would be drawn once", () => train({ lr: Math.random() })],
    ["needs it now", ({ text }) => "abc".includes(text)],
    ["needs it now", ({ n }) => new Date(n)],
    ["Which keys this pipeline value has", ({ bag }) => Object.keys(bag)],
    ["Which keys this pipeline value has", ({ bag }) => "a" in bag],
    ["cannot be changed in place", ({ bag }) => (bag.a = 1)],
    ["cannot be changed in place", ({ xs }) => (xs.map((x) => ({ x }))[0].x = 1)],
    ["An artifact cannot be put in a string", () => `${count().outputs.data}`],
    [
      'An artifact cannot be asked for its "path"',
      () => (count().outputs.data as unknown as { path: string }).path,
    ],
    ["would print while the pipeline is built", ({ n }) => console.log(n)],
    ["this is an instance of Map", () => train({ lr: new Map() as never })],
    [
      "system.Dataset on one path and integer on another",
      ({ n }) => train({ lr: 1, any: (n > 0 ? count().outputs.data : 1) as never }),
    ],
    ["Only a task that may fail", () => (count() as unknown as { succeeded: boolean }).succeeded],
    ["outside an exit handler", () => exitStatus()],
    ["Argument 1 of the graph component graph is not a pipeline value", () => passOn(3)],
    ["from outside the graph component", ({ n }) => graphComponent(() => train({ lr: n }).outputs)()],
    ["Wrap it in graphComponent()", ({ n }) => endless(n)],
    ["something that no task made", () => count().after(3)],
    [
      "wait for each other: count → train → count",
      () => {
        const first = count();
        first.after(train({ lr: first.outputs.n }));
      },
    ],
    [
      "inside a `try` with a `catch`",
      () => {
        try {
          count();
        } catch {
          train({ lr: 1 });
        }
      },
    ],
    [
      "An exit handler reads what its `try` block made or changed",
      () => {
        let lr = 1;
        try {
          count();
          lr = 2;
        } finally {
          train({ lr });
        }
      },
    ],
    [
      "The callback of when() changes lr",
      ({ n }) => {
        let lr = 1;
        when(n > 0, () => (lr = 2));
        train({ lr });
      },
    ],
    [
      "The callback of forEach() changes an array",
      ({ xs }) => {
        const seen: number[] = [];
        forEach(xs, (x) => void seen.push(x));
      },
    ],
    [
      "in another branch or loop than the one that made the task",
      ({ n }) => {
        const task = count();
        if (n > 0) task.with({ retries: 2 });
      },
    ],
  ])("%s", (problem, body) => {
    const { message } = thrownBy(body);
    expect(message).toContain(problem);
    expect(message).toMatch(/\n {2}at .*wiring\.test\.ts:\d+/);
  });

  test("a body that was not converted may not branch, but may use the explicit functions", () => {
    const unconverted = (source: string) =>
      pipeline(
        { name: "p", inputs: INPUTS },
        new Function("{ when, forEach, train }", `return ${source}`)({ when, forEach, train }),
      );
    expect(unconverted("({ n }) => { if (n) train({ lr: n }) }")[BUILD_PIPELINE]).toThrow(
      "it was not converted",
    );
    expect(unconverted("({ n }) => { train({ lr: n / 2 }) }")[BUILD_PIPELINE]).toThrow("needs it now");
    expect(unconverted("({ xs }) => { for (const lr of xs) train({ lr }) }")[BUILD_PIPELINE]).toThrow(
      "How many items",
    );
    const { spec } = unconverted(
      "({ xs, bag }) => { when(bag.go, () => { forEach(xs, (lr) => train({ lr })) }) }",
    )[BUILD_PIPELINE]();
    expect(Object.keys(spec.components)).toEqual(["train", "for", "then"]);
  });

  test("a body that is async, and a component that is called outside one", () => {
    expect(pipeline({ name: "p" }, async () => ({}))[BUILD_PIPELINE]).toThrow("Take away async");
    expect(() => count()).toThrow("only while a pipeline's body runs");
  });
});

describe("components", () => {
  const run = () => {};
  test.each<[string, object]>([
    ['there is no option "retry"', { run, retry: 1 }],
    ["ISO 8601", { run, timeout: "10s" }],
    ["ISO 8601", { run, maxCacheStaleness: "PT" }],
    ["expected a quantity", { run, resources: { memory: "4 GB" } }],
    ["both in env and in secrets", { run, env: { KEY: "a" }, secrets: ["KEY"] }],
    ["either run, or image and command", { command: ["true"] }],
    ['names "x", which is not one of its inputs', { image: "i", command: [{ input: "x" }] }],
    ["it has a date in it", { run, inputs: { at: z.object({ day: z.date() }) } }],
    ["neither a zod 4 schema nor an artifact type", { run, inputs: { at: Number } }],
  ])("refuses: %s", (problem, options) =>
    expect(() => component({ name: "c", ...options } as never)).toThrow(problem),
  );

  test("settings reach the spec, and two from one factory get ids of their own", () => {
    const scaler = (k: number) =>
      component({
        name: "scale",
        run: () => void k,
        timeout: "PT1H30M",
        maxCacheStaleness: k > 2 ? "P0D" : "P1W",
        retries: { count: 2, backoff: "PT0.5S" },
      });
    const { spec, functions } = build(() => [scaler(2)(), scaler(3)().with({ env: { A: "b" }, retries: 0 })]);
    expect([...functions.keys()]).toEqual(["scale", "scale-2"]);
    const tasks = spec.root.implementation.kind === "graph" ? spec.root.implementation.tasks : {};
    expect(tasks.scale).toMatchObject({
      timeoutSeconds: 5400,
      cache: { maxStalenessSeconds: 604_800 },
      retry: { count: 2, backoffSeconds: 0.5 },
    });
    expect(Object.keys(tasks["scale-2"])).toEqual(["component", "arguments", "timeoutSeconds", "site"]);
    expect(spec.components["scale-2"].implementation).toEqual({
      kind: "function",
      id: "scale-2",
      env: { A: "b" },
    });
  });

  test("a function's inputs and outputs are checked when it runs", async () => {
    const execute = (result: unknown, x: unknown = 1) => {
      const step = component({
        name: "step",
        inputs: { x: z.int() },
        outputs: { y: z.unknown() },
        run: () => result as never,
      });
      return build(() => step({ x: 1 }))
        .functions.get("step")
        ?.execute({ x: x as never }, { inputs: {}, outputs: {}, attempt: 1 });
    };
    await expect(execute({ y: [1] })).resolves.toEqual({ y: [1] });
    await expect(execute({ y: 1 }, 1.5)).rejects.toThrow('The input "x" of step does not fit');
    await expect(execute({ y: [NaN] })).rejects.toThrow("has NaN at [0], which JSON cannot hold");
    await expect(execute({ y: 1, z: 2 })).rejects.toThrow('returned "z"');
    await expect(execute(3)).rejects.toThrow("returned a number");
  });
});
