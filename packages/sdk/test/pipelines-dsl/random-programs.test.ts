// Seeded random bodies, held to their own result on plain values. WEFT_FUZZ sets how many.
import { convert } from "@weft/autograph";
import { compilePipeline, pipeline } from "@weft/pipelines-dsl";
import { test } from "vitest";
import { expectEverywhere, outcomeOf } from "./agreement.ts";
import { ARGUMENTS, INPUTS, type Program } from "./programs.ts";
import { plainSteps, steps } from "./steps.ts";

function sourceOf(seed: number) {
  let state = seed * 7919 + 1;
  const below = (bound: number) => ((state = (Math.imul(state, 1103515245) + 12345) >>> 0) >>> 12) % bound;
  const pick = <Item>(items: Item[]) => items[below(items.length)];
  const choose = (...makers: (() => string)[]) => pick(makers)();
  let count = 0;
  const value = (names: string[], depth = 2): string => {
    const inner = () => value(names, depth - 1);
    if (depth === 0) return pick([...names, String(below(4))]);
    return choose(
      inner,
      () => `(${inner()} ${pick(["+", "-"])} ${inner()})`,
      () => `double({ x: ${inner()} }).outputs.y`,
      () => `(${condition(names, depth - 1)} ? ${inner()} : ${inner()})`,
      () =>
        pick([
          "list.length",
          "Math.max(0, ...list)",
          "(list.at(-1) ?? 1)",
          "(maybe ?? 2)",
          "box.v",
          inner(),
          inner(),
        ]),
    );
  };
  const condition = (names: string[], depth = 1): string => {
    const one = () => `${value(names, depth)} ${pick(["<", ">", "===", "!=="])} ${value(names, 0)}`;
    return below(4) > 0 ? one() : `(${one()} ${pick(["&&", "||"])} ${one()})`;
  };
  const block = (names: string[], depth: number, jumps: string[]) =>
    `{ ${Array.from({ length: 1 + below(3) }, () => statement(names, depth, jumps)).join(" ")} }`;
  const statement = (names: string[], depth: number, jumps: string[]): string => {
    const own = `v${count++}`;
    const loop = [...jumps, "break;", "continue;"];
    const simple = [
      () => `${pick(["a", "b", "maybe", "box.v"])} = ${value(names)};`,
      () => `list.push(${value(names)});`,
      () => `double({ x: ${value(names, 1)} });`,
      () =>
        jumps.length > 0 && below(2)
          ? `if (${condition(names)}) ${pick(jumps)}`
          : `list.push(${pick(names)});`,
    ];
    const nested = [
      () =>
        `if (${condition(names)}) ${block(names, depth - 1, jumps)}${below(2) ? ` else ${block(names, depth - 1, jumps)}` : ""}`,
      () =>
        `for (const ${own} of ${pick(["xs", "xs", "[1, 2]"])}) ${block([...names, own], depth - 1, loop)}`,
      () => `for (let ${own} = 0; ${own} < n - 1; ${own}++) ${block([...names, own], depth - 1, loop)}`,
      () => `try ${block(names, depth - 1, jumps)} finally { double({ x: n }); }`,
    ];
    return choose(...simple, ...(depth > 0 ? [...nested, ...nested] : []));
  };
  const result = "return { a, b, list, maybe: maybe ?? -1, v: box.v };";
  const body = block(["a", "b", "n"], 2, [result]);
  return `({ double }, { n, xs }) => { let a = 1, b = n, maybe; const list = [], box = { v: 0 }; ${body} ${result} }`;
}

const seeds = Array.from({ length: Number(process.env.WEFT_FUZZ ?? 15) }, (_, seed) => seed);

test.each(seeds)("program %i", async (seed) => {
  const source = sourceOf(seed);
  const plain = new Function(`return ${source}`)() as Program;
  const staged = convert(plain);
  const definition = pipeline({ name: "random", inputs: INPUTS }, (inputs) => staged(steps, inputs));
  const compiles = (target: "kfp" | "argo") => {
    try {
      return compilePipeline(definition, { target, image: "image" }) !== "";
    } catch (error) {
      if (/^Kubeflow cannot express a|and Argo allows 200/.test((error as Error).message)) return false;
      throw error;
    }
  };
  try {
    const targets = { kfp: compiles("kfp"), argo: compiles("argo") };
    for (const args of ARGUMENTS) {
      await expectEverywhere(
        definition,
        args as never,
        outcomeOf(() => plain(plainSteps, structuredClone(args))),
        targets,
      );
    }
  } catch (error) {
    throw Object.assign(error as Error, { message: `${(error as Error).message}\n${source}` });
  }
});
