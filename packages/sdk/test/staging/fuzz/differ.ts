// Runs a random program as plain JavaScript and staged, and says how the two differ.
import { isDeepStrictEqual, inspect } from "node:util";
import * as realRuntime from "@weft/autograph/runtime";
import { transform } from "@weft/autograph/transform";
import { jit } from "@weft/sdk";
import { asTensors, type Input, observe, plainly } from "../observe.ts";
import { generateProgram, randomSource } from "./generate.ts";
import { load } from "./script.ts";

const CALLS = 5;
const VALUES = [-3, -2, -1, -0.5, 0, 0, 1, 1, 2, 2, 3, 4, 2.5, 7];

export function inputsFor(seed: number): Input[][] {
  const random = randomSource(~seed);
  const value = () => VALUES[Math.floor(random() * VALUES.length)];
  return Array.from({ length: CALLS }, () => [value(), value(), value(), [value(), value(), value()]]);
}

/** `runtime` is what converted code calls: the converter's own, or one with a bug planted in it. */
export function differenceIn(
  source: string,
  seed: number,
  runtime: unknown = realRuntime,
): string | undefined {
  const { code } = transform(source, {
    filename: `program-${seed}.js`,
    format: "script",
    runtime: "weftRuntime",
  });
  const [plain, staged] = [load(source), load(code, runtime)];
  const compiled = jit(staged.program);
  for (const inputs of inputsFor(seed)) {
    const expected = { ...observe(plain.program, inputs), state: plainly(plain.outside()) };
    const actual = { ...observe(compiled, asTensors(inputs)), state: plainly(staged.outside()) };
    if (isDeepStrictEqual(actual, expected)) continue;
    const show = (value: unknown) => inspect(value, { depth: 5, breakLength: 200, compact: 5 });
    return `On ${show(inputs)}\nplain:  ${show(expected)}\nstaged: ${show(actual)}`;
  }
  return undefined;
}

export function differenceAt(seed: number, runtime?: unknown): string | undefined {
  const source = generateProgram(seed);
  const difference = differenceIn(source, seed, runtime);
  return difference && `Seed ${seed}:\n${source}\n${difference}`;
}
