// Builds the code that refers to the runtime, with names that the file does not use.
import * as t from "@babel/types";
import type { Operations } from "../runtime/operations.ts";
import type { Engine } from "./engine.ts";
import { isAnonymousFunction, originOf, type VariableInfo } from "./tree.ts";

type Argument = t.Expression | string | number | boolean;

/** The global that core keeps its switch in. The names of its other ones start with this. */
const SWITCH = "weftSwitch";

export class Emitter {
  readonly #prefix: string;
  readonly engine: Engine;
  /** Whether the file may have its own variable by the name of the global switch. */
  readonly hidesSwitch: boolean;
  /** Whether anything has referred to the runtime. */
  isUsed = false;
  readonly hoisted: t.VariableDeclarator[] = [];

  /** `source` is searched as text, since a direct `eval` can name anything. */
  constructor(source: string, engine: Engine) {
    this.engine = engine;
    const text = source.replace(/\\u(?:0024|\{0*24\})/g, "$");
    let longest = 0;
    for (const [run] of text.matchAll(/(?<![\w$])\$+(?=[a-z_\\])/g)) longest = Math.max(longest, run.length);
    this.#prefix = "$".repeat(longest + 1);
    const spelled = source.replace(/\\u(?:00|\{0*)([\da-f]{2})\}?/gi, (_, code: string) =>
      String.fromCharCode(parseInt(code, 16)),
    );
    this.hidesSwitch = spelled.includes(SWITCH);
  }

  name(word: string): t.Identifier {
    return t.identifier(this.#prefix + word);
  }

  /** The journal's handle on a variable. It is declared beside the variable, and so has the same scope. */
  handle(variable: Pick<VariableInfo, "name">): t.Identifier {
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

  /**
   * Asks the switch something, where there is one. Looking for it comes first, since the engine folds the read of a
   * global only once it has run. The runtime is looked for only when the answer is yes.
   */
  asksSwitch(question: (name: () => t.Identifier) => t.Expression): t.Expression {
    const name = (): t.Identifier => (this.hidesSwitch ? this.name("s") : t.identifier(SWITCH));
    return allOf([isOfType(name(), "object"), question(name), this.hasRuntime()]);
  }

  /**
   * The test in a prologue. Its length counts against inlining the function, so it is short unless there is room.
   * The long form costs older engines less in a program that traces all the time.
   */
  isStaging({ hasLoop = false } = {}): t.Expression {
    this.isUsed = true;
    if (this.hidesSwitch) return this.asksSwitch((name) => member(name(), "weftStaging"));
    // One test is nothing beside a loop. This one is never a constant, so a trace discards no compiled loop.
    const on = (): t.Identifier => t.identifier(`${SWITCH}On`);
    if (hasLoop) return allOf([isOfType(on(), "object"), member(on(), "operations")]);
    if (!this.engine.hasRoom) return isOfType(t.identifier(`${SWITCH}Now`), "object");
    const part = (name: string): t.Expression => member(t.identifier(SWITCH), name);
    return allOf([
      isOfType(t.identifier(SWITCH), "object"),
      part("isInUse"),
      member(part("mode"), "operations"),
    ]);
  }

  /** Starts a staged body. Apart from its file, or before that has run, it uses the runtime that the switch has. */
  findRuntime(): t.Statement {
    const own = (): t.Identifier => this.name("file");
    const other = member(t.identifier(`${SWITCH}On`), "operations");
    return declare("const", this.name("w"), t.conditionalExpression(isOfType(own(), "object"), own(), other));
  }

  /** Declares a function at the top of the file, and gives its name. It is missing wherever the runtime is. */
  hoist(word: string, fn: t.Expression): t.Identifier {
    const id = this.name(`${word}${this.hoisted.length}`);
    this.hoisted.push(t.variableDeclarator(t.cloneNode(id), fn));
    return id;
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

export function allOf(tests: readonly t.Expression[]): t.Expression {
  return tests.reduce((all, test) => t.logicalExpression("&&", all, test));
}

export function anyOf(tests: readonly t.Expression[]): t.Expression {
  return tests.reduce((all, test) => t.logicalExpression("||", all, test));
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

/** Keeps an anonymous function from taking the name of what it is assigned to. */
export function unnamed(value: t.Expression): t.Expression {
  return isAnonymousFunction(value) ? t.sequenceExpression([t.numericLiteral(0), value]) : value;
}

export function sequence(parts: t.Expression[]): t.Expression {
  return parts.length === 1 ? parts[0] : t.sequenceExpression(parts);
}

export function located<Made extends t.Node>(node: Made, at: t.Node): Made {
  node.loc = at.loc;
  return node;
}
