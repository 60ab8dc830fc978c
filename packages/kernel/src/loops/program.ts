// The loop program: what the lowering makes and an emitter spells out. It is a small structured language
// of typed scalars and vectors over flat buffers. Nothing is left for an emitter to decide.
import type {
  BinaryOp,
  CompareOp,
  DType,
  Fault,
  Node,
  NodeOf,
  Reducer,
  TensorType,
  TypedArray,
  UnaryOp,
} from "@weft/core";

/** An `index` counts elements. It is a signed integer that never overflows, and is never a vector. */
export type Element = DType | "index";

/** The type of an expression: an element, and how many lanes of it. A scalar has one. */
export interface Type {
  readonly element: Element;
  /** 1 for a scalar. Otherwise a power of two, and no more than a register has room for in float32. */
  readonly lanes: number;
}

/** Its object is its identity. The name is a hint for readers, of letters and digits, and need not be unique. */
export interface Variable {
  readonly kind: "variable";
  readonly type: Type;
  readonly name: string;
}

/** Where a buffer's elements are. */
export type Storage =
  | { readonly kind: "input"; readonly position: number }
  /** May be at the same address as an input: see `Program.donations`. */
  | { readonly kind: "output"; readonly position: number }
  | { readonly kind: "constant"; readonly data: TypedArray }
  /** At a byte offset in the memory that one run has to itself. */
  | { readonly kind: "arena"; readonly offset: number }
  /** At a byte offset in the memory that the running thread has to itself. Only kernels use it. */
  | { readonly kind: "scratch"; readonly offset: number }
  /** Empty when a run starts, grown by `reserve`, and freed when the run ends in any way. */
  | { readonly kind: "heap" }
  /** A kernel's parameter. Two may overlap. */
  | { readonly kind: "parameter" };

/** Its object is its identity. Arena and scratch memory starts undefined, and is aligned to 64 bytes. */
export interface Buffer {
  readonly name: string;
  readonly dtype: DType;
  readonly storage: Storage;
}

/** An element of a buffer. */
export interface Address {
  readonly buffer: Buffer;
  readonly index: Expression;
}

/**
 * Ops mean what the graph's primitives mean, lane by lane, and their operands have equal lanes. Each is
 * rounded on its own: only `fma` may fuse. Transcendentals (`exp`, `pow`...) appear only on float64 scalars,
 * for the platform's maths library; `expandMath` writes the others out.
 */
export type Expression =
  | Variable
  /** The same in every lane. A bool is 0 or 1. */
  | { readonly kind: "literal"; readonly type: Type; readonly value: number }
  /** Consecutive elements, at any alignment. */
  | ({ readonly kind: "load"; readonly type: Type } & Address)
  | { readonly kind: "unary"; readonly type: Type; readonly op: UnaryOp; readonly operand: Expression }
  /** On indices, `div` and `rem` get no negative operand and no divisor of 0. */
  | {
      readonly kind: "binary";
      readonly type: Type;
      readonly op: BinaryOp | CompareOp;
      readonly left: Expression;
      readonly right: Expression;
    }
  /** Both sides may be evaluated. */
  | {
      readonly kind: "select";
      readonly type: Type;
      readonly test: Expression;
      readonly whenTrue: Expression;
      readonly whenFalse: Expression;
    }
  /** `a * b + c` in float32, rounded once where the target has the instruction, in scalars and vectors alike. */
  | {
      readonly kind: "fma";
      readonly type: Type;
      readonly a: Expression;
      readonly b: Expression;
      readonly c: Expression;
    }
  /** An index is cast only from and to integers, and from bools. */
  | { readonly kind: "cast" | "bitcast"; readonly type: Type; readonly operand: Expression }
  /** A scalar in every lane. */
  | { readonly kind: "splat"; readonly type: Type; readonly operand: Expression }
  /** A scalar for each lane. */
  | { readonly kind: "vector"; readonly type: Type; readonly elements: readonly Expression[] }
  | { readonly kind: "lane"; readonly type: Type; readonly operand: Expression; readonly lane: number }
  /** Reduces the lanes to a scalar, in any fixed order. */
  | { readonly kind: "fold"; readonly type: Type; readonly reducer: Reducer; readonly operand: Expression };

/** A tensor in memory. `length` is its leading dimension, if its type leaves that to run time. */
export interface Handover extends Address {
  readonly length?: Expression;
}

/** One call of a kernel, with its arguments. */
export interface Invocation {
  readonly kernel: Kernel;
  readonly buffers: readonly Address[];
  readonly scalars: readonly Expression[];
}

/** A statement in a kernel. */
export type Statement =
  /** Declares a variable, for the rest of its block. */
  | { readonly kind: "let"; readonly variable: Variable; readonly value: Expression }
  | { readonly kind: "assign"; readonly variable: Variable; readonly value: Expression }
  | ({ readonly kind: "store"; readonly value: Expression } & Address)
  /** Only for a target that `prefetches`: this element is needed soon. It may lie past its buffer's end. */
  | ({ readonly kind: "prefetch" } & Address)
  /** Counts an index up while it is below `to`, which does not change meanwhile. */
  | {
      readonly kind: "for";
      readonly counter: Variable;
      readonly from: Expression;
      readonly to: Expression;
      readonly step: number;
      readonly body: readonly Statement[];
    }
  | { readonly kind: "while"; readonly test: Expression; readonly body: readonly Statement[] }
  | {
      readonly kind: "if";
      readonly test: Expression;
      readonly whenTrue: readonly Statement[];
      readonly whenFalse: readonly Statement[];
    }
  /** Copies `count` elements between ranges that are apart, or does nothing if they are the same range. */
  | { readonly kind: "copy"; readonly to: Address; readonly from: Address; readonly count: Expression }
  /** Runs a kernel once, on this thread. */
  | ({ readonly kind: "call" } & Invocation)
  | MainStatement;

/** What only a program's main body does. */
export type MainStatement =
  /**
   * Runs a kernel `tasks` times, on any threads, and waits for them all. The kernel's first scalar is the
   * task's number, and `scalars` are the rest. Neighbouring tasks use neighbouring memory, so a thread should
   * take the same run of them each time. `nodes` are those that it computes, the costliest first.
   */
  | ({ readonly kind: "launch"; readonly tasks: Expression; readonly nodes: readonly Node[] } & Invocation)
  /**
   * Makes room in a heap buffer for `rows * rowSize` elements, keeping what it holds, in amortised constant
   * time per element. Past MAX_ELEMENTS or out of memory, it is the node's "memory" fault.
   */
  | {
      readonly kind: "reserve";
      readonly buffer: Buffer;
      readonly rows: Expression;
      readonly rowSize: number;
      readonly node: Culprit;
    }
  /** Ends the run with `faultError`. */
  | {
      readonly kind: "fault";
      readonly node: Culprit;
      readonly fault: Fault;
      readonly a: Expression;
      readonly b: Expression;
    }
  /** Ends the run with `interruptedError` if Ctrl-C asks for that. Only for an `interruptible` target. */
  | { readonly kind: "poll"; readonly node: Culprit }
  /** Hands the node's inputs to `performEffect`, and ends the run if that throws. */
  | { readonly kind: "effect"; readonly node: NodeOf<"print" | "fail">; readonly values: readonly Handover[] }
  /** Hands over a result with a run-time length, which has no output buffer. */
  | { readonly kind: "result"; readonly position: number; readonly value: Handover };

/** As much of a node as an error names. */
export type Culprit = Pick<Node, "op" | "site">;

/** A procedure. It uses only its parameters and scratch buffers. */
export interface Kernel {
  /** Of letters, digits and underscores, and unique in its program. */
  readonly name: string;
  readonly buffers: readonly Buffer[];
  readonly scalars: readonly Variable[];
  readonly body: readonly Statement[];
}

/** A whole loop program, which leaves its emitter nothing to decide. */
export interface Program {
  readonly name: string;
  readonly inputs: readonly TensorType[];
  /** The caller provides a buffer for each static one, and the program writes all of it. */
  readonly outputs: readonly TensorType[];
  /** For each, the caller may pass the input's memory as the output's too. */
  readonly donations: readonly { readonly param: number; readonly result: number }[];
  readonly arenaBytes: number;
  readonly scratchBytes: number;
  /** Each comes after those that it calls. */
  readonly kernels: readonly Kernel[];
  readonly main: readonly Statement[];
}
