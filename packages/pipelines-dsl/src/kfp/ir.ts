// The shape of KFP's intermediate representation, schema version 2.1. A field that is not here is refused, since
// dropping it would change what the pipeline means.
import type { JsonValue, ParameterKind } from "@weft/core/pipeline";
import * as z from "zod";

export const PARAMETER_TYPES = {
  STRING: "string",
  NUMBER_INTEGER: "integer",
  NUMBER_DOUBLE: "number",
  BOOLEAN: "boolean",
  LIST: "list",
  STRUCT: "struct",
  TASK_FINAL_STATUS: "status",
} as const satisfies Record<string, ParameterKind>;

const json = z.custom<JsonValue>((value) => value !== undefined, "expected a value");
const name = z.string().min(1);
const byName = <Value extends z.ZodType>(value: Value): z.ZodOptional<z.ZodRecord<z.ZodString, Value>> =>
  z.record(z.string(), value).optional();
const text = z.string().optional();
const flag = z.boolean().optional();
const count = z.int().nonnegative().optional();
const seconds = z
  .string()
  .regex(/^\d+(?:\.\d+)?s$/, 'expected seconds, such as "30s"')
  .optional();

/** Refuses an object that has none or several of these keys. */
function oneOf<Schema extends z.ZodObject>(
  schema: Schema,
  ...keys: (keyof z.output<Schema> & string)[]
): Schema {
  return schema.refine(
    (value) => keys.filter((key) => value[key] !== undefined).length === 1,
    `expected one of ${keys.join(", ")}`,
  );
}

const artifactType = oneOf(
  z.strictObject({ schemaTitle: text, instanceSchema: text, schemaVersion: text }),
  "schemaTitle",
  "instanceSchema",
);
const parameterType = z.enum(Object.keys(PARAMETER_TYPES) as (keyof typeof PARAMETER_TYPES)[]);

const ports = z.strictObject({
  parameters: byName(
    z.strictObject({
      parameterType: parameterType.optional(),
      description: text,
      defaultValue: json.optional(),
      isOptional: flag,
    }),
  ),
  artifacts: byName(
    z.strictObject({ artifactType, description: text, isArtifactList: flag, isOptional: flag }),
  ),
});

const runtimeValue = oneOf(
  z.strictObject({ constant: json.optional(), runtimeParameter: text }),
  "constant",
  "runtimeParameter",
);

const parameterArgument = oneOf(
  z.strictObject({
    taskOutputParameter: z.strictObject({ producerTask: name, outputParameterKey: name }).optional(),
    runtimeValue: runtimeValue.optional(),
    componentInputParameter: text,
    taskFinalStatus: z.strictObject({ producerTask: name }).optional(),
    parameterExpressionSelector: text,
  }),
  ...(["taskOutputParameter", "runtimeValue", "componentInputParameter", "taskFinalStatus"] as const),
);

const artifactArgument = oneOf(
  z.strictObject({
    taskOutputArtifact: z.strictObject({ producerTask: name, outputArtifactKey: name }).optional(),
    componentInputArtifact: text,
  }),
  "taskOutputArtifact",
  "componentInputArtifact",
);

const task = z
  .strictObject({
    taskInfo: z.strictObject({ name: text, taskName: text }).optional(),
    componentRef: z.strictObject({ name }),
    inputs: z
      .strictObject({ parameters: byName(parameterArgument), artifacts: byName(artifactArgument) })
      .optional(),
    dependentTasks: z.array(name).optional(),
    cachingOptions: z.strictObject({ enableCache: flag, cacheKey: text }).optional(),
    triggerPolicy: z
      .strictObject({
        condition: text,
        strategy: z
          .enum([
            "TRIGGER_STRATEGY_UNSPECIFIED",
            "ALL_UPSTREAM_TASKS_SUCCEEDED",
            "ALL_UPSTREAM_TASKS_COMPLETED",
          ])
          .optional(),
      })
      .optional(),
    parameterIterator: z
      .strictObject({
        itemInput: name,
        items: oneOf(z.strictObject({ raw: text, inputParameter: text }), "raw", "inputParameter"),
      })
      .optional(),
    artifactIterator: z
      .strictObject({ itemInput: name, items: z.strictObject({ inputArtifact: name }) })
      .optional(),
    iteratorPolicy: z.strictObject({ parallelismLimit: count }).optional(),
    retryPolicy: z
      .strictObject({
        maxRetryCount: count,
        backoffDuration: seconds,
        backoffFactor: z.number().nonnegative().optional(),
        backoffMaxDuration: seconds,
      })
      .optional(),
  })
  .refine((value) => !(value.parameterIterator && value.artifactIterator), "expected at most one iterator");

const parameterSelector = z.strictObject({ producerSubtask: name, outputParameterKey: name });

const dag = z.strictObject({
  tasks: byName(task),
  outputs: z
    .strictObject({
      parameters: byName(
        oneOf(
          z.strictObject({
            valueFromParameter: parameterSelector.optional(),
            valueFromOneof: z.strictObject({ parameterSelectors: z.array(parameterSelector) }).optional(),
          }),
          "valueFromParameter",
          "valueFromOneof",
        ),
      ),
      artifacts: byName(
        z.strictObject({
          artifactSelectors: z.array(z.strictObject({ producerSubtask: name, outputArtifactKey: name })),
        }),
      ),
    })
    .optional(),
});

const component = oneOf(
  z.strictObject({
    inputDefinitions: ports.optional(),
    outputDefinitions: ports.optional(),
    dag: dag.optional(),
    executorLabel: text,
  }),
  "dag",
  "executorLabel",
);

const amount = z.number().nonnegative().optional();

const resources = z.strictObject({
  ...{ cpuLimit: amount, cpuRequest: amount, memoryLimit: amount, memoryRequest: amount },
  ...{
    resourceCpuLimit: text,
    resourceCpuRequest: text,
    resourceMemoryLimit: text,
    resourceMemoryRequest: text,
  },
  accelerator: z
    .strictObject({
      type: text,
      count: z.union([z.string(), z.int()]).optional(),
      resourceType: text,
      resourceCount: text,
    })
    .optional(),
});

const executor = oneOf(
  z.strictObject({
    container: z
      .strictObject({
        image: name,
        command: z.array(z.string()).optional(),
        args: z.array(z.string()).optional(),
        env: z.array(z.strictObject({ name, value: text })).optional(),
        resources: resources.optional(),
      })
      .optional(),
    importer: z
      .strictObject({
        artifactUri: runtimeValue,
        typeSchema: artifactType,
        metadata: json.optional(),
        reimport: flag,
        downloadToWorkspace: flag,
      })
      .optional(),
  }),
  "container",
  "importer",
);

export const IR = z.strictObject({
  pipelineInfo: z.strictObject({ name, displayName: text, description: text }),
  schemaVersion: z
    .string()
    .regex(/^2\.[1-9]/, "expected 2.1.0 or later; compile the pipeline again with KFP 2"),
  sdkVersion: text,
  defaultPipelineRoot: text,
  root: component,
  components: byName(component),
  deploymentSpec: z.strictObject({ executors: byName(executor) }).optional(),
});

/** Of a platform's section, only the timeouts mean anything elsewhere. */
export const PLATFORMS = z.strictObject({
  platforms: z.looseObject({
    kubernetes: z
      .looseObject({
        deploymentSpec: z
          .looseObject({
            executors: byName(
              z.looseObject({ activeDeadlineSeconds: z.coerce.number().nonnegative().optional() }),
            ),
          })
          .optional(),
      })
      .optional(),
  }),
});

export type Ir = z.output<typeof IR>;
export type IrPlatforms = z.output<typeof PLATFORMS>;
export type IrComponent = z.output<typeof component>;
export type IrPorts = z.output<typeof ports>;
export type IrTask = z.output<typeof task>;
export type IrParameterArgument = z.output<typeof parameterArgument>;
export type IrExecutor = z.output<typeof executor>;
export type IrResources = z.output<typeof resources>;
export type IrArtifactType = z.output<typeof artifactType>;
