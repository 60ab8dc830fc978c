// What reading, writing, iterating and calling do to values. Whatever is not followed here escapes, and gives an
// unknown value. The language's own objects are taken to keep their standard members, and to hold no tensors.
import { type Cell, isShape, ITEMS, type Shape, type Value, Values } from "./values.ts";

/** A property's name, or the values that a computed key may have. */
export type Key = string | Cell;

export interface Arguments {
  readonly listed: readonly Cell[];
  /** All those from the first spread on. */
  readonly others?: Cell;
}

/** The part of a shape that a name stands for. A name that a number or the like could spell is an element's. */
export function partFor(name: string): string {
  return /^(?:-?\d|-?Infinity$|(?:NaN|true|false|null|undefined)$)/.test(name) ? ITEMS : `.${name}`;
}

export function allOf({ listed, others }: Arguments): Cell[] {
  return others ? [...listed, others] : [...listed];
}

export class Heap extends Values {
  read(target: Cell, key: Key): Cell {
    const result = this.cell();
    this.eachPart(target, key, (value, part) => this.readPart(value, part, result));
    return result;
  }

  /** Pairs each value with each part that the key may name. Without a part, it may be any at all. */
  eachPart(target: Cell, key: Key, visit: (value: Value, part: string | undefined) => void): void {
    target.each((value) => visit(value, typeof key === "string" ? partFor(key) : ITEMS));
    if (typeof key === "string") return;
    this.escape(key);
    let isAnyName = false;
    key.each((name) => {
      if (isAnyName || name === "number" || name === "operand") return;
      isAnyName = true;
      target.each((value) => visit(value, undefined));
    });
  }

  readPart(value: Value, part: string | undefined, result: Cell): void {
    if (part === ".length" && (value === "text" || value === "typed array" || isShape(value, "array")))
      result.add("number");
    else if (part === ".size" && isShape(value, "Map", "Set")) this.#counted(value, result);
    else if (part === ITEMS && value === "typed array") result.add("number");
    else if (part === ITEMS && value === "text") result.add("text");
    else if (value === "Math" && part && Object.hasOwn(Math, part.slice(1)))
      result.add(/^\.[A-Z]/.test(part) ? "number" : "formula");
    else if (part === undefined && isShape(value, "array")) result.add("unknown");
    else if (part !== undefined && isShape(value) && isOwn(value, part)) {
      this.part(value, part).flowTo(result);
      const getters = value.parts.get(`get ${part}`);
      if (getters) this.call(getters, this.cell(value), { listed: [] }, result);
    } else {
      this.outside.add(value);
      result.add("unknown");
    }
  }

  #counted(collection: Shape, result: Cell): void {
    result.add("number");
    collection.exposure.flowTo(result);
  }

  write(target: Cell, key: Key, given: Cell): void {
    this.eachPart(target, key, (value, part) => {
      if (part !== undefined && isShape(value) && isOwn(value, part)) {
        given.flowTo(this.part(value, part));
        const setters = value.parts.get(`set ${part}`);
        if (setters) this.call(setters, this.cell(value), { listed: [given] }, this.cell());
        return;
      }
      this.escape(given);
      if (part !== ".length" || !isShape(value, "array")) this.outside.add(value);
    });
  }

  /** What `for…of` and a spread find. Only a shape that has escaped can have an iterator of its own. */
  itemsOf(iterable: Cell): Cell {
    const items = this.cell();
    iterable.each((value) => {
      if (value === "typed array") items.add("number");
      else if (value === "text") items.add("text");
      else if (isShape(value, "array", "iterator", "Set", "record")) this.part(value, ITEMS).flowTo(items);
      else if (isShape(value, "Map")) this.entriesOf(value).flowTo(items);
      else if (value !== "number") {
        this.outside.add(value);
        items.add("unknown");
      }
    });
    return items;
  }

  /** The `[key, value]` pairs of a `Map`. */
  entriesOf(map: Shape): Cell {
    if (!map.parts.has("entries"))
      this.part(map, "entries").add(this.holding("array", this.part(map, "keys"), this.part(map, ITEMS)));
    return this.part(map, "entries");
  }

  /** `{ ...source }` */
  copyProperties(source: Cell, copy: Shape): void {
    source.each((value) => {
      if (value === "number") return;
      if (!isShape(value, "record")) return this.escape(this.cell(value, copy));
      value.names.each((name) => this.part(value, name).flowTo(this.part(copy, name)));
      value.exposure.each(() => this.outside.add(copy));
    });
  }

  call(callee: Cell, self: Cell, args: Arguments, result: Cell): void {
    callee.each((value) => {
      if (value === "formula") return this.operate(allOf(args)).flowTo(result);
      const signature = isShape(value) ? value.signature : undefined;
      if (!signature) return this.callUnknown([this.cell(value), self, ...allOf(args)], result);
      const { parameters, rest } = signature;
      self.flowTo(signature.self);
      parameters.forEach((parameter, at) => (args.listed[at] ?? args.others)?.flowTo(parameter));
      for (const one of allOf({ ...args, listed: args.listed.slice(parameters.length) })) one.flowTo(rest);
      signature.result.flowTo(result);
    });
  }

  callUnknown(given: readonly Cell[], result: Cell): void {
    this.escape(...given);
    result.add("unknown");
  }

  /** Runs a class's constructors, for `new` or `super`. */
  construct(callee: Cell, args: Arguments): Cell {
    const result = this.cell();
    callee.each((value) => {
      if (!isShape(value, "class")) return this.callUnknown([this.cell(value), ...allOf(args)], result);
      const instance = this.part(value, "instance");
      this.call(this.part(value, "constructor"), instance, args, this.cell());
      instance.flowTo(result);
    });
    return result;
  }
}

/** Whether all that can be found under a name has been put there by the file. */
export function isOwn(shape: Shape, part: string): boolean {
  if (part.slice(1) in Object.prototype) return false;
  if (shape.kind === "class") return shape.parts.has(part);
  return shape.kind === "array" ? part === ITEMS : shape.kind === "record" || shape.kind === "instance";
}
