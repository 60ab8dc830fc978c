// Builds the code that refers to the runtime, with names that the file does not use.
import * as t from "@babel/types";
import type { Operations } from "../runtime/operations.ts";
import { clone, isAnonymousFunction, originOf, type VariableInfo } from "./tree.ts";

type Argument = t.Expression | string | number | boolean;

export class Emitter {
  readonly #prefix: string;
  /** Whether anything has referred to the runtime. */
  isUsed = false;

  /** `source` is searched as text, since a direct `eval` can name anything. */
  constructor(source: string) {
    const text = source.replace(/\\u(?:0024|\{0*24\})/g, "$");
    let longest = 0;
    for (const [run] of text.matchAll(/(?<![\w$])\$+(?=[a-z_\\])/g)) longest = Math.max(longest, run.length);
    this.#prefix = "$".repeat(longest + 1);
  }

  name(word: string): t.Identifier {
    return t.identifier(this.#prefix + word);
  }

  /** The journal's handle on a variable. It is declared beside the variable, and so has the same scope. */
  handle(variable: VariableInfo): t.Identifier {
    return this.name(`_${variable.name}`);
  }

  /** `$w.operation(…)`. With `at`, the place of that node is the last argument. */
  runtime(operation: keyof Operations, args: readonly Argument[], at?: t.Node): t.CallExpression {
    this.isUsed = true;
    return method(this.name("w"), operation, at ? [...args, place(at)] : args, at);
  }

  /** `$f.statement(…)`, on the frame of the staged call. */
  frame(statement: string, args: readonly Argument[], at?: t.Node): t.CallExpression {
    return method(this.name("f"), statement, at ? [...args, place(at)] : args, at);
  }

  /** A function whose source is run elsewhere finds no runtime there, and `typeof` is how it can ask. */
  hasRuntime(): t.Expression {
    this.isUsed = true;
    return isOfType(this.name("w"), "object");
  }

  isStaging(): t.Expression {
    this.isUsed = true;
    const flag = member(member(this.name("s"), "mode"), "weftStaging");
    return t.logicalExpression("&&", isOfType(this.name("s"), "object"), flag);
  }
}

export function place(node: t.Node): string {
  return originOf(node)?.place ?? "1:1";
}

export function literal(value: Argument): t.Expression {
  return typeof value === "object" ? value : t.valueToNode(value);
}

/** `object.name(…)`. With `at`, source maps lead from it to that node. */
export function method(
  object: t.Expression,
  name: string,
  args: readonly Argument[],
  at?: t.Node,
): t.CallExpression {
  const key = t.identifier(name);
  const call = t.callExpression(t.memberExpression(object, key), args.map(literal));
  if (at?.loc) call.loc = key.loc = { ...at.loc, end: at.loc.start, identifierName: undefined };
  return call;
}

export function member(object: t.Expression, name: string): t.MemberExpression {
  return t.memberExpression(object, t.identifier(name));
}

/** A value that a property can be read from. The engine folds this away more often than it does `?.`. */
export function orZero(name: t.Expression): t.Expression {
  const isNullish = t.binaryExpression("==", clone(name), t.nullLiteral());
  return t.conditionalExpression(isNullish, t.numericLiteral(0), clone(name));
}

export function isOfType(value: t.Expression, type: string): t.Expression {
  return t.binaryExpression("===", t.unaryExpression("typeof", value), t.stringLiteral(type));
}

export function arrow(
  params: t.Identifier[],
  body: t.Expression | t.BlockStatement,
): t.ArrowFunctionExpression {
  return t.arrowFunctionExpression(params, body);
}

export function assign(target: t.LVal, value: t.Expression): t.AssignmentExpression {
  return t.assignmentExpression("=", target, value);
}

export function declare(
  kind: "const" | "let" | "var",
  id: t.LVal,
  value?: t.Expression,
): t.VariableDeclaration {
  return t.variableDeclaration(kind, [t.variableDeclarator(id, value)]);
}

export function record(fields: Record<string, Argument | undefined>): t.ObjectExpression {
  return t.objectExpression(
    Object.entries(fields).flatMap(([key, value]) =>
      value === undefined ? [] : [t.objectProperty(t.identifier(key), literal(value))],
    ),
  );
}

export function nothing(): t.Expression {
  return t.unaryExpression("void", t.numericLiteral(0));
}

/** Gives an anonymous function the name that assigning it to `target` would. */
export function namedAfter(target: t.Node, value: t.Expression): t.Expression {
  if (!t.isIdentifier(target) || target.extra?.parenthesized || !isAnonymousFunction(value)) return value;
  const key = t.stringLiteral(target.name);
  // Under a computed key, V8 names a class even over its own `static name()`.
  const property = t.objectProperty(key, value, target.name === "__proto__");
  return t.memberExpression(t.objectExpression([property]), t.cloneNode(key), true);
}

export function sequence(parts: t.Expression[]): t.Expression {
  return parts.length === 1 ? parts[0] : t.sequenceExpression(parts);
}

export function located<Made extends t.Node>(node: Made, at: t.Node): Made {
  node.loc = at.loc;
  return node;
}
