// From a spec to KFP's IR. The spec must have only what the IR can say, as one that was read or lowered has.
import {
  asJson,
  box,
  type CommandPart,
  type ComponentSpec,
  type ContainerImplementation,
  dependenciesOf,
  type Expression,
  type GraphImplementation,
  type ImporterImplementation,
  type InputSpec,
  mapValues,
  own,
  type PipelineSpec,
  type Resources,
  type TaskSpec,
  unlessEmpty,
} from "@weft/core/internal/pipeline";
import { taskError } from "../task-error.ts";
import { writeArtifactType } from "./artifact-types.ts";
import { writeCondition, writeSelector } from "./conditions.ts";
import {
  type Ir,
  type IrComponent,
  type IrExecutor,
  type IrParameterArgument,
  type IrPlatforms,
  type IrPorts,
  type IrResources,
  type IrTask,
  PARAMETER_TYPES,
} from "./ir.ts";
import { writeConstant, writeWord } from "./placeholders.ts";

/** The pipeline's document, and its platform section if it needs one. */
export function writeIr(spec: PipelineSpec, secretName: string): [Ir, IrPlatforms?] {
  const writer = new Writer(spec, secretName);
  const components = mapValues(spec.components, (component, key) => writer.component(component, key));
  const root = writer.component(spec.root, undefined);
  const ir: Ir = {
    pipelineInfo: { name: spec.name, displayName: spec.displayName, description: spec.description },
    schemaVersion: spec.kfp?.schemaVersion ?? "2.1.0",
    sdkVersion: spec.kfp ? spec.kfp.sdkVersion : "weft",
    defaultPipelineRoot: spec.kfp?.pipelineRoot,
    root,
    components,
    deploymentSpec: { executors: Object.fromEntries(writer.executors) },
  };
  return asJson(writer.platforms ? [ir, writer.platforms] : [ir]);
}

function pick<Value, Picked>(
  record: Readonly<Record<string, Value>>,
  choose: (value: Value, key: string) => Picked | undefined,
): Record<string, Picked> | undefined {
  return unlessEmpty(mapValues(record, choose)) as Record<string, Picked> | undefined;
}

function cannot(task: TaskSpec | undefined, what: string): never {
  throw taskError(task, `KFP's IR has no form for ${what}.`);
}

class Writer {
  readonly executors = new Map<string, IrExecutor>();
  platforms: IrPlatforms | undefined;
  readonly #spec: PipelineSpec;
  readonly #secretName: string;
  /** The components that a loop fans out over, whose outputs KFP declares as the lists that they become. */
  readonly #looped = new Set<string>();

  constructor(spec: PipelineSpec, secretName: string) {
    this.#spec = spec;
    this.#secretName = secretName;
    this.platforms = structuredClone(spec.kfp?.platforms) as IrPlatforms | undefined;
    for (const { implementation } of [spec.root, ...Object.values(spec.components)]) {
      if (implementation.kind !== "graph") continue;
      for (const { loop, component } of Object.values(implementation.tasks)) {
        if (loop && spec.components[component].implementation.kind === "graph") this.#looped.add(component);
      }
    }
  }

  component(component: ComponentSpec, key: string | undefined): IrComponent {
    const { implementation, inputs, outputs } = component;
    const ports = {
      inputDefinitions: writePorts(inputs, "input"),
      outputDefinitions: writePorts(
        outputs,
        key !== undefined && this.#looped.has(key) ? "collected" : "output",
      ),
    };
    if (implementation.kind === "graph") return { ...ports, dag: this.#dag(component, implementation) };
    if (implementation.kind === "function") return cannot(undefined, "a TypeScript function");
    const executorLabel = this.#labelOf(component, key);
    this.executors.set(
      executorLabel,
      implementation.kind === "container" ? writeContainer(implementation) : writeImporter(implementation),
    );
    if (implementation.kind === "container" && implementation.secrets) {
      const keyToEnv = implementation.secrets.map((name) => ({ secretKey: name, envVar: name }));
      this.#kubernetes(executorLabel).secretAsEnv = [{ secretName: this.#secretName, keyToEnv }];
    }
    return { ...ports, executorLabel };
  }

  #labelOf({ implementation }: ComponentSpec, key = "root"): string {
    return (
      (implementation.kind !== "graph" && implementation.executorLabel) || `exec-${key.replace(/^comp-/, "")}`
    );
  }

  #kubernetes(label: string): Record<string, unknown> {
    const kubernetes = ((this.platforms ??= { platforms: {} }).platforms.kubernetes ??= {});
    return (((kubernetes.deploymentSpec ??= {}).executors ??= {})[label] ??= {});
  }

  #dag(component: ComponentSpec, { tasks, outputs }: GraphImplementation): IrComponent["dag"] {
    const sourcesOf = (expression: Expression): { task: string; name: string }[] =>
      (expression.kind === "one-of" ? expression.operands : [expression]).map((each) =>
        each.kind === "output" ? each : cannot(undefined, "a computed output"),
      );
    const isArtifact = (name: string): boolean => component.outputs[name].type.kind === "artifact";
    const parameters = pick(outputs, (expression, name) => {
      if (isArtifact(name)) return undefined;
      const parameterSelectors = sourcesOf(expression).map((each) => ({
        producerSubtask: each.task,
        outputParameterKey: each.name,
      }));
      return expression.kind === "one-of"
        ? { valueFromOneof: { parameterSelectors } }
        : { valueFromParameter: parameterSelectors[0] };
    });
    const artifacts = pick(outputs, (expression, name) =>
      isArtifact(name)
        ? {
            artifactSelectors: sourcesOf(expression).map((each) => ({
              producerSubtask: each.task,
              outputArtifactKey: each.name,
            })),
          }
        : undefined,
    );
    const carriesArtifact = (value: Expression): boolean => {
      if (value.kind === "input") return component.inputs[value.name].type.kind === "artifact";
      return (
        value.kind === "output" &&
        this.#spec.components[tasks[value.task].component].outputs[value.name].type.kind === "artifact"
      );
    };
    return {
      tasks: mapValues(tasks, (task, name) => this.#task(task, name, carriesArtifact)),
      outputs: unlessEmpty({ parameters, artifacts }),
    };
  }

  #task(task: TaskSpec, name: string, carriesArtifact: (value: Expression) => boolean): IrTask {
    const { loop, retry, when, timeoutSeconds } = task;
    const component = this.#spec.components[task.component];
    if (loop?.kind === "repeat" || task.mayFail)
      cannot(task, task.mayFail ? "a task that may fail" : "a sequential loop");
    if (timeoutSeconds !== undefined) {
      this.#kubernetes(this.#labelOf(component, task.component)).activeDeadlineSeconds ??= String(
        Math.ceil(timeoutSeconds),
      );
    }
    const artifacts = pick(task.arguments, (value) => {
      if (!carriesArtifact(value)) return undefined;
      if (value.kind === "output")
        return { taskOutputArtifact: { producerTask: value.task, outputArtifactKey: value.name } };
      return value.kind === "input" ? { componentInputArtifact: value.name } : undefined;
    });
    const parameters = pick(task.arguments, (value, key) =>
      carriesArtifact(value)
        ? undefined
        : (writeArgument(value) ?? cannot(task, `the computed argument "${key}"`)),
    );
    const seconds = (amount: number | undefined): string | undefined =>
      amount === undefined ? undefined : `${amount}s`;
    const items = loop?.kind === "fan-out" ? loop.items : undefined;
    const itemInput = loop?.kind === "fan-out" ? loop.item : "";
    const isOverArtifacts = items?.kind === "argument" && own(artifacts, items.name) !== undefined;
    const source = items?.kind === "argument" ? items.name : undefined;
    return {
      taskInfo: { name: task.displayName ?? name },
      componentRef: { name: task.component },
      inputs: unlessEmpty({ parameters, artifacts }),
      dependentTasks: this.#spec.kfp ? task.after?.slice() : unlessEmpty(dependenciesOf(task).sort()),
      // KFP cannot limit the age of a result, so a task with such a limit always runs.
      cachingOptions:
        task.cache && task.cache.maxStalenessSeconds === undefined
          ? { enableCache: true, cacheKey: task.cache.key }
          : undefined,
      triggerPolicy: unlessEmpty({
        condition: when && (writeCondition(when) ?? cannot(task, "a computed condition")),
        strategy: task.trigger && ("ALL_UPSTREAM_TASKS_COMPLETED" as const),
      }),
      artifactIterator: isOverArtifacts ? { itemInput, items: { inputArtifact: items.name } } : undefined,
      parameterIterator:
        items && !isOverArtifacts
          ? {
              itemInput,
              items:
                items.kind === "constant"
                  ? { raw: box(items.value) }
                  : { inputParameter: source ?? cannot(task, "computed items") },
            }
          : undefined,
      iteratorPolicy:
        loop?.kind === "fan-out" ? unlessEmpty({ parallelismLimit: loop.parallelism }) : undefined,
      retryPolicy: retry && {
        maxRetryCount: retry.count,
        backoffDuration: seconds(retry.backoffSeconds),
        backoffFactor: retry.backoffFactor,
        backoffMaxDuration: seconds(retry.maxBackoffSeconds),
      },
    };
  }
}

/** `undefined` for one that must be computed. */
export function writeArgument(value: Expression): IrParameterArgument | undefined {
  if (value.kind === "input") return { componentInputParameter: value.name };
  if (value.kind === "output")
    return { taskOutputParameter: { producerTask: value.task, outputParameterKey: value.name } };
  if (value.kind === "status") return { taskFinalStatus: { producerTask: value.task } };
  const selected = writeSelector(value);
  const target = selected && writeArgument(selected.target);
  if (selected && target) return { ...target, parameterExpressionSelector: selected.selector };
  const constant = writeConstant(
    value.kind === "run-fact" ? { kind: "parameter-text", operands: [value] } : value,
    "argument",
  );
  return constant === undefined ? undefined : { runtimeValue: { constant } };
}

function writePorts(
  ports: Readonly<Record<string, InputSpec>>,
  side: "input" | "output" | "collected",
): IrPorts | undefined {
  const optional = (port: InputSpec): true | undefined => (side === "input" && port.isOptional) || undefined;
  const names = Object.keys(PARAMETER_TYPES) as (keyof typeof PARAMETER_TYPES)[];
  return unlessEmpty({
    parameters: pick(ports, (port) => {
      const { type, description } = port;
      const parameterType =
        side === "collected" ? "LIST" : names.find((name) => PARAMETER_TYPES[name] === type.kind);
      return type.kind === "artifact"
        ? undefined
        : { parameterType, description, defaultValue: port.default, isOptional: optional(port) };
    }),
    artifacts: pick(ports, (port) => {
      const { type, description } = port;
      if (type.kind !== "artifact") return undefined;
      return {
        artifactType: writeArtifactType(type),
        description,
        isArtifactList: type.isList || side === "collected" || undefined,
        isOptional: optional(port),
      };
    }),
  });
}

function writeContainer({
  image = "",
  command,
  args,
  env = {},
  resources,
}: ContainerImplementation): IrExecutor {
  return {
    container: {
      image: writeWord(image),
      command: unlessEmpty(command.map(writeWord)),
      args: unlessEmpty(args.map(writeWord)),
      env: unlessEmpty(Object.entries(env).map(([name, value]) => ({ name, value }))),
      resources: resources && writeResources(resources),
    },
  };
}

function writeImporter({
  uri,
  type,
  metadata,
  reimport,
  downloadToWorkspace,
}: ImporterImplementation): IrExecutor {
  const artifactUri =
    uri.kind === "input" ? { runtimeParameter: uri.name } : { constant: writeConstant(uri, "input") };
  return {
    importer: {
      artifactUri,
      typeSchema: writeArtifactType(type),
      metadata: metadata && writeConstant(metadata, "input"),
      reimport,
      downloadToWorkspace,
    },
  };
}

const SUFFIXES = new Map([
  ["", 1],
  ["m", 1e-3],
  ..."KMGTPE".split("").flatMap(
    (unit, at) =>
      [
        [unit, 1000 ** (at + 1)],
        [`${unit}i`, 1024 ** (at + 1)],
      ] as const,
  ),
  ["k", 1000],
]);

/** Older servers read only the numeric fields, so both are written. */
function writeResources(resources: Resources): IrResources {
  const text = (part: CommandPart | undefined): string | undefined =>
    part === undefined ? undefined : writeWord(part);
  const amount = (part: CommandPart | undefined, unit = 1): number | undefined => {
    const [, digits, suffix] = /^(\d+(?:\.\d+)?)(\D*)$/.exec(text(part) ?? "") ?? [];
    const scale = SUFFIXES.get(suffix);
    return scale && (Number(digits) * scale) / unit;
  };
  const {
    cpuRequest,
    cpuLimit,
    memoryRequest,
    memoryLimit,
    acceleratorType: type,
    acceleratorCount: count,
  } = resources;
  const isFixed = typeof type === "string" && typeof count === "string";
  return {
    ...{
      cpuRequest: amount(cpuRequest),
      cpuLimit: amount(cpuLimit),
      memoryRequest: amount(memoryRequest, 1e9),
      memoryLimit: amount(memoryLimit, 1e9),
    },
    ...{ resourceCpuRequest: text(cpuRequest), resourceCpuLimit: text(cpuLimit) },
    ...{ resourceMemoryRequest: text(memoryRequest), resourceMemoryLimit: text(memoryLimit) },
    accelerator: unlessEmpty({
      ...(isFixed && { type, count }),
      resourceType: text(type),
      resourceCount: text(count),
    }),
  };
}
