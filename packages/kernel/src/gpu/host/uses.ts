// What statements use, change and contain.
import { add, binary, div, literal, mul } from "../../loops/expressions.ts";
import type { Buffer, Expression, Statement, Variable } from "../../loops/program.ts";
import { rewrite } from "../../loops/rewrite.ts";

export interface Uses {
  readonly buffers: ReadonlySet<Buffer>;
  /** The variables that are read or assigned, but declared elsewhere. */
  readonly free: ReadonlySet<Variable>;
}

export function usesOf(statements: readonly Statement[]): Uses {
  const [buffers, free, declared] = [new Set<Buffer>(), new Set<Variable>(), new Set<Variable>()];
  rewrite(statements, {
    buffer: (it) => (buffers.add(it), it),
    variable(it, isDeclaration) {
      if (isDeclaration) declared.add(it);
      else if (!declared.has(it)) free.add(it);
      return it;
    },
  });
  return { buffers, free };
}

export function usesIn(...expressions: Expression[]): Uses {
  return usesOf(expressions.map((test) => ({ kind: "while", test, body: [] })));
}

export function operandsOf(it: Expression): readonly Expression[] {
  switch (it.kind) {
    case "variable":
    case "literal":
      return [];
    case "load":
      return [it.index];
    case "binary":
      return [it.left, it.right];
    case "select":
      return [it.test, it.whenTrue, it.whenFalse];
    case "fma":
      return [it.a, it.b, it.c];
    case "vector":
      return it.elements;
    default:
      return [it.operand];
  }
}

export function childrenOf(statement: Statement): readonly Statement[] {
  if (statement.kind === "if") return [...statement.whenTrue, ...statement.whenFalse];
  return isLoop(statement) ? statement.body : [];
}

/** The statements, each followed by those inside it. */
export function flattened(statements: readonly Statement[]): Statement[] {
  return statements.flatMap((statement) => [statement, ...flattened(childrenOf(statement))]);
}

export function isLoop(statement: Statement): statement is Extract<Statement, { kind: "for" | "while" }> {
  return statement.kind === "for" || statement.kind === "while";
}

/** The same statement with other blocks in it. */
export function withBlocks(
  statement: Statement,
  change: (block: readonly Statement[]) => Statement[],
): Statement {
  if (statement.kind === "if")
    return { ...statement, whenTrue: change(statement.whenTrue), whenFalse: change(statement.whenFalse) };
  return isLoop(statement) ? { ...statement, body: change(statement.body) } : statement;
}

/** The most loop iterations in all, which is Infinity where it depends on data. */
export function iterationsOf(statements: readonly Statement[]): number {
  return statements.reduce((sum, statement) => {
    const inner = iterationsOf(childrenOf(statement));
    if (!isLoop(statement)) return sum + inner;
    if (statement.kind === "while" || statement.to.kind !== "literal") return Infinity;
    return sum + Math.max(1, statement.to.value / statement.step) * (1 + inner);
  }, 0);
}

/**
 * About how many iterations one invocation of a grid runs, from the variables that it is given. Each of its
 * loops runs from near 0 to a bound that does not fall as any variable grows, or else is a chunk of such a range.
 */
export function iterationsFrom(body: readonly Statement[], given: ReadonlySet<Variable>): Expression {
  const definitions = new Map<Variable, Expression>();
  const atStart = (it: Expression): Expression => {
    if (it.kind === "variable") {
      const definition = definitions.get(it);
      return given.has(it) ? it : definition ? atStart(definition) : literal(0);
    }
    if (it.kind === "binary") return binary(it.op, atStart(it.left), atStart(it.right));
    return it.kind === "literal" ? it : literal(0);
  };
  const sumOf = (statements: readonly Statement[]): Expression =>
    statements.reduce((sum, statement) => {
      if (statement.kind === "let") definitions.set(statement.variable, statement.value);
      const inner = sumOf(childrenOf(statement));
      if (statement.kind !== "for") return add(sum, inner);
      return add(sum, mul(add(div(atStart(statement.to), statement.step), 1), add(inner, 1)));
    }, literal(0));
  return sumOf(body);
}
