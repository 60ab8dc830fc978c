// Checks a spec, whoever made it: references, cycles and types. Each compiler adds its target's limits.
import {
  type CommandPart,
  type ComponentSpec,
  dependenciesOf,
  type Expression,
  expressionsOf,
  type GraphImplementation,
  isOfKind,
  isPipelineFunction,
  isPipelineSpec,
  own,
  PIPELINE_VERSION,
  PipelineError,
  type PipelineSpec,
  subexpressions,
  type TaskSpec,
} from "@weft/core/internal/pipeline";
import * as z from "zod";
import { findCycle } from "./cycles.ts";
import { checkSchemas } from "./options.ts";
import { taskError } from "./task-error.ts";
import { inconsistency, InconsistentTypeError, isCompatible } from "./types/compatibility.ts";
import { ANY, holdsArtifacts, listType, STATUS, typeOfPort, type ValueType } from "./types/value-type.ts";

/** The options of `validatePipeline`. */
export interface ValidateOptions {
  /** `false` leaves out the check of types. */
  readonly typeCheck?: boolean;
}

/** Throws if a spec has a dangling reference, a cycle, or a value wired to an input of another type. */
export function validatePipeline(spec: PipelineSpec, options: ValidateOptions = {}): void {
  checkSchemas("validatePipeline", options, { typeCheck: z.boolean() });
  const { typeCheck = true } = options;
  if (!isPipelineSpec(spec)) {
    throw new PipelineError(`This is not a pipeline spec of version ${PIPELINE_VERSION}.`, { site: null });
  }
  for (const [name, component] of [[spec.name, spec.root] as const, ...Object.entries(spec.components)]) {
    const { implementation } = component;
    for (const [key, { type, default: value }] of Object.entries(component.inputs)) {
      if (
        value === undefined ||
        value === null ||
        type.kind === "artifact" ||
        isOfKind(value, type.kind) ||
        !typeCheck
      )
        continue;
      throw new InconsistentTypeError(
        { component: name, input: key, expected: type.kind, given: `the default ${JSON.stringify(value)}` },
        { site: null },
      );
    }
    if (implementation.kind === "graph")
      new GraphCheck(spec, name, component, implementation, typeCheck).run();
    else if (implementation.kind === "container")
      checkCommand(name, component, [...implementation.command, ...implementation.args]);
  }
}

/** The type of what a task gives, which a fan-out makes a list. */
function outputTypeOf(spec: PipelineSpec, task: TaskSpec, name: string): ValueType {
  const port = spec.components[task.component].outputs[name];
  if (task.loop?.kind !== "fan-out") return typeOfPort(port);
  // A KFP file declares a loop's outputs as the lists that they become.
  return listType(port.type.kind === "artifact" ? { kind: "artifact", named: port.type.named } : ANY);
}

function namesIn(record: object): string {
  const names = Object.keys(record);
  return names.slice(0, 20).join(", ") + (names.length > 20 ? "…" : "") || "none";
}

function checkCommand(name: string, component: ComponentSpec, parts: readonly CommandPart[]): void {
  for (const part of parts) {
    if (typeof part === "string") continue;
    if (part.kind === "concat") checkCommand(name, component, part.parts);
    if (part.kind === "if-present") checkCommand(name, component, [...part.then, ...(part.else ?? [])]);
    if (!("name" in part) || part.kind === "run-fact") continue;
    const side = part.kind.startsWith("output") ? "outputs" : "inputs";
    const port = own(component[side], part.name);
    if (
      port &&
      (part.kind === "if-present" || part.kind.endsWith("artifact") === (port.type.kind === "artifact"))
    )
      continue;
    const what =
      part.kind === "if-present"
        ? side
        : `${side.slice(0, -1)} ${part.kind.endsWith("artifact") ? "artifacts" : "parameters"}`;
    throw taskError(
      undefined,
      `The command of ${name} names "${part.name}", which is not one of its ${what}.`,
      `Its ${side} are: ${namesIn(component[side])}.`,
    );
  }
}

class GraphCheck {
  readonly #spec: PipelineSpec;
  readonly #name: string;
  readonly #component: ComponentSpec;
  readonly #graph: GraphImplementation;
  readonly #checksTypes: boolean;

  constructor(
    spec: PipelineSpec,
    name: string,
    component: ComponentSpec,
    graph: GraphImplementation,
    checksTypes: boolean,
  ) {
    this.#spec = spec;
    this.#name = name;
    this.#component = component;
    this.#graph = graph;
    this.#checksTypes = checksTypes;
  }

  run(): void {
    const tasks = Object.entries(this.#graph.tasks);
    for (const [name, task] of tasks) {
      if (own(this.#spec.components, task.component)) continue;
      throw taskError(
        task,
        `${this.#label(name)} names the component "${task.component}", which does not exist.`,
        `There are: ${namesIn(this.#spec.components)}.`,
      );
    }
    for (const [name, task] of tasks) this.#checkTask(name, task);
    for (const [name, expression] of Object.entries(this.#graph.outputs)) {
      const label = `The output "${name}" of ${this.#name}`;
      if (!own(this.#component.outputs, name))
        throw taskError(undefined, `${label} has a value but is not declared.`);
      this.#checkExpression(label, expression, undefined);
    }
    const unset = Object.entries(this.#component.outputs).find(
      ([name, { isOptional }]) => !isOptional && !own(this.#graph.outputs, name),
    );
    if (unset)
      throw taskError(
        undefined,
        `The output "${unset[0]}" of ${this.#name} is declared, but nothing gives it.`,
      );
    const cycle = findCycle(Object.keys(this.#graph.tasks), (name) =>
      dependenciesOf(this.#graph.tasks[name]),
    );
    if (cycle) {
      throw taskError(
        this.#graph.tasks[cycle[0]],
        `Tasks of ${this.#name} wait for each other: ${cycle.join(" → ")}.`,
        "Take away one of these dependencies.",
      );
    }
  }

  #label(task: string): string {
    return `The task "${task}" of ${this.#name}`;
  }

  #checkTask(name: string, task: TaskSpec): void {
    const label = this.#label(name);
    const { inputs, outputs, implementation } = this.#spec.components[task.component];
    for (const other of task.after ?? []) this.#requireTask(label, other, task);
    for (const expression of expressionsOf(task)) this.#checkExpression(label, expression, task);
    const cycle = findCycle(Object.keys(task.arguments), (key) =>
      subexpressions(task.arguments[key]).flatMap((each) => (each.kind === "argument" ? [each.name] : [])),
    );
    if (cycle)
      throw taskError(task, `${label} has arguments that are made from each other: ${cycle.join(" → ")}.`);
    const { loop } = task;
    if (loop?.kind === "repeat" && !(own(task.arguments, loop.while) && own(outputs, loop.while))) {
      throw taskError(
        task,
        `${label} repeats while "${loop.while}", which must be both an argument and an output.`,
      );
    }
    for (const [key, input] of Object.entries(inputs)) {
      const argument = own(task.arguments, key);
      const isFilled =
        input.isOptional ||
        input.default !== undefined ||
        input.type.kind === "status" ||
        (loop?.kind === "fan-out" && loop.item === key);
      if (!argument && !isFilled)
        throw taskError(task, `${label} gives no value to the input "${key}" of ${task.component}.`);
      const given = argument && this.#checksTypes ? this.#typeOf(argument) : undefined;
      // A graph only passes its inputs on, and the task that gets one is checked against the graph's declaration.
      const expected = typeOfPort(input);
      if (given && !(isCompatible(given, expected) && holdsArtifacts(given) === holdsArtifacts(expected))) {
        if (implementation.kind === "graph" && expected.kind === "any") continue;
        const { site = null } = taskError(task, "");
        throw new InconsistentTypeError(
          inconsistency(`${task.component} (the task "${name}" of ${this.#name})`, key, given, expected),
          { site },
        );
      }
    }
  }

  #requireTask(label: string, name: string, reader: TaskSpec | undefined): TaskSpec {
    const task = own(this.#graph.tasks, name);
    if (task) return task;
    throw taskError(
      reader,
      `${label} depends on the task "${name}", which does not exist.`,
      `There are: ${namesIn(this.#graph.tasks)}.`,
    );
  }

  #checkExpression(label: string, expression: Expression, task: TaskSpec | undefined): void {
    const require = (record: object, what: string, name: string): void => {
      if (!Object.hasOwn(record, name))
        throw taskError(
          task,
          `${label} reads ${what} "${name}", which does not exist.`,
          `There are: ${namesIn(record)}.`,
        );
    };
    for (const each of subexpressions(expression)) {
      if (each.kind === "input") require(this.#component.inputs, "the input", each.name);
      else if (each.kind === "argument") require(task?.arguments ?? {}, "its own argument", each.name);
      else if (each.kind === "status") this.#requireTask(label, each.task, task);
      else if (each.kind === "output") {
        require(this.#spec.components[this.#requireTask(label, each.task, task).component]
          .outputs, `from "${each.task}" the output`, each.name);
      } else if (each.kind === "call" && !isPipelineFunction(each.name))
        throw taskError(task, `${label} calls ${each.name}, which does not exist.`);
    }
  }

  /** The type of a value that is wired directly. What is computed is checked when it has a value. */
  #typeOf(expression: Expression): ValueType | undefined {
    switch (expression.kind) {
      case "input":
        return typeOfPort(this.#component.inputs[expression.name]);
      case "output":
        return outputTypeOf(this.#spec, this.#graph.tasks[expression.task], expression.name);
      case "status":
        return STATUS;
      case "constant": {
        const kind = (["integer", "number", "string", "boolean", "list", "struct"] as const).find((each) =>
          isOfKind(expression.value, each),
        );
        return kind && typeOfPort({ type: { kind } });
      }
      default:
        return undefined;
    }
  }
}
