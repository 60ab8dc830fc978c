// Compiles a pipeline, or one component, to the YAML of a target.
import { allow, ArgumentError, container, Logger } from "@weft/core";
import {
  asJson,
  BUILD_PIPELINE,
  type Expression,
  isPipelineDefinition,
  mapValues,
  type PipelineDefinition,
  type PipelineSpec,
  type TaskSpec,
} from "@weft/core/internal/pipeline";
import * as z from "zod";
import { workflowOf } from "./argo/workflow.ts";
import { commandInput } from "./components/command.ts";
import type { Component } from "./components/component.ts";
import { IMAGE } from "./components/settings.ts";
import { recursionIn } from "./cycles.ts";
import { lowerForKubeflow } from "./kfp/lower.ts";
import { writeIr } from "./kfp/write.ts";
import { slug } from "./names.ts";
import { checkSchemas } from "./options.ts";
import { pipelineOfComponent } from "./pipeline.ts";
import { taskError } from "./task-error.ts";
import { validatePipeline } from "./validate.ts";
import { formatDocuments } from "./yaml.ts";

/** The options of `compilePipeline`. */
export interface CompileOptions {
  readonly target: "kfp" | "argo";
  /** The image that is built from `weft pipeline bundle`. A pipeline of nothing but containers may need none. */
  readonly image?: string;
  /** The Kubernetes secret that has a key for each name in `secrets`. It is "weft" if left out. */
  readonly secret?: string;
  /** For Argo: an existing ReadWriteMany claim to keep artifacts on. Left out, each run makes one, and then deletes it. */
  readonly volumeClaim?: string;
}

const RESOURCE_NAME = z
  .string()
  .regex(/^[a-z\d](?:[a-z\d.-]{0,251}[a-z\d])?$/, "expected the name of a Kubernetes resource");
const OPTIONS = {
  target: z.enum(["kfp", "argo"]),
  image: IMAGE,
  secret: RESOURCE_NAME,
  volumeClaim: RESOURCE_NAME,
};

/** KFP's server takes no larger file. */
const MAX_KFP_BYTES = 32 * 2 ** 20;

/** The YAML of a pipeline, a spec or one component, for Kubeflow or Argo. */
export function compilePipeline(
  source: PipelineDefinition | PipelineSpec | Component<never, unknown>,
  options: CompileOptions,
): string {
  checkSchemas("compilePipeline", options, OPTIONS);
  const { target, image, secret: secretName = "weft", volumeClaim } = options;
  if (!target) throw new ArgumentError("No target is named.", { fix: 'Give target: "kfp" or "argo".' });
  if (volumeClaim && target !== "argo")
    throw new ArgumentError("A volume claim is only for Argo.", { site: null, fix: "Leave it out." });
  const spec = asGraph(specOf(source));
  const imageFor = (task: TaskSpec | undefined): string => {
    if (image) return image;
    throw taskError(
      task,
      `${spec.name} has TypeScript or an expression to run, and no image is named.`,
      "Build one from `weft pipeline bundle`, and name it with --image.",
    );
  };
  if (target === "argo") {
    if (spec.kfp?.platforms !== undefined) {
      throw taskError(
        undefined,
        `${spec.name} has a platform section for Kubeflow, which Weft cannot translate for Argo.`,
        "Take the file's second document out.",
      );
    }
    return formatDocuments([workflowOf(spec, { imageFor, secretName, volumeClaim })]);
  }
  refuseRecursion(spec);
  const text = formatDocuments(writeIr(spec.kfp ? spec : lowerForKubeflow(spec, imageFor), secretName));
  if (text.length > MAX_KFP_BYTES)
    throw taskError(
      undefined,
      `${spec.name} compiles to ${text.length} bytes, and Kubeflow takes ${MAX_KFP_BYTES}.`,
      "Pass large values as artifacts.",
    );
  warnOfDollars(text);
  return text;
}
allow(compilePipeline);

function specOf(source: Parameters<typeof compilePipeline>[0]): PipelineSpec {
  if (isPipelineDefinition(source)) return source[BUILD_PIPELINE]().spec;
  if (typeof source !== "function") {
    validatePipeline(source, { typeCheck: false });
    return source;
  }
  return pipelineOfComponent(source)[BUILD_PIPELINE]().spec;
}

/** Only what goes straight to a function can be protected. To escape the rest would be wrong where no Kubernetes runs it. */
function warnOfDollars(text: string): void {
  const found = /^(?! *description:).*?(.{0,40}\$\$.{0,40})/m.exec(text)?.[1].trim();
  if (found === undefined) return;
  const message = `On a Kubeflow cluster, Kubernetes turns $$ into $, as in ${JSON.stringify(found)}. Keep such text in the image, or in a function.`;
  container.resolve(Logger).warnOnce(message, message);
}

function refuseRecursion(spec: PipelineSpec): void {
  const cycle = recursionIn(spec);
  if (!cycle) return;
  const key = cycle.find((each) => spec.components[each].name !== undefined) ?? cycle[0];
  const tasks = cycle.flatMap((each) => {
    const { implementation } = spec.components[each];
    return implementation.kind === "graph" ? Object.values(implementation.tasks) : [];
  });
  throw taskError(
    tasks.find((task) => task.component === key),
    `Kubeflow cannot express recursion, and ${spec.components[key].name ?? key} calls itself.`,
    "Compile for Argo, or run it with `weft pipeline run`.",
  );
}

/** Both targets start from a graph, so a bare component gets one that passes everything to it and from it. */
function asGraph(spec: PipelineSpec): PipelineSpec {
  const { root } = spec;
  if (root.implementation.kind === "graph") return spec;
  const task = slug(spec.name);
  const given = mapValues(root.inputs, (_, name): Expression => ({ kind: "input", name }));
  const outputs = mapValues(root.outputs, (_, name): Expression => ({ kind: "output", task, name }));
  const inputs = mapValues(root.inputs, commandInput);
  const tasks = { [task]: { component: task, arguments: given, cache: {} } };
  return asJson({
    ...spec,
    root: { ...root, inputs, implementation: { kind: "graph", tasks, outputs } },
    components: { ...spec.components, [task]: root },
  });
}
