// From KFP's IR to a spec. Conditions, selectors and placeholders are all parsed; only the platform section is kept raw.
import {
  asJson,
  type CommandPart,
  type ComponentSpec,
  type Expression,
  type GraphImplementation,
  type Implementation,
  type InputSpec,
  type JsonValue,
  mapValues,
  own,
  parseParameter,
  PIPELINE_FORMAT,
  PIPELINE_VERSION,
  PipelineError,
  type PipelineSpec,
  type Resources,
  type TaskSpec,
} from "@weft/core/internal/pipeline";
import { badFile, parseAs } from "../yaml.ts";
import { readArtifactType } from "./artifact-types.ts";
import { readCondition, readSelector } from "./conditions.ts";
import {
  IR,
  type Ir,
  type IrComponent,
  type IrParameterArgument,
  type IrPlatforms,
  type IrPorts,
  type IrResources,
  type IrTask,
  PARAMETER_TYPES,
  PLATFORMS,
} from "./ir.ts";
import { readConstant, readWord } from "./placeholders.ts";

export function readIr([first, second, ...others]: readonly JsonValue[], file: string): PipelineSpec {
  if (others.length > 0) throw badFile(file, "it has more than a pipeline and its platform section in it.");
  const ir = parseAs(IR, first, file, "a KFP v2 pipeline");
  const platforms =
    second === undefined ? undefined : parseAs(PLATFORMS, second, file, "followed by a platform section");
  const reader = new Reader(ir, platforms, file);
  return asJson({
    format: PIPELINE_FORMAT,
    version: PIPELINE_VERSION,
    ...ir.pipelineInfo,
    root: reader.component(ir.root, "root"),
    components: mapValues(ir.components ?? {}, (component, key) => reader.component(component, key)),
    kfp: {
      schemaVersion: ir.schemaVersion,
      sdkVersion: ir.sdkVersion,
      pipelineRoot: ir.defaultPipelineRoot,
      platforms: second,
    },
  });
}

class Reader {
  readonly #ir: Ir;
  readonly #platforms: IrPlatforms | undefined;
  readonly #file: string;

  constructor(ir: Ir, platforms: IrPlatforms | undefined, file: string) {
    this.#ir = ir;
    this.#platforms = platforms;
    this.#file = file;
  }

  component(
    { inputDefinitions, outputDefinitions, dag, executorLabel = "" }: IrComponent,
    key: string,
  ): ComponentSpec {
    return this.#within(key, () => ({
      inputs: this.#ports(inputDefinitions),
      outputs: this.#ports(outputDefinitions),
      implementation: dag ? this.#graph(dag, outputDefinitions) : this.#executor(executorLabel),
    }));
  }

  /** Says where a problem is. */
  #within<Result>(place: string, read: () => Result): Result {
    try {
      return read();
    } catch (cause) {
      if (!(cause instanceof PipelineError)) throw cause;
      throw badFile(this.#file, `there is a problem in ${place}.\n${cause.message}`, undefined, cause);
    }
  }

  #ports({ parameters = {}, artifacts = {} }: IrPorts = {}): Record<string, InputSpec> {
    return merged(
      mapValues(parameters, ({ parameterType, description, defaultValue, isOptional }): InputSpec => ({
        type: { kind: parameterType ? PARAMETER_TYPES[parameterType] : "any" },
        description,
        // An output of no stated type need not be written.
        isOptional: isOptional ?? (parameterType ? undefined : true),
        default: defaultValue,
      })),
      mapValues(artifacts, ({ artifactType, description, isArtifactList, isOptional }) => ({
        type: { ...readArtifactType(artifactType, this.#file), isList: isArtifactList },
        description,
        isOptional,
      })),
    );
  }

  #executor(executorLabel: string): Implementation {
    const { container, importer } = own(this.#ir.deploymentSpec?.executors, executorLabel) ?? {};
    if (container) {
      const { image, command = [], args = [], env, resources } = container;
      return {
        kind: "container",
        executorLabel,
        image: readWord(image),
        command: command.map(readWord),
        args: args.map(readWord),
        env: env && Object.fromEntries(env.map(({ name, value = "" }) => [name, value])),
        resources: resources && readResources(resources),
      };
    }
    if (!importer) throw new PipelineError(`The executor "${executorLabel}" does not exist.`, { site: null });
    const {
      artifactUri: { constant = null, runtimeParameter },
      typeSchema,
      metadata,
      reimport,
      downloadToWorkspace,
    } = importer;
    return {
      kind: "importer",
      executorLabel,
      uri:
        runtimeParameter === undefined
          ? readConstant(constant, "input")
          : { kind: "input", name: runtimeParameter },
      type: readArtifactType(typeSchema, this.#file),
      metadata: metadata === undefined ? undefined : readConstant(metadata, "input"),
      reimport,
      downloadToWorkspace,
    };
  }

  #graph(
    { tasks = {}, outputs = {} }: NonNullable<IrComponent["dag"]>,
    declared: IrPorts = {},
  ): GraphImplementation {
    const output = (task: string, name: string): Expression => ({ kind: "output", task, name });
    const parameters = mapValues(
      outputs.parameters ?? {},
      ({ valueFromParameter: one, valueFromOneof: some }): Expression => {
        if (one) return output(one.producerSubtask, one.outputParameterKey);
        return {
          kind: "one-of",
          operands: (some?.parameterSelectors ?? []).map((each) =>
            output(each.producerSubtask, each.outputParameterKey),
          ),
        };
      },
    );
    const artifacts = mapValues(outputs.artifacts ?? {}, ({ artifactSelectors }, name): Expression => {
      const operands = artifactSelectors.map((each) => output(each.producerSubtask, each.outputArtifactKey));
      const areAlternatives = artifactSelectors.every(
        ({ producerSubtask }) => own(tasks, producerSubtask)?.triggerPolicy?.condition,
      );
      if (operands.length > 1 && !areAlternatives && own(declared.artifacts, name)?.isArtifactList) {
        throw new PipelineError(
          `The output "${name}" joins the artifacts of several tasks, which Weft cannot.`,
          { site: null },
        );
      }
      return operands.length === 1 ? operands[0] : { kind: "one-of", operands };
    });
    return {
      kind: "graph",
      tasks: mapValues(tasks, (task, name) => this.#within(`the task ${name}`, () => this.#task(task, name))),
      outputs: merged(parameters, artifacts),
    };
  }

  #task(task: IrTask, name: string): TaskSpec {
    const { componentRef, taskInfo, inputs = {}, cachingOptions, triggerPolicy = {}, retryPolicy } = task;
    const artifacts = mapValues(
      inputs.artifacts ?? {},
      ({ taskOutputArtifact: from, componentInputArtifact = "" }): Expression =>
        from
          ? { kind: "output", task: from.producerTask, name: from.outputArtifactKey }
          : { kind: "input", name: componentInputArtifact },
    );
    const label = own(this.#ir.components, componentRef.name)?.executorLabel ?? "";
    const seconds = (text: string | undefined): number | undefined =>
      text === undefined ? undefined : parseFloat(text);
    return {
      component: componentRef.name,
      displayName: taskInfo?.name === name ? undefined : taskInfo?.name,
      arguments: merged(mapValues(inputs.parameters ?? {}, readArgument), artifacts),
      after: task.dependentTasks,
      trigger: triggerPolicy.strategy === "ALL_UPSTREAM_TASKS_COMPLETED" ? "completed" : undefined,
      when: triggerPolicy.condition ? readCondition(triggerPolicy.condition) : undefined,
      loop: readLoop(task),
      retry: retryPolicy && {
        count: retryPolicy.maxRetryCount ?? 0,
        backoffSeconds: seconds(retryPolicy.backoffDuration),
        backoffFactor: retryPolicy.backoffFactor || undefined,
        maxBackoffSeconds: seconds(retryPolicy.backoffMaxDuration),
      },
      timeoutSeconds:
        own(this.#platforms?.platforms.kubernetes?.deploymentSpec?.executors, label)?.activeDeadlineSeconds ||
        undefined,
      cache: cachingOptions?.enableCache ? { key: cachingOptions.cacheKey } : undefined,
    };
  }
}

function merged<Value>(
  parameters: Record<string, Value>,
  artifacts: Record<string, Value>,
): Record<string, Value> {
  const both = Object.keys(parameters).find((name) => Object.hasOwn(artifacts, name));
  if (both !== undefined)
    throw new PipelineError(`"${both}" is both a parameter and an artifact.`, { site: null });
  return { ...parameters, ...artifacts };
}

function readArgument(argument: IrParameterArgument): Expression {
  const {
    taskOutputParameter: output,
    taskFinalStatus: status,
    runtimeValue,
    parameterExpressionSelector: selector,
  } = argument;
  const input = argument.componentInputParameter ?? runtimeValue?.runtimeParameter;
  let value: Expression;
  if (output) value = { kind: "output", task: output.producerTask, name: output.outputParameterKey };
  else if (status) value = { kind: "status", task: status.producerTask };
  else
    value =
      input === undefined
        ? readConstant(runtimeValue?.constant ?? null, "argument")
        : { kind: "input", name: input };
  return selector ? readSelector(selector, value) : value;
}

function readLoop({ parameterIterator, artifactIterator, iteratorPolicy }: IrTask): TaskSpec["loop"] {
  const item = (parameterIterator ?? artifactIterator)?.itemInput;
  if (item === undefined) return undefined;
  const name = parameterIterator?.items.inputParameter ?? artifactIterator?.items.inputArtifact;
  const items: Expression =
    name === undefined
      ? {
          kind: "constant",
          value: parseParameter(parameterIterator?.items.raw ?? "", "list", "What it loops over"),
        }
      : { kind: "argument", name };
  return { kind: "fan-out", items, item, parallelism: iteratorPolicy?.parallelismLimit || undefined };
}

/** Each has a newer field that is text, and an older one that is a number of cores or gigabytes. */
function readResources({ accelerator = {}, ...given }: IrResources): Resources {
  const pick = (
    text: string | undefined,
    old: number | string | undefined,
    unit = "",
  ): CommandPart | undefined => (text ? readWord(text) : old ? `${old}${unit}` : undefined);
  return {
    cpuRequest: pick(given.resourceCpuRequest, given.cpuRequest),
    cpuLimit: pick(given.resourceCpuLimit, given.cpuLimit),
    memoryRequest: pick(given.resourceMemoryRequest, given.memoryRequest, "G"),
    memoryLimit: pick(given.resourceMemoryLimit, given.memoryLimit, "G"),
    acceleratorType: pick(accelerator.resourceType, accelerator.type),
    acceleratorCount: pick(accelerator.resourceCount, accelerator.count),
  };
}
