// One launch of a program, with all that can be made ahead of its runs: its pipeline and its bind groups.
import { BackendError } from "@weft/core";
import { evaluatorOf, type Shader, type Statement, STATUS, type Variable } from "@weft/kernel/internal/gpu";
import type { Limits } from "../device/limits.ts";
import type { Pipeline } from "../device/pipelines.ts";
import { emitShader, type Module } from "../wgsl/shader.ts";
import type { Runtime } from "./runtime.ts";

export type Launch = Extract<Statement, { kind: "launch" }>;

/** Where a buffer of the program is during a run. */
export interface Socket {
  buffer: GPUBuffer | undefined;
}

/** Large results take turns among a few buffers of the pool. */
const MOST_GROUPS = 32;

const ids = new WeakMap<GPUBuffer, number>();
let idsGiven = 0;

export function moduleOf({ kernel, tasks }: Launch, limits: Limits): Module {
  return emitShader(kernel as Shader, { isFolded: isFolded(tasks, limits), isSoftware: limits.isSoftware });
}

function isFolded(tasks: Launch["tasks"], { workgroups }: Limits): boolean {
  return tasks.kind !== "literal" || tasks.value > workgroups;
}

export class Dispatch {
  readonly module: Module;
  readonly pipeline: Pipeline;
  readonly #shader: Shader;
  readonly #tasks: (variables: ReadonlyMap<Variable, number>) => number;
  readonly #iterations: ((variables: ReadonlyMap<Variable, number>) => number) | undefined;
  readonly #numbers: number[];
  readonly #reports: boolean;
  readonly #groups = new Map<string, GPUBindGroup>();
  #bound: readonly (GPUBuffer | undefined)[] = [];
  #group: GPUBindGroup | undefined;

  constructor(
    readonly runtime: Runtime,
    readonly launch: Launch,
    readonly sockets: readonly Socket[],
  ) {
    const { limits, pipelines } = runtime;
    const shader = (this.#shader = launch.kernel as Shader);
    this.module = moduleOf(launch, limits);
    this.pipeline = pipelines.get(this.module);
    this.#tasks = evaluatorOf(launch.tasks);
    this.#iterations = limits.loopLimit < Infinity ? evaluatorOf(shader.iterations) : undefined;
    this.#numbers = new Array<number>(shader.scalars.length + Number(isFolded(launch.tasks, limits))).fill(0);
    this.#reports = shader.buffers.includes(STATUS);
  }

  record(variables: Map<Variable, number>): void {
    const { commands, ledger, limits } = this.runtime;
    const { scalars, spoils, printWords } = this.#shader;
    const tasks = this.#tasks(variables);
    if (tasks <= 0) return;
    if (this.#iterations && this.#iterations(variables) > limits.loopLimit) throw this.#tooLong();
    const numbers = this.#numbers;
    for (let at = 0; at < numbers.length; at++)
      numbers[at] = at < scalars.length ? (variables.get(scalars[at]) ?? 0) : tasks;
    if (this.#reports) ledger.expect(printWords);
    const rows = Math.ceil(tasks / limits.workgroups);
    const pipeline = this.pipeline.compiled as GPUComputePipeline;
    commands.dispatch(pipeline, this.#bindGroup(), numbers, Math.ceil(tasks / rows), rows);
    for (const variable of spoils) variables.delete(variable);
  }

  #bindGroup(): GPUBindGroup {
    if (this.#group && this.sockets.every(({ buffer }, at) => buffer === this.#bound[at])) return this.#group;
    const buffers = (this.#bound = this.sockets.map(({ buffer }) => buffer as GPUBuffer));
    const key = buffers.map((buffer) => ids.get(buffer) ?? (ids.set(buffer, idsGiven), idsGiven++)).join();
    this.#group = this.#groups.get(key);
    if (this.#group) return this.#group;

    const { commands, ledger } = this.runtime;
    const entries = this.module.bindings.map((kind, binding): GPUBindGroupEntry => {
      if (kind === "numbers")
        return { binding, resource: { buffer: commands.numbers, size: this.module.numberBytes } };
      return {
        binding,
        resource: kind === "guard" ? { buffer: ledger.status, size: 16 } : { buffer: buffers[binding] },
      };
    });
    if (this.#groups.size === MOST_GROUPS) this.#groups.clear();
    this.#group = commands.device.createBindGroup({ layout: this.pipeline.layout, entries });
    this.#groups.set(key, this.#group);
    return this.#group;
  }

  #tooLong(): BackendError {
    const node = this.launch.nodes.at(0);
    const { adapter } = this.runtime.connection;
    return new BackendError(
      `${node?.site?.callee ?? node?.op}: this axis is too long for the loops of ${adapter}.`,
      {
        site: node?.site ?? null,
        fix: "Work on it in pieces, or use a hardware GPU or the cpu backend.",
      },
    );
  }
}
