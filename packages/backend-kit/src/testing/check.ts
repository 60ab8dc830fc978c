// Runs a trial on a backend, compiled or one primitive at a time, and holds it to the contract.
import {
  type Backend,
  type DeviceBuffer,
  type HostArray,
  isDynamic,
  messageOf,
  type Region,
  regionsOf,
  type TensorType,
} from "@weft/core";
import { buildGraph, simplify, verify, withRegions } from "@weft/graph/internal";
import { evaluate } from "../reference/evaluate.ts";
import { type PureNode, resolveType } from "../reference/lengths.ts";
import { copyOf } from "../reference/walk.ts";
import { bound, type Expectation, type Outcome } from "./bounds/expectation.ts";
import { loosenOutput } from "./bounds/leeway.ts";
import { compareArrays, compareLists, compareOutcomes } from "./compare.ts";
import type { Trial } from "./trial.ts";

/** Gives the first thing that the backend does wrong, if any. */
export type Check = (backend: Backend, trial: Trial, expected: Expectation) => Promise<string | undefined>;

/** Runs the simplified graph twice, since the second run must not see the first; that one donates. */
export const checkCompiled: Check = async (backend, { graph, inputs, donations = [] }, expected) => {
  const printed: Outcome["printed"][number][] = [];
  let executable;
  try {
    const simplified = simplify({ ...graph, ...recordingPrints(graph, printed) });
    verify(simplified);
    executable = backend.compile(simplified, { donations });
    await executable.ready;
  } catch (error) {
    return `it does not compile: ${error instanceof Error ? error.stack : messageOf(error)}`;
  }

  const runOnce = async (donates: boolean): Promise<string | undefined> => {
    const buffers = inputs.map((input) => backend.upload(copyOf(input)));
    let results: HostArray[] | undefined;
    let error: unknown;
    try {
      const outputs = executable.run(
        buffers,
        donations.map(() => donates),
      );
      await settle(backend);
      results = await readAll(backend, outputs);
    } catch (thrown) {
      error = thrown;
    }
    // An asynchronous run has taken what was donated by the time that it fails.
    const isUndone = !results && backend.capabilities.synchronous;
    const isKept = (_: unknown, at: number): boolean =>
      isUndone || !donates || !donations.some(({ param }) => param === at);
    const kept = await readAll(backend, buffers.filter(isKept));
    return (
      compareOutcomes(expected, { results, error, printed: printed.splice(0) }) ??
      compareLists("after the run, kept input", inputs.filter(isKept), kept) ??
      (sharesStorage([...(results ?? []), ...kept]) ? "a result shares its storage" : undefined)
    );
  };

  try {
    const first = await runOnce(false);
    if (first) return first;
    const second = await runOnce(true);
    return second && `in the second run, which donates: ${second}`;
  } finally {
    backend.dispose(executable);
  }
};

/** Gives each primitive the reference's own inputs, so that no error carries over from one to the next. */
export const checkEager: Check = async (backend, _trial, { steps }) => {
  for (const { node, inputs } of steps) {
    const type = eagerType(node, inputs);
    if (!type) continue;
    const buffers = inputs.map((input) => backend.upload(copyOf(input)));
    const { capabilities } = backend;
    const expected = await attempt(() =>
      loosenOutput(bound(node, inputs, evaluate(node, inputs, type), capabilities), capabilities),
    );
    const actual = await attempt(() =>
      backend.apply ? backend.read(backend.apply(node, buffers, type)) : compileAlone(backend, node, buffers),
    );
    const kept = await readAll(backend, buffers);
    let problem: string | undefined;
    if (typeof expected !== "string" && typeof actual !== "string") {
      problem = compareArrays(expected, actual) ?? compareLists("afterwards, input", inputs, kept);
      if (sharesStorage([actual, ...kept])) problem ??= "the result shares its storage";
    } else if (typeof expected !== "string") problem = `it throws ${String(actual)}`;
    else if (typeof actual !== "string" || actual.split(":")[0] !== expected.split(":")[0]) {
      problem = `it should throw ${expected}`;
    }
    if (problem) return `eager ${node.op} at line ${node.site?.line}: ${problem}`;
  }
  return undefined;
};

/** What Weft does in place of `apply`, for a backend that has none. */
async function compileAlone(
  backend: Backend,
  node: PureNode,
  inputs: readonly DeviceBuffer[],
): Promise<HostArray> {
  const types = inputs.map(({ dtype, shape }) => ({ dtype, shape }));
  const executable = backend.compile(
    buildGraph(node.op, types, (builder, params) => builder.at(node, () => builder.emitAll(node, params))),
  );
  try {
    await executable.ready;
    return await backend.read(executable.run(inputs)[0]);
  } finally {
    backend.dispose(executable);
  }
}

/** Waits for the logs and errors of earlier runs, which any read brings. */
export async function settle(backend: Backend): Promise<void> {
  if (backend.capabilities.synchronous) return;
  await backend.read(backend.upload({ dtype: "float32", shape: [], data: new Float32Array(1) }));
}

/** The result's type, if `apply` could be given this node with these inputs. */
function eagerType(node: PureNode, inputs: readonly HostArray[]): TensorType | undefined {
  if (node.op === "constant" || node.op === "length" || node.op === "resize") return undefined;
  if (("shape" in node && isDynamic(node.shape)) || (node.op === "iota" && inputs.length > 0))
    return undefined;
  try {
    return resolveType(node, inputs);
  } catch {
    return undefined;
  }
}

async function attempt(run: () => HostArray | Promise<HostArray>): Promise<HostArray | string> {
  try {
    return await run();
  } catch (error) {
    return String(error);
  }
}

function readAll(backend: Backend, buffers: readonly DeviceBuffer[]): Promise<HostArray[]> {
  return Promise.all(buffers.map((buffer) => Promise.resolve(backend.read(buffer))));
}

function sharesStorage(arrays: readonly HostArray[]): boolean {
  const views = arrays.map(({ data }) => data).filter((data) => data.length > 0);
  return views.some((a, at) =>
    views
      .slice(0, at)
      .some(
        (b) =>
          a.buffer === b.buffer &&
          a.byteOffset < b.byteOffset + b.byteLength &&
          b.byteOffset < a.byteOffset + a.byteLength,
      ),
  );
}

function recordingPrints(region: Region, printed: Outcome["printed"][number][]): Region {
  const nodes = region.nodes.map((node) => {
    if (node.op === "print") {
      const label = node.template.join();
      return {
        ...node,
        handler: (values: readonly HostArray[]): void => void printed.push({ label, values }),
      };
    }
    const regions = regionsOf(node).map((inner) => recordingPrints(inner, printed));
    return regions.length > 0 ? withRegions(node, regions) : node;
  });
  return { ...region, nodes };
}
