// Runs a component's function, in a process of the pool.
import {
  type ArtifactFile,
  type ArtifactValue,
  type FunctionImplementation,
  PipelineError,
} from "@weft/core/pipeline";
import { isAbsolute } from "node:path";
import type { ModulePool } from "../processes/module-pool.ts";
import type { Job, Product } from "./job.ts";

export async function runFunction(
  job: Job,
  { id, env = {} }: FunctionImplementation,
  pool: ModulePool,
): Promise<Product> {
  const inputs = Object.entries(job.inputs).map(([name, artifacts]) => {
    const { type } = job.component.inputs[name];
    const files = artifacts.map((artifact): ArtifactFile => ({
      path: localPath(artifact, name),
      metadata: artifact.metadata,
    }));
    return [name, type.kind === "artifact" && type.isList ? files : files[0]] as const;
  });
  const outputs = Object.entries(job.outputs).map(([name, path]) => [name, { path, metadata: {} }] as const);
  const context = {
    inputs: Object.fromEntries(inputs),
    outputs: Object.fromEntries(outputs),
    attempt: job.request.attempt,
  };

  const lease = await pool.lease(env, job.signal);
  try {
    const request = { id, parameters: job.parameters, context, secrets: job.secrets };
    const { parameters, metadata } = await lease.worker.ask("run", request, job.output, job.begin());
    const artifacts = Object.entries(metadata).map(([name, metadata]) => [name, [{ metadata }]] as const);
    return { parameters, artifacts: Object.fromEntries(artifacts), isStale: !lease.isCurrent() };
  } finally {
    lease.release();
  }
}

export function localPath({ uri }: ArtifactValue, input: string): string {
  if (isAbsolute(uri)) return uri;
  throw new PipelineError(`The input "${input}" is ${uri}, which is not a file on this machine.`, {
    fix: "Download it in a task, or give its local path.",
    site: null,
  });
}
