// Turns a file's syntax into flows between cells. It knows no order of statements and no separate calls: a variable
// holds all that is ever stored in it. Syntax that it has no rule for lets its operands escape.
import * as t from "@babel/types";
import { isAlwaysPlain, isGlobal } from "../host/find-primitives.ts";
import { contains, forEachChild, originOf, type VariableInfo } from "../tree.ts";
import { defineClass, defineFunction, defineRecord } from "./definitions.ts";
import { allOf, type Arguments, Heap, type Key } from "./heap.ts";
import { callGlobal, callMethod } from "./library.ts";
import { type Enclosure, Traces } from "./traces.ts";
import { type Cell, isShape, type Shape } from "./values.ts";

/** What the function or the class around some code gives it. */
export interface Scope {
  readonly self: Cell;
  readonly result: Cell;
  /** Outermost first. */
  readonly enclosures: readonly Enclosure[];
  /** In a class, but not in its static parts: its instances, and what it extends. */
  readonly home?: { readonly instance: Shape; readonly parent: Cell };
  /**
   * Whether this host code can run in a trace, where any state may be symbolic. A generator that began outside can be
   * resumed there, and the computed keys among a function's parameters come before its prologue.
   */
  readonly mayRunInTrace?: boolean;
}

type Member = t.MemberExpression | t.OptionalMemberExpression;
type Call = t.CallExpression | t.OptionalCallExpression | t.NewExpression;

const CHANGING = /^(?:push|pop|shift|unshift|splice|fill|sort|reverse|copyWithin|set|add)$/;

interface Place {
  read(): Cell;
  write(value: Cell): void;
}

export class Follower {
  readonly heap = new Heap();
  readonly #traces = new Traces(this.heap);
  readonly cells = new Map<t.Node, Cell>();
  /** The classes that a constant stands for. */
  readonly classes = new Map<VariableInfo, Shape>();
  readonly variables = new Map<VariableInfo | string, Cell>();
  /** The names that were met with no variable to them. */
  readonly unresolved = new Set<string>();

  /** A private field is a variable too: only the file can name it, whoever has the object. */
  variable(variable: VariableInfo | string): Cell {
    let cell = this.variables.get(variable);
    if (!cell) this.variables.set(variable, (cell = this.heap.cell()));
    return cell;
  }

  statement(node: t.Node, scope: Scope): void {
    const { heap } = this;
    switch (node.type) {
      case "VariableDeclaration":
        for (const { id, init } of node.declarations) {
          const value = init ? this.value(init, scope) : heap.nothing;
          if (node.kind.endsWith("using")) heap.escape(value);
          this.bind(id, value, scope);
        }
        return;
      case "FunctionDeclaration":
      case "ClassDeclaration":
        return void this.value(node, scope);
      case "ReturnStatement":
      case "ThrowStatement":
        if (node.argument)
          this.value(node.argument, scope).flowTo(t.isReturnStatement(node) ? scope.result : heap.outside);
        return;
      case "ForInStatement":
      case "ForOfStatement": {
        const { left } = node;
        const source = this.value(node.right, scope);
        const items = t.isForInStatement(node) ? heap.cell("text") : heap.itemsOf(source);
        if ("await" in node && node.await) heap.callUnknown([source], items);
        if (t.isVariableDeclaration(left)) {
          this.statement(left, scope);
          if (left.kind.endsWith("using")) heap.escape(items);
        }
        this.bind(t.isVariableDeclaration(left) ? left.declarations[0].id : left, items, scope);
        return this.statement(node.body, scope);
      }
      case "CatchClause":
        if (node.param) this.bind(node.param, heap.unknown, scope);
        return this.statement(node.body, scope);
      case "ImportDeclaration":
        return node.specifiers.forEach(({ local }) => this.bind(local, heap.unknown, scope));
      case "ExportDefaultDeclaration":
        return heap.escape(this.value(node.declaration, scope));
      case "ExportNamedDeclaration": {
        if (node.source) return;
        if (node.declaration) this.statement(node.declaration, scope);
        const names = node.declaration
          ? Object.values(t.getOuterBindingIdentifiers(node.declaration))
          : node.specifiers.flatMap((one) => (t.isExportSpecifier(one) ? [one.local] : []));
        return names.forEach((name) => heap.escape(this.#place(name, scope).read()));
      }
      default:
        forEachChild(node, (child) =>
          t.isExpression(child) ? void this.value(child, scope) : this.statement(child, scope),
        );
    }
  }

  /** Stores a value in a variable, a property or a pattern of them. */
  bind(target: t.Node, value: Cell, scope: Scope): void {
    const { heap } = this;
    if (t.isAssignmentPattern(target)) {
      this.bind(target.left, heap.union(value, this.value(target.right, scope)), scope);
    } else if (t.isArrayPattern(target)) {
      const items = heap.itemsOf(value);
      for (const element of target.elements) {
        if (t.isRestElement(element))
          this.bind(element.argument, heap.cell(heap.holding("array", items)), scope);
        else if (element) this.bind(element, items, scope);
      }
    } else if (t.isObjectPattern(target)) {
      for (const property of target.properties) {
        if (t.isRestElement(property)) {
          const rest = heap.shape("record");
          heap.copyProperties(value, rest);
          this.bind(property.argument, heap.cell(rest), scope);
        } else
          this.bind(
            property.value,
            heap.read(value, this.key(property.key, property.computed, scope)),
            scope,
          );
      }
    } else this.#place(target, scope).write(value);
  }

  key(node: t.Node, isComputed: boolean | null | undefined, scope: Scope): Key {
    if (t.isPrivateName(node)) return `#${node.id.name}`;
    if (t.isStringLiteral(node)) return node.value;
    return t.isIdentifier(node) && !isComputed ? node.name : this.value(node, scope);
  }

  #place(node: t.Node, scope: Scope): Place {
    const { heap } = this;
    const inCell = (cell: Cell, around: readonly Enclosure[]): Place => ({
      read: () => cell,
      write: (value) => {
        value.flowTo(cell);
        this.#traces.assign(cell, around);
      },
    });
    if (isMember(node)) {
      const { target, key } = this.#member(node, scope);
      if (typeof key === "string" && originOf(node)?.privateField)
        return inCell(this.#privateField(target, key), scope.enclosures);
      return {
        read: () => heap.read(target, key),
        write: (value) => {
          heap.write(target, key, value);
          this.#traces.change(target, scope.enclosures);
        },
      };
    }
    const variable = originOf(node)?.variable;
    if (variable && !variable.isGlobal) {
      const keepers = scope.enclosures.filter(({ depth }) => depth > variable.depth);
      this.#traces.capture(this.variable(variable), keepers);
      return inCell(this.variable(variable), keepers);
    }
    if (!t.isIdentifier(node)) this.#unknown(node, scope);
    else if (!variable) this.unresolved.add(node.name);
    return { read: () => this.#global(node), write: (value) => heap.escape(value) };
  }

  /** Unless it is made of constants, what a trace gives a new object's private field may be symbolic. */
  initialize(name: string, initializer: t.Expression, scope: Scope): void {
    const field = this.#privateField(scope.self, name);
    this.value(initializer, scope).flowTo(field);
    if (contains(initializer, mayVary, (node) => !t.isFunction(node)))
      this.#traces.assign(field, scope.enclosures);
  }

  #privateField(owners: Cell, name: string): Cell {
    return tap(this.variable(name), (field) => this.#traces.belong(field, owners));
  }

  #this({ self, enclosures }: Scope): Cell {
    this.#traces.capture(self, enclosures.slice(enclosures.findLastIndex(({ isArrow }) => !isArrow) + 1));
    return self;
  }

  #global(node: t.Node): Cell {
    if (isGlobal(node, /^undefined$/)) return this.heap.nothing;
    if (isGlobal(node, /^(?:NaN|Infinity)$/)) return this.heap.number;
    return isGlobal(node, /^Math$/) ? this.heap.cell("Math") : this.heap.unknown;
  }

  #member(node: Member, scope: Scope): { target: Cell; key: Key } {
    return { target: this.value(node.object, scope), key: this.key(node.property, node.computed, scope) };
  }

  value(node: t.Node, scope: Scope): Cell {
    const cell = this.#evaluate(node, scope);
    this.#note(node, cell, scope);
    return cell;
  }

  #note(node: t.Node, cell: Cell, scope: Scope): void {
    const earlier = this.cells.get(node);
    if (!scope.mayRunInTrace) this.cells.set(node, earlier ? this.heap.union(earlier, cell) : cell);
  }

  #evaluate(node: t.Node, scope: Scope): Cell {
    const { heap } = this;
    const value = (child: t.Node): Cell => this.value(child, scope);
    if (t.isFunction(node) || t.isClass(node)) {
      const made = t.isClass(node) ? defineClass(this, node, scope) : defineFunction(this, node, scope);
      if (made !== heap.unknown) heap.functions.add(made);
      if ("id" in node && node.id) this.bind(node.id, made, scope);
      return made;
    }
    switch (node.type) {
      case "NumericLiteral":
      case "BigIntLiteral":
      case "BooleanLiteral":
        return heap.number;
      case "NullLiteral":
        return heap.nothing;
      case "StringLiteral":
      case "TemplateLiteral":
        this.#unknown(node, scope);
        return heap.cell("text");
      case "Identifier":
      case "MemberExpression":
      case "OptionalMemberExpression":
        return this.#place(node, scope).read();
      case "ThisExpression":
        return this.#this(scope);
      case "Super":
        return this.#super(scope);
      case "ArrayExpression":
        return heap.cell(heap.holding("array", this.#elements(node, scope)));
      case "ObjectExpression":
        return heap.cell(defineRecord(this, node, scope));
      case "SequenceExpression":
        return node.expressions.map(value)[node.expressions.length - 1];
      case "ConditionalExpression":
        value(node.test);
        return heap.union(value(node.consequent), value(node.alternate));
      case "LogicalExpression":
        return heap.union(value(node.left), value(node.right));
      case "UnaryExpression": {
        const operand = value(node.argument);
        if (node.operator === "void") return heap.nothing;
        if (node.operator === "typeof") return heap.cell("text");
        return node.operator === "delete"
          ? heap.number
          : heap.operate([operand], { coerces: node.operator !== "!" });
      }
      case "BinaryExpression": {
        const operands = [value(node.left), value(node.right)];
        // `x == null` coerces nothing, and is plain whatever `x` is.
        if (/^[!=]=/.test(node.operator) && isAlwaysPlain(node)) return heap.number;
        return this.#binary(node.operator, operands[0], operands[1]);
      }
      case "AssignmentExpression":
        if (node.operator !== "=")
          return this.#update(node.left, node.operator.slice(0, -1), value(node.right), scope);
        return tap(value(node.right), (given) => this.bind(node.left, given, scope));
      case "UpdateExpression":
        return this.#update(node.argument, "-", heap.number, scope);
      case "CallExpression":
      case "OptionalCallExpression":
      case "NewExpression":
        return this.#call(node, scope);
      case "TaggedTemplateExpression": {
        const listed = [heap.unknown, ...node.quasi.expressions.map(value)];
        return this.#invoke(node.tag, { listed }, scope);
      }
      case "JSXElement":
        // Its name may start with `this`.
        heap.escape(scope.self);
        return this.#unknown(node, scope);
      default:
        return this.#unknown(node, scope);
    }
  }

  #elements({ elements }: t.ArrayExpression, scope: Scope): Cell {
    const all = this.heap.cell();
    for (const cell of allOf(this.#arguments(elements, scope))) cell.flowTo(all);
    return all;
  }

  #unknown(node: t.Node, scope: Scope): Cell {
    forEachChild(node, (child) =>
      t.isExpression(child) ? this.heap.escape(this.value(child, scope)) : void this.#unknown(child, scope),
    );
    return this.heap.unknown;
  }

  /** A family of classes has one shape for its instances, with the methods of them all. */
  #super(scope: Scope): Cell {
    const { heap } = this;
    const { home } = scope;
    const self = this.#this(scope);
    self.each((value) => value !== home?.instance && heap.escape(self, heap.cell(home?.instance ?? value)));
    return home ? heap.cell(home.instance) : heap.unknown;
  }

  #binary(operator: string, left: Cell, right: Cell): Cell {
    const { heap } = this;
    if (operator === "&&" || operator === "||" || operator === "??") return heap.union(left, right);
    if (operator === "in") heap.escape(left);
    if (operator === "instanceof") {
      // `Symbol.hasInstance` is given the value.
      right.each((type) =>
        (isShape(type, "class") ? type.exposure : heap.unknown).each(() => heap.escape(left, right)),
      );
    }
    if (operator === "in" || operator === "instanceof") return heap.number;
    const result = heap.operate([left, right], { coerces: !/^[!=]==$/.test(operator) });
    if (operator === "+")
      heap
        .union(left, right)
        .each((value) => value !== "number" && value !== "operand" && result.add("text"));
    return result;
  }

  #update(target: t.Node, operator: string, operand: Cell, scope: Scope): Cell {
    const place = this.#place(target, scope);
    const before = place.read();
    this.#note(target, before, scope);
    return tap(this.#binary(operator, before, operand), place.write);
  }

  #arguments(nodes: readonly (t.Node | null)[], scope: Scope): Arguments {
    const listed: Cell[] = [];
    let others: Cell | undefined;
    for (const node of nodes) {
      if (t.isSpreadElement(node))
        this.heap.itemsOf(this.value(node.argument, scope)).flowTo((others ??= this.heap.cell()));
      else if (node && others) this.value(node, scope).flowTo(others);
      else if (node) listed.push(this.value(node, scope));
    }
    return { listed, others };
  }

  #call(node: Call, scope: Scope): Cell {
    const { heap } = this;
    const { callee } = node;
    const args = this.#arguments(node.arguments, scope);
    const name = globalName(callee);
    const standard = name && callGlobal(heap, t.isNewExpression(node) ? `new ${name}` : name, args);
    if (standard) return standard;
    if (t.isSuper(callee))
      return heap.union(heap.construct(scope.home?.parent ?? heap.unknown, args), scope.self);
    return t.isNewExpression(node)
      ? heap.construct(this.value(callee, scope), args)
      : this.#invoke(callee, args, scope);
  }

  #invoke(callee: t.Node, args: Arguments, scope: Scope): Cell {
    const { heap } = this;
    if (!isMember(callee))
      return tap(heap.cell(), (result) => heap.call(this.value(callee, scope), heap.unknown, args, result));
    const { target, key } = this.#member(callee, scope);
    if (typeof key === "string" && originOf(callee)?.privateField)
      return tap(heap.cell(), (result) => heap.call(this.#privateField(target, key), target, args, result));
    if (typeof key === "string" && CHANGING.test(key))
      this.#traces.change(target, scope.enclosures, "array", "Map", "Set");
    return callMethod(heap, target, key, args);
  }
}

function mayVary(node: t.Node): boolean {
  return t.isCallExpression(node) || t.isThisExpression(node) || originOf(node)?.variable?.isGlobal === false;
}

function isMember(node: t.Node): node is Member {
  return t.isMemberExpression(node) || t.isOptionalMemberExpression(node);
}

/** "Array" or "Array.from", if that is what the callee is. */
function globalName(callee: t.Node): string | undefined {
  if (t.isIdentifier(callee)) return isGlobal(callee, /./) ? callee.name : undefined;
  if (!t.isMemberExpression(callee, { computed: false }) || !t.isIdentifier(callee.property))
    return undefined;
  return t.isIdentifier(callee.object) && isGlobal(callee.object, /./)
    ? `${callee.object.name}.${callee.property.name}`
    : undefined;
}

function tap(cell: Cell, use: (cell: Cell) => void): Cell {
  use(cell);
  return cell;
}
