// Holds every way of running a pipeline to one result.
import { parameterText, type PipelineDefinition } from "@weft/core/internal/pipeline";
import { compilePipeline } from "@weft/pipelines-dsl";
import { expect, vi } from "vitest";
import { runOnModel } from "./argo-model.ts";
import { runAsKfp, runBuilt, type Values } from "./engines.ts";
import { calls } from "./steps.ts";

export interface Outcome {
  status: string;
  outputs: object;
  calls?: string[];
}

export function outcomeOf(plain: () => object): Outcome {
  calls.length = 0;
  try {
    return { outputs: JSON.parse(JSON.stringify(plain())), status: "succeeded", calls: calls.toSorted() };
  } catch {
    return { outputs: {}, status: "failed", calls: calls.toSorted() };
  }
}

export async function expectEverywhere(
  definition: PipelineDefinition,
  args: Values,
  expected: Outcome,
  { kfp = true, argo = true } = {},
) {
  const errors = vi.spyOn(console, "error").mockImplementation(() => {});
  const check = async (
    where: string,
    run: () => Promise<Outcome & { error?: string }>,
    outputs = expected.outputs,
  ) => {
    calls.length = 0;
    const got = await run();
    const why = `${where}, given ${JSON.stringify(args)}: ${got.error ?? ""} ${errors.mock.calls.join()}`;
    const seen = { status: got.status, outputs: got.outputs, calls: expected.calls && calls.toSorted() };
    expect(seen, why).toEqual({ ...expected, outputs });
  };
  // On Argo all is text, and an absent output is none.
  const texts = (values: object) =>
    Object.fromEntries(Object.entries(values).map(([name, value]) => [name, parameterText(value)]));
  const present = (values: object) =>
    Object.fromEntries(Object.entries(values).filter(([, text]) => text !== ""));
  const onArgo = async () => {
    const got = await runOnModel(
      compilePipeline(definition, { target: "argo", image: "image" }),
      definition,
      texts(args),
    );
    return { ...got, outputs: present(got.outputs) };
  };
  try {
    await check("as built", () => runBuilt(definition, args));
    if (kfp) await check("as KFP", () => runAsKfp(definition, args));
    if (argo) await check("as Argo", onArgo, present(texts(expected.outputs)));
  } finally {
    errors.mockRestore();
  }
}
