// What a function's statements do with their variables, found before any code is written.
import type { Expression, Statement, Variable } from "@weft/kernel";

export function operandsOf(expression: Expression): readonly Expression[] {
  switch (expression.kind) {
    case "variable":
    case "literal":
      return [];
    case "load":
      return [expression.index];
    case "binary":
      return [expression.left, expression.right];
    case "select":
      return [expression.test, expression.whenTrue, expression.whenFalse];
    case "fma":
      return [expression.a, expression.b, expression.c];
    case "vector":
      return expression.elements;
    default:
      return [expression.operand];
  }
}

export class Survey {
  /** The variables that change after they are declared. */
  readonly assigned = new Set<Variable>();
  /** The scalars that are spread over a vector's lanes. */
  readonly spread = new Set<Variable>();
  /** The loops that hold no other loop, and call nothing. */
  readonly innermost = new Set<Statement>();

  /** Looks through statements, and says whether they run straight through. */
  add(statements: readonly Statement[]): boolean {
    return statements.map((statement) => this.#statement(statement)).every(Boolean);
  }

  #statement(statement: Statement): boolean {
    switch (statement.kind) {
      case "let":
      case "assign":
      case "store":
        if (statement.kind === "assign") this.assigned.add(statement.variable);
        this.#expression(statement.value);
        return true;
      case "if":
        return this.add([...statement.whenTrue, ...statement.whenFalse]);
      case "for":
      case "while":
        if (this.add(statement.body)) this.innermost.add(statement);
        return false;
      default:
        return false;
    }
  }

  #expression(expression: Expression): void {
    if (expression.kind === "splat" && expression.operand.kind === "variable")
      this.spread.add(expression.operand);
    for (const operand of operandsOf(expression)) this.#expression(operand);
  }
}
