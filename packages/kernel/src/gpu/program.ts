// A loop program for a GPU. Its main body runs on the host, and holds only what the host must do: launch
// shaders, count loops, and follow the branches that have launches in them. All else is in shaders.
import type { Fault, NodeOf, TensorType, TypedArray } from "@weft/core";
import { variable } from "../loops/expressions.ts";
import type { Buffer, Culprit, Expression, Kernel, Program, Statement, Variable } from "../loops/program.ts";

/** In a shader: the number of its workgroup, and that of the invocation within it. */
export const GROUP = variable("group");
export const LANE = variable("lane");

/** A variable of the host that tells this run's records from those of others. */
export const RUN = variable("run", { element: "int32", lanes: 1 });

const intrinsic = (name: string): Kernel => ({ name, buffers: [], scalars: [], body: [] });

/** Called in a shader: waits for the whole workgroup, and for its writes to scratch buffers. */
export const BARRIER = intrinsic("barrier");
/** Called in a shader: ends the invocation. */
export const STOP = intrinsic("stop");
/** Called by the host: makes sure that it knows the `cells` among the call's scalars, and that nothing has failed. */
export const FETCH = intrinsic("fetch");

/**
 * The int32 words through which shaders report to the host, one buffer for the whole device. The first is not
 * 0 once a run has failed, and the second counts the words of the records that follow the header. A record
 * is RUN, a position in `reports`, and the bits of each of its values.
 */
export const STATUS: Buffer = { name: "status", dtype: "int32", storage: { kind: "parameter" } };
export const STATUS_LAYOUT = {
  halted: 0,
  used: 1,
  header: 4,
  /** The room for prints. The record of a failure, of which there is one at most, comes on top. */
  printWords: 2 ** 14,
  longestRecord: 256,
} as const;

/** A program's scalars and smallest tensors, in one buffer. An `arena` buffer lies here, at its offset. */
export const STATE: Buffer = { name: "state", dtype: "uint32", storage: { kind: "parameter" } };

export type Report =
  | { readonly kind: "fault"; readonly node: Culprit; readonly fault: Fault }
  | { readonly kind: "effect"; readonly node: NodeOf<"print" | "fail"> };

/** Memory that a workgroup has to itself. */
export interface SharedBuffer extends Buffer {
  readonly size: number;
}

/**
 * What a `launch` runs, on `tasks` workgroups. Its `buffers` are the program's own, and no two overlap. Its
 * `scalars` are integers and bools of the host. Of the transcendentals, it may have `sin`, `cos` and `pow`.
 */
export interface Shader extends Kernel {
  /** The invocations in a workgroup. */
  readonly lanes: number;
  /** Those of its buffers that it stores to. */
  readonly written: ReadonlySet<Buffer>;
  /** Whether it must do nothing once a run has failed. */
  readonly isGuarded: boolean;
  /** The most words that its prints add to STATUS. */
  readonly printWords: number;
  /** The variables among `cells` that it may change. */
  readonly spoils: readonly Variable[];
  /** The most loop iterations in one invocation, from the host's variables. */
  readonly iterations: Expression;
}

export type Resource =
  /** A donated input is always its output: the caller that keeps it must copy it there first. */
  | { readonly kind: "input" | "output"; readonly position: number }
  | { readonly kind: "constant"; readonly data: TypedArray }
  /** Undefined when a run starts. Buffers that are never needed at once have the same number. */
  | { readonly kind: "temporary"; readonly number: number }
  | { readonly kind: "heap" | "state" | "status" };

export interface GpuProgram extends Pick<Program, "name" | "inputs" | "outputs" | "donations"> {
  readonly main: readonly Statement[];
  readonly shaders: readonly Shader[];
  /** What each buffer of a shader or of `main` stands for. `main` may also name `arena` buffers. */
  readonly resources: ReadonlyMap<Buffer, Resource>;
  /** The size of each temporary, in words. */
  readonly temporaries: readonly number[];
  /** What STATE holds before the first run. */
  readonly state: Uint32Array;
  /** Where in STATE the variables are that `main` reads but shaders compute. */
  readonly cells: ReadonlyMap<Variable, number>;
  readonly reports: readonly Report[];
}

/** The types of the values in a report's record. */
export function reportedTypes(report: Report): readonly TensorType[] {
  const number: TensorType = { dtype: "int32", shape: [] };
  return report.kind === "fault" ? [number, number] : report.node.inputs.map(({ type }) => type);
}

export function callOf(kernel: Kernel, scalars: readonly Expression[] = []): Statement {
  return { kind: "call", kernel, buffers: [], scalars };
}
