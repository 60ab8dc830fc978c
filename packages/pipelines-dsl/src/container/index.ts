// The command `weft-task`, which compiled YAML runs. `weft pipeline bundle` builds it from this and a pipeline's module.
import { WeftError } from "@weft/core";
import { isPipelineDefinition, type PipelineDefinition, PipelineError } from "@weft/core/internal/pipeline";
import type { Component } from "../components/component.ts";
import { pipelineOfComponent } from "../pipeline.ts";
import { runOnArgo } from "./on-argo.ts";
import { runOnKubeflow } from "./on-kubeflow.ts";
import { type Plan, PLAN_VERSION, TASK_COMMAND } from "./plan.ts";

export { TASK_COMMAND };

/** Runs one task, and gives its exit code. `load` imports the pipeline, if it is from a module. */
export async function runTask(
  [text = "", target, ...rest]: readonly string[],
  load?: () => Promise<unknown>,
): Promise<number> {
  const loadPipeline = async (): Promise<PipelineDefinition> => {
    const found = await load?.();
    return isPipelineDefinition(found) ? found : pipelineOfComponent(found as Component<never, unknown>);
  };
  try {
    if (!text.startsWith(`{"version":${PLAN_VERSION},`)) {
      throw new PipelineError(
        `${TASK_COMMAND} is run by the YAML that \`weft pipeline compile\` writes, of format ${PLAN_VERSION}.`,
        {
          site: null,
          fix: "Compile and bundle with the same version of Weft.",
        },
      );
    }
    const plan = JSON.parse(text) as Plan;
    if (target === "kfp" && plan.kind === "compute") await runOnKubeflow(plan, rest[0], load && loadPipeline);
    else await runOnArgo(plan, rest, load && loadPipeline);
    return 0;
  } catch (error) {
    console.error(error instanceof WeftError ? error.message : error);
    return 1;
  }
}
