import { NativeExecutable } from "@weft/backend-native/internal";
import { expect, test } from "vitest";
import { expressionCases, mistakes } from "./expression-cases.ts";
import { need, runtimeFor, TOOLCHAINS } from "./toolchains.ts";

/** Told that it has AVX-512, clang still builds for this processor, so vectors of 16 lanes run anywhere. */
const WIDEST = { compiler: "clang -D__AVX512F__ -D__AVX512VL__ -D__AVX512BW__ -D__AVX512DQ__", march: "" };

test.for([...TOOLCHAINS, WIDEST])(
  "expressions mean what the primitives mean: $compiler $march",
  (toolchain, context) => {
    need(context, toolchain.compiler.split(" ")[0]);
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
  },
);
