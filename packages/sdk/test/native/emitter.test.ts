import { NativeExecutable } from "@weft/backend-native/internal";
import { expect, test } from "vitest";
import { expressionCases, mistakes } from "./expression-cases.ts";
import { need, runtimeFor, TOOLCHAINS } from "./toolchains.ts";

test.for(TOOLCHAINS)("expressions mean what the primitives mean: $compiler $march", (toolchain, context) => {
  need(context, toolchain.compiler);
  const runtime = runtimeFor(toolchain);
  const { program, inputs, cases } = expressionCases(runtime.target.vectorBytes);
  const outputs = new NativeExecutable(runtime, program).run(
    inputs.map((input) => runtime.memory.adopt(input)),
  );
  expect(
    mistakes(
      cases,
      outputs.map((output) => output.view()),
    ),
  ).toEqual([]);
  expect(cases.length).toBeGreaterThan(400);
});
