// Each iteration of a `for` has its own copy of the variables that closures capture. Converted code reaches one
// through a handle, so the runtime's box will do. An `eval`, or code that stays unconverted, needs a real variable.
import * as t from "@babel/types";
import { assign, declare, type Emitter, member, method } from "../emit.ts";
import type { VariableInfo } from "../tree.ts";
import { localHandle } from "./declare-handles.ts";

/** The handle on the current iteration's copy of the variable with this number. */
export function bindingAt(at: number, emit: Emitter): t.MemberExpression {
  return t.memberExpression(member(emit.name("f"), "bindings"), t.numericLiteral(at), true);
}

/** What `stage` makes of a loop's steps, in a scope for each iteration if some copy must be real. */
export function inTurns(
  steps: t.Expression,
  copied: readonly VariableInfo[],
  emit: Emitter,
  stage: (steps: t.Expression) => t.Statement,
): t.Statement {
  const copies = copied.flatMap((variable, at) =>
    variable.isCopyReal
      ? [
          declare("let", t.identifier(variable.name), method(bindingAt(at, emit), "get", [])),
          t.expressionStatement(assign(bindingAt(at, emit), localHandle(variable, emit))),
        ]
      : [],
  );
  if (copies.length === 0) return stage(steps);
  const body = t.blockStatement([...copies, stage(emit.name("turn"))]);
  return t.forOfStatement(declare("const", emit.name("turn")), emit.frame("turns", [steps]), body);
}
