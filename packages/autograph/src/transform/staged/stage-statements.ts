// Control flow. Every statement that branches or loops becomes the same thing:
//
//   for (const $step of $f.statement(…)) try { the part that $step asks for } catch ($e) { $f.threw($e); }
//
// so the runtime can run each part as often as it needs, in the function itself. A jump tells the frame where it
// is going and ends the current part; each statement around it then ends its own, until the target is reached.
import * as t from "@babel/types";
import type { Staged } from "../context.ts";
import { arrow, declare, type Emitter, member, method, record } from "../emit.ts";
import {
  blockOf,
  contains,
  forEachChild,
  forEachFunction,
  mapChildren,
  originOf,
  suspends,
} from "../tree.ts";
import { bindingAt, inTurns } from "./iteration-copies.ts";
import { countingOf, perIterationVariables, takeLoopOptions } from "./loop-heads.ts";
import { asCondition } from "./stage-expressions.ts";

const RETURN = 0;

interface JumpScope {
  readonly labels: readonly string[];
  readonly kind: "loop" | "switch" | "label";
  readonly break: number;
  readonly continue?: number;
}

export function stageStatements({ root, emit, unit }: Staged): void {
  const isNamed = !unit.settings.off.includes("nameScopes");
  forEachFunction(root, (fn) => {
    const block = blockOf(fn);
    const hoisted = t.isVariableDeclaration(block.body[0], { kind: "var" }) ? block.body.splice(0, 1) : [];
    const name = isNamed ? originOf(fn)?.name : undefined;
    const body = [...newObjects(fn, fn === root, emit), ...block.body];
    block.body = [
      ...hoisted,
      ...new FunctionStager(emit, fn.async ?? false, fn.generator ?? false).frame(body, name),
    ];
  });
}

/** Tells the journal of the objects that a call brings with it. */
function newObjects(fn: t.Function, isRoot: boolean, emit: Emitter): t.Statement[] {
  const created = (value: t.Expression): t.Statement =>
    t.expressionStatement(emit.runtime("created", [value]));
  const rest = fn.params.at(-1);
  const statements =
    t.isRestElement(rest) && t.isIdentifier(rest.argument) ? [created(t.identifier(rest.argument.name))] : [];
  if (originOf(fn)?.isDerived === false) statements.push(created(t.thisExpression()));
  if (!isRoot && mayConstruct(fn)) statements.push(t.ifStatement(newTarget(), created(t.thisExpression())));
  return statements;
}

export function mayConstruct(fn: t.Function): boolean {
  const isPlain = (t.isFunctionDeclaration(fn) || t.isFunctionExpression(fn)) && !fn.async && !fn.generator;
  return isPlain && contains(fn.body, t.isThisExpression);
}

export function newTarget(): t.Expression {
  return t.metaProperty(t.identifier("new"), t.identifier("target"));
}

/** Stages the statements of one function. */
class FunctionStager {
  readonly #emit: Emitter;
  readonly #isAsync: boolean;
  readonly #isGenerator: boolean;
  readonly #scopes: JumpScope[] = [];
  /** The targets that the part being staged jumps to. */
  #jumps = new Set<number>();
  /** What ends the current part: `break` to this label, or without one, `continue`. */
  #exitLabel: string | undefined;
  #count = 0;

  constructor(emit: Emitter, isAsync: boolean, isGenerator: boolean) {
    this.#emit = emit;
    this.#isAsync = isAsync;
    this.#isGenerator = isGenerator;
  }

  frame(body: t.Statement[], name: string | undefined): t.Statement[] {
    const emit = this.#emit;
    const leave = emit.frame("leave", []);
    // An async generator awaits what it returns, so only a bare `return` is the same as running off its end.
    const end = this.#returnsNatively
      ? [t.expressionStatement(leave), t.returnStatement()]
      : [t.returnStatement(leave)];
    const run = [this.#labelledPart(() => body.map((one) => this.#statement(one))), ...end];
    const pause = t.blockStatement([t.expressionStatement(emit.frame("pause", []))]);
    return [
      declare("const", emit.name("f"), emit.runtime("weftFrame", name ? [name] : [])),
      ...(this.#isGenerator ? [t.tryStatement(t.blockStatement(run), null, pause)] : run),
    ];
  }

  get #returnsNatively(): boolean {
    return this.#isAsync && this.#isGenerator;
  }

  #suspends(node: t.Node): boolean {
    return (this.#isAsync || this.#isGenerator) && suspends(node);
  }

  #statement(node: t.Statement, labels: readonly string[] = []): t.Statement {
    const emit = this.#emit;
    if (t.isBlockStatement(node))
      return mapChildren(node, (child) => (t.isStatement(child) ? this.#statement(child) : child));
    if (!originOf(node)) return node;
    if (t.isLoop(node)) return this.#enclosing(() => this.#loop(node, labels));
    switch (node.type) {
      case "IfStatement":
        return this.#enclosing(() =>
          this.#parts(emit.name("then"), emit.frame("if", [asCondition(node.test, emit)], node), () => [
            t.ifStatement(
              emit.name("then"),
              this.#block(node.consequent),
              node.alternate && this.#block(node.alternate),
            ),
          ]),
        );
      case "SwitchStatement":
        return this.#enclosing(() => this.#switch(node, labels));
      case "LabeledStatement": {
        const all = [...labels, node.label.name];
        if (t.isLoop(node.body) || t.isLabeledStatement(node.body)) return this.#statement(node.body, all);
        const scope = { labels: all, kind: "label", break: ++this.#count } as const;
        return this.#enclosing(() =>
          this.#within(scope, () => this.#target(scope.break, () => [this.#block(node.body)])),
        );
      }
      case "TryStatement":
        return node.finalizer ? this.#enclosing(() => this.#finally(node)) : this.#catch(node);
      case "ReturnStatement":
        if (!this.#returnsNatively)
          return this.#jump(RETURN, emit.frame("return", node.argument ? [node.argument] : []));
        if (node.argument) return t.returnStatement(emit.frame("suspend", [node.argument], node));
        return this.#jump(RETURN, emit.frame("return", []));
      case "BreakStatement":
      case "ContinueStatement": {
        const target = this.#targetOf(node);
        return this.#jump(target, emit.frame("jump", [target]));
      }
      case "ThrowStatement":
        node.argument = emit.runtime("at", [node.argument], node);
        return node;
      default:
        return node;
    }
  }

  #block(node: t.Statement): t.BlockStatement {
    const staged = this.#statement(node);
    return t.isBlockStatement(staged) ? staged : t.blockStatement([staged]);
  }

  #targetOf({ type, label }: t.BreakStatement | t.ContinueStatement): number {
    const isBreak = type === "BreakStatement";
    const scope = this.#scopes.findLast(({ labels, kind }) =>
      label ? labels.includes(label.name) : kind === "loop" || (isBreak && kind === "switch"),
    ) as JumpScope;
    return isBreak ? scope.break : (scope.continue as number);
  }

  #endPart(): t.Statement {
    return this.#exitLabel ? t.breakStatement(t.identifier(this.#exitLabel)) : t.continueStatement();
  }

  #jump(target: number, call: t.Expression): t.Statement {
    this.#jumps.add(target);
    return t.blockStatement([t.expressionStatement(call), this.#endPart()]);
  }

  /** A statement, and if a jump may leave it, the test that ends the part around it. */
  #enclosing(stage: () => t.Statement): t.Statement {
    const outer = this.#jumps;
    this.#jumps = new Set();
    const staged = stage();
    const inner = this.#jumps;
    this.#jumps = new Set([...outer, ...inner]);
    if (inner.size === 0) return staged;
    return t.blockStatement([
      staged,
      t.ifStatement(member(this.#emit.name("f"), "isJumping"), this.#endPart()),
    ]);
  }

  #within(scope: JumpScope, stage: () => t.Statement): t.Statement {
    this.#scopes.push(scope);
    const staged = stage();
    this.#scopes.pop();
    this.#jumps.delete(scope.break);
    if (scope.continue) this.#jumps.delete(scope.continue);
    return staged;
  }

  #part(
    exitLabel: string | undefined,
    stage: () => t.Statement[],
    finalizer?: t.BlockStatement,
  ): t.TryStatement {
    const emit = this.#emit;
    const outer = this.#exitLabel;
    this.#exitLabel = exitLabel;
    const body = stage();
    this.#exitLabel = outer;
    const threw = t.blockStatement([t.expressionStatement(emit.frame("threw", [emit.name("e")]))]);
    return t.tryStatement(t.blockStatement(body), t.catchClause(emit.name("e"), threw), finalizer);
  }

  #labelledPart(stage: () => t.Statement[], finalizer?: t.BlockStatement): t.Statement {
    const label = this.#emit.name(`end${++this.#count}`);
    return t.labeledStatement(label, this.#part(label.name, stage, finalizer));
  }

  #parts(step: t.LVal | t.VariableDeclaration, steps: t.Expression, stage: () => t.Statement[]): t.Statement {
    return t.forOfStatement(
      t.isVariableDeclaration(step) ? step : declare("const", step),
      steps,
      this.#part(undefined, stage),
    );
  }

  #target(target: number, stage: () => t.Statement[]): t.Statement {
    return this.#parts(this.#emit.name("once"), this.#emit.frame("block", [target]), stage);
  }

  #switch(node: t.SwitchStatement, labels: readonly string[]): t.Statement {
    const emit = this.#emit;
    const scope = { labels, kind: "switch", break: ++this.#count } as const;
    const stageCase = ({ test, consequent }: t.SwitchCase, at: number): t.SwitchCase => {
      const tries = method(emit.name("case"), "tries", [at]);
      const matches =
        test && t.logicalExpression("&&", tries, method(emit.name("case"), "matches", [at, test]));
      return t.switchCase(
        matches,
        consequent.map((one) => this.#statement(one)),
      );
    };
    return this.#within(scope, () =>
      this.#parts(emit.name("case"), emit.frame("switch", [node.discriminant, scope.break], node), () => [
        t.switchStatement(t.booleanLiteral(true), node.cases.map(stageCase)),
      ]),
    );
  }

  #loop(node: t.Loop, labels: readonly string[]): t.Statement {
    const emit = this.#emit;
    const scope = { labels, kind: "loop", break: ++this.#count, continue: ++this.#count } as const;
    if (t.isForOfStatement(node) && node.await) return this.#within(scope, () => this.#forAwait(node, scope));
    const copied = perIterationVariables(node);
    const spec = record({
      break: scope.break,
      continue: scope.continue,
      suspends: this.#suspends(t.isForXStatement(node) ? node.body : node) || undefined,
      options: takeLoopOptions(node),
      startsWithBody: t.isDoWhileStatement(node) || undefined,
      bindings:
        copied.length > 0 ? t.arrayExpression(copied.map((variable) => emit.handle(variable))) : undefined,
    });
    if (t.isForXStatement(node)) {
      const steps = emit.frame(t.isForOfStatement(node) ? "forOf" : "forIn", [node.right, spec], node);
      return this.#within(scope, () => this.#parts(node.left, steps, () => this.#block(node.body).body));
    }
    const counting = countingOf(node);
    const test = counting
      ? emit.frame(
          "count",
          [counting.operator, counting.counter, counting.bound, counting.step],
          node.test as t.Node,
        )
      : emit.frame("test", [node.test ? asCondition(node.test, emit) : true]);
    const update = t.isForStatement(node) && node.update ? t.expressionStatement(node.update) : null;
    const isStep = (step: string): t.Expression =>
      t.binaryExpression("===", emit.name("step"), t.stringLiteral(step));
    const stage = (steps: t.Expression): t.Statement =>
      this.#parts(emit.name("step"), steps, () => [
        ...copied.map((variable, at) => declare("const", emit.handle(variable), bindingAt(at, emit))),
        t.ifStatement(
          isStep("test"),
          t.expressionStatement(test),
          t.ifStatement(isStep("body"), this.#block(node.body), update),
        ),
      ]);
    const loop = this.#within(scope, () => inTurns(emit.frame("loop", [spec], node), copied, emit, stage));
    if (!t.isForStatement(node) || !node.init) return loop;
    return t.blockStatement([t.isExpression(node.init) ? t.expressionStatement(node.init) : node.init, loop]);
  }

  /** It stays a native loop, since its items come only as the function is suspended. */
  #forAwait(node: t.ForOfStatement, scope: Required<JumpScope>): t.Statement {
    const emit = this.#emit;
    const call = (name: string, ...args: t.Expression[]): t.Statement =>
      t.expressionStatement(emit.frame(name, args, name === "suspend" ? node : undefined));
    const iteration = this.#target(scope.continue, () => this.#block(node.body).body);
    const leaves = t.ifStatement(member(emit.name("f"), "isJumping"), t.breakStatement());
    const body = t.blockStatement([call("resume"), iteration, call("suspend", t.nullLiteral()), leaves]);
    const loop = t.forOfStatement(node.left, emit.frame("suspend", [node.right], node), body, true);
    return this.#target(scope.break, () => [loop, call("resume")]);
  }

  #catch({ block, handler }: t.TryStatement): t.Statement {
    if (!handler) return this.#block(block);
    const emit = this.#emit;
    const stop = t.blockStatement([t.expressionStatement(emit.frame("stopCatching", [emit.name("catch")]))]);
    const guarded = [
      declare("const", emit.name("catch"), emit.frame("catching", [])),
      t.tryStatement(this.#block(block), null, stop),
    ];
    return t.tryStatement(t.blockStatement(guarded), t.catchClause(handler.param, this.#block(handler.body)));
  }

  #finally(node: t.TryStatement): t.Statement {
    const emit = this.#emit;
    const finalizer = node.finalizer as t.BlockStatement;
    const call = (name: string): t.Statement => t.expressionStatement(method(emit.name("try"), name, []));
    // A staged throw runs the block early, inside its own branch. For that it must be a function.
    const isMovable = !this.#suspends(finalizer) && !jumpsOut(finalizer, []);
    const moved = isMovable
      ? [arrow([], t.blockStatement(new FunctionStager(emit, false, false).frame(finalizer.body, undefined)))]
      : [];
    const after = t.blockStatement([
      call("before"),
      isMovable ? call("finalizer") : this.#block(finalizer),
      call("after"),
    ]);
    return t.blockStatement([
      declare("const", emit.name("try"), emit.frame("protect", moved)),
      this.#labelledPart(() => [this.#catch(node)], after),
    ]);
  }
}

/** Whether code has a jump whose target is outside it. `within` names the targets that are inside. */
function jumpsOut(node: t.Node, within: readonly string[]): boolean {
  if (t.isFunction(node) || t.isExpression(node) || t.isClass(node)) return false;
  if (t.isReturnStatement(node)) return true;
  if (t.isBreakStatement(node) || t.isContinueStatement(node))
    return !within.includes(node.label?.name ?? ` ${node.type}`);
  const own = t.isLabeledStatement(node)
    ? [node.label.name]
    : t.isSwitchStatement(node)
      ? [" BreakStatement"]
      : [];
  const inner = [...within, ...(t.isLoop(node) ? [" BreakStatement", " ContinueStatement"] : own)];
  let found = false;
  forEachChild(node, (child) => (found ||= jumpsOut(child, inner)));
  return found;
}
