// KFP has no type for a value that may be null, absent, or of several kinds. Such a port is written as a STRING that
// holds boxed JSON: what writes to it boxes the value, and what reads from it unboxes it.
import {
  box,
  type ComponentSpec,
  type Expression,
  type InputSpec,
  isOfKind,
  type OutputSpec,
  own,
  type PipelineSpec,
  type TaskSpec,
} from "@weft/core/internal/pipeline";
import { call } from "../container/plan.ts";
import { writeConstant } from "./placeholders.ts";

export const TEXT = { kind: "string" } as const;

export function boxed(value: Expression): Expression {
  if (value.kind === "constant") return { kind: "constant", value: box(value.value) };
  return value.kind === "call" && value.name === "unbox" ? value.operands[0] : call("box", value);
}

/** Boxes each alternative, so that those that are boxed already stay direct. */
export function boxedOutput(value: Expression): Expression {
  const isMerge =
    value.kind === "one-of" &&
    value.operands.length > 0 &&
    value.operands.every(
      (each) => each.kind === "call" && each.name === "unbox" && each.operands[0].kind === "output",
    );
  return isMerge ? { kind: "one-of", operands: value.operands.map(boxed) } : boxed(value);
}

export function boxedItems(items: Expression): Expression {
  return items.kind === "constant" && Array.isArray(items.value)
    ? { kind: "constant", value: items.value.map(box) }
    : call("boxEach", items);
}

export function boxedInput(input: InputSpec): InputSpec {
  return { ...input, type: TEXT, default: input.default === undefined ? undefined : box(input.default) };
}

/** Decides which ports of a spec are boxed. */
export class Boxing {
  readonly #spec: PipelineSpec;
  readonly #inputs = new Set<InputSpec>();

  constructor(spec: PipelineSpec) {
    this.#spec = spec;
    const graphs = [spec.root, ...Object.values(spec.components)].filter(
      ({ implementation }) => implementation.kind === "graph",
    );
    for (const graph of graphs)
      for (const input of Object.values(graph.inputs)) if (input.type.kind === "any") this.#inputs.add(input);
    // KFP can leave an optional input out, but no task can give it nothing. So one that gets a computed value is boxed.
    for (let before = -1; before < this.#inputs.size;) {
      before = this.#inputs.size;
      for (const graph of graphs) this.#boxOptionalInputs(graph);
    }
  }

  input(input: InputSpec): boolean {
    return this.#inputs.has(input);
  }

  output(component: ComponentSpec, { type, isOptional }: OutputSpec, task?: TaskSpec): boolean {
    if (
      type.kind === "artifact" ||
      component === this.#spec.root ||
      component.implementation.kind === "container"
    )
      return false;
    return type.kind === "any" || isOptional === true || task?.mayFail === true;
  }

  #boxOptionalInputs(graph: ComponentSpec): void {
    const tasks = graph.implementation.kind === "graph" ? graph.implementation.tasks : {};
    const isPlain = (value: Expression, { type }: InputSpec): boolean => {
      if (value.kind === "input") return !this.input(graph.inputs[value.name]);
      if (value.kind === "constant")
        return (
          type.kind !== "artifact" &&
          isOfKind(value.value, type.kind) &&
          writeConstant(value, "argument") !== undefined
        );
      if (value.kind !== "output")
        return value.kind === "status" || writeConstant(value, "argument") !== undefined;
      const producer = this.#spec.components[tasks[value.task].component];
      return !this.output(producer, producer.outputs[value.name], tasks[value.task]);
    };
    for (const task of Object.values(tasks)) {
      const { inputs, implementation } = this.#spec.components[task.component];
      if (implementation.kind !== "graph") continue;
      for (const [name, input] of Object.entries(inputs)) {
        const value = own(task.arguments, name);
        if (value && input.isOptional && input.type.kind !== "artifact" && !isPlain(value, input))
          this.#inputs.add(input);
      }
    }
  }
}
