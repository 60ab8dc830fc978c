// The syntax tree as the passes see it. The user's nodes have an `origin`, which survives cloning. Generated
// nodes have none, and no pass converts them.
import * as t from "@babel/types";

export interface VariableInfo {
  readonly name: string;
  /** Tells it from other variables of the same name in the file. */
  readonly id: string;
  /** `watched` is an import or a global: it may change, but not from this file. */
  readonly kind: "constant" | "mutable" | "watched";
  readonly isGlobal: boolean;
  /** How many functions enclose its declaration. */
  readonly depth: number;
  /** Whether it is a `for` loop's own, and a closure captures it, so that each iteration needs a copy. */
  readonly isPerIteration: boolean;
  /** Whether that copy must be a real variable, for an `eval` or for code that stays unconverted. */
  readonly isCopyReal?: boolean;
  /** Whether it is sure to hold nothing with overloads, once the tests at entry are passed. */
  isPlain?: boolean;
  /** Whether some arithmetic takes it as an operand. */
  isOperand?: boolean;
  /** For a parameter: whether its function goes elsewhere at once if it has operators of its own. */
  isTestedAtEntry?: boolean;
  /** For a function that is never replaced: the positions of those parameters. */
  entryTests?: readonly number[];
  /** Whether that function returns a primitive when it is given primitives there. */
  returnsPrimitive?: boolean;
}

export interface Origin {
  /** "line:column" */
  readonly place: string;
  /** How many functions enclose it, itself included. */
  readonly depth: number;
  variable?: VariableInfo;
  /** For an identifier: whether its value is read, and whether that is in its own function's parameters. */
  isRead?: boolean;
  isInParameters?: boolean;
  /** For an expression: whether no value with overloads can reach it. */
  isPlain?: boolean;
  /** Whether it is a function of whose results that is true, or an array of whose items it is. */
  givesPlain?: boolean;
  holdsPlain?: boolean;
  /** For `object.#name`, if that is a field: what tells it from others of that name. */
  privateField?: string;
  /** For a direct `eval`: the variables that its text can name. */
  visible?: readonly { name: string; depth: number; isAssigned: boolean }[];
  /** For a function: its name in graphs and logs. */
  name?: string;
  /** For a constructor. */
  isDerived?: boolean;
}

type Annotated = t.Node & { origin?: Origin };

export function originOf(node: t.Node | null | undefined): Origin | undefined {
  return (node as Annotated | null | undefined)?.origin;
}

export function setOrigin(node: t.Node, origin: Origin | undefined): void {
  (node as Annotated).origin = origin;
}

/** Makes a generated node count as the user's, at the place of another. */
export function asUser<Made extends t.Node>(node: Made, like: t.Node, depth?: number): Made {
  const origin = originOf(like);
  if (origin) setOrigin(node, { place: origin.place, depth: depth ?? origin.depth });
  node.loc = like.loc;
  return node;
}

type Fields = Record<string, t.Node | (t.Node | null)[] | null | undefined>;

export function forEachChild(node: t.Node, visit: (child: t.Node) => void): void {
  for (const key of t.VISITOR_KEYS[node.type]) {
    const child = (node as unknown as Fields)[key];
    if (!Array.isArray(child)) {
      if (child) visit(child);
    } else for (const one of child) if (one) visit(one);
  }
}

/** Replaces each child, in place, with what `change` gives for it. */
export function mapChildren<Parent extends t.Node>(node: Parent, change: (child: t.Node) => t.Node): Parent {
  const fields = node as unknown as Fields;
  for (const key of t.VISITOR_KEYS[node.type]) {
    const child = fields[key];
    if (Array.isArray(child)) fields[key] = child.map((one) => one && change(one));
    else if (child) fields[key] = change(child);
  }
  return node;
}

/** Rewrites a tree from its leaves up. `change` sees only the user's nodes, and may leave one by giving nothing. */
export function rewrite(node: t.Node, change: (node: t.Node) => t.Node | undefined): t.Node {
  mapChildren(node, (child) => rewrite(child, change));
  return (originOf(node) && change(node)) ?? node;
}

export function clone<Given extends t.Node>(node: Given): Given {
  const copy = { ...node, leadingComments: null, trailingComments: null, innerComments: null };
  return mapChildren(copy, clone);
}

/** Whether some node passes `test`. It looks inside another node only if `enters` says so. */
export function contains(
  node: t.Node,
  test: (node: t.Node) => boolean,
  enters: (node: t.Node) => boolean = () => true,
): boolean {
  let found = test(node);
  if (found) return true;
  if (enters(node)) forEachChild(node, (child) => (found ||= contains(child, test, enters)));
  // A computed key belongs to the code around its method.
  else if (t.isMethod(node) && node.computed) return contains(node.key, test, enters);
  return found;
}

/** Whether code has a `yield` or an `await` of its own, which keeps it out of any closure. */
export function suspends(node: t.Node): boolean {
  return contains(
    node,
    (one) =>
      one.type === "YieldExpression" ||
      one.type === "AwaitExpression" ||
      (one.type === "ForOfStatement" && one.await) ||
      (one.type === "VariableDeclaration" && one.kind === "await using"),
    (one) => !t.isFunction(one),
  );
}

export function isDirectEval(node: t.Node): node is t.CallExpression {
  return node.type === "CallExpression" && t.isIdentifier(node.callee, { name: "eval" });
}

/** What would mean something else in an inner function, or double the code at each level, or has an identity. */
export function cannotBeCopied(node: t.Node): boolean {
  return (
    t.isFunction(node) ||
    t.isClass(node) ||
    t.isSuper(node) ||
    t.isMetaProperty(node) ||
    t.isTaggedTemplateExpression(node) ||
    t.isIdentifier(node, { name: "arguments" }) ||
    isDirectEval(node)
  );
}

/** Whether an expression takes its name from what it is assigned to. */
export function isAnonymousFunction(node: t.Node): boolean {
  return (
    t.isArrowFunctionExpression(node) ||
    ((t.isFunctionExpression(node) || t.isClassExpression(node)) && !node.id)
  );
}

export function optsOut(node: t.Node): boolean {
  return t.isDirectiveLiteral(node, { value: "use no graph" });
}

export function hasDirective(body: t.Node, text: string): boolean {
  return "directives" in body && body.directives.some((directive) => directive.value.value === text);
}

/** A function's statements. An arrow's expression becomes a block first. */
export function blockOf(fn: t.Function): t.BlockStatement {
  if (t.isBlockStatement(fn.body)) return fn.body;
  const block = t.blockStatement([asUser(t.returnStatement(fn.body), fn.body)]);
  Object.assign(fn, { body: block, expression: false });
  return block;
}

/** In a parameter, such a key is evaluated before anything in the function's body. */
export function hasComputedKey(pattern: t.Node): boolean {
  return contains(pattern, (node) => t.isObjectProperty(node, { computed: true }));
}

export function boundIdentifiers(pattern: t.Node): t.Identifier[] {
  return Object.values(t.getBindingIdentifiers(pattern));
}

/** Calls `visit` for each of the user's functions in a tree, the innermost first. */
export function forEachFunction(node: t.Node, visit: (fn: t.Function) => void): void {
  forEachChild(node, (child) => forEachFunction(child, visit));
  if (t.isFunction(node) && originOf(node)) visit(node);
}
