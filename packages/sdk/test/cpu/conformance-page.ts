// For browser.test.ts: the conformance suite and random programs, in a page.
import * as runtime from "@weft/autograph/runtime";
import { detectFeatures, Runtime } from "@weft/backend-cpu/internal";
import { runConformance } from "@weft/backend-kit/testing";
import { Logger } from "@weft/core";
import { jit } from "@weft/sdk";
import { load } from "../staging/fuzz/script.ts";
import { asTensors, type Input, observe, plainly } from "../staging/observe.ts";
import { threadsMeet } from "./programs.ts";

async function examine(graphs: number) {
  const { threads } = detectFeatures();
  const met = await threadsMeet(new Runtime(new Logger()), threads > 1 ? 500 : 2);
  return { threads, met, ...(await runConformance("cpu", { graphs })) };
}

/** What a converted program does at each of some calls. */
function runStaged(code: string, calls: Input[][]) {
  const script = load(code, runtime);
  const compiled = jit(script.program);
  return calls.map((inputs) => ({
    ...observe(compiled, asTensors(inputs)),
    state: plainly(script.outside()),
  }));
}

Object.assign(globalThis, { examine, runStaged });
