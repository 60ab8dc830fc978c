// Users' names and values, on their way through YAML, Argo and Kubernetes.
import { container, Logger } from "@weft/core";
import { compilePipeline, component, forEach, pipeline } from "@weft/pipelines-dsl";
import { afterEach, expect, test, vi } from "vitest";
import * as z from "zod";
import { expectEverywhere } from "./agreement.ts";
import { runOnModel } from "./argo-model.ts";

afterEach(() => vi.restoreAllMocks());

const echo = (name: string) =>
  component({ name, inputs: { text: z.string() }, outputs: { text: z.string() }, run: (given) => given });
const running = (...command: unknown[]) =>
  component({ name: "shell", image: "alpine", command: command as never });
const succeeded = (outputs: object) => ({ status: "succeeded", outputs });

test("tasks may be named as Argo's keywords are", async () => {
  const [first, second] = [echo("not"), echo("contains")];
  const definition = pipeline({ name: "test" }, () => second(first({ text: "x" }).outputs).outputs);
  await expectEverywhere(definition, {}, succeeded({ text: "x" }));
});

test("a loop collects the lists of the loops in it", async () => {
  const step = echo("step");
  const definition = pipeline(
    { name: "test", inputs: { rows: z.array(z.array(z.string())) } },
    ({ rows }) => ({
      rows: forEach(rows, (row) => forEach(row, (text) => step({ text }).outputs.text)),
    }),
  );
  const rows = [["a", "[1]"], [], ["b"]];
  await expectEverywhere(definition, { rows }, succeeded({ rows }));
});

test("a default that looks like JSON stays a string", async () => {
  const inputs = { id: z.union([z.string(), z.number()]).default("7") };
  const definition = pipeline({ name: "test", inputs }, ({ id }) => ({ kind: typeof id }));
  await expectEverywhere(definition, {}, succeeded({ kind: "string" }));
});

test("an output may have any name but a reserved one", async () => {
  const definition = pipeline({ name: "test" }, () => ({ "$$ {{item}}": 5 }));
  const { outputs } = await runOnModel(
    compilePipeline(definition, { target: "argo", image: "i" }),
    definition,
    {},
  );
  expect(Object.values(outputs)).toEqual(["5"]);
  const reserved = pipeline({ name: "test" }, () => ({ "weft-items": [5] }));
  expect(() => compilePipeline(reserved, { target: "argo", image: "i" })).toThrow("reserved");
});

test.each(["pa$$word", "$(HOME)", "{{workflow.name}}"])(
  "Kubeflow cannot expand %s for a function",
  async (text) => {
    const step = echo("step");
    const definition = pipeline({ name: "test" }, () => step({ text }).with({ env: { TEXT: text } }).outputs);
    expect(compilePipeline(definition, { target: "kfp", image: "i" })).not.toContain(text);
    await expectEverywhere(definition, {}, succeeded({ text }));
  },
);

test("what Kubeflow would change in a command is warned of, or refused", () => {
  const warn = vi.spyOn(container.resolve(Logger), "warnOnce").mockImplementation(() => {});
  compilePipeline(running("sh", "-c", "kill $$"), { target: "kfp" });
  expect(warn.mock.calls).toEqual([[expect.anything(), expect.stringContaining("kill $$")]]);
  expect(() => compilePipeline(running({ concat: ["{{$", "}}"] }), { target: "kfp" })).toThrow("placeholder");
});

test.each(["kfp", "argo"] as const)(
  "for %s, words that Go or Python take for numbers are quoted",
  (target) => {
    const words = ["1_000", "0X1F", "+.5", "1_0.5"];
    const text = compilePipeline(running(...words), { target });
    for (const word of words) expect(text).toContain(`- '${word}'`);
  },
);

test.each([z.string().trim(), z.object({ a: z.string().toLowerCase() }), z.int().catch(0)])(
  "a pipeline's input cannot have a schema that changes it, since only some engines would (%#)",
  (value) =>
    expect(() => pipeline({ name: "test", inputs: { value } }, () => {})).toThrow("cannot be a parameter"),
);
