// What an object has besides its values: its identity, accessors, prototype and locks. Each against JavaScript.
import { jit, type Operand, tensor } from "@weft/sdk";
import { describe, expect, test } from "vitest";
import { on } from "./backends.ts";
import { agree, agreeWithState, each } from "./compare.ts";
import { plainly } from "./observe.ts";
import { watchMessages } from "./watch.ts";

on("reference");

const LOCATED = /\n {2}at .*objects\.test\.ts:\d+:\d+\n\w/;

describe("an outside object that a tensor may replace stays itself on the other path", () => {
  /** Calls `replace` on an outside place, and after each call looks whether that still holds what it held. */
  function agreeOnIdentity<Held>(first: () => Held, replace: (place: { held: Held }, x: number) => unknown) {
    agreeWithState(
      () => {
        const place = { held: first() };
        let before = place.held;
        const view = () => {
          const isSame = place.held === before;
          before = place.held;
          return [isSame, place.held];
        };
        return [(x: number) => void replace(place, x), view];
      },
      ...each(-1, 2, 1, 1, 3, 0),
    );
  }

  test("in a branch", () => {
    agreeOnIdentity(
      () => ({ best: 0 }),
      (place, x) => x > place.held.best && (place.held = { best: x }),
    );
  });

  test("in a loop", () => {
    agreeOnIdentity(
      () => ({ best: 0 }),
      (place, x) => {
        for (let at = 0; at < x; at++) if (at > place.held.best) place.held = { best: at };
      },
    );
  });

  test("as an array of another length", () => {
    agreeOnIdentity(
      () => [7],
      (place, x) => (place.held = x > 1 ? [x, x] : place.held),
    );
  });

  test("as an instance", () => {
    class Best {
      value = 0;
    }
    agreeOnIdentity(
      () => new Best(),
      (place, x) => (place.held = x > 1 ? new Best() : place.held),
    );
  });

  test("inside a new object", () => {
    const inner = { value: 1 };
    const place = { held: { inner: { value: 0 } } };
    const choose = jit((x: Operand) => void (place.held = { inner: x > 0 ? inner : { value: 2 } }));
    const areSame = [1, -1, 1].map((x) => (choose(tensor(x)), place.held.inner === inner));
    expect(areSame).toEqual([true, false, true]);
  });

  test("as an argument", () => {
    const place: { held?: object } = {};
    const choose = jit((x: Operand, a: object, b: object) => void (place.held = x > 0 ? a : b));
    for (const x of [1, -1, 1]) {
      const [a, b] = [{ value: 1 }, { value: 2 }];
      choose(tensor(x), a, b);
      expect(place.held).toBe(x > 0 ? a : b);
    }
  });
});

describe("a returned object", () => {
  const make = (value: number) => ({
    value,
    get double() {
      return this.value * 2;
    },
    set double(double: number) {
      this.value = double / 2;
    },
  });

  test.each([
    ["directly", jit(make)],
    ["through another compiled function", jit((x: number) => jit(make)(x))],
  ])("keeps its accessors, %s", (_, compiled) => {
    for (const x of [1, 2]) {
      const made = compiled(tensor(x)) as unknown as ReturnType<typeof make>;
      expect(plainly(made.double)).toBe(2 * x);
      made.value = 5;
      expect(made.double).toBe(10);
      made.double = 6;
      expect(made.value).toBe(3);
    }
  });

  test("refuses a getter that holds a traced value, where it is used", () => {
    const made = jit((x: number) => ({
      get double() {
        return x * 2;
      },
    }))(tensor(1));
    expect(() => made.double).toThrow(LOCATED);
  });

  test("keeps its locks and its unlisted properties", () => {
    const compiled = jit((x: Operand) => [
      Object.freeze({ x }),
      Object.seal([x]),
      Object.defineProperty({ x }, "hidden", { value: x }),
    ]);
    for (const x of [1, 2]) {
      const [frozen, sealed, hiding] = compiled(tensor(x));
      expect([frozen, sealed].map(Object.isFrozen)).toEqual([true, false]);
      expect(Object.isSealed(sealed)).toBe(true);
      expect(plainly([hiding, Reflect.get(hiding, "hidden")])).toEqual([{ x }, x]);
    }
  });
});

describe.each([Object.freeze, Object.seal, Object.preventExtensions, Reflect.preventExtensions])(
  "%o",
  (fn) => {
    const lock = fn as (target: object) => unknown;

    test("is refused where it could not be undone or repeated", () => {
      const outside = { value: 1 };
      const programs = [
        (x: Operand) => {
          const local = { value: 1 };
          if (x > 0) lock(local);
          return Object.isExtensible(local);
        },
        () => lock(outside),
        (_: Operand, argument: object) => lock(argument),
      ];
      for (const program of programs) {
        expect(() => jit(program)(tensor(-1), { value: 1 })).toThrow(/Freezing or sealing/);
        expect(() => jit(program)(tensor(-1), { value: 1 })).toThrow(LOCATED);
      }
      expect(Object.isExtensible(outside)).toBe(true);
    });

    test("works on what a branch has made, which then cannot be changed or tested", () => {
      class Point {
        value: number;
        constructor(value: number) {
          this.value = value;
          lock(this);
        }
      }
      const choose = (x: number) => (x > 0 ? new Point(x) : new Point(0));
      agree((x: number) => choose(x).value, ...each(2, -1));
      expect(() => jit((x: number) => choose(x).value++)(tensor(1))).toThrow(/may be frozen/);
      expect(() => jit((x: number) => Object.isFrozen(choose(x)))(tensor(1))).toThrow(/is frozen or sealed/);
    });
  },
);

test("an argument without a prototype does not share a trace with one that has one", () => {
  const inherits = jit((object: object) => "toString" in object);
  const bare = () => Object.create(null) as object;
  expect(plainly([bare(), {}, bare()].map((one) => inherits(one)))).toEqual([false, true, false]);
  const once = jit((object: object) => "toString" in object, { retrace: false });
  once({});
  expect(() => once(bare())).toThrow(/argument 1 has another prototype/);
});

test("== refuses an object beside a tensor, and takes a string or a bigint for its number", () => {
  for (const other of [[1], { valueOf: () => 1 }, new Date(1)] as unknown as number[]) {
    expect(() => jit((x: number) => other == x)(tensor(1))).toThrow(LOCATED);
    expect(() => jit((x: number) => x != other)(tensor(1))).toThrow(/!= cannot compare a tensor/);
    agree((x: number) => x === other, [1]);
  }
  for (const other of ["1", 1n] as unknown as number[]) agree((x: number) => x == other, ...each(1, 2));
});

test.each([
  ["Date.now()", () => Date.now()],
  ["performance.now()", () => performance.now()],
  ["new Date()", () => new Date().getTime()],
  ["process.hrtime.bigint()", () => Number(process.hrtime.bigint())],
])("%s in a trace gets one warning", (source, read) => {
  const messages = watchMessages();
  const stamped = jit((x: Operand) => x + read() + new Date(5).getTime());
  stamped(tensor(1));
  stamped(tensor([1]));
  expect(messages).toEqual([expect.stringContaining(`${source} reads the clock`)]);
  expect(messages[0]).toMatch(LOCATED);
});

test("Math.max and Math.min take a run-time list", () => {
  agree(
    (x: number) => {
      const over = [3, 1, 4, 2].filter((item) => item > x);
      return [Math.max(...over), Math.min(...over), Math.min(x + 2, ...over, ...[2.5]), Math.max(...[x, 1])];
    },
    ...each(0, 2, 9, NaN),
  );
});
