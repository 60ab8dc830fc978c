// One trace, compiled: the check that it fits a call, and the call itself. Both are on the hot path.
import {
  type CompileOptions,
  container,
  type DeviceBuffer,
  type Donation,
  type Executable,
  type Graph,
  isNamed,
  Logger,
  type StartedBackend,
  type Value,
} from "@weft/core/internal";
import { freeValues, printGraph, simplify, verify } from "@weft/graph";
import { scalarArray } from "../runtime/apply.ts";
import { lacksFloat64, refuseFloat64 } from "../runtime/capabilities.ts";
import { bufferOn } from "../runtime/device.ts";
import type { Template } from "../runtime/template.ts";
import { onDevice, type TensorObject, type VariableObject } from "../runtime/tensor.ts";
import { currentWatcher } from "../serving/watcher.ts";
import type { Repeat } from "./changes.ts";
import type { Guard } from "./inputs.ts";
import { matches, matchesAll, type Pattern } from "./pattern.ts";
import type { Recorded, Running } from "./recording.ts";

/** Where one param's buffer comes from. */
class Feed {
  /** Its position among the given values, unless it is a captured tensor or a variable. */
  readonly at: number;
  readonly captured: TensorObject | undefined;
  #number = 0;
  #buffer: DeviceBuffer | undefined;

  constructor(at: number, captured: TensorObject | undefined) {
    this.at = at;
    this.captured = captured;
  }

  buffer(backend: StartedBackend, given: readonly unknown[]): DeviceBuffer {
    const source = this.captured ?? (given[this.at] as TensorObject | number);
    if (typeof source !== "number") return bufferOn(backend, source);
    if (!this.#buffer || !Object.is(source, this.#number)) {
      this.#buffer = backend.upload(scalarArray((this.#number = source), "float64"));
    }
    return this.#buffer;
  }
}

export class Program {
  readonly backend: StartedBackend;
  /** As the backend got it. */
  readonly graph: Graph;
  readonly executable: Executable;
  readonly self: unknown;
  readonly args: readonly Pattern[];
  readonly guards: readonly Guard[];
  readonly isSingleUse: boolean;
  readonly unrepeatable: string | undefined;
  readonly #givenCount: number;
  /** Where the function worked on copies, which are exact only if nothing else that it changes is the same object. */
  readonly #copied: readonly number[];
  readonly #needsDistinctCopies: boolean;
  readonly #touched: ReadonlySet<unknown>;
  readonly #feeds: readonly Feed[];
  readonly #variables: readonly VariableObject[];
  readonly #donors: VariableObject[] = [];
  readonly #repeats: readonly Repeat[];
  readonly #result: Template;
  readonly #running: Running;
  #isFirst = true;

  constructor(recorded: Recorded, backend: StartedBackend, options: CompileOptions = {}) {
    const { inputs, captures, changes } = recorded;
    this.backend = backend;
    this.self = recorded.self;
    this.args = recorded.args;
    this.guards = inputs.guards;
    this.isSingleUse = recorded.isSingleUse;
    this.#givenCount = inputs.given.length;
    this.unrepeatable = recorded.unrepeatable;
    this.#needsDistinctCopies = changes.edited.size > 0 || recorded.comparesCopies;
    this.#touched = recorded.touched;
    const changesObjects = this.#needsDistinctCopies || this.#touched.size > 0;
    this.#copied = changesObjects ? [...inputs.copies.values()].map(({ at }) => at) : [];
    this.#variables = changes.variables;
    this.#repeats = changes.repeats;
    this.#result = recorded.result;
    this.#running = recorded.running;

    refuseFloat64(recorded.graph.name, [...inputs.given, ...captures.values()]);
    const simplified = simplify(recorded.graph, { checksNumbers: lacksFloat64() });
    const used = new Set(freeValues({ ...simplified, params: [] }));
    const kept = recorded.graph.params.filter((_, at) => used.has(simplified.params[at]));
    this.graph = { ...simplified, params: simplified.params.filter((param) => used.has(param)) };
    this.#feeds = kept.map(
      (param: Value) => new Feed(inputs.positions.get(param) ?? -1, captures.get(param)),
    );
    if (isNamed("WEFT_DEBUG"))
      container.resolve(Logger).debug("graph", this.graph.name, () => printGraph(this.graph));
    verify(this.graph);
    this.executable = backend.compile(this.graph, { ...options, donations: this.#donations() });
  }

  /** Each variable that is both read and assigned may be updated in place. */
  #donations(): Donation[] {
    const params = new Map(this.#feeds.map(({ captured }, param) => [captured, param]));
    return this.#variables.flatMap((variable, result) => {
      const param = params.get(variable);
      if (param === undefined) return [];
      this.#donors.push(variable);
      return [{ param, result }];
    });
  }

  /** The values that a call gives, if this program does what the function would do now. */
  match(backend: StartedBackend, self: unknown, args: readonly unknown[]): unknown[] | undefined {
    if (backend !== this.backend || self !== this.self) return undefined;
    const given = new Array<unknown>(this.#givenCount);
    if (!matchesAll(this.args, args, given)) return undefined;
    const { guards } = this;
    for (let at = 0; at < guards.length; at++) {
      if (!matches(guards[at].pattern, guards[at].slot.get(), given)) return undefined;
    }
    return this.#copied.length > 0 && this.#isAliased(given) ? undefined : given;
  }

  #isAliased(given: readonly unknown[]): boolean {
    const containers = this.#copied.map((at) => given[at]);
    if (containers.some((one) => this.#touched.has(one))) return true;
    return this.#needsDistinctCopies && new Set(containers).size < containers.length;
  }

  run(given: readonly unknown[]): unknown {
    const { backend } = this;
    const feeds = this.#feeds;
    const buffers = new Array<DeviceBuffer>(feeds.length);
    for (let at = 0; at < feeds.length; at++) buffers[at] = feeds[at].buffer(backend, given);
    const donors = this.#donors;
    const donated = donors.length > 0 ? new Array<boolean>(donors.length) : undefined;
    if (donated) for (let at = 0; at < donors.length; at++) donated[at] = donors[at].exclusive;

    let results: DeviceBuffer[];
    this.#running.given = given;
    try {
      results = currentWatcher()?.run(this.graph, buffers, backend) ?? this.executable.run(buffers, donated);
    } finally {
      this.#running.given = undefined;
    }

    const variables = this.#variables;
    for (let at = 0; at < variables.length; at++) {
      const variable = variables[at];
      if (variable.exclusive && variable.current.backend === backend) variable.current.buffer = results[at];
      else variable.current = onDevice(results[at], backend);
      variable.exclusive = true;
    }
    const values = new Array<TensorObject>(results.length);
    for (let at = variables.length; at < results.length; at++) values[at] = onDevice(results[at], backend);
    const filling = { values, given, isFirst: this.#isFirst, made: undefined };
    this.#isFirst = false;
    const repeats = this.#repeats;
    for (let at = 0; at < repeats.length; at++) repeats[at](filling);
    return this.#result(filling);
  }
}
