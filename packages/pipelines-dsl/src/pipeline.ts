// Pipelines: a function over pipeline values, with declared inputs. One can be run, or called inside another.
import { allow, ArgumentError, journal, type Site, userSite } from "@weft/core/internal";
import {
  asJson,
  BUILD_PIPELINE,
  type BuiltPipeline,
  type JsonValue,
  mapValues,
  own,
  PIPELINE_FORMAT,
  PIPELINE_VERSION,
  type PipelineDefinition,
  PipelineError,
  requireJson,
} from "@weft/core/internal/pipeline";
import * as z from "zod";
import { commandInput } from "./components/command.ts";
import { type Component, readyComponents } from "./components/component.ts";
import { handleOf, typesOfPorts, wire } from "./components/task.ts";
import { checkSchemas, NAME, requireName } from "./options.ts";
import { requireNoSecrets } from "./secrets.ts";
import { callBody } from "./tracing/defaults.ts";
import { emit } from "./tracing/emit.ts";
import { callGraph, type GraphDefinition, requireConverted, traceGraph } from "./tracing/graph.ts";
import { tracerFor } from "./tracing/overloads.ts";
import { Trace } from "./tracing/scope.ts";
import { retyped, type Term } from "./tracing/term.ts";
import { PipelineValue, present, takingOptionals, termOf } from "./tracing/values.ts";
import {
  type Arguments,
  describePorts,
  isSchema,
  type NoPorts,
  parsedValue,
  type Ports,
  requireUnreserved,
  type Values,
} from "./types/ports.ts";
import { typeOfPort } from "./types/value-type.ts";
import { validatePipeline } from "./validate.ts";

/** The options of `pipeline`. */
export interface PipelineOptions<Inputs extends Ports, Outputs extends Ports> {
  readonly name: string;
  readonly description?: string;
  readonly inputs?: Inputs;
  /** Left out, they are whatever the body returns. */
  readonly outputs?: Outputs;
  /** `false` switches off the check of types when the pipeline is built. Tasks still check what they get. */
  readonly typeCheck?: boolean;
}

/** It can be run, compiled, or called in another pipeline as a component is. */
export type Pipeline<Inputs = never, Outputs = unknown> = Component<Inputs, Outputs> & PipelineDefinition;

const OPTIONS = {
  name: NAME,
  description: z.string(),
  inputs: z.unknown(),
  outputs: z.unknown(),
  typeCheck: z.boolean(),
};

// eslint-disable-next-line @typescript-eslint/no-invalid-void-type -- A body with nothing to return has no `return`.
type Returned<Outputs extends Ports> = keyof Outputs extends never ? object | void : Arguments<Outputs>;

/** Defines a workflow. Its body runs once, on values that stand for what a run will compute. */
export function pipeline<
  Result extends Returned<Outputs>,
  const Inputs extends Ports = NoPorts,
  const Outputs extends Ports = NoPorts,
>(
  options: PipelineOptions<Inputs, Outputs>,
  body: (inputs: Values<Inputs>) => Result,
): Pipeline<Arguments<Inputs>, keyof Outputs extends never ? Result : Values<Outputs>> {
  checkSchemas("pipeline", options, OPTIONS);
  const name = requireName("This pipeline", options);
  if (typeof body !== "function") {
    throw new ArgumentError(`The pipeline ${name} has no body.`, {
      fix: "Write pipeline({ name, inputs }, (inputs) => { … }).",
    });
  }
  const definition = defineGraph(options, body as (inputs: unknown) => unknown, userSite());
  const call = (given?: unknown): unknown => {
    const terms = wire({ name, inputs: definition.declared?.inputs ?? {}, schemas: options.inputs }, given);
    const { task, result } = callGraph(definition, terms);
    return handleOf(task, result.types);
  };
  let built: BuiltPipeline | undefined;
  Object.defineProperty(call, "name", { value: name });
  return takingOptionals(
    Object.assign(call, { [BUILD_PIPELINE]: () => (built ??= build(definition, options.inputs ?? {})) }),
  ) as never;
}
allow(pipeline);

/** The pipeline that passes everything to a component and from it, which is how KFP saves one. */
export function pipelineOfComponent(component: Component<never, unknown>): PipelineDefinition {
  const ready = readyComponents.get(component);
  if (!ready)
    throw new ArgumentError("This is neither a pipeline nor a component.", {
      fix: "Pass what pipeline() or component() gave.",
    });
  const { name, spec } = ready;
  const { description, implementation } = spec;
  const inputs = implementation.kind === "container" ? mapValues(spec.inputs, commandInput) : spec.inputs;
  const definition: GraphDefinition = {
    name,
    description,
    body: component,
    declared: { inputs, types: typesOfPorts(inputs) },
    run(given) {
      const { outputs } = component(
        Object.fromEntries([...given].map(([key, term]) => [key, new PipelineValue(term)])) as never,
      );
      return {
        terms: new Map(Object.entries(outputs as object).map(([key, value]) => [key, termOf(value)])),
        assemble: () => undefined,
      };
    },
  };
  return { [BUILD_PIPELINE]: () => build(definition, undefined) };
}

function defineGraph(
  options: PipelineOptions<Ports, Ports>,
  body: (inputs: unknown) => unknown,
  site: Site | undefined,
): GraphDefinition {
  const { name, description, typeCheck = true } = options;
  const inputs = describePorts(options.inputs, "computed", name);
  const outputs = options.outputs && describePorts(options.outputs, "output", name);
  const types = Object.entries(inputs).map(
    ([key, input]) =>
      [
        key,
        typeOfPort({ type: input.type, isOptional: input.isOptional && input.default === undefined }),
      ] as const,
  );
  const termsOf = (result: unknown): Map<string, Term> => {
    const isRecord =
      typeof result === "object" && result !== null && Object.getPrototypeOf(result) === Object.prototype;
    if (!isRecord) {
      const fix =
        result instanceof Promise
          ? "Take away async: the body only wires tasks together."
          : "Return them by name, as in { accuracy }.";
      throw new PipelineError(`The body of ${name} must return an object of outputs, or nothing.`, {
        fix,
        site,
      });
    }
    if (outputs) {
      const terms = wire({ name, inputs: outputs, schemas: options.outputs }, result, "output");
      return new Map([...terms].map(([key, term]) => [key, retyped(term, typeOfPort(outputs[key]))]));
    }
    for (const key of Object.keys(result)) requireUnreserved(key, `The output "${key}" of ${name}`);
    const terms = Object.entries(result).flatMap(([key, value]) =>
      value === undefined ? [] : [[key, termOf(value)] as const],
    );
    const task = terms.find(([, { type }]) => (type.item ?? type).prototype)?.[0];
    if (task)
      throw new PipelineError(`The output "${task}" of ${name} is a task.`, {
        fix: "Return one of its outputs.",
        site,
      });
    return new Map(terms);
  };
  return {
    name,
    description,
    body,
    declared: { inputs, types: new Map(types) },
    run(given) {
      requireConverted(body, `The body of ${name}`);
      const trace = Trace.current();
      const before = trace.checksTypes;
      trace.checksTypes &&= typeCheck;
      try {
        const values = journal.created(
          Object.fromEntries([...given].map(([key, term]) => [key, present(term)])),
        );
        return { terms: termsOf(callBody(body, undefined, [values], site) ?? {}), assemble: () => undefined };
      } finally {
        trace.checksTypes = before;
      }
    },
  };
}

function build(definition: GraphDefinition, schemas: Ports | undefined): BuiltPipeline {
  const { name, description } = definition;
  const trace = new Trace();
  const { result } = trace.run(() =>
    journal.trace(tracerFor(trace), () => traceGraph(definition, new Map())),
  );
  const { root, components, functions } = emit(result.traced);
  const spec = asJson({
    format: PIPELINE_FORMAT,
    version: PIPELINE_VERSION,
    name,
    description,
    root,
    components,
  } as const);
  validatePipeline(spec, { typeCheck: false });
  requireNoSecrets(spec);
  return {
    spec,
    functions,
    checkArguments: (given) => (schemas ? checkArguments(name, schemas, given) : { ...given }),
  };
}

function checkArguments(
  name: string,
  ports: Ports,
  given: Readonly<Record<string, JsonValue>>,
): Record<string, JsonValue> {
  const fix = `Its inputs are: ${Object.keys(ports).join(", ") || "none"}.`;
  const unknown = Object.keys(given).find((key) => !own(ports, key));
  if (unknown !== undefined)
    throw new PipelineError(`The pipeline ${name} has no input "${unknown}".`, { site: null, fix });
  const entries = Object.entries(ports).flatMap(([key, port]) => {
    const what = `The input "${key}" of ${name}`;
    const value = own(given, key);
    const result = isSchema(port) ? port.safeParse(value) : undefined;
    if (value === undefined && !(isSchema(port) ? result?.success : port.isOptional)) {
      throw new PipelineError(`${what} is given no value.`, { site: null, fix });
    }
    const parsed = result ? parsedValue(result, what) : value;
    if (parsed === undefined) return [];
    requireJson(parsed, what);
    return [[key, parsed] as const];
  });
  return asJson(Object.fromEntries(entries));
}
