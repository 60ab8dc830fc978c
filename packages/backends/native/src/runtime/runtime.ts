// The JavaScript side of the C runtime: what all the programs of one backend share.
import { createRequire } from "node:module";
import { BackendError, type Logger, messageOf, OutOfMemoryError } from "@weft/core";
import { DiskCache } from "@weft/core/internal/node";
import type { Target } from "@weft/kernel";
import { cacheBytes, threadCount } from "@weft/kernel/internal/host";
import type * as Koffi from "koffi";
import { FRAME } from "../c/interface.ts";
import { type Compiler, findCompiler } from "../toolchain/compiler.ts";
import { Libraries } from "../toolchain/libraries.ts";
import { Interrupts } from "./interrupts.ts";
import { type Block, Memory } from "./memory.ts";
import { RUNTIME, RUNTIME_HEADER } from "./source.ts";

/** Hears a running program's messages. It never throws, and says whether the program goes on. */
export interface Listener {
  hear(message: number, numbers: number): boolean;
}

/** A run's arena, with the calling thread's scratch memory after it. */
export interface Arena extends Block {
  readonly bytes: number;
}

let loaded: { readonly koffi: typeof Koffi; readonly callback: number } | undefined;
/** The runs of this thread that can call back, innermost last. */
const listeners: Listener[] = [];

export class Runtime {
  readonly compiler: Compiler;
  readonly target: Target;
  readonly cache: DiskCache;
  readonly libraries: Libraries;
  readonly memory: Memory;
  readonly logger: Logger;
  readonly interrupts: Interrupts;
  readonly copy: (to: number, from: number, bytes: number) => void;
  readonly #call: (frame: number) => void;
  readonly #callback: number;
  #frame = new Float64Array(0);
  #frameAddress = 0;
  /** Kept for the next run. A run takes it away, since an effect may start another. */
  #arena: Arena | undefined;

  constructor(logger: Logger) {
    if (process.platform === "win32") {
      throw new BackendError("It runs on Linux and macOS.", { fix: "On Windows, use WSL.", site: null });
    }
    const threads = threadCount();
    const cache = new DiskCache("native", (cause) =>
      logger.warnOnce(
        "native cache",
        `Compiled code cannot be cached, so each process compiles it again: ${messageOf(cause)}\n` +
          "Set WEFT_CACHE_DIR to a folder of your own that can be written.",
      ),
    );
    this.compiler = findCompiler(cache);
    const { koffi, callback } = (loaded ??= loadKoffi());
    this.logger = logger;
    this.cache = cache;
    this.target = {
      vectorBytes: this.compiler.dialect.vectorBytes,
      vectorRegisters: this.compiler.vectorRegisters,
      l1Bytes: cacheBytes(1) ?? 32 * 1024,
      l2Bytes: cacheBytes(2) ?? 512 * 1024,
      threads,
      interruptible: true,
      prefetches: true,
    };
    this.libraries = new Libraries(this.compiler, cache, threads, (path) => koffi.load(path));
    const source = { header: RUNTIME_HEADER, declarations: "", functions: [RUNTIME] };
    const library = this.libraries.load("Weft's runtime", source);
    library.func("void weft_start()")();
    this.#call = library.func("void weft_run(double)");
    this.copy = library.func("void weft_copy(double, double, double)");
    this.memory = new Memory({
      addressOf: (view) => Number(koffi.address(view)),
      adviseHugePages: library.func("void weft_advise(double, double, int)"),
    });
    this.interrupts = new Interrupts(library);
    this.#callback = callback;
  }

  /** Whether this is an effect's code, in the middle of a run. */
  get isRunning(): boolean {
    return listeners.length > 0;
  }

  /** The frame for the next run, with room for this many tensors. */
  frame(tensors: number): Float64Array {
    if (this.#frame.length < FRAME.tensors + tensors) {
      const length = FRAME.tensors + 2 * tensors + 64;
      const { memory, offset, address } = this.memory.block(8 * length);
      this.#frame = new Float64Array(memory as ArrayBuffer, offset, length);
      this.#frame[FRAME.threads] = this.target.threads;
      this.#frame[FRAME.listener] = this.#callback;
      this.#frameAddress = address;
    }
    return this.#frame;
  }

  /** Runs the program that the frame describes. */
  run(arenaBytes: number, listener: Listener | undefined): void {
    if (!listener) {
      this.#frame[FRAME.memory] = this.#arenaOf(arenaBytes).address;
      this.#call(this.#frameAddress);
      return;
    }
    const arena = this.#arenaOf(arenaBytes);
    this.#frame[FRAME.memory] = arena.address;
    this.#arena = undefined;
    listeners.push(listener);
    try {
      this.#call(this.#frameAddress);
    } finally {
      listeners.pop();
      this.#arena = arena;
    }
  }

  /** Lets go of the arena if a program that is now gone was what made it so large. */
  forgetArena(bytes: number): void {
    if (this.#arena?.bytes === bytes) this.#arena = undefined;
  }

  #arenaOf(bytes: number): Arena {
    if (this.#arena && this.#arena.bytes >= bytes) return this.#arena;
    this.#arena = undefined;
    try {
      return (this.#arena = { ...this.memory.workspace(bytes), bytes });
    } catch (cause) {
      throw new OutOfMemoryError(`There is no room for the ${bytes} bytes that this function works in.`, {
        fix: "Use a smaller batch or model.",
        cause,
      });
    }
  }
}

function loadKoffi(): NonNullable<typeof loaded> {
  try {
    const koffi = createRequire(import.meta.url)("koffi") as typeof Koffi;
    const hear = (message: number, numbers: number | bigint): number =>
      Number(listeners[listeners.length - 1].hear(message, Number(numbers)));
    const callback = koffi.register(hear, koffi.pointer(koffi.proto("int", ["int", "uintptr_t"])));
    return { koffi, callback: Number(callback) };
  } catch (cause) {
    throw new BackendError(`The koffi package cannot be loaded: ${messageOf(cause)}`, {
      fix: "Install the dependencies again on this computer, optional ones included.",
      site: null,
      cause,
    });
  }
}
