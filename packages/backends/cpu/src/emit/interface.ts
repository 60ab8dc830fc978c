// What generated modules, their host and its workers agree on: the bottom of the memory, and the imports.
import { type Import, locals, type ValueType } from "../wasm/syntax.ts";

/** The launch that is under way. Each field is an int32, and each group has cache lines of its own. */
export const JOB = { kernel: 128, scratch: 132, threads: 136, pages: 140 } as const;
export const PROGRESS = { unfinished: 256, isAwaited: 260, isBroken: 264 } as const;

/** Where each thread's share of the launch is. */
export const SHARES = 512;
export const SHARE_BYTES = 128;

/** The arguments of a launch or the numbers of a message, in 8 bytes each. They are read before the next. */
export const PARCEL = 2 ** 16;

/**
 * No buffer starts below this. So an address can be split into a sum and an offset up to this large, and the
 * sum is never negative: the engine adds the two without wrapping around.
 */
export const FIRST_FREE = 2 ** 20;

/** What the engine and the page allow. */
export interface Features {
  /** Relaxed SIMD, with a multiply-add that rounds once. */
  readonly hasFma: boolean;
  readonly threads: number;
  /** Whether the thread that calls a program may sleep. A page's main thread may not. */
  readonly mayWait: boolean;
}

function fromHost(name: string, type: ValueType, params: string, result?: ValueType): Import {
  return { from: "host", name, params: params ? locals(type, params) : [], result };
}

export const HOST = {
  /** Acts on a message, whose numbers are in the parcel. If that throws, the run ends. */
  tell: fromHost("tell", "i32", "message"),
  /** Grows a heap buffer for the `reserve` whose numbers are in the parcel, and leaves its start and size there. */
  grow: fromHost("grow", "i32", "message heap"),
  /** Asks whether a loop may go on, and gives the iterations until it asks again. If not, it throws. */
  poll: fromHost("poll", "i32", "message", "i32"),
  /** Sends the module to the workers if need be, and gives the number that they know it by. */
  share: fromHost("share", "i32", "", "i32"),
  /** Called before a profiled launch with -1, and after it with 1. */
  time: fromHost("time", "i32", "launch sign"),
  /** JavaScript's `%`. */
  rem: fromHost("rem", "f64", "a b", "f64"),
};

const library = new Map<string, Import>();

/** A function of JavaScript's `Math`. */
export function fromMath(name: string, arity: number): Import {
  const params = locals("f64", arity === 1 ? "a" : "a b");
  const imported = library.get(name) ?? { from: "Math", name, params, result: "f64" };
  library.set(name, imported);
  return imported;
}
