// Lets a loop over scalars pause. It becomes one loop over numbered blocks, which stops when its fuel is spent
// or a list is full. The host then empties the log, grows the lists, and launches it again.
import { Code } from "../../loops/code.ts";
import { add, binary, literal, mul, unary, variable } from "../../loops/expressions.ts";
import type { Expression, Statement, Variable } from "../../loops/program.ts";
import { isPrint } from "./reports.ts";
import { flattened, isLoop, iterationsOf } from "./uses.ts";

type Reserve = Extract<Statement, { kind: "reserve" }>;

/** A list that a loop grows. The host makes `room` for rows, and the shader says how many it has `wanted`. */
export interface Growth {
  readonly reserve: Reserve;
  readonly room: Variable;
  readonly wanted: Variable;
}

export interface Slices {
  /** To run once, before the first slice. */
  readonly setUp: readonly Statement[];
  /** One slice, of at most `fuel` passes. It declares none of the variables that outlive it. */
  slice(fuel: number): Statement[];
  /** The most loop iterations in one pass. */
  readonly iterations: number;
  /** True between slices, until the work is done. */
  readonly goesOn: Expression;
  readonly growths: readonly Growth[];
}

/** A loop with no more iterations than this stays as it is. */
const SHORT = 512;
const DONE = -1;

export function needsHost(statement: Statement, loopLimit: number): boolean {
  const all = flattened([statement]);
  return (
    iterationsOf([statement]) > loopLimit ||
    all.some((it) => it.kind === "reserve" || (isLoop(it) && flattened(it.body).some(isPrint)))
  );
}

export function sliced(whole: Statement): Slices {
  const [next, fuel] = [variable("next"), variable("fuel")];
  const blocks: Statement[][] = [[]];
  const growths: Growth[] = [];
  let open = blocks[0];
  const assign = (target: Variable, value: Expression): Statement => ({
    kind: "assign",
    variable: target,
    value,
  });
  const jump = (block: number): Statement => assign(next, literal(block));
  /** Blocks are numbered as they are begun, so that a jump ahead costs no pass. */
  const begin = (): number => blocks.push((open = [])) - 1;
  const fork = (from: Statement[], test: Expression, yes: number, no: number): void =>
    void from.push({ kind: "if", test, whenTrue: [jump(yes)], whenFalse: [jump(no)] });

  function loop(test: Expression, body: readonly Statement[]): void {
    const before = open;
    const first = begin();
    body.forEach(write);
    const last = open;
    const after = begin();
    for (const from of [before, last]) fork(from, test, first, after);
  }

  function write(statement: Statement): void {
    if (statement.kind === "let") open.push(assign(statement.variable, statement.value));
    else if (!needsHost(statement, SHORT)) open.push(statement);
    else if (statement.kind === "while") loop(statement.test, statement.body);
    else if (statement.kind === "for") {
      const { counter, from, to, step, body } = statement;
      open.push(assign(counter, from));
      loop(binary("lt", counter, to), [...body, assign(counter, add(counter, step))]);
    } else if (statement.kind === "if") {
      const before = open;
      const sides = [statement.whenTrue, statement.whenFalse].map((side) => {
        const first = begin();
        side.forEach(write);
        return { first, last: open };
      });
      const after = begin();
      fork(before, statement.test, sides[0].first, sides[1].first);
      for (const { last } of sides) last.push(jump(after));
    } else if (statement.kind === "reserve") {
      const [room, wanted] = [variable("room"), variable("wanted")];
      growths.push({ reserve: statement, room, wanted });
      open.push(jump(blocks.length));
      begin();
      const pause = [assign(wanted, statement.rows), assign(fuel, literal(0))];
      const isFull = binary("lt", room, statement.rows);
      open.push({ kind: "if", test: isFull, whenTrue: pause, whenFalse: [jump(blocks.length)] });
      begin();
    }
  }

  write(whole);
  open.push(jump(DONE));
  const goesOn = unary("not", binary("eq", next, DONE));
  return {
    goesOn,
    growths,
    iterations: 1 + iterationsOf(blocks.flat()),
    setUp: [next, ...growths.map(({ wanted }) => wanted)].map((it) => ({
      kind: "let",
      variable: it,
      value: literal(0),
    })),
    slice: (passes) =>
      Code.of((code) => {
        code.add({ kind: "let", variable: fuel, value: literal(passes) });
        code.while(binary("and", goesOn, binary("lt", 0, fuel)), () => {
          code.assign(fuel, add(fuel, -1));
          blocks.forEach((whenTrue, number) =>
            code.add({ kind: "if", test: binary("eq", next, number), whenTrue, whenFalse: [] }),
          );
        });
      }),
  };
}

/** The rows to make room for, which grow faster than the list so that it seldom pauses. */
export function roomFor({ room, wanted }: Growth): Expression {
  return binary("max", room, mul(wanted, 2));
}
