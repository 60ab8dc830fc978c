// The Argo workflow of a spec: its parameters, its volume, and a main template that reads and writes plain text.
import {
  asJson,
  type ComponentSpec,
  type Expression,
  type InputSpec,
  mapValues,
  parameterText,
  parseParameter,
  type PipelineSpec,
} from "@weft/core/internal/pipeline";
import { slug } from "../names.ts";
import { taskError } from "../task-error.ts";
import { Graphs } from "./graphs.ts";
import {
  type DagTask,
  outputTag,
  parameters,
  passed,
  SCRATCH,
  type TemplateOptions,
  Templates,
  VOLUME,
} from "./templates.ts";
import { MARK, portName, UNSET } from "./wire.ts";

/** Argo's resource definition allows this many templates, and this many tasks in one DAG. */
const MAX_ITEMS = 200;
/** etcd's limit for one object. */
const MAX_BYTES = 1.5 * 2 ** 20;
const VOLUME_SIZE = "10Gi";

export interface WorkflowOptions extends Omit<TemplateOptions, "hasVolume"> {
  readonly volumeClaim?: string;
}

function needsVolume({ inputs, outputs, implementation }: ComponentSpec): boolean {
  if (implementation.kind === "container" && Object.keys(outputs).length > 0) return true;
  return [...Object.values(inputs), ...Object.values(outputs)].some(({ type }) => type.kind === "artifact");
}

export function workflowOf(spec: PipelineSpec, options: WorkflowOptions): object {
  const { root } = spec;
  const components = [root, ...Object.values(spec.components)];
  const hasVolume =
    components.some(needsVolume) || JSON.stringify(spec.components).includes('"workspace_path"');
  const templates = new Templates({ ...options, hasVolume });
  const [inputs, outputs] = [Object.keys(root.inputs), Object.keys(root.outputs)];
  const from = (task: string, names: string[]): DagTask["arguments"] =>
    passed(Object.fromEntries(names.map((name) => [name, outputTag(task, name)])));
  const tasks: DagTask[] = [];
  if (inputs.length > 0) {
    const checks = components.some(({ implementation }) => implementation.kind === "function");
    const bare = mapValues(root.inputs, ({ type, default: value }) => ({
      type: type.kind === "artifact" ? type : { kind: type.kind },
      default: value,
    }));
    const step = templates.step({
      plan: { kind: "arguments", inputs: bare, checks },
      inputs: [],
      outputs: inputs,
    });
    // As files, since Kubernetes would expand `$(…)` in a command line.
    const artifacts = inputs.map(portName).map((name) => ({
      name,
      path: `${SCRATCH}/inputs/${name}`,
      raw: { data: `${MARK}{{workflow.parameters.${name}}}` },
    }));
    tasks.push({
      name: "arguments",
      template: templates.add("arguments", { ...step, inputs: { artifacts } }),
    });
  }
  const template = new Graphs(spec, templates).templateOf(spec.name, root);
  tasks.push({
    name: "pipeline",
    template,
    arguments: from("arguments", inputs),
    depends: tasks.at(0)?.name,
  });
  if (outputs.length > 0) {
    const values = mapValues(root.outputs, (_, name): Expression => ({
      kind: "input",
      name: portName(name),
    }));
    const step = templates.step({
      plan: { kind: "results", values },
      inputs: outputs.map(portName),
      outputs,
    });
    const globals = outputs
      .map(portName)
      .map((name) => ({ name, globalName: name, valueFrom: { path: `${SCRATCH}/outputs/${name}` } }));
    tasks.push({
      name: "results",
      template: templates.add("results", { ...step, outputs: parameters(globals) }),
      arguments: from("pipeline", outputs),
      depends: "pipeline",
    });
  }
  const all = [
    { name: "main", dag: { tasks } },
    ...[...templates.all].map(([name, each]) => ({ name, ...each })),
  ];

  const given = Object.entries(root.inputs).map(([name, input]) => ({
    name: portName(name),
    description: input.description,
    value: defaultText(input),
  }));
  const claim = { accessModes: ["ReadWriteMany"], resources: { requests: { storage: VOLUME_SIZE } } };
  const volume = options.volumeClaim
    ? { volumes: [{ name: VOLUME, persistentVolumeClaim: { claimName: options.volumeClaim } }] }
    : { volumeClaimTemplates: [{ metadata: { name: VOLUME }, spec: claim }] };
  const workflow = asJson({
    apiVersion: "argoproj.io/v1alpha1",
    // A workflow that lacks a value is not valid, but a template for one is.
    ...(given.every(({ value }) => value !== undefined)
      ? {
          kind: "Workflow",
          metadata: { generateName: `${slug(spec.name, "pipeline")}-`, annotations: annotationsOf(spec) },
        }
      : {
          kind: "WorkflowTemplate",
          metadata: { name: slug(spec.name, "pipeline"), annotations: annotationsOf(spec) },
        }),
    spec: { entrypoint: "main", arguments: parameters(given), ...(hasVolume && volume), templates: all },
  });
  const tooMany = (what: string, count: number, most: number): void => {
    if (count <= most) return;
    throw taskError(
      undefined,
      `${spec.name} needs ${count} ${what}, and Argo allows ${most}.`,
      "Loop over parallel(items), which is compiled once, and not over a plain array.",
    );
  };
  for (const { dag } of all) tooMany("tasks in one graph", dag?.tasks.length ?? 0, MAX_ITEMS);
  tooMany("templates", all.length, MAX_ITEMS);
  tooMany("bytes", new TextEncoder().encode(JSON.stringify(workflow)).length, MAX_BYTES);
  return workflow;
}

/** A default is spelled out only where its text means just that. The first pod knows it anyway. */
function defaultText({ type, isOptional, default: value }: InputSpec): string | undefined {
  if (value === undefined) return isOptional ? UNSET : undefined;
  const text = parameterText(value);
  const looksLikeJson = typeof value === "string" && parseParameter(text, "any", "A default") !== value;
  return text.includes("{{") || (type.kind === "any" && looksLikeJson) ? UNSET : text;
}

function annotationsOf({ description }: PipelineSpec): object | undefined {
  return description === undefined ? undefined : { "workflows.argoproj.io/description": description };
}
