// A family is one loop program that holds the eager routines of one kind and dtype, so that a compiler starts
// once for them all. Everything about shapes reaches it at run time, in a table of int32.
import type { DType, TensorType } from "@weft/core";
import { Code } from "../loops/code.ts";
import { add, asIndex, binary, cast, div, load, mul, type Operand } from "../loops/expressions.ts";
import { Kernels } from "../loops/kernels.ts";
import type { Address, Buffer, Expression, Program, Variable } from "../loops/program.ts";
import type { Target } from "../target.ts";

/** Eager kernels that compile together. Its object is its identity, and `familyProgram` gives its program. */
export interface EagerFamily {
  readonly name: string;
}

export interface Family extends EagerFamily {
  write(writer: FamilyWriter): void;
}

/** What plans an eager op needs of its backend. */
export interface Device<Tensor extends TensorType> {
  readonly target: Target;
  allocate(type: TensorType): Tensor;
  /** Runs a family. It reads up to three operands, and writes the result and perhaps a spare tensor. */
  run(
    family: EagerFamily,
    table: readonly number[],
    operands: readonly Tensor[],
    result: Tensor,
    spare?: Tensor,
  ): void;
  /** Frees a tensor that no one else has seen. */
  release(tensor: Tensor): void;
}

/** Roughly how many elements of cheap work are worth a task of their own, and a second thread. */
export const TASK_WORK = 2 ** 14;
export const THREAD_WORK = 2 ** 16;

/** The table, and three operands. */
const INPUT_COUNT = 4;
const TABLE: Buffer = { name: "table", dtype: "int32", storage: { kind: "input", position: 0 } };

/** A function that makes each dtype's family once. */
export function perDType(
  name: string,
  write: (writer: FamilyWriter, dtype: DType) => void,
): (dtype: DType) => Family {
  const families: Partial<Record<DType, Family>> = {};
  return (dtype) =>
    (families[dtype] ??= { name: `${name} ${dtype}`, write: (writer) => write(writer, dtype) });
}

/** How many of `units` equal pieces of work go into one task. */
export function unitsPerTask(units: number, work: number): number {
  return work < THREAD_WORK ? units : Math.ceil((units * TASK_WORK) / work);
}

export function at(buffer: Buffer, index: Operand): Address {
  return { buffer, index: asIndex(index) };
}

export function ceilDiv(a: Operand, b: Operand): Expression {
  return div(add(a, binary("sub", b, 1)), b);
}

/** A number of the table. */
export function entry(position: Operand): Expression {
  return cast(load(at(TABLE, position)), "index");
}

/** Declares a variable for each of the table's numbers from `first` on. */
export function entries<Name extends string>(
  code: Code,
  first: number,
  names: readonly Name[],
): Record<Name, Expression> {
  const pairs = names.map((name, offset) => [name, code.let(name, entry(first + offset))]);
  return Object.fromEntries(pairs) as Record<Name, Expression>;
}

/** Takes an index apart into one for each size, the last changing fastest, with what is left over first. */
export function unflatten(code: Code, index: Expression, sizes: readonly Expression[]): Expression[] {
  const parts: Expression[] = [];
  let rest = index;
  for (const size of sizes.toReversed()) {
    parts.unshift(code.let("part", binary("rem", rest, size)));
    rest = code.let("rest", div(rest, size));
  }
  return [rest, ...parts];
}

export class FamilyWriter {
  readonly target: Target;
  readonly main = new Code();
  readonly #kernels = new Kernels();
  readonly #buffers = new Map<string, Buffer>();
  #scratchBytes = 0;

  constructor(target: Target) {
    this.target = target;
  }

  operand(position: number, dtype: DType): Buffer {
    return this.#tensor("abc"[position], dtype, { kind: "input", position: position + 1 });
  }

  result(dtype: DType): Buffer {
    return this.#tensor("result", dtype, { kind: "output", position: 0 });
  }

  spare(dtype: DType): Buffer {
    return this.#tensor("spare", dtype, { kind: "output", position: 1 });
  }

  scratch(name: string, dtype: DType, length: number): Buffer {
    const buffer: Buffer = { name, dtype, storage: { kind: "scratch", offset: this.#scratchBytes } };
    this.#scratchBytes += Math.ceil((length * (dtype === "float64" ? 8 : 4)) / 64) * 64;
    return buffer;
  }

  /** Writes what happens if the table starts with this number. */
  routine(code: Code, number: number, write: () => void): void {
    code.if(binary("eq", entry(0), number), write);
  }

  /** Puts code into a function of its own, which a compiler gets through faster than one long one. */
  call(code: Code, name: string, write: (code: Code) => void): void {
    code.add({ kind: "call", ...this.#kernels.procedure(name, write) });
  }

  /** Shares units of work out over the threads, `share` of them to a task. */
  launch(
    name: string,
    units: Expression,
    share: Expression,
    write: (code: Code, unit: Variable) => void,
  ): void {
    const invocation = this.#kernels.task(name, (code, task) => {
      const first = code.let("first", mul(task, share));
      code.for("unit", first, binary("min", add(first, share), units), 1, (unit) => write(code, unit));
    });
    this.main.add({ kind: "launch", tasks: ceilDiv(units, share), nodes: [], ...invocation });
  }

  /** Its tensors' types only hold their places: the table says what they are. */
  finish(name: string): Program {
    const placeholders = (length: number): TensorType[] =>
      Array.from({ length }, () => ({ dtype: "uint8", shape: [0] }));
    return {
      name: `eager ${name}`,
      inputs: placeholders(INPUT_COUNT),
      outputs: placeholders(2),
      donations: [],
      arenaBytes: 0,
      scratchBytes: this.#scratchBytes,
      kernels: this.#kernels.all,
      main: [...this.main.statements],
    };
  }

  #tensor(name: string, dtype: DType, storage: Buffer["storage"]): Buffer {
    const buffer = this.#buffers.get(name + dtype) ?? { name, dtype, storage };
    this.#buffers.set(name + dtype, buffer);
    return buffer;
  }
}
