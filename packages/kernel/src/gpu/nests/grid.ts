// Launches a grid of workgroups. Work that is too small for one is written into the main body instead, as a
// grid of single invocations in a loop, so that a loop over a few numbers needs no launch at all.
import type { DType, Node } from "@weft/core";
import { Position } from "../../indexing/position.ts";
import { Code } from "../../loops/code.ts";
import { add, asIndex, binary, div, literal, mul, type Operand } from "../../loops/expressions.ts";
import type { Buffer, Statement } from "../../loops/program.ts";
import type { Memory } from "../../memory/memory.ts";
import { count, known } from "../../nests/counting.ts";
import { indexOf } from "../../nests/evaluator.ts";
import type { Term } from "../../terms/term.ts";
import { usesOf } from "../host/uses.ts";
import { BARRIER, callOf, GROUP, LANE, type Shader, type SharedBuffer } from "../program.ts";
import { type GpuTarget, powerAbove } from "../target.ts";

/** A shader whose variables have not been given their places yet. */
export type Draft = Pick<Shader, "name" | "buffers" | "scalars" | "body" | "lanes">;

export interface Workgroup {
  readonly code: Code;
  readonly number: Position;
  readonly lane: Position;
  readonly lanes: number;
}

export class Grid {
  constructor(
    readonly main: Code,
    readonly memory: Memory,
    readonly target: GpuTarget,
    readonly name: string,
    readonly nodes: readonly Node[],
    readonly isInline: boolean,
  ) {}

  /** `size` for each row, if there is a length. It is a variable of the main body, and so the same for all. */
  countOf(size: number, length: Term | undefined): Operand {
    return length ? this.main.let("count", mul(indexOf(this.main, this.memory, length), size)) : size;
  }

  shared(name: string, dtype: DType, size: number): Buffer {
    if (this.isInline) return this.memory.temporary(dtype, { size }).buffer;
    const buffer: SharedBuffer = { name, dtype, size, storage: { kind: "scratch", offset: 0 } };
    return buffer;
  }

  /** Inline, a workgroup has one invocation. */
  launch(groups: Operand, lanes: number, write: (workgroup: Workgroup) => void): void {
    const { main, name, nodes } = this;
    if (this.isInline)
      return count(main, "i", 0, groups, (number) =>
        write({ code: main, number, lane: Position.at(0), lanes: 1 }),
      );
    const total = known(groups);
    const number = Position.of(GROUP, total === undefined ? undefined : total - 1);
    const body = Code.of((code) => write({ code, number, lane: Position.of(LANE, lanes - 1), lanes }));
    if (total !== 0) main.add(launchOf(name, lanes, groups, body, nodes));
  }

  /** One invocation for each of a number of items. */
  each(items: Operand, write: (code: Code, item: Position) => void): void {
    const lanes = this.isInline ? 1 : Math.min(this.target.invocations, powerAbove(known(items) ?? Infinity));
    this.launch(roundsOf(items, lanes), lanes, ({ code, number, lane }) => {
      const item = number.times(lanes).plus(lane);
      below(code, item, items, lanes, () => write(code, item));
    });
  }
}

export function launchOf(
  name: string,
  lanes: number,
  groups: Operand,
  body: readonly Statement[],
  nodes: readonly Node[] = [],
): Statement {
  const uses = usesOf(body);
  const buffers = [...uses.buffers].filter(({ storage }) => storage.kind !== "scratch");
  const scalars = [...uses.free].filter((it) => it !== GROUP && it !== LANE);
  const kernel: Draft = { name, lanes, buffers, scalars, body };
  const addresses = buffers.map((buffer) => ({ buffer, index: literal(0) }));
  return { kind: "launch", kernel, buffers: addresses, scalars, tasks: asIndex(groups), nodes };
}

export function roundsOf(items: Operand, each: number): Operand {
  return div(add(items, each - 1), each);
}

export function barrier({ code, lanes }: Workgroup): void {
  if (lanes > 1) code.add(callOf(BARRIER));
}

/** Writes the body for a position below a bound. Positions come `step` at a time, so a multiple needs no test. */
export function below(code: Code, position: Position, bound: Operand, step: number, write: () => void): void {
  if (step === 1 || (known(bound) ?? NaN) % step === 0) write();
  else code.if(binary("lt", position.spell(), bound), write);
}

/** Lets `members` invocations take turns over some items, of which this one starts at `member`. */
export function inTurns(
  code: Code,
  member: Position,
  members: number,
  items: Operand,
  write: (item: Position) => void,
): void {
  const total = known(items);
  if (members === 1 || (total !== undefined && (total <= members || total % members === 0))) {
    count(code, "turn", 0, roundsOf(items, members), (turn) => {
      const item = turn.times(members).plus(member);
      below(code, item, items, members, () => write(item));
    });
  } else {
    const last = total === undefined ? undefined : total - 1;
    code.for("i", member.spell(), items, members, (item) => write(Position.of(item, last)));
  }
}

/** The elements of the vector with this number. */
export function vectorAt(number: Position, vector: number): Position {
  return number.times(vector).plus(Position.lanes(vector));
}
