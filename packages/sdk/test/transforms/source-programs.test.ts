// Gradients and batches of random JavaScript programs, through the converter. The oracle is the program on numbers.
"use no graph";
import * as runtime from "@weft/autograph/runtime";
import { transform } from "@weft/autograph/transform";
import { grad, jit, tensor, type Tensor, useBackend, vmap } from "@weft/sdk";
import { afterEach, expect, test, vi } from "vitest";
import { generateProgram } from "../staging/fuzz/generate.ts";
import { seeded } from "./graph-checks.ts";

const COUNT = 24 * Number(process.env.WEFT_FUZZ ?? 1);
const STEP = 1e-7;

afterEach(() => vi.restoreAllMocks());

/** A scalar function of six numbers. The program's outside state is made afresh at each call. */
function sourceOf(seed: number): string {
  return `function loss(a, b, c, xs) {
    ${generateProgram(seed)}
    const [first, , , ...rest] = program(a, b, c, xs);
    return rest.reduce((total, value, at) => total + Math.sin(value + at), Math.sin(first));
  }
  function ofVector(v, xs) { return loss(v[0], v[1], v[2], xs); }`;
}

function load<Vector, Result>(script: string): (v: Vector, xs: Vector) => Result {
  return new Function("weftRuntime", `"use strict";\n${script}\nreturn ofVector;`)(runtime);
}

/** The gradient, if the function is smooth and moderate around the point. */
function differences(f: (point: number[]) => number, point: number[]): number[] | undefined {
  try {
    const here = f(point);
    const slopes = point.map((x, at) => [
      (f(point.with(at, x + STEP)) - here) / STEP,
      (here - f(point.with(at, x - STEP))) / STEP,
    ]);
    const isSmooth = slopes.every(([up, down]) => Math.abs(up - down) < 1e-4 && Math.abs(up) < 100);
    return isSmooth ? slopes.map(([up, down]) => (up + down) / 2) : undefined;
  } catch {
    return undefined;
  }
}

test("grad agrees with finite differences, before and after vmap", async () => {
  await useBackend("reference");
  vi.spyOn(console, "log").mockImplementation(() => {});
  let checked = 0;
  for (let seed = 0; seed < COUNT; seed++) {
    const random = seeded(seed);
    const source = sourceOf(seed);
    const plain = load<number[], number>(source);
    const examples = Array.from({ length: 3 }, () => Array.from({ length: 6 }, () => 6 * random() - 2))
      .map((point) => ({ point, slopes: differences((p) => plain(p.slice(0, 3), p.slice(3)), point) }))
      .filter(({ slopes }) => slopes !== undefined);
    if (examples.length === 0) continue;

    const { code } = transform(source, {
      filename: `program-${seed}.js`,
      format: "script",
      runtime: "weftRuntime",
    });
    const staged = load<Tensor, Tensor>(code);
    const f = ([v, xs]: Tensor[]) => staged(v, xs);
    const batch = [0, 3].map((from) =>
      tensor(
        examples.map(({ point }) => point.slice(from, from + 3)),
        { dtype: "float64" },
      ),
    );
    const derivative = seed % 2 === 0 ? vmap(grad(f)) : grad((all: Tensor[]) => vmap(f)(all).sum());
    const [byV, byXs] = jit(derivative)(batch).map((rows) => rows.toArray() as number[][]);
    expect
      .soft(
        byV.map((row, at) => [...row, ...byXs[at]]),
        `seed ${seed}`,
      )
      .toEqual(examples.map(({ slopes }) => slopes?.map((slope) => expect.closeTo(slope, 3))));
    checked++;
  }
  expect(checked).toBeGreaterThan(0.7 * COUNT);
});
