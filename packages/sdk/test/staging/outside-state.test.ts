// Ways in which a compiled function could go stale, or mistake one object for another, each against JavaScript.
import { jit, tensor } from "@weft/sdk";
import { runInThisContext } from "node:vm";
import { describe, expect, test } from "vitest";
import { on } from "./backends.ts";
import { plainly } from "./observe.ts";
import { watchMessages } from "./watch.ts";

on("reference");

/** A function, a change to make between its calls, and a view of its state. */
type Case = () => [(x: number) => unknown, ((turn: number) => unknown)?, (() => unknown)?];

function history(make: Case, isCompiled: boolean) {
  const [fn, change, view] = make();
  const compiled = jit(fn);
  return [2, -1, 3, 3, -4].map((x, turn) => {
    const result = isCompiled ? compiled(tensor(x, { dtype: "float64" })) : fn(x);
    const seen = plainly([result, view?.()]);
    change?.(turn);
    return seen;
  });
}

class Scale {
  factor = 2;
  apply(x: number) {
    return x * this.factor;
  }
}

const CASES: Record<string, Case> = {
  "a method that an instance overrides"() {
    const scale = new Scale();
    return [(x) => scale.apply(x), (turn) => (scale.apply = (x) => x + turn)];
  },
  "a method that a class replaces"() {
    class Patched extends Scale {}
    Patched.prototype.apply = (x) => x;
    const scale = new Patched();
    return [(x) => scale.apply(x), (turn) => (Patched.prototype.apply = (x) => x + turn)];
  },
  "a native function in a property"() {
    const layer = { activation: Math.abs };
    return [(x) => layer.activation(x), (turn) => (layer.activation = turn % 2 ? Math.abs : Math.sign)];
  },
  "an instance in a parameter's pattern"() {
    const model = { scale: new Scale() };
    const times = (x: number, { scale: { factor } }: typeof model) => x * factor;
    return [(x) => times(x, model), () => model.scale.factor++];
  },
  "an instance in JSON"() {
    const model = { scale: new Scale() };
    return [(x) => x * JSON.stringify(model).length, () => (model.scale.factor *= 10)];
  },
  "an array in a string"() {
    const sizes = [1];
    return [(x) => `${sizes as never}` + ("; " + (sizes as never)) + x, (turn) => sizes.push(turn)];
  },
  valueOf() {
    const rate = { now: 1, valueOf: () => rate.now };
    return [(x) => x * +rate, () => rate.now++];
  },
  "includes and flat"() {
    const [ids, nested] = [
      [1, 2],
      [[1], [2]],
    ];
    return [(x) => [ids.includes(4) ? x : 0, nested.flat()], (turn) => nested[0].push((ids[0] += 3) + turn)];
  },
  hasOwnProperty() {
    const options: { up?: number } = {};
    const change = (turn: number) => (turn % 2 ? delete options.up : (options.up = 1));
    return [(x) => (Object.prototype.hasOwnProperty.call(options, "up") ? x : -x), change];
  },
  "a Date"() {
    const date = new Date(1);
    return [(x) => x * date.getTime(), (turn) => date.setTime(turn + 5)];
  },
  "a regular expression's position"() {
    const pattern = /a/g;
    return [(x) => (pattern.test("a") ? x : -x)];
  },
  "new views of old memory"() {
    const words = Int32Array.of(1, 2);
    const fn = (x: number) => {
      words.subarray(1)[0] = 9;
      return x * new Int32Array(words.buffer, 0, 1)[0];
    };
    return [fn, () => words.set([words[0] + 1, 0]), () => [...words]];
  },
  "the order of a Map"() {
    const recent = new Map([["a", 1]]);
    const touch = (key: string, value: number) => {
      recent.delete(key);
      return recent.set(key, value).get(key);
    };
    return [(x) => touch("a", x), (turn) => touch("b", turn), () => [...recent]];
  },
  "an object that unconverted code makes"() {
    const make = runInThisContext("() => ({ count: 1 })") as () => { count: number };
    return [(x) => x * ++make().count];
  },
  "a direct eval"() {
    const state = { count: 1 };
    return [(x) => x * (eval("state.count++") as number), undefined, () => state.count];
  },
  "a table that a tensor indexes"() {
    const counts = [
      [0, 0],
      [0, 0],
    ];
    return [(x) => ++counts[Math.abs(x) % 2][x > 0 ? 1 : 0], undefined, () => counts];
  },
};

test.each(Object.keys(CASES))("nothing goes stale: %s", (name) => {
  watchMessages();
  expect(history(CASES[name], true)).toEqual(history(CASES[name], false));
});

describe("state in code that is not converted", () => {
  const makeCounter = runInThisContext("(count = 0) => () => ++count") as () => () => number;

  test("is seen at each iteration of a long loop", () => {
    const total = (x: number) => {
      const next = makeCounter();
      let sum = 0;
      for (let at = 0; at < 40; at++) sum += x * next();
      return sum;
    };
    expect(jit(total)(tensor(2)).item()).toBe(total(2));
  });

  test("gets a warning where a call is made only to change it", () => {
    const messages = watchMessages();
    const tick = makeCounter();
    jit(() => {
      tick();
    })();
    expect(messages.join()).toMatch(/tick is not converted, so it runs only while the function is traced/);
  });
});

describe("an argument", () => {
  const point = (x = 1) => ({ x: tensor(x) });

  test("is itself when compared", () => {
    const known = point();
    const [names, list] = [new Map([[known, 3]]), [known]];
    const tests = [
      (a: object) => a === known,
      (a: object) => names.has(a as never),
      (a: object) => list.includes(a as never),
    ];
    for (const isKnown of tests.map((fn) => jit(fn))) {
      expect(plainly([point(), known, point()].map((one) => isKnown(one)))).toEqual([false, true, false]);
    }
  });

  test("is compared with another without a trace for each pair", () => {
    const same = jit((a: object, b: object) => a === b);
    const one = point();
    expect(plainly([same(point(), point()), same(one, one), same(one, point())])).toEqual([
      false,
      true,
      false,
    ]);
    const once = jit((a: object, b: object) => a === b, { retrace: false });
    expect(plainly([once(point(), point()), once(point(), point())])).toEqual([false, false]);
  });

  test("keeps its getters, symbols and holes", () => {
    const key = Symbol("key");
    let reads = 0;
    const counting = {
      get next() {
        return ++reads;
      },
    };
    expect(jit((a: typeof counting) => a.next + a.next)(counting).item()).toBe(3);
    expect(plainly(jit((a: { [key]: number }) => ({ [key]: a[key] }))({ [key]: 4 })[key])).toBe(4);
    expect(jit((a: number[]) => a.filter(() => true).length)(Object.assign([1], { 2: 1 })).item()).toBe(2);
  });

  test("that is a typed array is changed and returned itself", () => {
    const mark = jit((bytes: Uint8Array) => void (bytes[0] = 5));
    const pass = jit((bytes: Uint8Array) => bytes);
    for (const bytes of [new Uint8Array(1), new Uint8Array(1)]) {
      expect(pass(bytes)).toBe(bytes);
      mark(bytes);
      expect(bytes[0]).toBe(5);
    }
  });
});

describe("what a call makes is its own", () => {
  class Counter {
    #count = 0;
    next() {
      return ++this.#count;
    }
  }
  const makers = {
    closure() {
      let count = 0;
      return { next: () => ++count };
    },
    "private field": () => new Counter(),
  };

  test.each(Object.entries(makers))("%s", (_, make) => {
    const messages = watchMessages();
    const compiled = jit(make) as unknown as () => Counter;
    const counters = Array.from({ length: 8 }, () => compiled());
    expect(counters.map((counter) => counter.next())).toEqual(new Array(8).fill(1));
    expect(messages.join()).toMatch(/outlives the call/);
  });

  test("Date", () => {
    const compiled = jit(() => new Date(5)) as unknown as () => Date;
    compiled().setTime(9);
    expect(compiled().getTime()).toBe(5);
  });
});

test("an object that may have been changed cannot leave the function", () => {
  type Cell = { value: number };
  const change = (x: number, a: Cell, b: Cell) => void ((x > 0 ? a : b).value = 9);
  const returning = (x: number) => {
    const cells = [{ value: 1 }, { value: 2 }];
    change(x, cells[0], cells[1]);
    return cells;
  };
  expect(() => jit(returning)(tensor(1))).toThrow(/changed at .*outside-state.test.ts:\d+/);
  expect(() => jit(change)(tensor(1), { value: 1 }, { value: 2 })).toThrow(/changed at/);
});
