// The templates of an Argo workflow, and those of them that are one pod.
import {
  asJson,
  type CommandPart,
  type ContainerImplementation,
  type Environment,
  mapValues,
  type TaskSpec,
  withRetryDefaults,
} from "@weft/core/internal/pipeline";
import { type Plan, planText, TASK_COMMAND } from "../container/plan.ts";
import { Names, slug } from "../names.ts";
import { taskError } from "../task-error.ts";
import { forKubernetes, portName, resourcesOf } from "./wire.ts";

export const VOLUME = "artifacts";
export const MOUNT = "/weft/data";
/** A folder of each pod's own. */
export const SCRATCH = "/tmp/weft";

export interface DagTask {
  readonly name: string;
  readonly template: string;
  readonly arguments?: { readonly parameters: readonly { name: string; value: string }[] };
  readonly depends?: string;
  readonly when?: string;
  readonly withParam?: string;
  readonly withItems?: readonly string[];
  readonly continueOn?: { readonly failed: true; readonly error: true };
}

export interface Template {
  readonly inputs?: object;
  readonly outputs?: object;
  readonly dag?: { readonly tasks: readonly DagTask[]; readonly failFast: false; readonly target?: string };
  readonly [field: string]: unknown;
}

export function parameters<Item extends object>(
  items: readonly Item[],
): { parameters: readonly Item[] } | undefined {
  return items.length > 0 ? { parameters: items } : undefined;
}

export function declared(names: Iterable<string>): object | undefined {
  return parameters([...names].map((name) => ({ name: portName(name) })));
}

export function passed(values: Readonly<Record<string, string>>): DagTask["arguments"] {
  return parameters(Object.entries(values).map(([name, value]) => ({ name: portName(name), value })));
}

export function inputTag(name: string): string {
  return `{{inputs.parameters.${portName(name)}}}`;
}

export function outputTag(task: string, name: string): string {
  return `{{tasks.${task}.outputs.parameters.${portName(name)}}}`;
}

export interface TemplateOptions {
  imageFor(task: TaskSpec | undefined): string;
  readonly secretName: string;
  /** Whether the workflow has a volume. Every pod then mounts it. */
  readonly hasVolume: boolean;
}

export interface Step {
  readonly plan: Plan;
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  /** The task that it works for. With `environment` it is that task itself, and has its retries and timeout. */
  readonly task?: TaskSpec;
  readonly environment?: Environment;
}

/** Those that are alike are kept once. */
export class Templates {
  readonly all = new Map<string, Template>();
  readonly #options: TemplateOptions;
  readonly #names = new Names(["main"]);
  readonly #byContents = new Map<string, string>();

  constructor(options: TemplateOptions) {
    this.#options = options;
  }

  /** A name for a template that will refer to itself. */
  reserve(name: string): string {
    return this.#names.take(slug(name));
  }

  add(wanted: string, template: Template): string {
    const contents = JSON.stringify(template);
    const name = this.#byContents.get(contents) ?? this.reserve(wanted);
    this.#byContents.set(contents, name);
    this.all.set(name, asJson(template));
    return name;
  }

  /** A pod that runs `weft-task`. */
  step({ plan, inputs, outputs, task, environment }: Step): Template {
    const retries = environment && task?.retry?.count ? "{{retries}}" : "0";
    const words = [planText(plan), "argo", SCRATCH, `${MOUNT}/{{workflow.uid}}/{{pod.name}}`, retries];
    const image = environment?.image ?? this.#options.imageFor(task);
    return {
      inputs: declared(inputs),
      outputs: parameters(
        outputs.map(portName).map((name) => ({ name, valueFrom: { path: `${SCRATCH}/outputs/${name}` } })),
      ),
      container: {
        ...this.#container({ ...environment, image }),
        command: [TASK_COMMAND],
        args: [...words, ...inputs.flatMap((name) => [name, inputTag(name)])],
      },
      ...(environment && task && policiesOf(task)),
    };
  }

  /** A container whose command is all known now. */
  fixed(
    task: TaskSpec,
    container: ContainerImplementation,
    command: readonly string[],
    args: readonly string[],
  ): Template {
    const words = (given: readonly string[]): string[] | undefined =>
      given.length > 0 ? given.map(forKubernetes) : undefined;
    return {
      container: { ...this.#container(container), command: words(command), args: words(args) },
      ...policiesOf(task),
    };
  }

  /** A container whose command a step before it has filled in. */
  patched(task: TaskSpec, { image, secrets, command }: ContainerImplementation): Template {
    const known = { image: typeof image === "string" ? image : this.#options.imageFor(task), secrets };
    // With no command at all, Argo would look for the image's own.
    const container = {
      ...this.#container(known),
      command: command.length > 0 ? ["(see podSpecPatch)"] : undefined,
    };
    return { inputs: declared(["patch"]), podSpecPatch: inputTag("patch"), container, ...policiesOf(task) };
  }

  #container({ image, env = {}, secrets = [], resources = {} }: Environment): object {
    const { secretName, hasVolume } = this.#options;
    const variables = [
      ...Object.entries(env).flatMap(([name, value]) =>
        value.includes("{{") ? [] : [{ name, value: forKubernetes(value) }],
      ),
      ...secrets.map((name) => ({ name, valueFrom: { secretKeyRef: { name: secretName, key: name } } })),
    ];
    return {
      image,
      env: variables.length > 0 ? variables : undefined,
      resources: resourcesOf(
        mapValues({ ...resources }, (part?: CommandPart) => (typeof part === "string" ? part : undefined)),
      ),
      volumeMounts: hasVolume ? [{ name: VOLUME, mountPath: MOUNT }] : undefined,
    };
  }
}

function policiesOf(task: TaskSpec): object {
  const { count, backoffSeconds, backoffFactor, maxBackoffSeconds } = withRetryDefaults(task.retry);
  if (count > 0 && backoffSeconds && !Number.isInteger(backoffFactor)) {
    throw taskError(
      task,
      `Argo multiplies the wait between retries only by a whole number, and this is ${backoffFactor}.`,
      "Round the factor.",
    );
  }
  const backoff = backoffSeconds
    ? { duration: `${backoffSeconds}s`, factor: backoffFactor, cap: `${maxBackoffSeconds}s` }
    : undefined;
  return {
    retryStrategy: count > 0 ? { limit: String(count), retryPolicy: "Always", backoff } : undefined,
    activeDeadlineSeconds: task.timeoutSeconds && Math.ceil(task.timeoutSeconds),
  };
}
