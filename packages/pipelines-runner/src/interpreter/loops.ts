// The two loops: one run for each item, side by side, and one run after another for as long as a value is true.
import {
  type ComponentSpec,
  type FanOut,
  type JsonValue,
  loopItems,
  own,
  PipelineError,
  type Repeat,
} from "@weft/core/internal/pipeline";
import { type Sources, union } from "./lineage.ts";
import { type Call, type Outcome, withoutOutputs, worstOf } from "./steps.ts";

export interface LoopBody {
  readonly component: ComponentSpec;
  run(call: Call): Promise<Outcome>;
  /** Whether no more iterations may start. */
  isStopped(): boolean;
}

export async function fanOut(
  loop: FanOut,
  given: { readonly items: JsonValue | undefined; readonly sources: Sources },
  call: Call,
  body: LoopBody,
  parallelism: number,
): Promise<Outcome> {
  const items = loopItems(given.items);
  const sources = new Map([...call.sources, [loop.item, given.sources]]);
  const outcomes: Outcome[] = [];
  let next = 0;
  const lane = async (): Promise<void> => {
    while (next < items.length && !body.isStopped()) {
      const at = next++;
      const inputs = { ...call.inputs, [loop.item]: items[at] };
      outcomes[at] = await body.run({ ...call, path: `${call.path}[${at}]`, inputs, sources });
    }
  };
  // Unfolding more iterations than can soon run would only cost memory, and on Temporal, one long step.
  const lanes = Math.min(loop.parallelism || Infinity, Math.max(2 * parallelism, 64), items.length);
  await Promise.all(Array.from({ length: lanes }, lane));

  const ends =
    items.length > 0 ? union(outcomes.map((each) => each.ends)) : union([call.after, given.sources]);
  const worst = worstOf(outcomes);
  if (worst || next < items.length) return withoutOutputs(worst?.state ?? "cancelled", ends, worst?.error);
  const ports = Object.entries(body.component.outputs);
  const collect = (name: string, isArtifact: boolean): JsonValue => {
    const present = outcomes.map(({ outputs }) => own(outputs, name)).filter((value) => value !== undefined);
    return isArtifact ? present.flat() : present;
  };
  return {
    state: "succeeded",
    outputs: Object.fromEntries(
      ports.map(([name, { type }]) => [name, collect(name, type.kind === "artifact")]),
    ),
    sources: new Map(ports.map(([name]) => [name, union(outcomes.map((each) => each.sources.get(name)))])),
    ends,
  };
}

export async function repeat(
  loop: Repeat,
  call: Call,
  body: LoopBody,
  maxIterations: number,
): Promise<Outcome> {
  const carried = new Map(Object.entries(call.inputs));
  const sources = new Map(call.sources);
  let ends = union([call.after, sources.get(loop.while)]);
  for (let turn = 0; carried.get(loop.while); turn++) {
    if (body.isStopped()) return withoutOutputs("cancelled", ends);
    if (turn === maxIterations) {
      throw new PipelineError(`The loop has run ${maxIterations} times, which is the limit.`, {
        site: null,
        fix: "Check that its condition can become false, or raise --max-iterations.",
      });
    }
    const outcome = await body.run({
      ...call,
      path: `${call.path}[${turn}]`,
      place: `${call.place}/${turn}`,
      inputs: Object.fromEntries(carried),
      sources: new Map(sources),
      after: ends,
    });
    if (outcome.state !== "succeeded") return outcome;
    for (const name of Object.keys(body.component.outputs)) {
      const value = own(outcome.outputs, name);
      if (value === undefined) carried.delete(name);
      else carried.set(name, value);
      sources.set(name, outcome.sources.get(name) ?? []);
    }
    ends = outcome.ends;
  }
  return { state: "succeeded", outputs: Object.fromEntries(carried), sources, ends };
}
