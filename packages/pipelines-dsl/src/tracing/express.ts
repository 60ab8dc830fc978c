// From a term to an expression. JSON cannot share, so a term that is used twice is named once, with `let`.
// Without that, `best = score > best ? score : best` would double in size at each step.
import type { Expression } from "@weft/core/pipeline";
import { refuse } from "./scope.ts";
import { isSource, partsOf, type SourceTerm, type Term } from "./term.ts";

/** A chain longer than this is named in pieces, so that no expression is nested deeply. */
const MAX_NESTING = 40;
/** The longest chain of operations, each on the result of the last, that an evaluator's stack is sure to hold. */
const MAX_CHAIN = 1000;

export function express(root: Term, reach: (source: SourceTerm) => Expression): Expression {
  const uses = new Map<Term, number>();
  const variables = new Map<Term, string>();
  for (const part of partsOf([root])) {
    if (!isSource(part)) for (const operand of part.operands) uses.set(operand, (uses.get(operand) ?? 0) + 1);
    if (part.form.kind === "iterate")
      for (const each of part.form.variables) variables.set(each, `v${variables.size}`);
  }
  const definitions: Expression[] = [];
  const done = new Map<Term, Expression>();

  const visit = (term: Term, depth: number): Expression => {
    const known = done.get(term);
    if (known) return known;
    if (depth > MAX_CHAIN) {
      throw refuse(
        `A value is computed by a chain of more than ${MAX_CHAIN} operations.`,
        "Collect the values in a list, and combine them in a component.",
      );
    }
    let expression = build(term, depth);
    const isShared = (uses.get(term) ?? 0) > 1 || depth % MAX_NESTING === MAX_NESTING - 1;
    if (isShared && "operands" in expression && expression.operands.length > 0) {
      expression = { kind: "variable", name: `t${definitions.push(expression) - 1}` };
    }
    done.set(term, expression);
    return expression;
  };
  const build = (term: Term, depth: number): Expression => {
    const name = variables.get(term);
    if (name) return { kind: "variable", name };
    if (isSource(term)) return reach(term);
    const { form } = term;
    if (form.kind === "constant") return form;
    const operands = term.operands.map((operand) => visit(operand, depth + 1));
    if (form.kind === "one-of" && operands.length === 1) return operands[0];
    if (form.kind !== "iterate") return { ...form, operands } as Expression;
    return { kind: "iterate", names: form.variables.map((each) => variables.get(each) as string), operands };
  };

  const body = visit(root, 0);
  if (definitions.length === 0) return body;
  return { kind: "let", names: definitions.map((_, at) => `t${at}`), operands: [...definitions, body] };
}
