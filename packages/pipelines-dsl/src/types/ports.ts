// Inputs and outputs as users declare them, with the TypeScript types that `tsc` checks the wiring by.
import { allow, ArgumentError, messageOf } from "@weft/core";
import {
  type ArtifactFile,
  type InputSpec,
  type JsonValue,
  PipelineError,
  requireJson,
} from "@weft/core/internal/pipeline";
import * as z from "zod";
import { type Artifact, ArtifactPort, namedType, type Properties } from "./artifacts.ts";
import { NAMED_KEY, portOfType, typeOfSchema } from "./value-type.ts";

/** A zod schema for a parameter, or an artifact type. */
export type Port = z.ZodType | ArtifactPort;
/** Inputs or outputs, by name. */
export type Ports = Readonly<Record<string, Port>>;
/** The inputs or outputs of what declares none. */
export type NoPorts = Record<never, Port>;

type Shaped<One, IsList, IsOptional> =
  (IsList extends true ? One[] : One) | (IsOptional extends true ? undefined : never);
type Flat<Fields> = { [Key in keyof Fields]: Fields[Key] } & {};
type OptionalWhereUndefined<Fields> = Flat<
  { [Key in keyof Fields as undefined extends Fields[Key] ? never : Key]: Fields[Key] } & {
    [Key in keyof Fields as undefined extends Fields[Key] ? Key : never]?: Fields[Key];
  }
>;

/** What may be wired to these ports. */
export type Arguments<Of extends Ports> = OptionalWhereUndefined<{
  [Key in keyof Of]: Of[Key] extends ArtifactPort<infer Name, infer IsList, infer IsOptional>
    ? Shaped<Artifact<[Name] extends [never] ? string : Name>, IsList, IsOptional>
    : z.input<Of[Key]>;
}>;

/** What these ports give in a pipeline's body. A value is typed as what it stands for, so operators work on it. */
export type Values<Of extends Ports> = {
  readonly [Key in keyof Of]: Of[Key] extends ArtifactPort<infer Name, infer IsList, infer IsOptional>
    ? Shaped<Artifact<Name>, IsList, IsOptional>
    : z.output<Of[Key]>;
};

type ParameterPorts<Of extends Ports> = {
  [Key in keyof Of as Of[Key] extends z.ZodType ? Key : never]: Of[Key];
};

/** What a component's function gets, and what it returns. */
export type ParametersIn<Of extends Ports> = Values<ParameterPorts<Of>>;
export type ParametersOut<Of extends Ports> = Arguments<ParameterPorts<Of>>;

export type Files<Of extends Ports> = {
  readonly [Key in keyof Of as Of[Key] extends z.ZodType ? never : Key]: Of[Key] extends ArtifactPort<
    string,
    infer IsList,
    infer IsOptional
  >
    ? Shaped<ArtifactFile, IsList, IsOptional>
    : never;
};

/** Gives a parameter's type a name, so that it is wired only to that name or to a type with none. */
export function named<Schema extends z.ZodType>(
  name: string,
  schema: Schema,
  properties?: Properties,
): Schema {
  return schema.meta({ ...schema.meta(), [NAMED_KEY]: namedType(name, properties) });
}
allow(named);

export function isSchema(port: unknown): port is z.ZodType {
  return typeof port === "object" && port !== null && "_zod" in port;
}

const NOT_JSON = new Set(["bigint", "date", "map", "set", "symbol", "function", "file", "promise", "nan"]);
/** What gives another value than it gets. `overwrite` is behind `trim()` and `toLowerCase()`. */
const CHANGING = new Set(["transform", "catch", "overwrite"]);
const PORT_NAME = /^[A-Za-z_][\w-]{0,99}$/;

/** `computed` is for a pipeline's own inputs, which no task parses before they are used. */
export type Side = "input" | "output" | "computed";

export function describePorts(
  ports: Ports | undefined,
  side: Side,
  owner: string,
): Record<string, InputSpec> {
  const role = side === "output" ? "output" : "input";
  if (
    ports !== undefined &&
    (typeof ports !== "object" || ports === null || Array.isArray(ports) || isSchema(ports))
  ) {
    throw new ArgumentError(`The ${role}s of ${owner} must be a plain object with a type for each name.`, {
      fix: `Write ${role}s: { rate: z.number() }.`,
    });
  }
  return Object.fromEntries(
    Object.entries(ports ?? {}).map(([name, port]) => {
      const what = `The ${role} "${name}" of ${owner}`;
      requireUnreserved(name, what);
      if (!PORT_NAME.test(name)) {
        throw new ArgumentError(`${what} has a name that cannot be used.`, {
          fix: "Use up to 100 letters, digits, _ and -, and start with a letter.",
        });
      }
      return [name, describePort(port, side, what)];
    }),
  );
}

/** The compilers add ports of their own. */
export function requireUnreserved(name: string, what: string): void {
  if (name !== "__proto__" && !name.startsWith("weft-")) return;
  throw new ArgumentError(`${what} has a name that cannot be used.`, {
    fix: 'Rename it: "__proto__" and all that starts with "weft-" are reserved.',
  });
}

function describePort(port: Port, side: Side, what: string): InputSpec {
  const described = port?.description === undefined ? {} : { description: port.description };
  if (port instanceof ArtifactPort)
    return { type: port.type, ...described, ...(port.isOptional && { isOptional: true }) };
  if (!isSchema(port)) {
    throw new ArgumentError(`${what} is neither a zod 4 schema nor an artifact type.`, {
      fix: 'Write, for example, z.number(), Model or artifact("CSV").',
    });
  }
  const schema = jsonSchemaOf(port, side === "output" ? "output" : "input", what, NOT_JSON);
  if (side === "computed") jsonSchemaOf(port, "output", what, CHANGING);
  const { type } = portOfType(typeOfSchema(schema));
  const byDefault = side === "output" ? undefined : (schema as { default?: JsonValue }).default;
  if (byDefault !== undefined) requireJson(byDefault, `${what}, as its default,`);
  const isOptional = (side === "output" ? port._zod.optout : port._zod.optin) !== undefined;
  return {
    type: { ...type, ...(type.kind !== "artifact" && { schema }) },
    ...described,
    ...(isOptional && { isOptional }),
    ...(byDefault !== undefined && { default: byDefault }),
  };
}

function jsonSchemaOf(
  port: z.ZodType,
  io: "input" | "output",
  what: string,
  refused: ReadonlySet<string>,
): JsonValue {
  try {
    const { $schema, ...schema } = z.toJSONSchema(port, {
      io,
      unrepresentable: "any",
      override({ zodSchema }) {
        const { type, checks = [] } = zodSchema._zod.def;
        const found = [type, ...checks.map((check) => check._zod.def.check)].find((kind) =>
          refused.has(kind),
        );
        if (found) throw new TypeError(`it has a ${found === "overwrite" ? "transform" : found} in it`);
      },
    });
    return JSON.parse(JSON.stringify(schema)) as JsonValue;
  } catch (cause) {
    throw new ArgumentError(`${what} cannot be a parameter: ${messageOf(cause)}.`, {
      fix: "Parameters are JSON. Convert the value inside a component, or pass a file as an artifact.",
      cause,
    });
  }
}

export function issuesOf(error: z.ZodError): string {
  return error.issues
    .map(({ path, message }) => (path.length > 0 ? `at ${path.join(".")}: ` : "") + message)
    .join("; ");
}

/** The value of a parameter that has been through its schema. */
export function parsedValue(result: z.ZodSafeParseResult<unknown>, what: string): unknown {
  if (result.success) return result.data;
  throw new PipelineError(`${what} does not fit its schema. ${issuesOf(result.error)}.`, { site: null });
}
