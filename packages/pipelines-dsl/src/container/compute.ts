// Inside a container: evaluates a plan's expressions, and runs its function if it has one.
import {
  type ArtifactFile,
  BUILD_PIPELINE,
  evaluateExpression,
  type JsonValue,
  mapValues,
  own,
  type PipelineDefinition,
  PipelineError,
} from "@weft/core/internal/pipeline";
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import type { Compute } from "./plan.ts";

export type Values = Readonly<Record<string, JsonValue | undefined>>;

/** Imports the pipeline's module. A task that only evaluates expressions never does. */
export type Load = (() => Promise<PipelineDefinition>) | undefined;

export interface Site {
  readonly load: Load;
  readonly attempt: number;
  /** Where a function writes each of its artifacts. */
  readonly outputs: Readonly<Record<string, ArtifactFile>>;
  pathOf(uri: string): string;
}

export function evaluateAll(values: Compute["values"], inputs: Values): Values {
  const unreachable = (): never => {
    throw new PipelineError("A plan reads something other than its inputs.", { site: null });
  };
  const scope = {
    input: (name: string) => own(inputs, name),
    output: unreachable,
    status: unreachable,
    runFact: unreachable,
  };
  return mapValues(values, (expression) => evaluateExpression(expression, scope));
}

/** The output parameters of the function, or with none, the values of the expressions. */
export async function compute(plan: Compute, inputs: Values, site: Site): Promise<Values> {
  const values = evaluateAll(plan.values, inputs);
  if (!plan.function) return values;
  const { id, artifacts, env } = plan.function;
  Object.assign(process.env, env);
  const found = (await site.load?.())?.[BUILD_PIPELINE]().functions.get(id);
  if (!found) {
    throw new PipelineError(`This image has no component "${id}".`, {
      site: null,
      fix: "Run `weft pipeline bundle` and `weft pipeline compile` on the same source, and build the image again.",
    });
  }
  const fileOf = (value: JsonValue): ArtifactFile => {
    const { uri, metadata } = value as { uri: string; metadata?: ArtifactFile["metadata"] };
    return { path: site.pathOf(uri), metadata: metadata ?? {} };
  };
  const present = Object.entries(values).filter(
    (entry): entry is [string, JsonValue] => entry[1] !== undefined,
  );
  const files = present.filter(([name, value]) => artifacts.includes(name) && value !== null);
  for (const { path } of Object.values(site.outputs)) mkdirSync(dirname(path), { recursive: true });
  return found.execute(Object.fromEntries(present.filter(([name]) => !artifacts.includes(name))), {
    inputs: mapValues(Object.fromEntries(files), (value) =>
      Array.isArray(value) ? value.map(fileOf) : fileOf(value),
    ),
    outputs: site.outputs,
    attempt: site.attempt,
  });
}
