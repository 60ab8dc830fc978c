// The WebAssembly engine that this code runs in, and what it can do.
import { BackendError, builtinModule } from "@weft/core/internal";
import { threadCount } from "@weft/kernel/internal/host";
import type { Features } from "../emit/interface.ts";
import { constant, lane } from "../emit/values.ts";
import { encode, MAX_PAGES } from "../wasm/binary.ts";
import type { Wasm } from "../wasm/syntax.ts";

export const PAGE_BYTES = 2 ** 16;
/** A worker is a whole JavaScript engine, with some megabytes of its own. */
const MOST_THREADS_UNASKED = 16;
const FLOATS = { element: "float32", lanes: 4 } as const;

export interface LinearMemory {
  readonly buffer: ArrayBufferLike;
  grow(pages: number): number;
}

export type CompiledModule = object;
export type Exports = Readonly<Record<string, (...given: number[]) => number>>;

/** TypeScript declares this only along with the DOM. */
interface Engine {
  Memory: new (limits: { initial: number; maximum: number; shared: boolean }) => LinearMemory;
  Module: new (bytes: Uint8Array) => CompiledModule;
  Instance: new (module: CompiledModule, imports: object) => { readonly exports: Exports };
  compile(bytes: Uint8Array): Promise<CompiledModule>;
  validate(bytes: Uint8Array): boolean;
}

function engine(): Engine {
  const { WebAssembly } = globalThis as unknown as { WebAssembly?: Engine };
  if (WebAssembly) return WebAssembly;
  throw new BackendError("WebAssembly is switched off here.", { site: null });
}

/** Node 20 has relaxed SIMD behind a flag of V8's, which a module reads as its compile begins. */
let needsFlag = false;

function withRelaxedSimd<Result>(action: () => Result): Result {
  const v8 = needsFlag ? builtinModule?.("node:v8") : undefined;
  v8?.setFlagsFromString("--experimental-wasm-relaxed-simd");
  try {
    return action();
  } finally {
    v8?.setFlagsFromString("--no-experimental-wasm-relaxed-simd");
  }
}

export function compile(bytes: Uint8Array): CompiledModule {
  return withRelaxedSimd(() => new (engine().Module)(bytes));
}

export function compileLater(bytes: Uint8Array): Promise<CompiledModule> {
  // A compile on another thread reads the flag again, after it has been cleared.
  return needsFlag ? Promise.resolve(bytes).then(compile) : engine().compile(bytes);
}

export function instantiate(module: CompiledModule, imports: object): Exports {
  return new (engine().Instance)(module, imports).exports;
}

/** A memory that can grow to this many bytes, or as near as the device allows. */
export function reserveMemory(mostBytes: number, shared: boolean): { linear: LinearMemory; limit: number } {
  const initial = 32;
  // The last page stays out, so that the end of a buffer is an address too.
  let maximum = Math.max(initial, Math.min(MAX_PAGES - 1, Math.floor(mostBytes / PAGE_BYTES)));
  for (; ; maximum >>= 1) {
    try {
      return { linear: new (engine().Memory)({ initial, maximum, shared }), limit: maximum * PAGE_BYTES };
    } catch (error) {
      if (!(error instanceof RangeError) || maximum < 2 * initial) throw error;
    }
  }
}

export function detectFeatures(): Features {
  if (evaluate(constant(FLOATS, 1)) !== 1) {
    throw new BackendError("This WebAssembly engine has no SIMD.", {
      fix: "Use a newer browser.",
      site: null,
    });
  }
  needsFlag ||= builtinModule !== undefined && process.versions.v8.startsWith("11.3.") && !fuses();
  const { crossOriginIsolated } = globalThis as { crossOriginIsolated?: boolean };
  const canShare = typeof SharedArrayBuffer === "function" && crossOriginIsolated !== false;
  return {
    hasFma: fuses(),
    threads: canShare ? threadCount(MOST_THREADS_UNASKED) : 1,
    mayWait: canShare && mayWait(),
  };
}

/** The first lane of a vector, if the engine knows its instructions. */
function evaluate(vector: Wasm): number | undefined {
  const probe = { name: "probe", params: [], result: "f32", body: [lane(FLOATS, vector, 0)] } as const;
  const bytes = encode({ exports: [probe], table: [], isShared: false });
  if (!withRelaxedSimd(() => engine().validate(bytes))) return undefined;
  return instantiate(compile(bytes), { host: { memory: reserveMemory(0, false).linear } }).probe();
}

function fuses(): boolean {
  // The square of this rounds to 1 + 2^-11, unless the sum is rounded along with it.
  const factor = constant(FLOATS, 1 + 2 ** -12);
  return evaluate(["f32x4.relaxed_madd", factor, factor, constant(FLOATS, -1)]) === 2 ** -11 + 2 ** -24;
}

function mayWait(): boolean {
  try {
    return Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 1, 0) === "not-equal";
  } catch {
    return false;
  }
}
