// Rewrites a spec into one that KFP's IR can say. A function becomes the command `weft-task`, which also evaluates
// its arguments. Any other expression that KFP has no form for becomes a small task of that command.
import {
  asJson,
  type ComponentSpec,
  type Environment,
  type Expression,
  type FunctionImplementation,
  type GraphImplementation,
  type InputSpec,
  isOfKind,
  mapValues,
  type OutputSpec,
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
  planText,
  rewrite,
  STATUS_OUTPUT,
  TASK_COMMAND,
  withoutArguments,
} from "../container/plan.ts";
import { commandInput } from "../components/command.ts";
import { Names, slug } from "../names.ts";
import { isCompatible } from "../types/compatibility.ts";
import { typeOfPort } from "../types/value-type.ts";
import { taskError } from "../task-error.ts";
import { boxed, boxedInput, boxedItems, boxedOutput, Boxing, TEXT } from "./boxing.ts";
import { lowerCondition, type Wanted } from "./lower-condition.ts";
import { writeArgument } from "./write.ts";

/** Gives the image that has the bundle in it, or throws that none was named. */
export type ImageFor = (task: TaskSpec | undefined) => string;

export function lowerForKubeflow(spec: PipelineSpec, imageFor: ImageFor): PipelineSpec {
  const lowering = new Lowering(spec, imageFor);
  const root = new GraphLowering(lowering, spec.root).run();
  return { ...spec, name: slug(spec.name, "pipeline"), root, components: lowering.components };
}

/** Kubeflow's own text passes through Argo, which fills in `{{…}}`, and Kubernetes, which expands `$(NAME)` and `$$`. */
function isExpanded(text: string): boolean {
  return /\$[$(]|\{\{/.test(text);
}

class Lowering {
  readonly spec: PipelineSpec;
  readonly imageFor: ImageFor;
  readonly boxing: Boxing;
  readonly components: Record<string, ComponentSpec> = {};
  readonly #keys = new Names();
  readonly #byContents = new Map<string, string>();
  readonly #graphs = new Map<string, string>();

  constructor(spec: PipelineSpec, imageFor: ImageFor) {
    this.spec = spec;
    this.imageFor = imageFor;
    this.boxing = new Boxing(spec);
  }

  /** A timeout belongs to the executor in KFP, so tasks with different ones cannot share a component. */
  add(name: string, component: ComponentSpec, timeoutSeconds?: number): string {
    const contents = JSON.stringify([name, component, timeoutSeconds]);
    const key = this.#byContents.get(contents) ?? this.#keys.take(`comp-${slug(name)}`);
    this.#byContents.set(contents, key);
    this.components[key] = asJson(component);
    return key;
  }

  graph(key: string): string {
    const lowered =
      this.#graphs.get(key) ?? this.add(key, new GraphLowering(this, this.spec.components[key]).run());
    this.#graphs.set(key, lowered);
    return lowered;
  }
}

class GraphLowering {
  readonly #all: Lowering;
  readonly #component: ComponentSpec;
  readonly #graph: GraphImplementation;
  readonly #tasks = new Map<string, TaskSpec>();
  readonly #names: Names;

  constructor(all: Lowering, component: ComponentSpec) {
    this.#all = all;
    this.#component = component;
    this.#graph = component.implementation as GraphImplementation;
    this.#names = new Names(Object.keys(this.#graph.tasks));
  }

  run(): ComponentSpec {
    const { boxing } = this.#all;
    const component = this.#component;
    for (const [name, task] of Object.entries(this.#graph.tasks))
      this.#tasks.set(name, this.#lowerTask(name, task));
    const ports = mapValues(component.outputs, (port): OutputSpec => {
      if (boxing.output(component, port)) return { ...port, type: TEXT, isOptional: undefined };
      return port.isOptional && port.type.kind !== "artifact" ? { ...port, type: { kind: "any" } } : port;
    });
    const wanted = mapValues(this.#graph.outputs, (value, name): Wanted => {
      const read = this.#read(value);
      return {
        value: boxing.output(component, component.outputs[name]) ? boxedOutput(read) : read,
        port: ports[name],
      };
    });
    const isDirect = ({ value }: Wanted): boolean =>
      (value.kind === "one-of" ? value.operands : [value]).every(({ kind }) => kind === "output");
    const outputs = this.#computeUnless("outputs", wanted, isDirect, undefined);
    return {
      ...component,
      inputs: mapValues(component.inputs, (input) => (boxing.input(input) ? boxedInput(input) : input)),
      outputs: ports,
      implementation: { kind: "graph", tasks: Object.fromEntries(this.#tasks), outputs },
    };
  }

  /** The expression, over the ports as they are after lowering. */
  #read(expression: Expression): Expression {
    const { boxing, spec } = this.#all;
    return rewrite(expression, (part) => {
      if (part.kind === "input") {
        const input = this.#component.inputs[part.name];
        if (!boxing.input(input)) return part;
        const value = call("unbox", part);
        return input.default === undefined
          ? value
          : { kind: "one-of", operands: [value, { kind: "constant", value: input.default }] };
      }
      if (part.kind !== "output" && part.kind !== "status") return undefined;
      const task = this.#graph.tasks[part.task];
      if (part.kind === "status")
        return task.mayFail ? call("unbox", { kind: "output", task: part.task, name: STATUS_OUTPUT }) : part;
      const producer = spec.components[task.component];
      return boxing.output(producer, producer.outputs[part.name], task)
        ? call(task.loop ? "unboxEach" : "unbox", part)
        : part;
    });
  }

  /** The port that a leaf comes from, after lowering. */
  #portOf(leaf: Leaf): InputSpec {
    const { boxing, spec } = this.#all;
    if (leaf.kind === "run-fact") return { type: TEXT };
    if (leaf.kind === "status") return { type: { kind: "status" }, isOptional: true };
    if (leaf.kind === "input") {
      const input = this.#component.inputs[leaf.name];
      return {
        type: boxing.input(input) ? TEXT : input.type,
        isOptional: input.isOptional && input.default === undefined,
      };
    }
    const task = this.#graph.tasks[leaf.task];
    const producer = spec.components[task.component];
    const port = own(producer.outputs, leaf.name);
    if (!port) return { type: TEXT };
    if (task.loop)
      return { type: port.type.kind === "artifact" ? { ...port.type, isList: true } : { kind: "list" } };
    if (port.type.kind === "artifact") return { type: port.type, isOptional: port.isOptional };
    return { type: boxing.output(producer, port, task) || port.type.kind === "any" ? TEXT : port.type };
  }

  /** Whether KFP can wire this to a port by itself. */
  #isDirect({ value, port }: Wanted): boolean {
    if (
      value.kind === "constant" &&
      (port.type.kind === "artifact" || !isOfKind(value.value, port.type.kind))
    )
      return false;
    if (!isLeaf(value)) return port.type.kind !== "artifact" && writeArgument(value) !== undefined;
    const bare = ({ type }: OutputSpec): OutputSpec => ({
      type: type.kind === "artifact" ? type : { kind: type.kind },
    });
    return isCompatible(typeOfPort(bare(this.#portOf(value))), typeOfPort(bare(port)));
  }

  /** Adds one task that computes all the values that are not direct, and gives what to wire for each. */
  #computeUnless(
    name: string,
    wanted: Record<string, Wanted>,
    isDirect: (one: Wanted) => boolean,
    owner: TaskSpec | undefined,
  ): Record<string, Expression> {
    const computed = Object.fromEntries(Object.entries(wanted).filter(([, one]) => !isDirect(one)));
    const task = Object.keys(computed).length > 0 ? this.#names.take(name) : "";
    for (const { port, value } of Object.values(computed)) {
      if (port.type.kind !== "artifact" || !port.type.isList) continue;
      const makers = subexpressions(value).flatMap((part) =>
        "task" in part ? [this.#graph.tasks[part.task]] : [],
      );
      throw taskError(
        owner ?? makers.at(0) ?? Object.values(this.#graph.tasks).at(0),
        `Kubeflow cannot pass on a list of artifacts that ${owner ? `is put together for ${name}` : "a branch or a loop has put together"}.`,
        "Collect one artifact in each iteration of a loop, or give the list straight to a TypeScript component.",
      );
    }
    if (task) {
      const values = mapValues(computed, ({ value }) => withoutArguments(value, owner?.arguments ?? {}));
      const outputs = mapValues(computed, ({ port }) => ({ type: port.type }));
      const forms = mapValues(outputs, ({ type }): OutputForm =>
        type.kind === "artifact" ? "artifact" : type.kind === "any" ? "optional" : "value",
      );
      const { component, given } = this.#command({ kind: "compute", values, outputs: forms }, outputs, {
        image: this.#all.imageFor(owner),
      });
      const { after, trigger, site } = owner ?? {};
      this.#tasks.set(task, {
        component: this.#all.add("expression", component),
        arguments: given,
        after,
        trigger,
        cache: {},
        site,
      });
    }
    return mapValues(wanted, ({ value }, key) =>
      own(computed, key) ? { kind: "output", task, name: key } : value,
    );
  }

  /** A component that runs `weft-task`, and the arguments of its task. */
  #command(
    plan: Compute,
    outputs: ComponentSpec["outputs"],
    environment: Environment,
    fixed: Record<string, Wanted> = {},
  ): { component: ComponentSpec; given: Record<string, Expression> } {
    const names = new Names(Object.keys(fixed));
    const { values, leaves } = overInputs(plan.values, (name) => names.take(slug(name, "value")));
    const inputs = {
      ...mapValues(fixed, ({ port }) => port),
      ...mapValues(Object.fromEntries(leaves), (leaf) => this.#portOf(leaf)),
    };
    const lists = Object.keys(inputs).filter(
      (name) => inputs[name].type.kind === "artifact" && inputs[name].type.isList,
    );
    const all = { ...values, ...mapValues(fixed, (_, name): Expression => ({ kind: "input", name })) };
    const args = [
      planText({ ...plan, values: all, lists: lists.length > 0 ? lists : undefined }),
      "kfp",
      { kind: "executor-input" } as const,
    ];
    return {
      component: {
        inputs,
        outputs,
        implementation: { ...environment, kind: "container", command: [TASK_COMMAND], args },
      },
      given: { ...mapValues(fixed, ({ value }) => value), ...Object.fromEntries(leaves) },
    };
  }

  #lowerTask(name: string, original: TaskSpec): TaskSpec {
    const { spec, boxing } = this.#all;
    const component = spec.components[original.component];
    const { implementation } = component;
    const task = { ...original, arguments: mapValues(original.arguments, (value) => this.#read(value)) };
    const { loop } = task;
    if (loop?.kind === "repeat") {
      const what = name.startsWith("while")
        ? "a `while` loop, or a `for` loop with a test"
        : "a loop that carries a value from one iteration to the next";
      throw taskError(
        task,
        `Kubeflow cannot express ${what} ("${name}" in ${spec.name}).`,
        "Compile for Argo, or run it with `weft pipeline run`. A for…of over a plain array unrolls, and works everywhere.",
      );
    }
    if (implementation.kind === "function") return this.#lowerFunction(name, task, component, implementation);
    if (task.mayFail) {
      throw taskError(
        task,
        `Kubeflow cannot let "${name}" fail: allowFailure() works there only on a TypeScript component.`,
        "Make its command exit with 0, and report the failure in an output.",
      );
    }

    const isGraph = implementation.kind === "graph";
    const wanted = mapValues(task.arguments, (value, key): Wanted => {
      const input = own(component.inputs, key);
      if (!input) return { value, port: isLeaf(value) ? this.#portOf(value) : { type: { kind: "any" } } };
      if (boxing.input(input)) return { value: boxed(value), port: { type: TEXT } };
      if (input.type.kind !== "any") return { value, port: input };
      // A command gets text, whatever the type.
      const isText =
        value.kind === "constant"
          ? typeof value.value === "string"
          : isLeaf(value) && this.#portOf(value).type.kind === "string";
      return { value: isText ? value : { kind: "parameter-text", operands: [value] }, port: { type: TEXT } };
    });
    const names = new Names([...Object.keys(wanted), ...Object.keys(component.inputs)]);
    const argumentFor = (hint: string, one: Wanted): Expression => {
      if (one.value.kind === "argument") return one.value;
      const key =
        Object.keys(wanted).find(
          (each) => JSON.stringify(wanted[each].value) === JSON.stringify(one.value),
        ) ?? names.take(hint);
      wanted[key] ??= one;
      return { kind: "argument", name: key };
    };
    const when =
      task.when && lowerCondition(this.#read(task.when), (leaf) => this.#portOf(leaf), argumentFor);
    let items = loop && this.#read(loop.items);
    if (loop && items) {
      const item = own(component.inputs, loop.item);
      if (item && boxing.input(item)) items = boxedItems(items);
      const type = isLeaf(items)
        ? this.#portOf(items).type
        : item?.type.kind === "artifact"
          ? { ...item.type, isList: true }
          : ({ kind: "list" } as const);
      if (items.kind !== "constant") items = argumentFor("items", { value: items, port: { type } });
    }
    const inputs = mapValues(component.inputs, commandInput);
    const outputs = mapValues(component.outputs, (port) => {
      if (isGraph || port.type.kind !== "any") return port;
      throw taskError(
        task,
        `Kubeflow has no type for an output of "${name}" that may be of several kinds.`,
        "Give it one kind, such as z.string().",
      );
    });
    const unlabelled = isGraph ? implementation : { ...implementation, executorLabel: undefined };
    return {
      ...task,
      component: isGraph
        ? this.#all.graph(task.component)
        : this.#all.add(
            task.component,
            { ...component, inputs, outputs, implementation: unlabelled },
            task.timeoutSeconds,
          ),
      arguments: this.#computeUnless(`${name}-inputs`, wanted, (one) => this.#isDirect(one), task),
      when,
      loop: loop && items && { ...loop, items },
    };
  }

  #lowerFunction(
    name: string,
    task: TaskSpec,
    component: ComponentSpec,
    { kind, id, ...environment }: FunctionImplementation,
  ): TaskSpec {
    const { boxing, imageFor } = this.#all;
    const forms = mapValues(component.outputs, (port): OutputForm =>
      port.type.kind === "artifact" ? "artifact" : boxing.output(component, port, task) ? "boxed" : "value",
    );
    const outputs = mapValues(component.outputs, (port, key) =>
      forms[key] === "boxed" ? { type: TEXT, description: port.description } : port,
    );
    if (task.mayFail) {
      if (task.timeoutSeconds !== undefined) {
        throw taskError(
          task,
          `Kubeflow cannot let "${name}" fail by a timeout.`,
          "Take away its timeout or its allowFailure().",
        );
      }
      forms[STATUS_OUTPUT] = "boxed";
      outputs[STATUS_OUTPUT] = { type: TEXT };
    }
    // What KFP can wire keeps its name and type, so that the pipeline reads well there.
    const all = Object.entries(task.arguments).map(
      ([key, value]) => [key, { value, port: component.inputs[key] }] as const,
    );
    const isFixed = ([, one]: (typeof all)[number]): boolean =>
      one.port.type.kind !== "any" &&
      this.#isDirect(one) &&
      (isLeaf(one.value) || (one.value.kind === "constant" && !isExpanded(JSON.stringify(one.value.value))));
    const variables = Object.entries(environment.env ?? {});
    const plan: Compute = {
      kind: "compute",
      values: Object.fromEntries(
        all.filter((entry) => !isFixed(entry)).map(([key, { value }]) => [key, value]),
      ),
      function: {
        id,
        artifacts: Object.keys(component.inputs).filter(
          (key) => component.inputs[key].type.kind === "artifact",
        ),
        // KFP's cache key leaves the environment out, but not the command.
        env: environment.env,
      },
      outputs: forms,
      mayFail: task.mayFail ? { task: name, retry: task.retry } : undefined,
    };
    const env = Object.fromEntries(variables.filter(([, value]) => !isExpanded(value)));
    const made = this.#command(
      plan,
      outputs,
      { ...environment, env, image: environment.image ?? imageFor(task) },
      Object.fromEntries(all.filter(isFixed)),
    );
    return {
      ...task,
      component: this.#all.add(task.component, made.component, task.timeoutSeconds),
      arguments: made.given,
      ...(task.mayFail && { mayFail: undefined, retry: undefined, cache: undefined }),
    };
  }
}
