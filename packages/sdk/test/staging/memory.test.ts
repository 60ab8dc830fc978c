// Nothing is disposed here, and memory must stay flat all the same.
import { setTimeout } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { jit, ones, type Tensor, variable } from "@weft/sdk";
import { describe, expect, test } from "vitest";
import { on } from "./backends.ts";

setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc") as () => void;

/** How many megabytes stay in use after `work`, which has run once before to warm up. */
function growth(work: () => void) {
  const inUse = () => {
    collect();
    collect();
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    return (heapUsed + arrayBuffers) / 2 ** 20;
  };
  work();
  const before = inUse();
  work();
  return inUse() - before;
}

describe.each(["reference", "native"] as const)("on the %s backend", (backend) => {
  on(backend);

  test("a synchronous loop of steps keeps nothing, compiled or eager", () => {
    const state = { step: 0, last: ones([64]) };
    const w = variable(ones([64]));
    const step = (x: Tensor) => {
      w.assign(w * 0.5 + x / ++state.step);
      return (state.last = w.add(x));
    };
    for (const fn of [step, jit(step)]) {
      const grown = growth(() => {
        for (let i = 0; i < 5000; i++) fn(state.last);
      });
      expect(grown).toBeLessThan(1);
    }
  });
});

describe("on the reference backend", () => {
  on("reference");

  test("a dropped function is collected with what it captured, although the state that it read lives on", async () => {
    const config = { scale: 2 };
    const w = variable(ones([4]));
    const make = (k: number) => {
      const captured = ones([4]).mul(k);
      const fn = jit((x: Tensor) => w.assign(x * config.scale + captured));
      fn(w);
      return [new WeakRef(fn), new WeakRef(captured as object)];
    };
    const references = Array.from({ length: 100 }, (_, k) => make(k)).flat();
    await setTimeout();
    collect();
    expect(references.filter((reference) => reference.deref()).length).toBeLessThanOrEqual(2);
  });
});
