// Seeded random programs: nested control flow, jumps, closures and mutation, on a mix of plain and tensor
// values. Each one ends, computes only exactly rounded results, and is meant to be stageable.

/** What a statement may refer to and jump to. */
interface Scope {
  readonly readable: readonly string[];
  readonly writable: readonly string[];
  /** Numbers that are never tensors. */
  readonly plain: readonly string[];
  readonly functions: readonly string[];
  readonly lists: readonly string[];
  readonly jumps: readonly string[];
  readonly depth: number;
  readonly loops: number;
  /** The text of a `return` statement's value. */
  readonly result: (scope: Scope) => string;
}

export function randomSource(seed: number): () => number {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let bits = Math.imul(state ^ (state >>> 15), state | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  };
}

class Generator {
  readonly #random: () => number;
  #names = 0;
  #budget: number;
  #hasThrow = false;

  constructor(seed: number) {
    this.#random = randomSource(seed);
    this.#budget = 4 + this.int(14);
  }

  int(limit: number) {
    return Math.floor(this.#random() * limit);
  }

  pick<Item>(items: readonly Item[]) {
    return items[this.int(items.length)];
  }

  /** Runs one of the makers, by weight. */
  choose(...options: (readonly [weight: number | false, make: () => string])[]) {
    let left = this.#random() * options.reduce((sum, [weight]) => sum + Number(weight), 0);
    for (const [weight, make] of options) if ((left -= Number(weight)) < 0) return make();
    throw new Error("No option has any weight.");
  }

  name(prefix: string) {
    return prefix + this.#names++;
  }

  literal() {
    return this.pick(["0", "1", "1", "2", "2", "3", "5", "(-1)", "(-2)", "0.5", "1.25", "0.1"]);
  }

  number(scope: Scope, depth = 2): string {
    const inner = () => this.number(scope, depth - 1);
    const deep = depth > 0;
    return this.choose(
      [6, () => this.pick(scope.readable)],
      [2, () => this.literal()],
      [scope.plain.length > 0 && 1, () => this.pick(scope.plain)],
      [deep && 5, () => `(${inner()} ${this.pick(["+", "+", "-", "-", "*"])} ${inner()})`],
      [deep && 1, () => `(${inner()} ${this.pick(["%", "/"])} ${this.pick(["2", "3", "4", inner()])})`],
      [deep && 0.4, () => `((${inner()} ${this.pick(["|", "&", "^", ">>"])} ${inner()}) + 0.5)`],
      [
        deep && 1,
        () => `${this.pick(["-", "Math.abs", "Math.floor", "Math.round", "Math.sign"])}(${inner()})`,
      ],
      [deep && 0.6, () => `Math.${this.pick(["min", "max"])}(${inner()}, ${inner()})`],
      [deep && 1.2, () => `(${this.condition(scope, depth - 1)} ? ${inner()} : ${inner()})`],
      [deep && 0.6, () => `(${inner()} ${this.pick(["&&", "||", "??"])} ${inner()})`],
      [deep && 0.7, () => `(${this.pick(scope.writable)}${this.pick(["++", "--"])})`],
      [deep && 0.4, () => `(${this.pick(scope.writable)} ${this.pick(["=", "+="])} ${inner()})`],
      [deep && 0.4, () => `${this.pick(["xs", "cells"])}[${this.index(scope, 3)}]`],
      [0.3, () => this.pick(["point.x", "point.y", `(maybe ?? ${this.literal()})`])],
      [deep && 0.4, () => `counter.add(${inner()})`],
      [deep && scope.functions.length > 0 && 2.5, () => `${this.pick(scope.functions)}(${inner()})`],
      [scope.lists.length > 0 && 0.5, () => `${this.pick(scope.lists)}.length`],
    );
  }

  /** A whole number from 0 to below the limit, whatever the values are. */
  index(scope: Scope, limit: number) {
    return `(Math.floor(Math.abs(${this.number(scope, 0)})) % ${limit} || 0)`;
  }

  condition(scope: Scope, depth = 1): string {
    const inner = () => this.condition(scope, depth - 1);
    const compare = () => this.pick(["<", "<=", ">", ">", ">=", "===", "!=="]);
    return this.choose(
      [6, () => `${this.number(scope, depth)} ${compare()} ${this.number(scope, 0)}`],
      [scope.plain.length > 0 && 1.5, () => `${this.pick(scope.plain)} ${compare()} ${this.int(3)}`],
      [1, () => this.number(scope, 0)],
      [0.7, () => "flag"],
      [0.3, () => this.pick(["true", "false"])],
      [depth > 0 && 2, () => `(${inner()} ${this.pick(["&&", "||"])} ${inner()})`],
      [depth > 0 && 0.7, () => `!(${inner()})`],
    );
  }

  block(outer: Scope, changes: Partial<Scope> = {}) {
    const holder = { scope: { ...outer, depth: outer.depth + 1, ...changes } };
    const lines = Array.from({ length: 1 + this.int(3) }, () => this.statement(holder));
    return lines.join("\n");
  }

  statement(holder: { scope: Scope }): string {
    const { scope } = holder;
    const nests = this.#budget-- > 0 && scope.depth < 4;
    const target = () => this.pick(scope.writable);
    const value = () => this.number(scope);
    const guarded = (statement: string) =>
      this.int(8) === 0 && scope.depth > 0 ? statement : `if (${this.condition(scope)}) ${statement}`;
    return this.choose(
      [
        5,
        () => `${target()} ${this.pick(["=", "=", "+=", "+=", "-=", "*=", "%=", "||=", "&&="])} ${value()};`,
      ],
      [0.5, () => `[${target()}, ${target()}] = [${value()}, ${value()}];`],
      [0.4, () => `cells[${this.index(scope, 3)}] ${this.pick(["=", "+="])} ${value()};`],
      [0.6, () => this.pick(["flag = !flag;", `flag = ${value()} > ${value()};`])],
      [0.4, () => `point = { x: ${value()}, y: ${this.pick(["point.x", "point.y"])} };`],
      [0.4, () => this.pick([`maybe = ${value()};`, `maybe ??= ${value()};`, "maybe = undefined;"])],
      [0.2, () => `history.push(${value()});`],
      [nests && 0.4, () => this.callback(scope)],
      [1.2, () => this.declaration(holder)],
      [1, () => `console.log("${this.name("at")}", ${value()});`],
      [scope.lists.length > 0 && 1.5, () => this.listChange(scope)],
      [scope.jumps.length > 0 && 3, () => guarded(`${this.pick(scope.jumps)};`)],
      [0.9, () => guarded(`return ${scope.result(scope)};`)],
      [0.15, () => this.throw(scope)],
      [nests && 3, () => `if (${this.condition(scope)}) {\n${this.block(scope)}\n}`],
      [
        nests && 2,
        () => `if (${this.condition(scope)}) {\n${this.block(scope)}\n} else {\n${this.block(scope)}\n}`,
      ],
      [nests && scope.loops < 3 && 5, () => this.loop(scope)],
      [nests && 0.8, () => this.switch(scope)],
      [nests && 0.5, () => this.labelledBlock(scope)],
      [nests && 0.6, () => this.tryFinally(scope)],
      [nests && 1.2, () => this.closure(holder)],
    );
  }

  declaration(holder: { scope: Scope }) {
    const { scope } = holder;
    const name = this.name("v");
    holder.scope = { ...scope, readable: [...scope.readable, name], writable: [...scope.writable, name] };
    return `${this.pick(["let", "let", "var"])} ${name} = ${this.number(scope)};`;
  }

  listChange(scope: Scope) {
    const list = this.pick(scope.lists);
    const take = (how: string) => `if (${list}.length > 0) ${this.pick(scope.writable)} += ${list}${how};`;
    return this.choose(
      [4, () => `${list}.push(${this.number(scope)});`],
      [1, () => take(this.pick([".pop()", ".shift()", ".at(-1)", "[0]"]))],
      [0.4, () => `if (${list}.length > 1) ${list}[1] = ${this.number(scope, 0)};`],
    );
  }

  closure(holder: { scope: Scope }) {
    const { scope } = holder;
    const [name, parameter] = [this.name("f"), this.name("p")];
    const inner: Scope = {
      ...scope,
      readable: [...scope.readable, parameter],
      writable: [...scope.writable, parameter],
      // Calls of calls would make the program's size grow exponentially, and lists may be in use by a loop.
      functions: scope.functions.slice(-1),
      lists: [],
      jumps: [],
      loops: scope.loops + 2,
      result: (at) => this.number(at, 1),
    };
    const body = `{\n${this.block(inner)}\nreturn ${this.number(inner)};\n}`;
    holder.scope = { ...scope, functions: [...scope.functions, name] };
    return `const ${name} = ${this.pick([`(${parameter}) =>`, `function (${parameter})`])} ${body};`;
  }

  callback(scope: Scope) {
    const item = this.name("item");
    const changes = {
      readable: [...scope.readable, item],
      jumps: [],
      loops: scope.loops + 1,
      result: () => "0",
    };
    return `[${this.literal()}, ${this.number(scope, 0)}].forEach((${item}) => {\n${this.block(scope, changes)}\n});`;
  }

  throw(scope: Scope) {
    this.#hasThrow = true;
    return `if (${this.condition(scope)}) throw new RangeError("${this.name("error")}");`;
  }

  tryFinally(scope: Scope) {
    const body = this.block(scope);
    const mayThrow = this.#hasThrow && /\bthrow\b|\bf\d+\(/.test(body);
    const finalizer = this.block(scope);
    // A `finally` that jumps cancels the exception, as a `catch` does, and a staged throw cannot be caught.
    const mayCatch = mayThrow && /\b(?:return|break|continue)\b/.test(finalizer);
    return mayCatch ? `{\n${body}\n}\n{\n${finalizer}\n}` : `try {\n${body}\n} finally {\n${finalizer}\n}`;
  }

  labelledBlock(scope: Scope) {
    const label = this.name("block");
    return `${label}: {\n${this.block(scope, { jumps: [...scope.jumps, `break ${label}`] })}\n}`;
  }

  switch(scope: Scope) {
    const heads = ["case 0", "case 1", `case ${this.number(scope, 0)}`].slice(0, 1 + this.int(3));
    if (this.int(3) > 0) heads.splice(this.int(heads.length + 1), 0, "default");
    const body = () => this.block(scope, { jumps: [...scope.jumps, "break"] });
    const cases = heads.map((head) => `${head}: {\n${body()}\n}${this.int(3) > 0 ? "\nbreak;" : ""}`);
    return `switch (${this.index(scope, 4)}) {\n${cases.join("\n")}\n}`;
  }

  loop(scope: Scope) {
    const [label, i] = [this.name("loop"), this.name("i")];
    const body = (changes: Partial<Scope> = {}) =>
      `{\n${this.block(scope, {
        readable: [...scope.readable, i],
        jumps: [...scope.jumps, "break", "continue", `break ${label}`, `continue ${label}`],
        loops: scope.loops + 1,
        ...changes,
      })}\n}`;
    const bound = () => `Math.abs(${this.number(scope, 1)}) % 4`;
    const limit = () => 1 + this.int(3);
    const plain = { plain: [...scope.plain, i] };
    return this.choose(
      [2, () => `${label}: for (let ${i} = 0; ${i} < ${limit()}; ${i}++) ${body()}`],
      [2, () => `${label}: for (let ${i} = 0; ${i} < ${bound()}; ${i}++) ${body()}`],
      [2, () => `${label}: for (const ${i} of xs) ${body()}`],
      [1.5, () => `${label}: for (const ${i} of [${this.literal()}, ${this.literal()}]) ${body(plain)}`],
      [0.4, () => `${label}: for (const key in table) {\nconst ${i} = table[key];\n${body(plain)}\n}`],
      [
        1.5,
        () => `let ${i} = 0;\n${label}: while (${i}++ < ${limit()} && ${this.condition(scope)}) ${body()}`,
      ],
      [1, () => `let ${i} = 0;\n${label}: do ${body()} while (++${i} < ${bound()});`],
      [
        0.7,
        () => `let ${i} = 0;\n${label}: while (true) {\nif (!(${i}++ < ${bound()})) break;\n${body()}\n}`,
      ],
      [
        scope.lists.length > 0 && 1,
        () => `${label}: for (const ${i} of ${this.pick(scope.lists)}) ${body({ lists: [] })}`,
      ],
    );
  }

  program() {
    const state = ["a", "b", "c", "s", "t", "box.u", "box.inner.w", "cells[0]", "cells[2]", "counter.total"];
    if (this.int(2) === 0) state.push("lasting", "memory.sum");
    const hasList = this.int(3) === 0;
    const holder = {
      scope: {
        readable: ["a", "b", "c", ...state],
        writable: ["s", "t", ...state],
        plain: ["k"],
        functions: [],
        lists: hasList ? ["list"] : [],
        jumps: [],
        depth: 0,
        loops: 0,
        result: (at: Scope) => `[${this.number(at, 1)}, flag, maybe, point.x, ${state.join(", ")}, cells[1]]`,
      } as Scope,
    };
    const lines = [
      `const k = ${this.int(3)}, table = { one: 1, two: 2 };`,
      `let s = ${this.literal()}, t = ${this.pick(["0", "1", "a"])}, flag = ${this.pick(["true", "false"])};`,
      "const box = { u: 1, inner: { w: b } }, cells = [0, c, 2], counter = new Counter();",
      "let point = { x: 0, y: c }, maybe;",
      `const list = [${this.pick(["", "", "1", "a, 2"])}];`,
    ];
    while (this.#budget > 0) lines.push(this.statement(holder));
    if (hasList) lines.push("for (const item of list) s = s * 2 + item;");
    lines.push(`return ${holder.scope.result(holder.scope)};`);
    return `${PRELUDE}\nfunction program(a, b, c, xs) {\n${lines.join("\n")}\n}`;
  }
}

const PRELUDE = `let lasting = 1;
const memory = { sum: 0 }, history = [];
const outside = () => [lasting, memory, history];
class Counter {
  #calls = 0;
  total = 0;
  add(amount) {
    if (amount > 1) this.total += amount;
    return ++this.#calls;
  }
}`;

/**
 * The source of a script. It declares `program(a, b, c, xs)`, of three scalars and a vector of three, and
 * `outside()`, which gives the state that lasts from call to call.
 */
export function generateProgram(seed: number): string {
  return new Generator(seed).program();
}
