// From a spec's graphs to Argo's DAG templates. Argo passes text along and tests it for equality, and all other
// expressions are evaluated by `weft-task`: in a function's own pod, or else in a small one before the task.
import {
  type ComponentSpec,
  dependenciesOf,
  type Expression,
  expressionsOf,
  type GraphImplementation,
  mapValues,
  own,
  type PipelineSpec,
  subexpressions,
  type TaskSpec,
} from "@weft/core/internal/pipeline";
import {
  call,
  type Compute,
  isLeaf,
  type Leaf,
  type OutputForm,
  overInputs,
  rewrite,
  withoutArguments,
} from "../container/plan.ts";
import { Names } from "../names.ts";
import { taskError } from "../task-error.ts";
import { type Call, containerCall } from "./containers.ts";
import {
  declared,
  type DagTask,
  inputTag,
  MOUNT,
  outputTag,
  parameters,
  passed,
  type Template,
  type Templates,
} from "./templates.ts";
import { MARK, portName, taskName, toWire } from "./wire.ts";
import {
  fannedOut,
  firstSucceeded,
  guarded,
  isTrue,
  ITEMS,
  repeated,
  STATE,
  stateOf,
  statusAround,
  WHEN,
} from "./wrappers.ts";

const RUN_FACTS = new Map([
  ["pipeline_job_name", "{{workflow.name}}"],
  ["pipeline_job_resource_name", "{{workflow.name}}"],
  ["pipeline_job_uuid", "{{workflow.uid}}"],
  ["workspace_path", `${MOUNT}/{{workflow.uid}}`],
]);

const ABSENT: Expression = { kind: "one-of", operands: [] };
const ENDINGS = ["Succeeded", "Failed", "Errored", "Skipped", "Omitted"];

export class Graphs {
  readonly spec: PipelineSpec;
  readonly templates: Templates;
  /** A graph that is being compiled has a name only if it calls itself. */
  readonly #names = new Map<ComponentSpec, string | undefined>();

  constructor(spec: PipelineSpec, templates: Templates) {
    this.spec = spec;
    this.templates = templates;
  }

  templateOf(name: string, component: ComponentSpec): string {
    if (this.#names.has(component)) {
      const known = this.#names.get(component) ?? this.templates.reserve(name);
      this.#names.set(component, known);
      return known;
    }
    this.#names.set(component, undefined);
    const template = new Dag(this, component).compile();
    const reserved = this.#names.get(component);
    if (reserved) this.templates.all.set(reserved, template);
    this.#names.set(component, reserved ?? this.templates.add(name, template));
    return this.templateOf(name, component);
  }
}

class Dag {
  readonly #graphs: Graphs;
  readonly #templates: Templates;
  readonly #component: ComponentSpec;
  readonly #graph: GraphImplementation;
  readonly #tasks: DagTask[] = [];
  readonly #names = new Names();
  readonly #renamed: ReadonlyMap<string, string>;
  /** The tasks that are inside a guard. */
  readonly #guarded: ReadonlySet<string>;

  constructor(graphs: Graphs, component: ComponentSpec) {
    this.#graphs = graphs;
    this.#templates = graphs.templates;
    this.#component = component;
    const { tasks, outputs } = (this.#graph = component.implementation as GraphImplementation);
    this.#renamed = new Map(Object.keys(tasks).map((name) => [name, this.#names.take(taskName(name))]));
    const readers = [
      ...Object.values(tasks).flatMap(expressionsOf),
      ...Object.values(outputs).filter((value) => !this.#selected(value)),
    ];
    const read = new Set(
      readers.flatMap(subexpressions).flatMap((part) => (part.kind === "output" ? [part.task] : [])),
    );
    this.#guarded = new Set(
      Object.keys(tasks).filter((name) => tasks[name].mayFail || (tasks[name].when && read.has(name))),
    );
  }

  compile(): Template {
    const { tasks, outputs } = this.#graph;
    for (const [name, task] of Object.entries(tasks)) this.#addTask(name, task);
    const all = mapValues(this.#component.outputs, (_, name) => own(outputs, name) ?? ABSENT);
    const computed = Object.entries(all)
      .filter(([, value]) => !this.#selected(value))
      .map(([name, value]) => [name, this.#read(value)] as const);
    const step = computed.length > 0 ? this.#addStep("outputs", Object.fromEntries(computed), undefined) : "";
    const values = Object.entries(all).map(([name, value]) => {
      const sources = this.#selected(value)?.map((each) => ({
        task: this.#nameOf(each.task),
        name: each.name,
      }));
      return {
        name: portName(name),
        valueFrom: sources ? { expression: firstSucceeded(sources) } : { parameter: outputTag(step, name) },
      };
    });
    const inputs = declared(Object.keys(this.#component.inputs));
    if (this.#tasks.length === 0)
      this.#tasks.push({
        name: "nothing",
        template: this.#templates.add("nothing", { suspend: { duration: "0" } }),
      });
    // Argo judges a DAG by its last tasks, so an exit handler that succeeds would hide a failure before it.
    const target = Object.values(tasks).some(({ trigger }) => trigger)
      ? this.#tasks.map(({ name }) => name).join(" ")
      : undefined;
    return { inputs, outputs: parameters(values), dag: { failFast: false, target, tasks: this.#tasks } };
  }

  #nameOf(task: string): string {
    return this.#renamed.get(task) ?? task;
  }

  /** The outputs that a graph's output chooses among, if that is all that it does. */
  #selected(value: Expression): { task: string; name: string }[] | undefined {
    const choices = value.kind === "one-of" ? value.operands : [value];
    const sources = choices.flatMap((each) =>
      each.kind === "output" && this.#read(each) === each ? [each] : [],
    );
    return sources.length === choices.length ? sources : undefined;
  }

  /** Lists of artifacts from the iterations of a loop are joined into one. */
  #read(expression: Expression): Expression {
    return rewrite(expression, (part) => {
      if (part.kind !== "output") return undefined;
      const { loop, component } = this.#graph.tasks[part.task];
      const { type } = this.#graphs.spec.components[component].outputs[part.name];
      return loop?.kind === "fan-out" && type.kind === "artifact" && type.isList ? call(".flat", part) : part;
    });
  }

  #tagOf(leaf: Leaf, task: TaskSpec | undefined): string {
    if (leaf.kind === "input") return inputTag(leaf.name);
    if (leaf.kind === "output") return outputTag(this.#nameOf(leaf.task), leaf.name);
    if (leaf.kind === "status") {
      const name = this.#nameOf(leaf.task);
      return statusAround(name).join(
        this.#guarded.has(leaf.task) ? outputTag(name, STATE) : `{{=${stateOf(name)}}}`,
      );
    }
    const fact = RUN_FACTS.get(leaf.name);
    if (fact) return `${MARK}"${fact}"`;
    throw taskError(task, `Argo has nothing to put for {{$.${leaf.name}}}.`);
  }

  #depends(names: readonly string[], task: TaskSpec | undefined): string | undefined {
    const over = (name: string): string =>
      task?.trigger ? `(${ENDINGS.map((ending) => `${name}.${ending}`).join(" || ")})` : name;
    return names.map((name) => over(this.#nameOf(name))).join(" && ") || undefined;
  }

  /** Adds a pod that evaluates expressions, and gives its name. */
  #addStep(
    wanted: string,
    expressions: Readonly<Record<string, Expression>>,
    task: TaskSpec | undefined,
  ): string {
    const { values, leaves } = overInputs(expressions, portName);
    const outputs = mapValues(values, (_, name): OutputForm => (name === ITEMS ? "value" : "boxed"));
    const plan: Compute = { kind: "compute", values, outputs };
    const template = this.#templates.add(
      "expression",
      this.#templates.step({ plan, inputs: [...leaves.keys()], outputs: Object.keys(values), task }),
    );
    const name = this.#names.take(wanted);
    const before = task
      ? dependenciesOf(task)
      : [...new Set([...leaves.values()].flatMap((leaf) => ("task" in leaf ? [leaf.task] : [])))];
    const tags = mapValues(Object.fromEntries(leaves), (leaf) => this.#tagOf(leaf, task));
    this.#tasks.push({ name, template, arguments: passed(tags), depends: this.#depends(before, task) });
    return name;
  }

  #addTask(key: string, task: TaskSpec): void {
    const name = this.#nameOf(key);
    const flat = (value: Expression): Expression => this.#read(withoutArguments(value, task.arguments));
    const { loop } = task;
    const given = mapValues(task.arguments, flat);
    let inner = this.#callOf(name, task, given);
    const wrap = (hint: string, template: Template, values: Call["values"]): Call => ({
      ...inner,
      template: this.#templates.add(hint, template),
      inputs: Object.keys(values),
      values,
    });
    if (loop?.kind === "fan-out") {
      const { [loop.item]: _, ...others } = inner.values;
      inner = wrap(`${name}-each`, fannedOut(inner, loop.item, loop.parallelism), {
        ...others,
        [ITEMS]: flat(loop.items),
      });
    } else if (loop) {
      const self = this.#templates.reserve(`${name}-again`);
      this.#templates.all.set(self, repeated(inner, loop.while, self));
      inner = { ...inner, template: self };
    }
    const when = task.when && call("Boolean", flat(task.when));
    const values = { ...inner.values, ...(when && { [WHEN]: when }) };
    const isGuarded = this.#guarded.has(key);
    if (isGuarded)
      inner = wrap(
        `${name}-guard`,
        guarded(inner, { hasWhen: when !== undefined, mayFail: task.mayFail === true }),
        values,
      );

    const direct = mapValues(values, (value, port) => {
      if (port === ITEMS)
        return value.kind === "constant" && Array.isArray(value.value)
          ? JSON.stringify(value.value.map(toWire))
          : undefined;
      if (value.kind === "constant") return toWire(value.value);
      return value === ABSENT ? toWire(undefined) : isLeaf(value) ? this.#tagOf(value, task) : undefined;
    });
    const computed = Object.entries(values).filter(([port]) => direct[port] === undefined);
    const step =
      computed.length > 0 ? this.#addStep(`${name}-inputs`, Object.fromEntries(computed), task) : undefined;
    const tags = mapValues(direct, (tag, port) => tag ?? outputTag(step ?? "", port));
    const { [WHEN]: test, ...others } = tags;
    this.#tasks.push({
      name,
      template: inner.template,
      arguments: passed(isGuarded ? tags : others),
      depends: [this.#depends(dependenciesOf(task), task), step].filter(Boolean).join(" && ") || undefined,
      when: when && !isGuarded ? isTrue(test) : undefined,
    });
  }

  #callOf(name: string, task: TaskSpec, given: Readonly<Record<string, Expression>>): Call {
    const component = this.#graphs.spec.components[task.component];
    const { implementation } = component;
    const outputs = Object.keys(component.outputs);
    if (implementation.kind === "graph") {
      if (task.retry?.count || task.timeoutSeconds !== undefined) {
        throw taskError(
          task,
          `"${name}" is a graph with retries or a timeout, which Weft cannot compile for Argo.`,
          "Give them to the tasks in it.",
        );
      }
      const values = mapValues(component.inputs, (input, key): Expression => {
        const value = own(given, key);
        if (input.default === undefined || value?.kind === "constant") return value ?? ABSENT;
        const byDefault: Expression = { kind: "constant", value: input.default };
        return value ? { kind: "one-of", operands: [value, byDefault] } : byDefault;
      });
      return {
        template: this.#graphs.templateOf(task.component, component),
        inputs: Object.keys(values),
        outputs,
        values,
      };
    }
    if (implementation.kind === "importer")
      throw taskError(
        task,
        `Argo has no importer, which "${name}" is.`,
        "Fetch the artifact in a container.",
      );
    if (task.loop)
      throw taskError(
        task,
        `The loop "${name}" is over a container and not a graph, which Weft cannot compile for Argo.`,
      );
    if (implementation.kind === "container")
      return containerCall(this.#templates, task, { ...component, implementation }, given);
    const { values, leaves } = overInputs(given, portName);
    const artifacts = Object.keys(component.inputs).filter(
      (key) => component.inputs[key].type.kind === "artifact",
    );
    const plan: Compute = {
      kind: "compute",
      values,
      function: {
        id: implementation.id,
        artifacts,
        env: Object.values(implementation.env ?? {}).some((text) => text.includes("{{"))
          ? implementation.env
          : undefined,
      },
      outputs: mapValues(component.outputs, ({ type }) => (type.kind === "artifact" ? "artifact" : "boxed")),
    };
    const inputs = [...leaves.keys()];
    const template = this.#templates.step({ plan, inputs, outputs, task, environment: implementation });
    return {
      template: this.#templates.add(task.component, template),
      inputs,
      outputs,
      values: Object.fromEntries(leaves),
    };
  }
}
