import { compilePipeline, pipeline } from "@weft/pipelines-dsl";
import { describe, expect, test } from "vitest";
import { expectEverywhere, outcomeOf } from "./agreement.ts";
import { lacksArgo, lint } from "./argo-model.ts";
import { ARGUMENTS, BEYOND_KUBEFLOW, INPUTS, PORTABLE, type Program } from "./programs.ts";
import { plainSteps, steps } from "./steps.ts";

const pipelineOf = (program: Program) =>
  pipeline({ name: "test", inputs: INPUTS }, (inputs) => program(steps, inputs));
const ALL = Object.entries({ ...PORTABLE, ...BEYOND_KUBEFLOW });

describe("a pipeline does what its body does on plain values", () => {
  test.each(ALL)("%s", async (name, program) => {
    const definition = pipelineOf(program);
    for (const args of ARGUMENTS) {
      const expected = outcomeOf(() => program(plainSteps, structuredClone(args)));
      await expectEverywhere(definition, args as never, expected, { kfp: name in PORTABLE });
    }
  });
});

test.each(Object.entries(BEYOND_KUBEFLOW))("Kubeflow refuses at its line: %s", (_, program) => {
  expect(() => compilePipeline(pipelineOf(program), { target: "kfp", image: "image" })).toThrow(
    /^Kubeflow cannot .*\n {2}at .*programs\.ts:\d+/,
  );
});

test.skipIf(lacksArgo)("Argo's linter passes them all, and fails a broken one", () => {
  const workflows = ALL.map(([name, program]) => [
    name,
    compilePipeline(pipelineOf(program), { target: "argo", image: "image" }),
  ]);
  expect(lint(Object.fromEntries(workflows))).toBe("");
  expect(
    lint({ broken: workflows[0][1].replace("tasks.arguments.outputs", "tasks.other.outputs") }),
  ).toContain("other");
});
