// What all the programs of one backend share: the memory, the workers and the room to work in.
import { countSetting, type Logger } from "@weft/core/internal";
import type { Target } from "@weft/kernel";
import { cacheBytes } from "@weft/kernel/internal/host";
import type { Features } from "../emit/interface.ts";
import { detectFeatures, reserveMemory } from "./engine.ts";
import { hearsSignals } from "./interrupts.ts";
import { type Held, Memory } from "./memory.ts";
import { Space } from "./space.ts";
import { Workers } from "./workers.ts";

const MOST_MEGABYTES = 4096;

/** A range of the linear memory that is no tensor's. */
export interface Range {
  readonly address: number;
  readonly bytes: number;
}

const collected = new FinalizationRegistry<Workers>((workers) => workers.stop());

export class Runtime {
  readonly features: Features;
  readonly target: Target;
  readonly memory: Memory;
  readonly workers: Workers;
  readonly logger: Logger;
  /** Kept for the next run. A run takes it away, since an effect may start another. */
  #workspace: Range | undefined;

  constructor(logger: Logger, features = detectFeatures()) {
    const { threads } = features;
    const megabytes = countSetting("WEFT_CPU_MEMORY_MB", MOST_MEGABYTES) ?? MOST_MEGABYTES;
    this.features = features;
    this.logger = logger;
    this.memory = new Memory(new Space(reserveMemory(megabytes * 2 ** 20, threads > 1)));
    this.workers = new Workers(this.memory.space.linear, threads - 1);
    this.target = {
      vectorBytes: 16,
      // x86 has 16, but an engine keeps one, and may load all the operands of a tile before it uses any.
      vectorRegisters: 12,
      l1Bytes: cacheBytes(1) ?? 32 * 1024,
      l2Bytes: cacheBytes(2) ?? 512 * 1024,
      threads,
      narrowIndices: true,
      interruptible: hearsSignals(),
    };
    collected.register(this, this.workers);
  }

  /** Holds a run's buffers in the linear memory, and gives it room to work in, until `leave`. */
  enter(buffers: Held, bytes: number): Range {
    try {
      return this.#tryEnter(buffers, bytes);
    } catch (error) {
      if (bytes > this.memory.space.limit) throw error;
      // There may be room once everything has left, and what is needed comes back without gaps.
      this.#dropWorkspace();
      this.memory.evict(Infinity);
      return this.#tryEnter(buffers, bytes);
    }
  }

  leave(workspace: Range): void {
    this.memory.letGo();
    this.#dropWorkspace();
    this.#workspace = workspace;
  }

  #tryEnter(buffers: Held, bytes: number): Range {
    try {
      this.memory.hold(buffers);
      const spare = (this.#workspace?.bytes ?? 0) - bytes;
      if (spare < 0 || spare > this.memory.space.limit / 8) this.#dropWorkspace();
      const workspace = this.#workspace ?? { address: this.memory.take(bytes), bytes };
      this.#workspace = undefined;
      return workspace;
    } catch (error) {
      this.memory.letGo();
      throw error;
    }
  }

  #dropWorkspace(): void {
    if (this.#workspace) this.memory.space.give(this.#workspace.address, this.#workspace.bytes);
    this.#workspace = undefined;
  }
}
