// Prints and failures as records that a shader leaves for the host, so that nobody waits for them.
import { isDynamic, sizeOf } from "@weft/core";
import { Code } from "../../loops/code.ts";
import { add, bitcast, cast, literal, load, type Operand, scalar } from "../../loops/expressions.ts";
import type { Address, Expression, Statement } from "../../loops/program.ts";
import { count } from "../../nests/counting.ts";
import { callOf, type Report, reportedTypes, RUN, STATUS, STATUS_LAYOUT, STOP } from "../program.ts";
import { flattened, withBlocks } from "./uses.ts";

type Reported = Extract<Statement, { kind: "fault" | "effect" }>;

const HEADING = 2;

/** The length of a statement's record, which is Infinity if that is known only at run time. */
export function recordWords(statement: Reported): number {
  const sizes = reportedTypes(statement).map(({ shape }) => (isDynamic(shape) ? Infinity : sizeOf(shape)));
  return sizes.reduce((sum, size) => sum + size, HEADING);
}

export function isPrint(statement: Statement): statement is Extract<Statement, { kind: "effect" }> {
  return statement.kind === "effect" && statement.node.op === "print";
}

/** What the statements add to the log if each print runs once. */
export function printWordsOf(statements: readonly Statement[]): number {
  return flattened(statements).reduce((sum, it) => sum + (isPrint(it) ? recordWords(it) : 0), 0);
}

/** The statements with the code of a record for each fault and effect, which is added to `reports`. */
export function recording(statements: readonly Statement[], reports: Report[]): Statement[] {
  return statements.flatMap((statement) => {
    if (statement.kind !== "fault" && statement.kind !== "effect")
      return withBlocks(statement, (block) => recording(block, reports));
    return Code.of((code) => writeRecord(code, statement, reports.push(statement) - 1));
  });
}

function writeRecord(code: Code, statement: Reported, number: number): void {
  const word = (index: Operand): Address => ({ buffer: STATUS, index: add(index, 0) });
  const int = (value: number): Expression => literal(value, scalar("int32"));
  const used = code.let("used", load(word(STATUS_LAYOUT.used)));
  const start = code.let("record", add(cast(used, "index"), STATUS_LAYOUT.header));
  const put = (offset: Operand, value: Expression): void =>
    code.store(
      word(add(start, offset)),
      value.type.element === "float32" ? bitcast(value, "int32") : cast(value, "int32"),
    );

  const numbers = statement.kind === "fault" ? [statement.a, statement.b] : [];
  [RUN, int(number), ...numbers].forEach((value, at) => put(at, value));
  let offset = HEADING;
  for (const [at, { buffer, index }] of (statement.kind === "effect" ? statement.values : []).entries()) {
    const size = sizeOf(reportedTypes(statement)[at].shape);
    count(code, "i", 0, size, (i) =>
      put(add(i.spell(), offset), load({ buffer, index: add(index, i.spell()) })),
    );
    offset += size;
  }
  code.store(word(STATUS_LAYOUT.used), add(used, recordWords(statement)));
  if (isPrint(statement)) return;
  code.store(word(STATUS_LAYOUT.halted), int(1));
  code.add(callOf(STOP));
}
