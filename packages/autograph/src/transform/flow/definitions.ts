// The shapes that a file defines: functions, object literals and classes.
import * as t from "@babel/types";
import { contains, hasComputedKey, originOf } from "../tree.ts";
import type { Follower, Scope } from "./follow-code.ts";
import { type Key, partFor } from "./heap.ts";
import { type Cell, ITEMS, type Shape } from "./values.ts";

export function defineFunction(code: Follower, fn: t.Function, around: Scope, home?: Scope["home"]): Cell {
  const { heap } = code;
  const isArrow = t.isArrowFunctionExpression(fn);
  const depth = originOf(fn)?.depth;
  if (depth === undefined) {
    // It has opted out. The variables that it names are shared, which leaves `this` and `super`.
    const owner = isArrow ? around.home : home;
    if (owner) heap.outside.add(owner.instance);
    if (isArrow) heap.escape(around.self);
    return heap.unknown;
  }
  const [self, result] = [heap.cell(), heap.cell()];
  const parameters = fn.params.filter((param) => !t.isRestElement(param)).map(() => heap.cell());
  const rest = heap.cell();
  const shape = heap.shape("function", { self, parameters, rest, result });
  const enclosures = [...around.enclosures, { shape, depth, isArrow }];
  const scope: Scope = isArrow
    ? { self: around.self, home: around.home, result, enclosures }
    : { self, home, result, enclosures, mayRunInTrace: fn.generator };
  for (const [at, param] of fn.params.entries()) {
    const head = hasComputedKey(param) ? { ...scope, mayRunInTrace: true } : scope;
    if (t.isRestElement(param)) code.bind(param.argument, heap.cell(heap.holding("array", rest)), head);
    else code.bind(param, parameters[at], head);
    decorate(code, param, around);
  }
  if (t.isExpression(fn.body)) code.value(fn.body, scope).flowTo(result);
  else code.statement(fn.body, scope);

  if (!fn.async && !fn.generator && !looksAtItsCall(fn)) return heap.cell(shape);
  heap.outside.add(shape);
  return heap.unknown;
}

function looksAtItsCall(fn: t.Function): boolean {
  return contains(
    fn,
    (node) =>
      t.isIdentifier(node, { name: "arguments" }) || (t.isMetaProperty(node) && node.meta.name === "new"),
    (node) => node === fn || !t.isFunction(node) || t.isArrowFunctionExpression(node),
  );
}

export function defineRecord(code: Follower, node: t.ObjectExpression, scope: Scope): Shape {
  const { heap } = code;
  const record = heap.shape("record");
  for (const property of node.properties) {
    if (t.isSpreadElement(property)) {
      heap.copyProperties(code.value(property.argument, scope), record);
      continue;
    }
    const key = code.key(property.key, property.computed, scope);
    const isMethod = t.isObjectMethod(property);
    const value = isMethod ? defineFunction(code, property, scope) : code.value(property.value, scope);
    define(code, record, key, value);
    if (key === "__proto__" || (isMethod && property.kind !== "method")) heap.outside.add(record);
  }
  return record;
}

/** A key that is no number may be a symbol, under which the language finds methods to call. */
function define({ heap }: Follower, shape: Shape, key: Key, value: Cell, accessor = ""): void {
  const part = typeof key === "string" ? partFor(key) : ITEMS;
  heap.part(shape, part);
  value.flowTo(heap.part(shape, accessor + part));
  if (typeof key === "string") return;
  heap.escape(key);
  key.each((name) => name !== "number" && heap.outside.add(shape));
}

/** A class that extends one of the file's own shares its instances' shape. Any other parent is unknown code. */
export function defineClass(code: Follower, node: t.Class, around: Scope): Cell {
  const { heap } = code;
  const shape = heap.shape("class");
  const made = heap.cell(shape);
  const parent = node.superClass ? heap.union(code.value(node.superClass, around)) : heap.cell();
  const parentName = originOf(node.superClass)?.variable;
  const base = parentName && code.classes.get(parentName);
  const [inherited] = base ? heap.part(base, "instance").members : [];
  const instance = typeof inherited === "object" ? inherited : heap.shape("instance");
  heap.part(shape, "instance").add(instance);
  heap.part(instance, "classes").add(shape);
  parent.flowTo(heap.part(shape, "parent"));
  if (node.superClass) shape.exposure.flowTo(parent);
  parent.each((value) => value !== base && heap.outside.add(shape));
  const name = originOf(node.id)?.variable;
  if (name?.kind === "constant") code.classes.set(name, shape);

  const enclosures = [...around.enclosures, { shape, depth: (originOf(node)?.depth ?? 0) + 1 }];
  const statics: Scope = { self: made, result: heap.nothing, enclosures };
  const instances: Scope = { ...statics, self: heap.cell(instance), home: { instance, parent } };
  let isReplaceable = decorate(code, node, around);
  for (const member of node.body.body) {
    if (t.isStaticBlock(member)) code.statement(member, statics);
    else if ("key" in member) {
      const isConstructor = t.isClassMethod(member, { kind: "constructor" });
      if (decorate(code, member, around) || (isConstructor && returnsValue(member))) isReplaceable = true;
      if (t.isFunction(member) && member.params.some(isDecorated)) isReplaceable = true;
      const [owner, scope] = member.static ? [shape, statics] : [instance, instances];
      const key = code.key(member.key, "computed" in member && member.computed, around);
      if (t.isFunction(member)) {
        const method = defineFunction(code, member, scope, scope.home);
        if (isConstructor) method.flowTo(heap.part(shape, "constructor"));
        else define(code, owner, key, method, member.kind === "method" ? "" : `${member.kind} `);
        continue;
      }
      const value = "value" in member ? member.value : undefined;
      if (!t.isClassPrivateProperty(member))
        define(code, owner, key, value ? code.value(value, scope) : heap.nothing);
      else if (value) code.initialize(`#${member.key.id.name}`, value, scope);
    }
  }
  const hasConstructor = node.body.body.some((member) => t.isClassMethod(member, { kind: "constructor" }));
  if (base && !hasConstructor) heap.part(base, "constructor").flowTo(heap.part(shape, "constructor"));
  if (isReplaceable) heap.callUnknown([made], made);
  return made;
}

function returnsValue(fn: t.Function): boolean {
  return contains(
    fn.body,
    (node) => t.isReturnStatement(node) && Boolean(node.argument),
    (node) => !t.isFunction(node),
  );
}

export function isDecorated(node: t.Node): boolean {
  return "decorators" in node && Boolean(node.decorators?.length);
}

function decorate(code: Follower, node: t.Node, scope: Scope): boolean {
  for (const decorator of ("decorators" in node && node.decorators) || [])
    code.heap.escape(code.value(decorator, scope));
  return isDecorated(node);
}
