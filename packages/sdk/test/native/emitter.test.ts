import { NativeExecutable } from "@weft/backend-native/internal";
import { expect, test } from "vitest";
import { expressionCases } from "./expression-cases.ts";
import { need, runtimeFor, TOOLCHAINS } from "./toolchains.ts";

test.for(TOOLCHAINS)("expressions mean what the primitives mean: $compiler $march", (toolchain, context) => {
  need(context, toolchain.compiler);
  const runtime = runtimeFor(toolchain);
  const { program, inputs, cases } = expressionCases(runtime.target.vectorBytes);
  const outputs = new NativeExecutable(runtime, program).run(
    inputs.map((input) => runtime.memory.adopt(input)),
  );
  const wrong = cases.flatMap(({ name, expected, eitherZero }, position) => {
    const actual = outputs[position].view();
    const at = expected.data.findIndex(
      (value, i) => !Object.is(value, actual[i]) && !(eitherZero && value === actual[i]),
    );
    return at < 0 ? [] : [`${name}: element ${at} is ${actual[at]}, not ${expected.data[at]}`];
  });
  expect(wrong).toEqual([]);
  expect(cases.length).toBeGreaterThan(400);
});
