// An untyped side matches anything, as in KFP v1, where all data was a file. So a parameter that is given to an
// untyped artifact is written to a file by a small task, and an untyped artifact given to a parameter is read.
import {
  type ComponentFunction,
  type ParameterKind,
  parameterText,
  parseParameter,
  type PortType,
} from "@weft/core/internal/pipeline";
import { Trace } from "../tracing/scope.ts";
import { primitiveTerm, sourceTerm, type Term } from "../tracing/term.ts";
import { holdsArtifacts, typeOfPort } from "../types/value-type.ts";

const writeText: ComponentFunction["execute"] = async ({ value }, { outputs }) => {
  await process.getBuiltinModule("node:fs/promises").writeFile(outputs.result.path, parameterText(value));
  return {};
};

const readText: ComponentFunction["execute"] = async ({ kind }, { inputs }) => {
  const { path } = inputs.value as { path: string };
  const text = await process.getBuiltinModule("node:fs/promises").readFile(path, "utf8");
  return { result: parseParameter(text, kind as ParameterKind, "The text of an untyped artifact") };
};

const FUNCTIONS = {
  "write-text": { run: writeText, execute: writeText, site: undefined },
  "read-text": { run: readText, execute: readText, site: undefined },
};

export function convertUntyped(term: Term, expected: PortType): Term {
  const { type } = term;
  if (type.kind === "never" || type.prototype) return term;
  if (expected.kind !== "artifact") {
    // Only a parameter from a file, which has no schema, may be meant for the text of a named artifact.
    const takesText = expected.schema === undefined && (expected.kind === "any" || expected.named);
    if (type.kind !== "artifact" || (type.named && !takesText)) return term;
    const given = new Map([
      ["value", term],
      ["kind", primitiveTerm(expected.kind)],
    ]);
    return convert(
      "read-text",
      given,
      { value: { kind: "artifact" }, kind: { kind: "string" } },
      { kind: expected.kind },
    );
  }
  if (holdsArtifacts(type) || expected.isList || (expected.named && !type.named && type.kind !== "any"))
    return term;
  return convert("write-text", new Map([["value", term]]), { value: { kind: "any" } }, { kind: "artifact" });
}

function convert(
  name: keyof typeof FUNCTIONS,
  given: Map<string, Term>,
  types: Record<string, PortType>,
  type: PortType,
): Term {
  const inputs = Object.fromEntries(Object.entries(types).map(([key, each]) => [key, { type: each }]));
  const spec = {
    name,
    inputs,
    outputs: { result: { type } },
    implementation: { kind: "function", id: name },
  } as const;
  const body = { kind: "ready", ready: { name, spec, function: FUNCTIONS[name] }, settings: {} } as const;
  // The name stays on the value, for the check that follows.
  const named = given.get("value")?.type.named;
  const task = Trace.current().add({ name, body, arguments: given });
  return sourceTerm({ kind: "output", task, name: "result" }, { ...typeOfPort({ type }), named });
}
