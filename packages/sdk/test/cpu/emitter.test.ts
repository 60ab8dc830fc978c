import { CpuBuffer, CpuExecutable, detectFeatures, Runtime } from "@weft/backend-cpu/internal";
import { Logger } from "@weft/core";
import { expressions as e } from "@weft/kernel/internal";
import { expect, test } from "vitest";
import { expressionCases, mistakes } from "../native/expression-cases.ts";
import { compiled, INPUT, OUTPUT } from "./programs.ts";

const features = detectFeatures();

test.for([...new Set([features.hasFma, false])])(
  "expressions mean what the primitives mean, with relaxed SIMD: %s",
  (hasFma) => {
    const runtime = new Runtime(new Logger(), { ...features, hasFma });
    const { program, inputs, cases } = expressionCases(runtime.target.vectorBytes);
    const outputs = new CpuExecutable(runtime, program).run(inputs.map((input) => CpuBuffer.adopt(input)));
    const arrays = outputs.map((output) => runtime.memory.read(output));
    expect(mistakes(cases, arrays)).toEqual([]);
    expect(cases.length).toBeGreaterThan(400);
  },
);

test("a function may have more variables than an engine allows it locals", () => {
  const count = compiled(new Runtime(new Logger()), 1, (code) => {
    let total = code.let("x", e.load({ buffer: INPUT, index: e.literal(0) }));
    for (let i = 0; i < 60_000; i++) total = code.let("total", e.add(total, 1));
    code.store({ buffer: OUTPUT, index: e.literal(0) }, total);
  });
  expect(count([5])).toEqual([60_005]);
});

test("a kernel may have more parameters than an engine allows a function", () => {
  const values = Array.from({ length: 1200 }, (_, at) => 3 * at);
  const reverse = compiled(new Runtime(new Logger()), values.length, (code, kernels) => {
    const loaded = values.map((at) => code.let("x", e.load({ buffer: INPUT, index: e.literal(at / 3) })));
    const invocation = kernels.procedure("reverse", (inner) =>
      loaded
        .toReversed()
        .forEach((value, at) => inner.store({ buffer: OUTPUT, index: e.literal(at) }, value)),
    );
    code.add({ kind: "call", ...invocation });
  });
  expect(reverse(values)).toEqual(values.toReversed());
});

test("addresses are right past 2 GiB, far apart and counted backwards", () => {
  const runtime = new Runtime(new Logger());
  // Pages that are never touched cost nothing.
  runtime.memory.take(2 ** 31);
  const length = 600_000;
  const mirror = compiled(runtime, length, (code) =>
    code.for("i", 0, length / 2, 1, (i) =>
      code.store({ buffer: OUTPUT, index: e.sub(length - 1, i) }, e.load({ buffer: INPUT, index: i })),
    ),
  );
  const mirrored = mirror(Array.from({ length }, (_, at) => at));
  expect(mirrored.findIndex((value, at) => value !== Math.min(at, length - 1 - at))).toBe(-1);
});
