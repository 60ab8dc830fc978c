// Turns the scopes that a trace recorded into a spec. Each becomes a closed graph: what it reads from around it
// becomes an input, and only the results that something reads become outputs.
import { formatSite } from "@weft/core";
import {
  asJson,
  type ComponentFunction,
  type ComponentSpec,
  type Expression,
  type InputSpec,
  mapValues,
  type OutputSpec,
  type TaskSpec,
} from "@weft/core/internal/pipeline";
import { applySettings, policiesOf } from "../components/settings.ts";
import { Names, slug } from "../names.ts";
import { isCompatible } from "../types/compatibility.ts";
import { portOfType, STRING, typeOfPort } from "../types/value-type.ts";
import { express } from "./express.ts";
import { type Ready, type Scope, scopeOf, type TaskDraft, type Traced } from "./scope.ts";
import { partsOf, type Source, sourcesOf, type SourceTerm, type Term } from "./term.ts";

export interface Emitted {
  readonly root: ComponentSpec;
  readonly components: Record<string, ComponentSpec>;
  readonly functions: Map<string, ComponentFunction>;
}

export function emit(root: Traced): Emitted {
  const library = new Library();
  return { root: library.graphOf(root), components: library.components, functions: library.functions };
}

/** The components of one spec. Those that are alike are kept once. */
class Library {
  readonly components: Record<string, ComponentSpec> = {};
  readonly functions = new Map<string, ComponentFunction>();
  readonly #keys = new Names();
  readonly #ids = new Map<ComponentFunction, string>();
  readonly #idNames = new Names();
  readonly #byContents = new Map<string, string>();
  /** The graphs that are being emitted, with the key that each was given if it turned out to call itself. */
  readonly #open = new Map<Traced, string | undefined>();

  add(name: string, given: ComponentSpec): string {
    const spec = asJson(given);
    const contents = JSON.stringify([name, spec]);
    const key = this.#byContents.get(contents) ?? this.#keys.take(slug(name));
    this.#byContents.set(contents, key);
    this.components[key] = spec;
    return key;
  }

  graphOf(traced: Traced): ComponentSpec {
    this.#open.set(traced, undefined);
    const graph = new Graph(this, traced.scope, undefined);
    graph.declare(traced.inputs);
    for (const name of traced.scope.results.keys()) graph.demand(name);
    const spec = asJson({ name: traced.name, description: traced.description, ...graph.finish() });
    const key = this.#open.get(traced);
    if (key) this.components[key] = spec;
    return spec;
  }

  addTraced(traced: Traced): string {
    if (this.#open.has(traced)) {
      const key = this.#open.get(traced) ?? this.#keys.take(slug(traced.name));
      this.#open.set(traced, key);
      return key;
    }
    const spec = this.graphOf(traced);
    return this.#open.get(traced) ?? this.add(traced.name, spec);
  }

  addReady({ name, function: run, library }: Ready, spec: ComponentSpec): string {
    const { implementation } = spec;
    if (implementation.kind === "function" && run) {
      const id = this.#ids.get(run) ?? this.#idNames.take(slug(name));
      this.#ids.set(run, id);
      this.functions.set(id, run);
      return this.add(name, { ...spec, implementation: { ...implementation, id } });
    }
    if (implementation.kind !== "graph" || !library) return this.add(name, spec);
    const tasks = mapValues(implementation.tasks, (task) => {
      const inner = { name: task.component.replace(/^comp-/, ""), spec: library[task.component], library };
      return { ...task, component: this.addReady(inner, inner.spec) };
    });
    return this.add(name, { ...spec, implementation: { ...implementation, tasks } });
  }
}

/** A graph that only has its argument evaluated. */
const CHECK: ComponentSpec = {
  inputs: { type: { type: { kind: "string" } } },
  outputs: { type: { type: { kind: "string" } } },
  implementation: { kind: "graph", tasks: {}, outputs: { type: { kind: "input", name: "type" } } },
};

interface Wiring {
  readonly name: string;
  readonly arguments: Map<string, Expression>;
  readonly after: Set<string>;
  readonly inner?: Graph;
  when?: Expression;
  items?: Expression;
}

class Graph {
  readonly #library: Library;
  readonly #scope: Scope;
  /** The task that runs this graph, and the graph that it is in. */
  readonly #caller: { readonly graph: Graph; readonly task: TaskDraft } | undefined;
  readonly #tasks = new Map<TaskDraft, Wiring>();
  readonly #inputs = new Map<string, InputSpec>();
  readonly #outputs = new Map<string, { spec: OutputSpec; value?: Expression }>();
  /** The name of the input or output through which a source from another graph passes. */
  readonly #passages = new Map<Source, string>();
  readonly #portNames: Names;
  readonly #taskNames = new Names();
  /** The scopes inside this one, and the task of this graph that each is in. */
  readonly #inside = new Map<Scope, TaskDraft>();
  readonly #used: Set<Term>;
  readonly #checks: [string, TaskSpec][] = [];
  constructor(library: Library, scope: Scope, caller: { graph: Graph; task: TaskDraft } | undefined) {
    this.#library = library;
    this.#scope = scope;
    this.#caller = caller;
    this.#used = caller ? caller.graph.#used : new Set();
    this.#portNames = new Names(["item", "iteration", ...scope.results.keys()]);
    for (const task of scope.tasks) {
      const name = this.#taskNames.take(slug(task.name));
      const inner =
        task.body.kind === "group" ? new Graph(library, task.body.scope, { graph: this, task }) : undefined;
      this.#tasks.set(task, { name, arguments: new Map(), after: new Set(), inner });
      if (inner) for (const each of [inner.#scope, ...inner.#inside.keys()]) this.#inside.set(each, task);
    }
  }

  declare(inputs: Readonly<Record<string, InputSpec>>): void {
    for (const [name, input] of Object.entries(inputs)) this.#inputs.set(name, input);
  }

  /** Makes a result an output. In a sequential loop, that also makes it an input, with its first value. */
  demand(name: string): void {
    const result = this.#scope.results.get(name);
    if (!result || this.#outputs.has(name)) return;
    const output: { spec: OutputSpec; value?: Expression } = { spec: portOfType(result.type) };
    this.#outputs.set(name, output);
    const initial =
      this.#caller?.task.loop?.kind === "repeat" ? this.#caller.task.loop.initials.get(name) : undefined;
    if (initial) this.#pass(name, initial, output.spec);
    output.value = this.#express(result);
  }

  finish(): Pick<ComponentSpec, "inputs" | "outputs" | "implementation"> {
    if (!this.#caller) {
      this.#wire();
      this.#addChecks();
    }
    const tasks = [...this.#tasks].map(
      ([task, wiring]) => [wiring.name, this.#finishTask(task, wiring)] as const,
    );
    const outputs = Object.fromEntries(this.#outputs);
    return {
      inputs: Object.fromEntries(this.#inputs),
      outputs: mapValues(outputs, ({ spec }) => spec),
      implementation: {
        kind: "graph",
        tasks: Object.fromEntries([...tasks, ...this.#checks]),
        outputs: mapValues(outputs, ({ value }) => value as Expression),
      },
    };
  }

  #wire(): void {
    if (this.#scope.isThrow) this.demand("error");
    for (const [task, wiring] of this.#tasks) {
      for (const [name, term] of task.arguments) wiring.arguments.set(name, this.#express(term));
      wiring.when = task.when && this.#express(task.when);
      if (task.loop?.kind === "fan-out") wiring.items = this.#express(task.loop.items);
      if (task.loop?.kind === "repeat") wiring.inner?.demand(task.loop.while);
      for (const source of sourcesOf(task.after)) this.#wait(wiring, source);
      if (wiring.inner) wiring.inner.#wire();
    }
  }

  /** Tasks for the reads of a list that nothing else evaluates: `items[0] !== undefined` must not pass in silence. */
  #addChecks(): void {
    for (const { inner } of this.#tasks.values()) if (inner) inner.#addChecks();
    for (const { terms, site } of this.#scope.checks) {
      if (terms.some((term) => this.#used.has(term))) continue;
      const component = this.#library.add("check", CHECK);
      const isThere: Term = { form: { kind: "call", name: "typeof" }, operands: [terms[0]], type: STRING };
      const task = { component, arguments: { type: this.#express(isThere) }, site: site && formatSite(site) };
      this.#checks.push([this.#taskNames.take("check"), task]);
    }
  }

  #finishTask(task: TaskDraft, wiring: Wiring): TaskSpec {
    const { body, loop } = task;
    const component =
      body.kind === "group"
        ? this.#library.add(task.name, (wiring.inner as Graph).finish())
        : body.kind === "traced"
          ? this.#library.addTraced(body.traced)
          : this.#library.addReady(body.ready, variantOf(body, task));
    return {
      component,
      displayName: task.displayName,
      arguments: Object.fromEntries(wiring.arguments),
      after: wiring.after.size > 0 ? [...wiring.after] : undefined,
      trigger: task.trigger,
      when: wiring.when,
      loop:
        loop?.kind === "fan-out"
          ? {
              kind: "fan-out",
              items: wiring.items as Expression,
              item: loop.item,
              parallelism: loop.parallelism,
            }
          : loop && { kind: "repeat", while: loop.while },
      mayFail: task.mayFail,
      ...(body.kind === "ready" &&
        body.ready.spec.implementation.kind !== "graph" &&
        policiesOf(body.settings)),
      site: task.site && formatSite(task.site),
    };
  }

  #express(term: Term): Expression {
    for (const part of partsOf([term])) this.#used.add(part);
    return express(term, (source) => this.#reach(source));
  }

  /** How this graph reads a source, wherever that was made. */
  #reach(source: SourceTerm): Expression {
    const { form } = source;
    const owner = scopeOf(form);
    if (owner === this.#scope) {
      if (form.kind === "input") {
        if (this.#caller?.task.loop?.kind === "repeat") this.demand(form.name);
        else if (!this.#inputs.has(form.name)) this.#inputs.set(form.name, portOfType(source.type));
        return { kind: "input", name: form.name };
      }
      const { name: task, inner } = this.#wiringOf(form.task);
      if (form.kind === "status") return { kind: "status", task };
      inner?.demand(form.name);
      return { kind: "output", task, name: form.name };
    }
    const holder = this.#inside.get(owner);
    if (holder) {
      const { name: task, inner } = this.#wiringOf(holder);
      return { kind: "output", task, name: (inner as Graph).#passOut(source) };
    }
    const known = this.#passages.get(form);
    const name = known ?? this.#name(form);
    if (!known) this.#pass(name, source, portOfType(source.type));
    return { kind: "input", name };
  }

  #wiringOf(task: TaskDraft): Wiring {
    return this.#tasks.get(task) as Wiring;
  }

  #name(source: Source): string {
    const words =
      source.kind === "input"
        ? source.name
        : `${source.task.name}-${source.kind === "output" ? source.name : "status"}`;
    const name = this.#portNames.take(slug(words, "value"));
    this.#passages.set(source, name);
    return name;
  }

  #pass(name: string, term: Term, port: InputSpec): void {
    if (!this.#caller) throw new Error(`${name} is read by a graph that cannot see it.`);
    const { graph, task } = this.#caller;
    this.#inputs.set(name, port);
    graph.#wiringOf(task).arguments.set(name, graph.#express(term));
  }

  #passOut(source: SourceTerm): string {
    const known = this.#passages.get(source.form);
    if (known) return known;
    const name = this.#name(source.form);
    this.#outputs.set(name, { spec: portOfType(source.type), value: this.#reach(source) });
    return name;
  }

  /** Makes a task wait for a source. For one from outside, the whole graph waits. */
  #wait(wiring: Wiring, source: SourceTerm): void {
    const { form } = source;
    const owner = scopeOf(form);
    const task = owner === this.#scope && form.kind !== "input" ? form.task : this.#inside.get(owner);
    if (task) wiring.after.add(this.#wiringOf(task).name);
    if (task || !this.#caller) return;
    const { graph, task: own } = this.#caller;
    const initial =
      form.kind === "input" && own.loop?.kind === "repeat" ? own.loop.initials.get(form.name) : undefined;
    const outside = owner !== this.#scope ? [source] : sourcesOf(initial ? [initial] : []);
    for (const each of outside) graph.#wait(graph.#wiringOf(own), each);
  }
}

/** The component with one task's settings, and with no type on the inputs where the check was switched off. */
function variantOf(
  { ready, settings }: TaskDraft["body"] & { kind: "ready" },
  task: TaskDraft,
): ComponentSpec {
  const { implementation, inputs } = ready.spec;
  return {
    ...ready.spec,
    inputs: mapValues(inputs, (input, name): InputSpec => {
      const given = task.arguments.get(name);
      if (!given || isCompatible(given.type, typeOfPort(input))) return input;
      return {
        ...input,
        type: input.type.kind === "artifact" ? { ...input.type, named: undefined } : { kind: "any" },
      };
    }),
    implementation:
      implementation.kind === "function" || implementation.kind === "container"
        ? applySettings(implementation, settings)
        : implementation,
  };
}
