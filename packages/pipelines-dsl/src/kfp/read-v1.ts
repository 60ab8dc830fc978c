// From a KFP v1 `component.yaml` to a spec. There, all data is a file, and how the command uses an input decides
// what it is here: one whose path is asked for is an artifact, and any other a parameter.
import {
  asJson,
  type CommandPart,
  type InputSpec,
  type JsonValue,
  mapValues,
  type NamedType,
  own,
  type ParameterKind,
  parameterText,
  parseParameter,
  PIPELINE_FORMAT,
  PIPELINE_VERSION,
  type PipelineSpec,
  type PortType,
} from "@weft/core/internal/pipeline";
import * as z from "zod";
import { slug } from "../names.ts";
import { standardName } from "../types/artifacts.ts";
import { badFile, parseAs } from "../yaml.ts";

const KINDS = new Map<string, ParameterKind>(
  Object.entries({
    string: "string str text",
    integer: "integer int",
    number: "float double",
    boolean: "boolean bool",
    list: "jsonarray list",
    struct: "jsonobject dict",
  }).flatMap(([kind, names]) => names.split(" ").map((name) => [name, kind as ParameterKind] as const)),
);

type Word = string | number | boolean | { [key: string]: unknown };

const scalar = z.union([z.string(), z.number(), z.boolean()]);
const name = z.string().min(1);
const word: z.ZodType<Word> = z.lazy(() => {
  const some = z.union([word, z.array(word)]);
  const uses = ["inputValue", "inputPath", "inputUri", "outputPath", "outputUri"].map((key) =>
    z.strictObject({ [key]: name }),
  );
  return z.union(
    [
      scalar,
      ...uses,
      z.strictObject({ concat: z.array(word) }),
      z.strictObject({ executorInput: z.null() }),
      z.strictObject({
        if: z.strictObject({
          cond: z.union([z.boolean(), z.strictObject({ isPresent: name })]),
          then: some,
          else: some.optional(),
        }),
      }),
    ],
    "expected text, inputValue, inputPath, inputUri, outputPath, outputUri, concat, or if with isPresent",
  );
});
const json = z.custom<JsonValue>();
const port = z.strictObject({
  name,
  type: z.union([z.string(), z.record(z.string(), json)]).nullish(),
  description: z.string().nullish(),
  default: json.optional(),
  optional: z.boolean().optional(),
  annotations: json.optional(),
});

const COMPONENT = z.strictObject({
  name: name.optional(),
  description: z.string().nullish(),
  version: z.string().optional(),
  metadata: json.optional(),
  inputs: z.array(port).nullish(),
  outputs: z.array(port).nullish(),
  implementation: z.strictObject({
    container: z.strictObject({
      image: name,
      command: z.array(word).optional(),
      args: z.array(word).optional(),
      env: z.record(z.string(), scalar).optional(),
    }),
  }),
});

type Port = z.output<typeof port>;

export function readV1(document: JsonValue, file: string): PipelineSpec {
  const component = parseAs(COMPONENT, document, file, "a KFP v1 container component");
  const { image, command = [], args = [], env } = component.implementation.container;
  const byName = (ports: readonly Port[]): Record<string, Port> => {
    const twice = ports.find((each, at) => ports.findIndex((other) => other.name === each.name) < at);
    if (twice) throw badFile(file, `it declares "${twice.name}" twice.`);
    return Object.fromEntries(ports.map((each) => [each.name, each]));
  };
  const [inputs, outputs] = [byName(component.inputs ?? []), byName(component.outputs ?? [])];
  const files = new Set<string>();
  const isParameter = (output: string): boolean => kindOf(own(outputs, output)) !== undefined;

  const parts = (words: unknown): CommandPart[] => ([words ?? []].flat() as Word[]).flatMap(part);
  const part = (given: Word): CommandPart | CommandPart[] => {
    if (typeof given !== "object") return String(given);
    const [[key, value]] = Object.entries(given);
    const name = String(value);
    if (key === "concat") return { kind: "concat", parts: parts(value) };
    if (key === "executorInput") return { kind: "executor-input" };
    if (key === "inputValue") return { kind: "input-value", name };
    if (key === "if") {
      const {
        cond,
        then,
        else: otherwise,
      } = value as { cond: boolean | { isPresent: string }; then: unknown; else?: unknown };
      if (typeof cond === "boolean") return parts(cond ? then : otherwise);
      return { kind: "if-present", name: cond.isPresent, then: parts(then), else: parts(otherwise) };
    }
    if (key === "outputPath" && isParameter(name)) return { kind: "output-file", name };
    if (key.startsWith("input")) files.add(name);
    return {
      kind: key.startsWith("input") ? "input-artifact" : "output-artifact",
      name,
      field: key.endsWith("Uri") ? "uri" : "path",
    };
  };
  const implementation = {
    kind: "container",
    image,
    command: parts(command),
    args: parts(args),
    env: env && mapValues(env, String),
  } as const;

  const input = (each: Port): InputSpec => {
    const type = files.has(each.name)
      ? artifactType(each)
      : ({ kind: kindOf(each) ?? "any", named: namedOf(each) } as const);
    const given = each.default ?? undefined;
    if (type.kind === "artifact" && given !== undefined) {
      throw badFile(
        file,
        `the input "${each.name}" is read from a file and has a default, which an artifact cannot.`,
        "Take the default away.",
      );
    }
    const value =
      given === undefined || type.kind === "artifact" || type.kind === "any"
        ? given
        : parseParameter(parameterText(given), type.kind, `The default of "${each.name}"`);
    return {
      type,
      description: each.description ?? undefined,
      isOptional: each.optional || value !== undefined || undefined,
      default: value,
    };
  };
  const output = (each: Port): InputSpec => {
    const kind = kindOf(each);
    return {
      type: kind ? { kind, named: namedOf(each) } : artifactType(each),
      description: each.description ?? undefined,
    };
  };
  const description = component.description ?? undefined;
  return asJson({
    format: PIPELINE_FORMAT,
    version: PIPELINE_VERSION,
    name: slug(component.name ?? "", "component"),
    displayName: component.name,
    description,
    root: {
      name: component.name,
      description,
      inputs: mapValues(inputs, input),
      outputs: mapValues(outputs, output),
      implementation,
    },
    components: {},
  });
}

/** A type is a name, or a name with properties: `{ GCSPath: { data_type: CSV } }`. */
function namedOf({ type }: Port): NamedType | undefined {
  if (!type) return undefined;
  const [name, properties] = typeof type === "string" ? [type] : (Object.entries(type).at(0) ?? []);
  const hasProperties = typeof properties === "object" && properties !== null && !Array.isArray(properties);
  return name
    ? {
        name: standardName(name),
        properties: hasProperties ? (properties as NamedType["properties"]) : undefined,
      }
    : undefined;
}

function kindOf(port: Port | undefined): ParameterKind | undefined {
  return port && KINDS.get(namedOf(port)?.name.toLowerCase() ?? "");
}

/** A file that holds a string or a number is untyped, so that a parameter can be given for it. */
function artifactType(port: Port): PortType {
  const named = kindOf(port) ? undefined : namedOf(port);
  return { kind: "artifact", named };
}
