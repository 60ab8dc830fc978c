// The standard functions that numeric code keeps its data in. The others count as unknown code.
import { allOf, type Arguments, type Heap, type Key } from "./heap.ts";
import { type Cell, isShape, ITEMS, type Shape, type Value } from "./values.ts";

/** One call of a standard function. */
class Call {
  readonly heap: Heap;
  readonly args: Arguments;

  constructor(heap: Heap, args: Arguments) {
    this.heap = heap;
    this.args = args;
  }

  at(position: number): Cell {
    return this.args.listed[position] ?? this.args.others ?? this.heap.nothing;
  }

  from(position: number): Cell {
    return this.heap.union(...allOf({ ...this.args, listed: this.args.listed.slice(position) }));
  }

  /** Calls an argument. Those after it are coerced, or become its `this`. */
  callBack(position: number, listed: Cell[], { keepsRest = false } = {}): Cell {
    const result = this.heap.cell();
    this.heap.call(this.at(position), this.heap.unknown, { listed }, result);
    if (!keepsRest) this.heap.escape(this.from(position + 1));
    return result;
  }

  made(kind: Shape["kind"], ...items: Cell[]): Cell {
    return this.heap.cell(this.heap.holding(kind, ...items));
  }

  /** Gives `result`, having coerced the arguments from a position on. */
  coercing(position: number, result: Cell): Cell {
    this.heap.escape(this.from(position));
    return result;
  }

  /** The items of the first argument, as `Array.from` finds and maps them. */
  collected(): Cell {
    const { heap } = this;
    this.at(0).each((value) => {
      if (isShape(value, "record")) heap.escape(heap.part(value, ".length"));
    });
    const items = heap.itemsOf(this.at(0));
    const mapped = this.callBack(1, [items, heap.number]);
    return heap.functions.has(this.at(1)) ? mapped : heap.union(items, mapped);
  }
}

/** A copy counts as the array itself. `store` takes what is put into it. */
function listMethod(call: Call, name: string, self: Cell, items: Cell, store: Cell): Cell | undefined {
  const { heap } = call;
  const { number } = heap;
  const visit = (): Cell => call.callBack(0, [items, number, self]);
  switch (name) {
    case "push":
    case "unshift":
      call.from(0).flowTo(store);
      return number;
    case "fill":
      call.at(0).flowTo(store);
      return call.coercing(1, self);
    case "splice":
      call.from(2).flowTo(store);
      heap.escape(call.at(0), call.at(1));
      return self;
    case "pop":
    case "shift":
    case "at":
      return call.coercing(0, items);
    case "slice":
    case "subarray":
    case "reverse":
    case "toReversed":
    case "copyWithin":
      return call.coercing(0, self);
    case "includes":
    case "indexOf":
    case "lastIndexOf":
      return call.coercing(1, number);
    case "sort":
    case "toSorted":
      heap.escape(call.callBack(0, [items, items]));
      // Without a comparator, the items are coerced.
      if (!heap.functions.has(call.at(0))) heap.escape(items);
      return self;
    case "join":
      heap.escape(items);
      return call.coercing(0, heap.cell("text"));
    case "concat":
      call.from(0).each((value) => {
        if (isShape(value, "array")) return heap.part(value, ITEMS).flowTo(store);
        // Any other object may ask to be spread, but only once it has escaped.
        store.add(value);
      });
      return self;
    case "map":
      if (store !== heap.outside) return call.made("array", visit());
      heap.escape(visit());
      return self;
    case "filter":
      visit();
      return self;
    case "find":
    case "findLast":
      visit();
      return items;
    case "forEach":
    case "some":
    case "every":
    case "findIndex":
    case "findLastIndex":
      visit();
      return number;
    case "reduce":
    case "reduceRight": {
      const total = call.args.listed.length > 1 ? heap.union(call.at(1)) : heap.union(call.at(1), items);
      call.callBack(0, [total, items, number, self], { keepsRest: true }).flowTo(total);
      return total;
    }
    case "keys":
      return call.made("iterator", number);
    case "values":
      return call.made("iterator", items);
    case "entries":
      return call.made("iterator", call.made("array", number, items));
    default:
      return undefined;
  }
}

function collectionMethod(call: Call, name: string, collection: Shape): Cell | undefined {
  const { heap } = call;
  const isMap = collection.kind === "Map";
  const self = heap.cell(collection);
  const items = heap.part(collection, ITEMS);
  const keys = isMap ? heap.part(collection, "keys") : items;
  switch (name) {
    case isMap ? "set" : "add":
      call.at(0).flowTo(keys);
      call.at(1).flowTo(items);
      return self;
    case "get":
      return isMap ? items : undefined;
    case "has":
    case "delete":
    case "clear":
      return heap.number;
    case "forEach":
      call.callBack(0, [items, keys, self]);
      return heap.nothing;
    case "keys":
      return call.made("iterator", keys);
    case "values":
      return call.made("iterator", items);
    case "entries":
      return isMap ? call.made("iterator", heap.entriesOf(collection)) : undefined;
    default:
      return undefined;
  }
}

function standardMethod(call: Call, value: Value, name: string): Cell | undefined {
  const { heap } = call;
  if (value === "text")
    return /^(?:charCode|codePoint)At$/.test(name) ? call.coercing(0, heap.number) : undefined;
  if (value === "typed array") {
    if (name !== "set") return listMethod(call, name, heap.cell(value), heap.number, heap.outside);
    heap.escape(call.collected());
    return heap.nothing;
  }
  if (isShape(value, "Map", "Set")) return collectionMethod(call, name, value);
  if (!isShape(value, "array") || !(name in Array.prototype)) return undefined;
  const items = heap.part(value, ITEMS);
  return listMethod(call, name, heap.cell(value), items, items);
}

/** `target[key](…args)` */
export function callMethod(heap: Heap, target: Cell, key: Key, args: Arguments): Cell {
  const result = heap.cell();
  heap.eachPart(target, key, (value, part) => {
    const self = heap.cell(value);
    const standard = part?.startsWith(".") && standardMethod(new Call(heap, args), value, part.slice(1));
    if (standard) {
      standard.flowTo(result);
      // Whoever else has the object may have given it another method of that name.
      if (isShape(value)) heap.call(value.exposure, self, args, result);
      return;
    }
    const callee = heap.cell();
    heap.readPart(value, part, callee);
    heap.call(callee, self, args, result);
    // A method that the file does not have is one that somebody added to a prototype.
    heap.network.whenQuiet(() => {
      if (callee.members.size === 0 && part !== ITEMS) callee.add("unknown");
    });
  });
  return result;
}

const TYPED_ARRAY = /^(?:Big)?(?:Float|Int|Uint)\d+(?:Clamped)?Array(?:\.from)?$/;

/** A call of a global by its name, such as "Array.from" or "new Map". */
export function callGlobal(heap: Heap, name: string, args: Arguments): Cell | undefined {
  const call = new Call(heap, args);
  if (TYPED_ARRAY.test(name.replace("new ", ""))) {
    heap.escape(call.collected());
    if (name.startsWith("new ")) heap.escape(call.from(1));
    return heap.cell("typed array");
  }
  switch (name) {
    case "Array":
    case "new Array":
      return call.made(
        "array",
        args.listed.length === 1 && !args.others ? unlessLength(heap, call.at(0)) : call.from(0),
      );
    case "Array.of":
      return call.made("array", call.from(0));
    case "Array.from":
      return call.made("array", call.collected());
    case "new Set":
      return call.made("Set", heap.itemsOf(call.at(0)));
    case "new Map":
      return allOf(args).length === 0 ? call.made("Map") : undefined;
    case "Number":
    case "Boolean":
    case "isNaN":
    case "isFinite":
    case "Number.isNaN":
    case "Number.isFinite":
    case "Number.isInteger":
      return heap.operate(allOf(args));
    case "Array.isArray":
      return heap.number;
    case "parseInt":
    case "parseFloat":
    case "Date.now":
    case "performance.now":
      return call.coercing(0, heap.number);
    default:
      return undefined;
  }
}

/** A lone number, or a scalar in its place, is a length. As an item it would make an array of objects look mixed. */
function unlessLength(heap: Heap, given: Cell): Cell {
  const others = heap.cell();
  given.each((value) => value !== "number" && value !== "operand" && others.add(value));
  return others;
}
