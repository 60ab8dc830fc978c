// A loop program as a module: a function for each kernel, the main body, and the pool's code.
import type { TypedArray } from "@weft/core";
import type { Expression, Kernel, Program } from "@weft/kernel";
import { aligned, type Launch, type Message } from "@weft/kernel/internal/host";
import { type Definition, int, type Module, set, type Wasm } from "../wasm/syntax.ts";
import { BodyWriter } from "./body.ts";
import { type Features, PARCEL } from "./interface.ts";
import { type Launcher, MainWriter } from "./main.ts";
import { type Pool, writePool } from "./pool.ts";

export interface EmittedProgram {
  /** It exports `main(frame, arena, scratch)`, and `work` if it has any for other threads. */
  readonly module: Module;
  /** The arrays whose addresses end the frame. */
  readonly constants: readonly TypedArray[];
  readonly messages: readonly Message[];
  readonly launches: readonly Launch[];
  /** For all its threads, one after another. */
  readonly scratchBytes: number;
}

export function emit(program: Program, features: Features, { profile = false } = {}): EmittedProgram {
  const scratchBytes = aligned(program.scratchBytes);
  const functions = new Functions(features, scratchBytes);
  const writer = new MainWriter(functions, program, profile);
  const main = writer.write();
  const { pool, table } = functions;
  return {
    module: { exports: pool?.work ? [main, pool.work] : [main], table, isShared: features.threads > 1 },
    constants: writer.constants,
    messages: writer.messages,
    launches: writer.launches,
    scratchBytes: scratchBytes * (pool ? features.threads : 1),
  };
}

/** Writes each function at its first use. */
class Functions implements Launcher {
  readonly hasFma: boolean;
  readonly table: Definition[] = [];
  pool: Pool | undefined;
  readonly #features: Features;
  readonly #scratchBytes: number;
  readonly #procedures = new Map<Kernel, Definition>();
  readonly #positions = new Map<Kernel, number>();

  constructor(features: Features, scratchBytes: number) {
    this.hasFma = features.hasFma;
    this.#features = features;
    this.#scratchBytes = scratchBytes;
  }

  procedure(kernel: Kernel): Definition {
    let definition = this.#procedures.get(kernel);
    if (!definition) {
      const writer = new BodyWriter(this);
      const params = [writer.scratch, ...writer.parameters(kernel)];
      definition = { name: nameOf(kernel), params, body: writer.body(kernel.body) };
      this.#procedures.set(kernel, definition);
    }
    return definition;
  }

  launch(kernel: Kernel, tasks: Expression, count: Wasm, scratch: Wasm): Wasm {
    const position = this.#positions.get(kernel) ?? this.table.push(this.#task(kernel)) - 1;
    this.#positions.set(kernel, position);
    const task = this.table[position];
    if (tasks.kind === "literal" && tasks.value === 1) return ["call", task, scratch, int(0)];
    this.pool ??= writePool(task, this.#features, this.#scratchBytes);
    return ["call", this.pool.launch, int(position), count, scratch];
  }

  /** A kernel as a function of the thread's scratch memory and a task's number. The rest is in the parcel. */
  #task(kernel: Kernel): Definition {
    const writer = new BodyWriter(this);
    const given = writer.parameters(kernel);
    const [task] = given.splice(kernel.buffers.length, 1);
    const unpacked = given.map((local, at) => set(local, [`${local.type}.load`, PARCEL + 8 * at, int(0)]));
    return {
      name: nameOf(kernel),
      params: [writer.scratch, task],
      body: [...unpacked, ...writer.body(kernel.body)],
    };
  }
}

function nameOf({ name }: Kernel): string {
  return name.replace(/\W/g, "_");
}
