// Host code that calls one of the file's functions often knows what that function would ask first: nothing is being
// staged, and no argument is a tensor. Where such a call repeats, it goes to a twin with neither test:
//
//   const $twin0_f = function f(n) { the body };
//
// Twins call twins, so the engine inlines as much of them as it would have of the source. Inside the twin, `f` is
// the twin, and a stack trace shows the same names and lines as it would have.
import * as t from "@babel/types";
import type { Unit } from "../context.ts";
import { declare, type Emitter, isOfType, method } from "../emit.ts";
import {
  blockOf,
  cannotBeCopied,
  clone,
  contains,
  forEachChild,
  forEachFunction,
  optsOut,
  originOf,
  setOrigin,
  type VariableInfo,
} from "../tree.ts";
import { passesEntryTests } from "./find-primitives.ts";
import { mayRunEarly } from "./import-runtime.ts";
import { hasClosure } from "./split-by-operands.ts";

interface Candidate {
  readonly variable: VariableInfo;
  readonly fn: t.Function;
  /** The user's statements, without the prologue and the tests at entry. */
  readonly body: t.BlockStatement;
  /** The function or the file that declares it. */
  readonly home: t.BlockStatement | t.Program;
}

interface Twin extends Candidate {
  readonly name: t.Identifier;
  readonly copy: t.FunctionExpression;
}

interface Place {
  readonly caller: t.Node;
  readonly isInLoop: boolean;
  /** Whether it is in the caller's body, and in no class there, whose source could be sent elsewhere by itself. */
  readonly isInBody: boolean;
  /** The bodies around it, the file's included. */
  readonly bodies: readonly t.Node[];
}

interface PlainCall extends Place {
  readonly node: t.CallExpression;
  readonly callee: VariableInfo;
}

export function callTwins({ file: { program }, emit }: Unit): void {
  const candidates = new Map<VariableInfo, Candidate>();
  const search = (home: Candidate["home"]): void =>
    candidatesIn(home).forEach((one) => candidates.set(one.variable, one));
  search(program);
  forEachFunction(program, (fn) => search(blockOf(fn)));

  const twins = new Map<VariableInfo, Twin>();
  const make = (callee: VariableInfo): void => {
    const candidate = candidates.get(callee);
    if (!candidate || twins.has(callee)) return;
    twins.set(callee, {
      ...candidate,
      name: emit.name(`twin${twins.size}_${callee.name}`),
      copy: copyOf(candidate),
    });
    for (const call of plainCalls(candidate.body)) make(call.callee);
  };
  const variables = new Map<t.Node, VariableInfo>(
    [...candidates].map(([variable, { fn }]) => [fn, variable]),
  );
  for (const { callee, caller, isInLoop } of plainCalls(program)) {
    const body = candidates.get(callee)?.body;
    if (body && (isInLoop || mentions(body, variables.get(caller)) > 0)) make(callee);
  }

  const topKind = mayRunEarly(program) ? "var" : "const";
  for (const { home, name, copy } of twins.values()) {
    // In a function it goes just after the prologue.
    if (home === program) home.body.unshift(declare(topKind, name, copy));
    else home.body.splice(1, 0, declare("const", name, copy));
  }
  const callers = new Map<t.Node, Twin>([...twins.values()].map((twin) => [twin.copy, twin]));
  const choices = new Choices(emit);
  for (const { node, callee, caller, isInLoop, bodies, isInBody } of plainCalls(program)) {
    const twin = twins.get(callee);
    // The twin of a function has no twins of the functions in it.
    if (!twin || twin.copy === caller || !bodies.includes(twin.home)) continue;
    // There is no twin where the caller's source has been sent, nor before its module has run.
    const entered = isInBody && t.isFunction(caller) ? caller : undefined;
    const isSure = callers.get(caller)?.home === twin.home || entered?.body === twin.home;
    if (isSure) redirect(node, twin, () => clone(twin.name));
    else if (isInLoop && entered) redirect(node, twin, () => choices.atEntry(entered, twin));
    else redirect(node, twin, (own) => twinOr(twin, own));
  }
}

function candidatesIn(home: Candidate["home"]): Candidate[] {
  return home.body.flatMap(declaredFunctions).flatMap(({ id, fn }) => {
    const variable = originOf(id)?.variable;
    if (!variable?.entryTests || contains(fn, optsOut)) return [];
    const body = t.blockStatement(blockOf(fn).body.filter((statement) => originOf(statement)));
    if (!canBeTwinned(body, variable.name)) return [];
    // The twin must never get out, nor be given what only the function itself can handle.
    const ownCalls = plainCalls(body).filter(({ callee }) => callee === variable);
    return ownCalls.length < mentions(body, variable) ? [] : [{ variable, fn, body, home }];
  });
}

/** One level of closures is copied with it. A trace may call those, so they must not name the twin. */
function canBeTwinned(body: t.BlockStatement, name: string): boolean {
  return !contains(body, (node) =>
    t.isFunction(node)
      ? originOf(node) !== undefined &&
        (hasClosure(node) || contains(node, (inner) => t.isIdentifier(inner, { name })))
      : cannotBeCopied(node) || t.isThisExpression(node),
  );
}

function declaredFunctions(statement: t.Statement): { id: t.Identifier; fn: t.Function }[] {
  const node = "declaration" in statement ? statement.declaration : statement;
  if (t.isFunctionDeclaration(node) && node.id) return [{ id: node.id, fn: node }];
  if (!t.isVariableDeclaration(node)) return [];
  // A function expression with a name of its own shows that one in a stack trace.
  return node.declarations.flatMap(({ id, init }) =>
    t.isIdentifier(id) && t.isFunction(init) && !("id" in init && init.id) ? [{ id, fn: init }] : [],
  );
}

function mentions(body: t.Node, variable: VariableInfo | undefined): number {
  let count = 0;
  t.traverseFast(body, (node) => {
    if (variable && originOf(node)?.variable === variable) count++;
  });
  return count;
}

/** The calls that are sure to reach the plain body of a known function. */
function plainCalls(root: t.Node): PlainCall[] {
  const calls: PlainCall[] = [];
  const visit = (node: t.Node, place: Place): void => {
    const { caller, bodies } = place;
    // A generator that began in host code can be resumed in a trace.
    if (t.isCallExpression(node) && passesEntryTests(node) && !("generator" in caller && caller.generator))
      calls.push({ ...place, node, callee: originOf(node.callee)?.variable as VariableInfo });
    forEachChild(node, (child) => {
      if (t.isFunction(node)) {
        const isInBody = child === node.body;
        visit(child, {
          caller: node,
          isInLoop: false,
          isInBody,
          bodies: isInBody ? [...bodies, child] : bodies,
        });
      } else if (t.isLoop(node)) visit(child, { ...place, isInLoop: true });
      else visit(child, t.isClass(node) ? { ...place, isInBody: false } : place);
    });
  };
  visit(root, { caller: root, isInLoop: false, isInBody: true, bodies: [root] });
  return calls;
}

function copyOf({ variable, fn, body }: Candidate): t.FunctionExpression {
  // An empty statement stands where guards expect a prologue.
  const block = t.blockStatement([t.emptyStatement(), ...body.body], blockOf(fn).directives);
  const copy = clone(t.functionExpression(t.identifier(variable.name), fn.params as t.Identifier[], block));
  setOrigin(copy, originOf(fn));
  return copy;
}

function twinOr({ name }: Twin, other: t.Expression): t.Expression {
  return t.conditionalExpression(isOfType(clone(name), "function"), clone(name), other);
}

/** A bundler makes a twin a `var`, which a loop would fetch and test each time round. So its function does so once. */
class Choices {
  readonly #emit: Emitter;
  readonly #made = new Map<t.Function, Set<Twin>>();

  constructor(emit: Emitter) {
    this.#emit = emit;
  }

  atEntry(caller: t.Function, twin: Twin): t.Identifier {
    const chosen = (): t.Identifier => t.identifier(twin.name.name.replace("twin", "call"));
    const made = this.#made.get(caller) ?? new Set();
    if (made.has(twin)) return chosen();
    this.#made.set(caller, made.add(twin));
    // The function's own name may not be ready to be read yet.
    const args = (): t.Identifier => this.#emit.name("args");
    const call = t.callExpression(t.identifier(twin.variable.name), [t.spreadElement(args())]);
    // V8 does not inline a callee that may be a constant or a closure. Code that has never run, it leaves out.
    const later = method(t.arrowFunctionExpression([t.restElement(args())], call), "bind", []);
    blockOf(caller).body.splice(1, 0, declare("const", chosen(), twinOr(twin, later)));
    return chosen();
  }
}

/** The name of a constant is read in any case, since that throws if it is not yet initialised. */
function redirect(call: t.CallExpression, { fn }: Twin, choose: (own: t.Expression) => t.Expression): void {
  const own = call.callee as t.Identifier;
  const chosen = choose(clone(own));
  if (t.isIdentifier(chosen)) chosen.loc = own.loc && { ...own.loc, identifierName: undefined };
  call.callee = t.isFunctionDeclaration(fn) ? chosen : t.sequenceExpression([own, chosen]);
  setOrigin(call.callee, originOf(own));
}
