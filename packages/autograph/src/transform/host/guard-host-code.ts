// In a file that uses Weft, makes ordinary code right on eager tensors. Each operator and condition first tests
// its operands, and only then asks the runtime:
//
//   a * 2   becomes   a?.weftOperand ? $w.binary("*", a, 2) : a * 2
//
// Classes with operators have that property. What JavaScript does not coerce, such as a condition, is told by its
// prototypes instead.
import * as t from "@babel/types";
import type { Unit } from "../context.ts";
import { anyOf, arrow, assign, type Emitter, located, member, sequence, unnamed } from "../emit.ts";
import { isField } from "../staged/isolate-initializers.ts";
import { blockOf, clone, mapChildren, originOf } from "../tree.ts";
import { asideOver, assignsOuter, isOuter, isSmall } from "./asides.ts";
import { isPrimitive } from "./find-primitives.ts";
import { guardCall, guardFirstArgument, type Guarding } from "./guard-calls.ts";
import { isPredicate } from "./guard-searches.ts";
import {
  hasOperators,
  hasOverloaded,
  hasOwnEquality,
  hasOwnTruth,
  mayHaveObject,
  unlessNumbers,
} from "./operand-tests.ts";
import {
  isName,
  isOperation,
  isPure,
  leavesOf,
  type Operand,
  operandFor,
  type Operation,
  partsOf,
} from "./operator-trees.ts";

export function guardHostCode({ file, emit, isGuarded }: Unit): void {
  if (isGuarded) new Guards(emit).block(file.program);
}

/** Guards the code of one function, whose temporary variables it keeps. */
class Guards implements Guarding {
  readonly emit: Emitter;
  #isPredicate = false;
  /** The function, if its guards are to be kept short. */
  #small: t.Function | undefined;
  /** Whether that function leaves the variables around it as they are. */
  #onlyReads = false;
  #held = 0;
  #most = 0;

  constructor(emit: Emitter) {
    this.emit = emit;
  }

  block(block: t.Program | t.BlockStatement | t.StaticBlock): void {
    mapChildren(block, (child) => this.visit(child));
    block.body.push(...this.#declaration());
  }

  function(fn: t.Function): void {
    this.#isPredicate = isPredicate(fn);
    this.#small = !this.emit.engine.hasRoom && isSmall(fn) ? fn : undefined;
    this.#onlyReads = this.#small !== undefined && !assignsOuter(fn);
    this.block(blockOf(fn));
  }

  /** For a default parameter or a field, which has no body to declare anything in. */
  initializer(node: t.Node): t.Node {
    if (
      t.isAssignmentPattern(node) ||
      t.isObjectProperty(node) ||
      t.isPattern(node) ||
      t.isRestElement(node)
    ) {
      return mapChildren(node, (child) => new Guards(this.emit).initializer(child));
    }
    const guarded = this.visit(node);
    if (this.#most === 0) return guarded;
    return t.callExpression(
      arrow([], t.blockStatement([...this.#declaration(), t.returnStatement(guarded as t.Expression)])),
      [],
    );
  }

  #declaration(): t.Statement[] {
    const names = Array.from({ length: this.#most }, (_, at) =>
      t.variableDeclarator(this.emit.name(`t${at}`)),
    );
    return names.length === 0 ? [] : [t.variableDeclaration("var", names)];
  }

  visit(node: t.Node): t.Node {
    const held = this.#held;
    const guarded = this.#guard(node);
    this.#held = held;
    return guarded;
  }

  #expression(node: t.Node): t.Expression {
    return this.visit(node) as t.Expression;
  }

  #guard(node: t.Node): t.Node {
    const own = (): Guards => new Guards(this.emit);
    if (t.isFunction(node) || isField(node)) {
      if (!originOf(node)) return node;
      if ("key" in node && "computed" in node && node.computed) node.key = this.#expression(node.key);
      if (isField(node)) node.value &&= own().initializer(node.value) as t.Expression;
      else {
        node.params = node.params.map((param) => own().initializer(param)) as typeof node.params;
        own().function(node);
      }
      return node;
    }
    if (this.#isPredicate && t.isReturnStatement(node) && node.argument && originOf(node.argument)) {
      return Object.assign(node, { argument: this.#condition(node.argument, "asserted") });
    }
    if (t.isStaticBlock(node)) {
      own().block(node);
      return node;
    }
    return (originOf(node) && this.#rule(node)) ?? mapChildren(node, (child) => this.visit(child));
  }

  #rule(node: t.Node): t.Node | undefined {
    switch (node.type) {
      case "IfStatement":
      case "WhileStatement":
      case "DoWhileStatement":
      case "ForStatement":
      case "ConditionalExpression":
        return mapChildren(node, (child) =>
          child === node.test ? this.#condition(node.test) : this.visit(child),
        );
      case "SwitchStatement":
      case "SwitchCase": {
        const compared = t.isSwitchCase(node) ? node.test : node.discriminant;
        return mapChildren(node, (child) =>
          child === compared ? this.through("plain", compared) : this.visit(child),
        );
      }
      case "LogicalExpression":
        if (node.operator === "??" || isPrimitive(node.left)) return undefined;
        return this.#logical(node.operator, node.left, () => this.#expression(node.right));
      case "BinaryExpression":
      case "UnaryExpression":
        return isOperation(node) && !isPrimitive(node) ? this.#operation(node) : undefined;
      case "AssignmentExpression":
        return this.#assignment(node);
      case "UpdateExpression":
        return isPrimitive(node) ? undefined : this.#update(node);
      case "CallExpression":
        return guardCall(this, node);
      case "NewExpression":
        return guardFirstArgument(this, node);
      default:
        return undefined;
    }
  }

  temporary(): t.Identifier {
    this.#most = Math.max(this.#most, this.#held + 1);
    return this.emit.name(`t${this.#held++}`);
  }

  /** Evaluates expressions in order, into `steps`, and gives a name for each value. */
  operands(
    nodes: readonly t.Expression[],
    steps: t.Expression[],
    { later = [], areCoerced = false }: { later?: readonly t.Expression[]; areCoerced?: boolean } = {},
  ): Operand[] {
    return nodes.map((node, at) => {
      const operand = operandFor(node, areCoerced);
      const isSteady = t.isLiteral(node) || originOf(node)?.variable?.kind === "constant";
      const isKept = isName(node) && (isSteady || [...nodes.slice(at + 1), ...later].every(isPure));
      if (isKept) return operand;
      const value = this.#expression(node);
      const name = this.temporary();
      steps.push(assign(clone(name), unnamed(value)));
      return { ...operand, name };
    });
  }

  choose(
    steps: t.Expression[],
    operands: readonly Operand[],
    slow: t.Expression,
    fast: t.Expression,
    test = (names: t.Expression[]): t.Expression => hasOverloaded(names, this.emit),
  ): t.Expression {
    const distinct = new Map(
      operands
        .filter((one) => one.mayBeObject)
        .map((one) => [t.isIdentifier(one.name) ? one.name.name : one.name, one]),
    );
    if (distinct.size === 0) return sequence([...steps, fast]);
    const tested = [...distinct.values()];
    const coerced = tested.filter((one) => one.isCoerced);
    const others = tested.filter((one) => !one.isCoerced).map(({ name }) => name);
    const isSpecial = anyOf([...coerced.map(hasOperators), ...(others.length > 0 ? [test(others)] : [])]);
    if (coerced.length === 0) return sequence([...steps, t.conditionalExpression(isSpecial, slow, fast)]);
    // An update assigns to its operand, which an aside has only a copy of.
    const small = this.#small;
    if (!small || !(isOperation(fast) || t.isCallExpression(fast))) {
      const check = unlessNumbers(tested, isSpecial, this.emit);
      return sequence([...steps, t.conditionalExpression(check, slow, fast)]);
    }
    const names = operands.map(({ name }) => name);
    const either = asideOver(names, small, t.conditionalExpression(isSpecial, slow, clone(fast)));
    // An outer variable is boxed, so its short test stays, as a way out of the caller's loop. See `unlessNumbers`.
    const brief = (one: Operand): t.Expression =>
      this.#onlyReads && one.isCoerced && isOuter(one.name, small)
        ? unlessNumbers([one], hasOperators(one), this.emit)
        : mayHaveObject([one]);
    return sequence([...steps, t.conditionalExpression(anyOf(tested.map(brief)), either, fast)]);
  }

  /** The value, or what that operation of the runtime makes of it if it is an object. */
  through(operation: "test" | "plain" | "asserted", node: t.Expression): t.Expression {
    if (isPrimitive(node)) return this.#expression(node);
    const held = this.#held;
    const steps: t.Expression[] = [];
    const [operand] = this.operands([node], steps);
    this.#held = held;
    const slow = located(this.emit.runtime(operation, [clone(operand.name)]), node);
    return this.choose(
      steps,
      [operand],
      slow,
      clone(operand.name),
      operation === "plain" ? undefined : this.#hasOwnTruth,
    );
  }

  readonly #hasOwnTruth = ([name]: t.Expression[]): t.Expression => hasOwnTruth(name, this.emit);

  /** `asserted` is for a value that may be a condition: it leaves a plain one as it is. */
  #condition(node: t.Expression, operation: "test" | "asserted" = "test"): t.Expression {
    if (t.isUnaryExpression(node, { operator: "!" }))
      return Object.assign(node, { argument: this.#condition(node.argument) });
    if (t.isLogicalExpression(node) && node.operator !== "??") {
      const [left, right] = [node.left, node.right].map((side) => this.#condition(side, operation));
      return Object.assign(node, { left, right });
    }
    if (!isOperation(node) || isPrimitive(node)) return this.through(operation, node);
    const held = this.#held;
    const guarded = this.#operation(node, (slow) => located(this.emit.runtime(operation, [slow]), node));
    this.#held = held;
    return guarded;
  }

  #logical(operator: string, left: t.Expression, right: () => t.Expression): t.Expression {
    const steps: t.Expression[] = [];
    const [operand] = this.operands([left], steps);
    const test = this.choose(
      steps,
      [operand],
      this.emit.runtime("test", [clone(operand.name)]),
      clone(operand.name),
      this.#hasOwnTruth,
    );
    const sides = [right(), clone(operand.name)];
    return t.conditionalExpression(test, sides[operator === "&&" ? 0 : 1], sides[operator === "&&" ? 1 : 0]);
  }

  /** One guard serves as much of a tree of operators as can have its leaves evaluated first. */
  #operation(node: Operation, finish = (slow: t.Expression): t.Expression => slow): t.Expression {
    const steps: t.Expression[] = [];

    const leaves = leavesOf(node);
    const operands = this.operands(
      leaves.map((leaf) => leaf.node),
      steps,
    ).map((operand, at) => {
      leaves[at].replace(operand.name);
      return { ...operand, isCoerced: operand.isCoerced || leaves[at].isCoerced };
    });
    const isIdentity = /^[!=]==$/.test(node.operator) && !partsOf(node).some(isOperation);
    return this.choose(steps, operands, finish(this.#slow(node)), node, (names) =>
      isIdentity && names.length === 2
        ? hasOwnEquality(names[0], names[1], this.emit)
        : hasOverloaded(names, this.emit),
    );
  }

  #slow(node: t.Expression): t.Expression {
    if (!isOperation(node)) return clone(node);
    const operation = t.isUnaryExpression(node) ? "unary" : "binary";
    return located(
      this.emit.runtime(operation, [node.operator, ...partsOf(node).map((part) => this.#slow(part))]),
      node,
    );
  }

  /** The same target, with its object and its key evaluated into `steps`. */
  #pinned(target: t.Node, steps: t.Expression[], later: t.Expression[]): t.Identifier | t.MemberExpression {
    if (!t.isMemberExpression(target)) return target as t.Identifier;
    const parts = [
      ...(t.isSuper(target.object) ? [] : [target.object]),
      ...(target.computed ? [target.property as t.Expression] : []),
    ];
    // Before `super()` this throws, and it does so before the key is evaluated.
    if (t.isSuper(target.object)) steps.push(t.thisExpression());
    const names = this.operands(parts, steps, { later });
    const object = t.isSuper(target.object) ? target.object : (names.shift() as Operand).name;
    return Object.assign(target, { object, property: target.computed ? names[0].name : target.property });
  }

  #assignment(node: t.AssignmentExpression): t.Node | undefined {
    const operator = node.operator.slice(0, -1);
    const isLogical = operator === "&&" || operator === "||";
    if (operator === "" || operator === "??" || (isLogical ? isPrimitive(node.left) : isPrimitive(node)))
      return undefined;
    const steps: t.Expression[] = [];
    const target = this.#pinned(node.left, steps, [node.right]);
    if (isLogical) {
      return sequence([
        ...steps,
        this.#logical(operator, clone(target), () => assign(target, this.#expression(node.right))),
      ]);
    }
    const operation = located(t.binaryExpression(operator as "+", clone(target), node.right), node);
    return sequence([
      ...steps,
      assign(target, isOperation(operation) ? this.#operation(operation) : this.#expression(operation)),
    ]);
  }

  #update(node: t.UpdateExpression): t.Expression {
    const steps: t.Expression[] = [];
    const target = this.#pinned(node.argument, steps, []);
    const [operand] = this.operands([clone(target)], steps, { areCoerced: true });
    const result = this.temporary();
    const slow = [
      assign(clone(result), this.emit.runtime("increment", [node.operator, clone(operand.name)])),
      assign(clone(target), member(clone(result), "after")),
      member(clone(result), node.prefix ? "after" : "before"),
    ];
    const update = t.updateExpression(node.operator, clone(operand.name), node.prefix);
    const fast = isName(target)
      ? [update]
      : [assign(clone(result), update), assign(target, clone(operand.name)), result];
    return this.choose(steps, [operand], sequence(slow), sequence(fast));
  }
}
