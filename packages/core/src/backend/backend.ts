// What a backend is. Weft's own use exactly this interface, and these comments are its manual.
import type { DType } from "../dtype.ts";
import type { Graph, Node } from "../graph/graph.ts";
import type { OpName, PureOperation } from "../graph/operation.ts";
import type { HostArray, TensorType } from "../shape.ts";

/**
 * The version of this contract: these interfaces, and the primitives that a graph may hold. It goes up whenever a
 * backend that was right before could be wrong after. A later Weft still serves a backend of every earlier version,
 * and takes it to lack the primitives that have come since.
 */
export const BACKEND_CONTRACT = 1;

/**
 * A tensor's storage, with whatever else its backend needs. It is freed when it is garbage collected.
 * On an asynchronous device, a run-time leading dimension may stay DYNAMIC until the buffer is read.
 */
export type DeviceBuffer = TensorType;

/**
 * What a backend can do without. It is never given a primitive that it lacks, on any dtype or on one
 * (`"erf on float64"`), nor a dynamic value if it lacks `"run-time lengths"`: the user gets an error instead.
 * The last three are corners of float arithmetic where its results may be otherwise than JavaScript's.
 */
export type Feature =
  OpName | `${OpName} on ${DType}` | "run-time lengths" | "signed zeros" | "subnormals" | "NaN and infinity";

/** How far a float result may be from the true one: the sum of both. */
export interface Accuracy {
  /** Units in the last place. */
  readonly ulps?: number;
  readonly absolute?: number;
}

/** What a backend can do. It is never given anything else. */
export interface Capabilities {
  readonly dtypes: readonly DType[];
  /**
   * Whether `read` returns its array at once. If not, `run` and `apply` return pending buffers, and their
   * logs and errors arrive, in order, at the next read.
   */
  readonly synchronous: boolean;
  readonly lacks?: readonly Feature[];
  /** For primitives that are coarser than usual: correctly rounded arithmetic, and transcendentals within 8 ulps. */
  readonly accuracy?: Readonly<Partial<Record<OpName, Accuracy>>>;
}

/** Lets a result take over the storage of a param of the same static type. Both are positions in the graph. */
export interface Donation {
  readonly param: number;
  readonly result: number;
}

/** How a graph is to be compiled. */
export interface CompileOptions {
  /** Storage that a run may be allowed to reuse. No param or result is named twice. A backend may ignore it. */
  readonly donations?: readonly Donation[];
  /** Compile without blocking the event loop, and settle the executable's `ready` when done. */
  readonly background?: boolean;
  /** Time each kernel, for the executable's `timings`. */
  readonly profile?: boolean;
  /** A hint that the other cores have work of their own, so that a run is best kept to the calling thread. */
  readonly serial?: boolean;
}

/** The time that one kernel of an executable has taken. */
export interface KernelTiming {
  readonly name: string;
  /** The nodes that were fused into it. The first is the costliest. */
  readonly nodes: readonly Node[];
  readonly calls: number;
  readonly milliseconds: number;
}

/** A compiled graph. */
export interface Executable<Buffer extends DeviceBuffer = DeviceBuffer> {
  /**
   * Runs the graph, and calls `performEffect` for each effect that it meets. No result shares its storage
   * with another, nor with an input that was not donated.
   *
   * `donated[i]` says that the caller gives up the input of `donations[i]`, which is then no other input of
   * this run. A run that throws leaves every input as it was.
   */
  run(inputs: readonly Buffer[], donated?: readonly boolean[]): Buffer[];
  /** Where there is one, wait for it before the first run. */
  readonly ready?: Promise<void>;
  /** Totals over the runs so far, if compiled with `profile`. */
  timings?(): KernelTiming[];
}

/** Holds tensors and runs graphs. Register a class of this interface with `@backend`. */
export interface Backend<Buffer extends DeviceBuffer = DeviceBuffer> {
  /** `@backend` sets it. */
  readonly name?: string;
  /** Read after `start`. */
  readonly capabilities: Capabilities;
  /** Loads what the backend needs, or throws an error that says why it cannot run here. */
  start(): void | Promise<void>;
  /** The array is the backend's from now on: it need not copy it. */
  upload(array: HostArray): Buffer;
  /** The result may be a view of the buffer: a caller that keeps it or changes it copies it first. */
  read(buffer: Buffer): HostArray | Promise<HostArray>;
  /** The graph is verified, simplified and free of markers. */
  compile(graph: Graph, options?: CompileOptions): Executable<Buffer>;
  /**
   * Runs one eager primitive into new storage, with no compile for a new shape. `type` is its result's, and
   * everything is static: the caller turns `constant`, `length`, `resize` and run-time sizes into other ops.
   * Without this method, each is compiled as a graph of one node.
   */
  apply?(operation: PureOperation, inputs: readonly Buffer[], type: TensorType): Buffer;
  /** Frees a buffer or an executable now, instead of at garbage collection. It is not used again. */
  dispose(resource: Buffer | Executable<Buffer>): void;
}

/** A backend that has started, under the name that it was registered with. */
export type StartedBackend = Backend & { readonly name: string };
