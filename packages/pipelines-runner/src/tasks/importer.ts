// Makes an artifact of something that exists already. It is not copied, and counts by its content wherever it is used.
import {
  type ArtifactValue,
  type ComponentSpec,
  evaluateExpression,
  type ExpressionScope,
  type ImporterImplementation,
  own,
  parameterText,
  PipelineError,
} from "@weft/core/internal/pipeline";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { Values } from "../interpreter/engine.ts";
import { isRemote } from "../store/store.ts";
import type { Host } from "./run-command.ts";

export function importArtifact(
  component: ComponentSpec,
  importer: ImporterImplementation,
  inputs: Values,
  host: Host,
): Values {
  const noTask = (): never => {
    throw new PipelineError("An importer can read only its own inputs.", { site: null });
  };
  const scope: ExpressionScope = {
    input: (name) => own(inputs, name),
    runFact: host.runFact,
    output: noTask,
    status: noTask,
  };
  const metadata = Object(importer.metadata && evaluateExpression(importer.metadata, scope)) as Values;
  const artifact = artifactAt(
    parameterText(evaluateExpression(importer.uri, scope)),
    metadata,
    "What it imports",
  );
  return Object.fromEntries(Object.keys(component.outputs).map((name) => [name, artifact]));
}

export function artifactAt(uri: string, metadata: Values, what: string): ArtifactValue {
  if (isRemote(uri) && !uri.startsWith("file:")) return { uri, metadata };
  const path = uri.startsWith("file:") ? fileURLToPath(uri) : resolve(uri);
  if (uri !== "" && existsSync(path)) return { uri: path, metadata };
  throw new PipelineError(`${what} is ${JSON.stringify(uri)}, and there is no such file or folder.`, {
    fix: "Check the path: a relative one starts at the working directory.",
    site: null,
  });
}
