// A task on Kubeflow. Its inputs come in the launcher's `ExecutorInput`, and its outputs go to an `ExecutorOutput`.
import { messageOf } from "@weft/core";
import {
  type ArtifactValue,
  backoffSeconds,
  box,
  type JsonValue,
  mapValues,
  own,
  PipelineError,
  requireJson,
  type TaskFinalStatus,
} from "@weft/core/internal/pipeline";
import { cpSync, existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { compute, type Load, type Site, type Values } from "./compute.ts";
import { type Compute, STATUS_OUTPUT } from "./plan.ts";

type Artifacts = Record<string, { artifacts?: (Partial<ArtifactValue> & { name?: string })[] }>;

interface ExecutorInput {
  readonly inputs?: { readonly parameterValues?: Values; readonly artifacts?: Artifacts };
  readonly outputs: { readonly artifacts?: Artifacts; readonly outputFile: string };
}

/** Where the launcher puts the files of each kind of store. */
const MOUNTS = { "gs://": "/gcs/", "s3://": "/s3/", "minio://": "/minio/" };

function pathOf(uri: string): string {
  if (uri.startsWith("file://")) return fileURLToPath(uri);
  const [scheme, mount] = Object.entries(MOUNTS).find(([prefix]) => uri.startsWith(prefix)) ?? ["", ""];
  return mount + uri.slice(scheme.length);
}

export async function runOnKubeflow(plan: Compute, json: string, load: Load): Promise<void> {
  const { inputs = {}, outputs } = JSON.parse(json) as ExecutorInput;
  const given = new WeakSet<object>();
  const artifacts = mapValues(inputs.artifacts ?? {}, (list, name) => {
    const values = (list.artifacts ?? []).map(({ uri = "", metadata = {} }) => ({ uri, metadata }));
    values.forEach((value) => given.add(value));
    return plan.lists?.includes(name) ? values : values.at(0);
  });
  const files = mapValues(outputs.artifacts ?? {}, (list) => ({
    path: pathOf(list.artifacts?.[0].uri ?? ""),
    metadata: {},
  }));
  const site: Site = { load, attempt: 1, outputs: files, pathOf };
  const all = { ...inputs.parameterValues, ...artifacts };
  const results = await (plan.mayFail
    ? computeOrReport(plan, plan.mayFail, all, site)
    : compute(plan, all, site));

  const parameterValues: Record<string, JsonValue> = {};
  for (const [name, form] of Object.entries(plan.outputs)) {
    const value = own(results, name);
    const what = `The value "${name}"`;
    if (form === "artifact") {
      if (!plan.function) copyArtifact(value as ArtifactValue | undefined, files[name], what);
    } else if (holds(value, given)) {
      throw new PipelineError(`${what} has an artifact inside it, which Kubeflow cannot pass on.`, {
        site: null,
        fix: "Keep artifacts apart from other values.",
      });
    } else if (form === "boxed") parameterValues[name] = box(value);
    else if (value !== undefined || form === "value") {
      requireJson(value, what);
      parameterValues[name] = value;
    }
  }
  const written = mapValues(outputs.artifacts ?? {}, (list, name) => ({
    artifacts: [{ ...list.artifacts?.[0], metadata: files[name].metadata }],
  }));
  mkdirSync(dirname(outputs.outputFile), { recursive: true });
  writeFileSync(outputs.outputFile, JSON.stringify({ parameterValues, artifacts: written }));
}

function holds(value: unknown, wanted: WeakSet<object>): boolean {
  return (
    typeof value === "object" &&
    value !== null &&
    (wanted.has(value) || Object.values(value).some((part) => holds(part, wanted)))
  );
}

/** Kubeflow passes on only what a task wrote, so to choose an artifact is to copy it. */
function copyArtifact(from: ArtifactValue | undefined, to: Site["outputs"][string], what: string): void {
  if (!from)
    throw new PipelineError(`${what} is an artifact that is absent, which Kubeflow cannot pass on.`, {
      site: null,
    });
  Object.assign(to.metadata, from.metadata);
  mkdirSync(dirname(to.path), { recursive: true });
  if (existsSync(pathOf(from.uri))) cpSync(pathOf(from.uri), to.path, { recursive: true });
}

async function computeOrReport(
  plan: Compute,
  { task, retry }: NonNullable<Compute["mayFail"]>,
  inputs: Values,
  site: Site,
): Promise<Values> {
  const status = (state: TaskFinalStatus["state"], error: TaskFinalStatus["error"]): Values => ({
    [STATUS_OUTPUT]: { state, error, pipelineTaskName: task, pipelineJobResourceName: "" },
  });
  for (let attempt = 1; ; attempt++) {
    try {
      return { ...(await compute(plan, inputs, { ...site, attempt })), ...status("SUCCEEDED", {}) };
    } catch (error) {
      console.error(error);
      for (const { path } of Object.values(site.outputs)) rmSync(path, { recursive: true, force: true });
      if (attempt > (retry?.count ?? 0)) return status("FAILED", { code: 2, message: messageOf(error) });
      await setTimeout(1000 * backoffSeconds(retry, attempt));
    }
  }
}
