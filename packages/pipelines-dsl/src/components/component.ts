// Components: a TypeScript function or a container's command, with typed inputs and outputs.
import { allow, ArgumentError, journal, userSite } from "@weft/core/internal";
import {
  asJson,
  type ComponentFunction,
  type ComponentSpec,
  type JsonValue,
  own,
  PipelineError,
  requireJson,
} from "@weft/core/internal/pipeline";
import * as z from "zod";
import { checkSchemas, FUNCTION, NAME, requireName } from "../options.ts";
import { type Ready, Trace } from "../tracing/scope.ts";
import { takingOptionals } from "../tracing/values.ts";
import {
  type Arguments,
  describePorts,
  type Files,
  isSchema,
  type NoPorts,
  type ParametersIn,
  type ParametersOut,
  parsedValue,
  type Ports,
  type Values,
} from "../types/ports.ts";
import { partsOfCommand, type Word } from "./command.ts";
import { applySettings, SETTINGS, type TaskSettings } from "./settings.ts";
import { handleOf, type Task, typesOfPorts, wire } from "./task.ts";

/** Called in a pipeline's body, it adds a task. */
export type Component<Inputs, Outputs> = (
  ...inputs: Record<never, never> extends Inputs ? [inputs?: Inputs] : [inputs: Inputs]
) => Task<Outputs>;

/** The second argument of a component's function. Its environment and secrets are in `process.env`. */
export interface RunContext<Inputs extends Ports, Outputs extends Ports> {
  /** The input artifacts, each with its `path` and `metadata`. */
  readonly inputs: Files<Inputs>;
  /** Write a file or a folder at each `path`. Numbers in `metadata` are shown as metrics. */
  readonly outputs: Files<Outputs>;
  /** Counts from 1. */
  readonly attempt: number;
}

type Returned<Outputs extends Ports> =
  Record<never, never> extends ParametersOut<Outputs>
    ? // eslint-disable-next-line @typescript-eslint/no-invalid-void-type -- A function with nothing to return has no `return`.
      ParametersOut<Outputs> | void
    : ParametersOut<Outputs>;

interface CommonOptions<Inputs extends Ports, Outputs extends Ports> extends TaskSettings {
  readonly name: string;
  readonly description?: string;
  readonly inputs?: Inputs;
  readonly outputs?: Outputs;
}

type WordOf<Inputs, Outputs> = Word<keyof Inputs & string, keyof Outputs & string>;

/** The options of `component`: its ports, its settings, and either `run`, or `image` and `command`. */
export type ComponentOptions<Inputs extends Ports, Outputs extends Ports> = CommonOptions<Inputs, Outputs> &
  NoInfer<
    | {
        readonly run: (
          parameters: ParametersIn<Inputs>,
          context: RunContext<Inputs, Outputs>,
        ) => Returned<Outputs> | Promise<Returned<Outputs>>;
        readonly command?: undefined;
      }
    | {
        readonly image: string;
        /** With `[]`, the image's own entry point gets `args`. */
        readonly command: readonly WordOf<Inputs, Outputs>[];
        readonly args?: readonly WordOf<Inputs, Outputs>[];
        readonly run?: undefined;
      }
  >;

const OPTIONS = {
  name: NAME,
  description: z.string(),
  inputs: z.unknown(),
  outputs: z.unknown(),
  run: FUNCTION,
  command: z.array(z.unknown()),
  args: z.array(z.unknown()),
  ...SETTINGS,
};

/** Defines a step of a pipeline: a function (`run`) or a container's command, with typed inputs and outputs. */
export function component<const Inputs extends Ports = NoPorts, const Outputs extends Ports = NoPorts>(
  options: ComponentOptions<Inputs, Outputs>,
): Component<Arguments<Inputs>, Values<Outputs>> {
  checkSchemas("component", options, OPTIONS);
  const name = requireName("This component", options);
  const site = userSite();
  const { description, inputs, outputs, run, command, args, ...settings } = options as CommonOptions<
    Ports,
    Ports
  > & {
    run?: ComponentFunction["run"];
    command?: Word[];
    args?: Word[];
  };
  const ports = journal.suspend(() => ({
    name,
    description,
    inputs: describePorts(inputs, "input", name),
    outputs: describePorts(outputs, "output", name),
  }));
  for (const [key, { type, isOptional }] of Object.entries(ports.outputs)) {
    if (type.kind !== "artifact" || !(type.isList || isOptional)) continue;
    throw new ArgumentError(`The output "${key}" of ${name} is an artifact that is optional or a list.`, {
      fix: "Declare one artifact. It may be a folder of any number of files.",
    });
  }
  if (run && !command && !args) {
    const spec = {
      ...ports,
      implementation: applySettings({ kind: "function", id: name } as const, settings),
    };
    return componentOf(
      {
        name,
        spec,
        function: {
          run,
          site,
          schemas: [inputs, outputs],
          execute: executor(name, run, inputs ?? {}, outputs ?? {}),
        },
      },
      settings,
      inputs,
    );
  }
  if (run || !command || !settings.image) {
    throw new ArgumentError(`${name} needs either run, or image and command.`, {
      fix: "Give one or the other.",
    });
  }
  const container = {
    kind: "container",
    command: partsOfCommand(command, ports),
    args: partsOfCommand(args ?? [], ports),
  } as const;
  return componentOf(
    { name, spec: { ...ports, implementation: applySettings(container, settings) } },
    settings,
    inputs,
  );
}
allow(component);

/** What each component was made from. */
export const readyComponents = new WeakMap<object, Ready>();

export function componentOf<Inputs, Outputs>(
  ready: Ready,
  settings: TaskSettings,
  schemas?: Ports,
): Component<Inputs, Outputs> {
  const { name, spec }: { name: string; spec: ComponentSpec } = ready;
  const call = (inputs?: unknown): Task<Outputs> => {
    const given = wire({ name, inputs: spec.inputs, schemas }, inputs);
    const task = Trace.current().add({ name, body: { kind: "ready", ready, settings }, arguments: given });
    return handleOf(task, typesOfPorts(spec.outputs));
  };
  readyComponents.set(call, ready);
  return takingOptionals(Object.defineProperty(call, "name", { value: name }));
}

function executor(
  name: string,
  run: ComponentFunction["run"],
  inputs: Ports,
  outputs: Ports,
): ComponentFunction["execute"] {
  const parse = async (
    ports: Ports,
    values: Readonly<Record<string, unknown>>,
    role: string,
  ): Promise<Record<string, unknown>> => {
    const parsed: [string, unknown][] = [];
    for (const [key, port] of Object.entries(ports)) {
      if (!isSchema(port)) continue;
      const value = parsedValue(
        await port.safeParseAsync(own(values, key)),
        `The ${role} "${key}" of ${name}`,
      );
      if (value !== undefined) parsed.push([key, value]);
    }
    return Object.fromEntries(parsed);
  };
  return async (parameters, context) => {
    // A copy, since an engine may share one value among tasks, and the function may change it.
    const given = await parse(inputs, structuredClone(parameters), "input");
    const result: unknown = (await Reflect.apply(run, undefined, [given, context])) ?? {};
    const names = Object.keys(outputs).filter((key) => isSchema(outputs[key]));
    const fix = `Return an object with its output parameters: ${names.join(", ") || "it has none"}.`;
    if (typeof result !== "object" || result === null || Array.isArray(result)) {
      throw new PipelineError(
        `${name} returned ${Array.isArray(result) ? "an array" : `a ${typeof result}`}.`,
        { site: null, fix },
      );
    }
    const unknown = Object.keys(result).find((key) => !names.includes(key));
    if (unknown !== undefined)
      throw new PipelineError(`${name} returned "${unknown}", which is no output parameter of it.`, {
        site: null,
        fix,
      });
    const parsed = await parse(outputs, result as Record<string, unknown>, "output");
    for (const [key, value] of Object.entries(parsed)) requireJson(value, `The output "${key}" of ${name}`);
    return asJson(parsed) as Record<string, JsonValue>;
  };
}
