// The suite on backends that are asynchronous or lack things: it skips only what they deny, and still catches bugs.
import { interpret, ReferenceBackend } from "@weft/backend-kit";
import { runConformance } from "@weft/backend-kit/testing";
import {
  type Capabilities,
  DTYPES,
  firstLack,
  type Graph,
  type HostArray,
  isFloat,
} from "@weft/core/internal";
import { expect, test } from "vitest";
import "../capabilities/mocks.ts";

/** The reference interpreter, which insists on its capabilities and changes each float that it gives. */
function limited(claims: Partial<Capabilities>, change = (value: number) => value) {
  const capabilities = { dtypes: DTYPES, synchronous: true, ...claims };
  const changed = (array: HostArray) =>
    isFloat(array.dtype) ? { ...array, data: array.data.map(change) } : array;
  const compile = (graph: Graph) => {
    expect(firstLack(capabilities, graph)).toBeUndefined();
    return { run: (inputs: HostArray[]) => interpret(graph, inputs).map(changed) };
  };
  return () => Object.assign(new ReferenceBackend(), { capabilities, compile, apply: undefined });
}

test("an asynchronous backend without float64 passes, and skips float64 alone", async () => {
  const { passed, skipped, failed } = await runConformance("queued-narrow", { graphs: 8 });
  expect(failed).toEqual([]);
  expect(passed).toContain("a failure, compiled");
  expect(new Set(skipped.map(({ reason }) => reason))).toEqual(new Set(["it lacks float64"]));
});

test("a primitive that is lacking is cut out, and the rest of its case still runs", async () => {
  const backend = limited({ lacks: ["erf", "conv on float64", "loop", "run-time lengths", "fail"] });
  const { passed, skipped, failed } = await runConformance(backend, { graphs: 8 });
  expect(failed).toEqual([]);
  expect(passed).toEqual(
    expect.arrayContaining(["elementwise on float32, eager", "random graph 7, compiled"]),
  );
  expect(skipped).toContainEqual({ name: "a failure, compiled", reason: "it lacks fail" });
});

test.each<[Partial<Capabilities>, (value: number) => number]>([
  [{ lacks: ["signed zeros"] }, (value) => value + 0],
  [{ lacks: ["subnormals"] }, (value) => (Math.abs(value) < 2 ** -126 ? value * 0 : value)],
  [{ lacks: ["NaN and infinity"] }, (value) => (Number.isFinite(value) ? value : 0)],
])("%j excuses that corner and no other", async (claims, change) => {
  const failures = async (...given: Parameters<typeof limited>) =>
    (
      await runConformance(limited(...given), {
        only: /^layout on float32, compiled|^elementwise on float32, eager/,
      })
    ).failed;
  expect(await failures(claims, change)).toEqual([]);
  expect(await failures({}, change)).not.toEqual([]);
  expect(await failures(claims, (value) => change(value) * 1.001)).not.toEqual([]);
});

test("a false claim to be asynchronous is caught", async () => {
  const { failed } = await runConformance(limited({ synchronous: false }), { only: /^read/ });
  expect(failed.map(({ problem }) => problem)).toEqual([expect.stringContaining("capabilities.synchronous")]);
});
