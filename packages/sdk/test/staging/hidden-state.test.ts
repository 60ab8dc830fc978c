// What JavaScript keeps out of sight: a value's type after two paths meet, prototypes, and a bound function's target.
import { jit, tensor } from "@weft/sdk";
import { describe, expect, test } from "vitest";
import { on } from "./backends.ts";
import { agree, agreeWithState, each } from "./compare.ts";
import { plainly } from "./observe.ts";

on("reference");

describe("a boolean on one path and a number on another", () => {
  const either = (x: number): number | boolean => (x > 5 ? true : x > 0 && x - 1);
  const inLoop = (x: number) => {
    let found: number | boolean = false;
    for (let i = 0; i < x; i++) if (i % 2 === 0) found = i;
    return found;
  };
  const uses: ((value: number) => unknown)[] = [
    (v) => v,
    (v) => [0, 1, true, false].map((other) => [v === other, other !== v, v == other]),
    (v) => [Number.isInteger(v), [0, true].indexOf(v)],
    (v) => [+v, v * 1, Number(v), Math.abs(v), Math.floor(v), Math.max(v), v++, !v],
    (v) => void console.log(v, `${v}`, { v }),
    (v) => ({ v: v || v, same: v === either(1) }),
  ];

  test.each(uses)("stays what it is: %#", (use) => {
    for (const make of [either, inLoop])
      agree((x: number) => use(make(x) as number), ...each(-1, 1, 2, 3, 7));
  });

  test("has the type of its path", () => {
    const types = (v: unknown) => [typeof v === "boolean", typeof v !== "number"];
    agree((x: number) => types(inLoop(x)), ...each(-1, 1, 3));
  });

  test("is stored as what it is", () => {
    agreeWithState(
      () => {
        const state = { last: 0 as number | boolean };
        return [(x: number) => void (state.last = either(x)), () => state];
      },
      ...each(-1, 1, 7, 2),
    );
  });

  test("is refused in a run-time list", () => {
    for (const item of [either, (at: number) => at === 0]) {
      const compiled = jit((n: number) => [...Array.from({ length: n }, (_, at) => item(at)), 5]);
      expect(() => compiled(tensor(2))).toThrow(/do not mix/);
    }
  });
});

test("an older object that a tensor chose is returned as itself, and a frozen one is frozen", () => {
  const [a, b] = [{ rate: 1 }, { rate: 2 }];
  const chosen = jit((x: number) => [x > 0 ? a : b, x > 0 ? a : { rate: x }]);
  expect(chosen(tensor(1)).map((one: object) => one === a)).toEqual([true, true]);
  expect(chosen(tensor(-3))[0]).toBe(b);
  expect(plainly(chosen(tensor(-3))[1])).toEqual({ rate: -3 });
  const frozen = jit((x: number) => (x > 0 ? Object.freeze({ x }) : Object.freeze({ x: 0 })));
  expect(Object.isFrozen(frozen(tensor(1)))).toBe(true);
});

describe("what an object inherits is followed from call to call", () => {
  /** `make` gives a function, and a change to make after each call. */
  function agreeAcross(make: () => [(x: number) => unknown, (turn: number) => unknown]) {
    agreeWithState(
      () => {
        const [fn, change] = make();
        let turn = 0;
        return [fn, () => void change(turn++)];
      },
      ...each(1, 2, -3, 4, 5),
    );
  }

  test("data through super, also where a nearer prototype has the same value", () =>
    agreeAcross(() => {
      const base = { rate: 2, extra: undefined as number | undefined };
      delete base.extra;
      const child = {
        __proto__: base,
        rate: 2,
        times(x: number): number {
          return x * super.rate + (super.extra ?? 0);
        },
      };
      const instance = Object.create(child) as typeof child;
      return [(x) => instance.times(x), (turn) => (turn === 2 ? (base.extra = 7) : base.rate++)];
    }));

  test("a write through super", () =>
    agreeAcross(() => {
      const counter = {
        total: 0,
        add(x: number): number {
          if (x > 0) super.total = this.total + x;
          return this.total;
        },
      };
      return [(x) => counter.add(x), () => undefined];
    }));

  class Double {
    times(x: number) {
      return x * 2;
    }
    get bias() {
      return 1;
    }
  }
  class Triple {
    times(x: number) {
      return x * 3;
    }
    get bias() {
      return 5;
    }
  }
  const uses: ((object: Double, x: number) => unknown)[] = [
    (object, x) => object.times(x),
    (object, x) => object.bias + x,
    (object, x) => (object instanceof Double ? x : -x),
    (object, x) => (Object.getPrototypeOf(object) === Double.prototype ? x : -x),
  ];

  test.each(uses)("a swapped prototype: %#", (use) => {
    const swap = (target: object, turn: number) =>
      Object.setPrototypeOf(target, (turn % 2 ? Double : Triple).prototype);
    agreeAcross(() => {
      const object = new Double();
      return [(x) => use(object, x), (turn) => swap(object, turn)];
    });
    agreeAcross(() => {
      class Child extends Double {}
      return [(x) => use(new Child(), x), (turn) => swap(Child.prototype, turn)];
    });
  });

  test("a property that appears on a prototype", () =>
    agreeAcross(() => {
      const defaults: { bias?: number } = {};
      const options = Object.create(defaults) as typeof defaults;
      return [(x) => [x + (options.bias ?? 0), "bias" in options], (turn) => (defaults.bias = turn)];
    }));

  test("setting the prototype of outside state is refused", () => {
    const object = new Double();
    expect(jit(() => void Object.setPrototypeOf(object, Triple.prototype))).toThrow(/Setting the prototype/);
    expect(object).toBeInstanceOf(Double);
  });
});

describe("a bound built-in method", () => {
  test("reads and changes its object at each call", () =>
    agreeWithState(
      () => {
        const rates = new Map([["rate", 1]]);
        const seen: number[] = [];
        const get = rates.get.bind(rates, "rate");
        const clamp = Math.max.bind(null, 0);
        const fn = (x: number) => {
          const push = seen.push.bind(seen);
          if (x > 0) push(x);
          return clamp(x) * (get() as number);
        };
        return [fn, () => [seen.slice(), rates.set("rate", seen.length + 2).size]];
      },
      ...each(1, -2, 3, 4),
    ));

  function bindUnseen(object: object, name: string) {
    "use no graph";
    return (Reflect.get(object, name) as (...args: unknown[]) => number).bind(object);
  }

  test("is refused where the converter did not see it being bound, and a method of the same name is not", () => {
    const get = bindUnseen(new Map([[0, 2]]), "get");
    expect(() => jit((x: number) => x * get(0))(tensor(1))).toThrow(/bound `get`.*\n {2}at .*hidden-state/);
    const map = bindUnseen([1, 2], "map");
    expect(() => jit((x: number) => map((item: number) => item * x))(tensor(1))).toThrow(/bound `map`/);
    const own = bindUnseen({ get: (at: number) => at + 2 }, "get");
    agree((x: number) => x * own(0), ...each(1, 2));
  });
});

test("a generator's branches stage between its pauses", () => {
  function* halves(x: number) {
    for (let step = 0; step < 3; step++) {
      if (x % 2 === 0) x /= 2;
      else x += 1;
      yield x;
    }
  }
  agree((x: number) => [...halves(x)], ...each(1, 4, 6));
});
