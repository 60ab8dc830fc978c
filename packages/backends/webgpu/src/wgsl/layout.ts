// How a shader sees its buffers: as arrays of vectors where its accesses allow, since those load faster.
import {
  type Buffer,
  type Expression,
  flattened,
  operandsOf,
  type Shader,
  type Statement,
} from "@weft/kernel/internal/gpu";

/** Whether a vector at this index starts at a multiple of four. */
export function isAligned(index: Expression): boolean {
  if (index.kind === "literal") return index.value % 4 === 0;
  if (index.kind !== "binary") return false;
  if (index.op === "mul") return isAligned(index.left) || isAligned(index.right);
  return (index.op === "add" || index.op === "sub") && isAligned(index.left) && isAligned(index.right);
}

/** A quarter of an aligned index, as a sum again, so that a compiler can fold its constant into the address. */
export function quartered(index: Expression): Expression {
  if (index.kind === "literal") return { ...index, value: index.value / 4 };
  if (index.kind !== "binary") return index;
  const { left, right } = index;
  if (index.op !== "mul") return { ...index, left: quartered(left), right: quartered(right) };
  if (right.kind === "literal" && right.value === 4) return left;
  return isAligned(right) ? { ...index, right: quartered(right) } : { ...index, left: quartered(left) };
}

/**
 * Writing one lane of a vector may write them all, so each store must be of a whole one. So must each load from
 * a tensor, whose last elements may not fill one.
 */
export function vectorBuffers({ body }: Shader): Set<Buffer> {
  const [whole, partial] = [new Set<Buffer>(), new Set<Buffer>()];
  const note = (buffer: Buffer, index: Expression, lanes: number, isStore: boolean): void => {
    if (lanes === 4 && isAligned(index)) whole.add(buffer);
    else if (isStore || buffer.storage.kind !== "scratch") partial.add(buffer);
  };
  const visit = (it: Expression): void => {
    if (it.kind === "load") note(it.buffer, it.index, it.type.lanes, false);
    operandsOf(it).forEach(visit);
  };
  for (const statement of flattened(body)) {
    if (statement.kind === "store") note(statement.buffer, statement.index, statement.value.type.lanes, true);
    expressionsIn(statement).forEach(visit);
  }
  return new Set([...whole].filter((buffer) => !partial.has(buffer) && buffer.storage.kind !== "arena"));
}

function expressionsIn(statement: Statement): Expression[] {
  if (statement.kind === "store") return [statement.index, statement.value];
  if (statement.kind === "let" || statement.kind === "assign") return [statement.value];
  if (statement.kind === "for") return [statement.from, statement.to];
  return statement.kind === "if" || statement.kind === "while" ? [statement.test] : [];
}
