// Loads KFP's files: a v2 pipeline or component, or a v1 `component.yaml`.
import { allow, ArgumentError, journal } from "@weft/core/internal";
import { type ComponentSpec, own, PipelineError, type PipelineSpec } from "@weft/core/internal/pipeline";
import * as z from "zod";
import { type Component, componentOf } from "./components/component.ts";
import { SETTINGS, type TaskSettings } from "./components/settings.ts";
import { recursionIn } from "./cycles.ts";
import { readV1 } from "./kfp/read-v1.ts";
import { readIr } from "./kfp/read.ts";
import { checkSchemas } from "./options.ts";
import { validatePipeline } from "./validate.ts";
import { badFile, parseDocuments } from "./yaml.ts";

/** The options of `loadPipelineSpec` and `loadComponent`. */
export interface LoadOptions {
  /** What to call the text in a message. */
  readonly file?: string;
}

/** Reads and validates the YAML or JSON text of KFP v2 IR, or of a v1 component. */
export function loadPipelineSpec(text: string, options: LoadOptions = {}): PipelineSpec {
  checkSchemas("loadPipelineSpec", options, { file: z.string() });
  const { file = "This text" } = options;
  if (typeof text !== "string" || /^[^\n:]{1,500}\.(?:ya?ml|json)$/.test(text)) {
    throw new ArgumentError("A pipeline or a component is loaded from its text.", {
      fix: 'Pass readFileSync(path, "utf8").',
    });
  }
  const documents = parseDocuments(text, file);
  const [first] = documents;
  if (first === undefined) throw badFile(file, "it is empty.");
  const has = (key: string): boolean => Object.hasOwn(Object(first) as object, key);
  if (has("apiVersion"))
    throw badFile(
      file,
      "it is a Kubernetes resource, such as an Argo workflow.",
      "Give a KFP v2 pipeline, or a v1 component.",
    );
  if (has("implementation") && documents.length > 1)
    throw badFile(file, "it has more than one component in it.");
  try {
    const spec = has("implementation") ? readV1(first, file) : readIr(documents, file);
    validatePipeline(spec);
    const cycle = recursionIn(spec);
    if (cycle)
      throw badFile(file, `its components call themselves, which KFP does not allow: ${cycle.join(" → ")}.`);
    return spec;
  } catch (cause) {
    throw cause instanceof PipelineError
      ? badFile(file, `it is wired wrongly.\n${cause.message}`, undefined, cause)
      : cause;
  }
}

/** The text of a KFP file as a component for a pipeline's body. Its types are checked when the pipeline is built; give `Outputs` for `tsc`. */
export function loadComponent<Inputs = Record<string, unknown>, Outputs = Record<string, never>>(
  text: string,
  options: LoadOptions & TaskSettings = {},
): Component<Inputs, Outputs> {
  checkSchemas("loadComponent", options, { file: z.string(), ...SETTINGS });
  const { file = "This text", ...settings } = options;
  const spec = journal.suspend(() => loadPipelineSpec(text, { file }));
  if (spec.kfp?.platforms !== undefined) {
    throw badFile(
      file,
      "it has a platform section, which a component cannot take into another pipeline.",
      "Take the section out, or run the file as a pipeline.",
    );
  }
  const component = onlyComponentOf(spec) ?? spec.root;
  const { kind } = component.implementation;
  if (kind !== "container" && Object.keys(settings).length > 0) {
    throw new ArgumentError(`${spec.name} is a whole pipeline, whose tasks have settings of their own.`, {
      fix: "Leave the settings out.",
    });
  }
  const { name, description } = spec;
  return componentOf({ name, spec: { name, description, ...component }, library: spec.components }, settings);
}
allow({ loadComponent, loadPipelineSpec });

/** KFP saves a component as a pipeline that passes everything to it and from it. */
function onlyComponentOf({ root, components }: PipelineSpec): ComponentSpec | undefined {
  if (root.implementation.kind !== "graph") return undefined;
  const [task, ...others] = Object.values(root.implementation.tasks);
  if (!task || others.length > 0 || task.when || task.loop || task.retry || !task.cache) return undefined;
  const inner = components[task.component];
  const passes = (
    kind: string,
    ports: object,
    wires: Readonly<Record<string, { kind: string; name?: string }>>,
  ): boolean =>
    Object.keys(ports).length === Object.keys(wires).length &&
    Object.keys(ports).every((key) => own(wires, key)?.kind === kind && wires[key].name === key);
  const isBare =
    passes("input", inner.inputs, task.arguments) &&
    passes("output", inner.outputs, root.implementation.outputs);
  return isBare && Object.keys(root.inputs).length === Object.keys(inner.inputs).length
    ? { ...inner, inputs: root.inputs }
    : undefined;
}
