import { CpuBuffer, CpuExecutable, Runtime } from "@weft/backend-cpu/internal";
import { Logger } from "@weft/core";
import { expect, test } from "vitest";
import { expressionCases, mistakes } from "../native/expression-cases.ts";

test("expressions mean what the primitives mean", () => {
  const runtime = new Runtime(new Logger());
  const { program, inputs, cases } = expressionCases(runtime.target.vectorBytes);
  const outputs = new CpuExecutable(runtime, program).run(inputs.map((input) => CpuBuffer.adopt(input)));
  const arrays = outputs.map((output) => runtime.memory.read(output));
  expect(mistakes(cases, arrays)).toEqual([]);
  expect(cases.length).toBeGreaterThan(400);
});
