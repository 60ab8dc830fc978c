// Every kind of function is staged, and keeps what `this`, `super`, `arguments` and `new.target` mean.
import { test } from "vitest";
import { on } from "./backends.ts";
import { agree, each } from "./compare.ts";

on("reference");

class Shape {
  #scale: number;
  readonly isDerived: boolean;

  constructor(scale: number) {
    this.#scale = scale < 0 ? -scale : scale;
    this.isDerived = new.target !== Shape;
  }

  get scale() {
    return this.#scale > 4 ? 4 : this.#scale;
  }

  set scale(value: number) {
    if (value > 0) this.#scale = value;
  }

  area() {
    return this.#isTiny() ? 0 : this.scale ** 2;
  }

  #isTiny() {
    return this.#scale < 1;
  }

  static larger(a: Shape, b: Shape) {
    return a.area() > b.area() ? a.area() : b.area();
  }
}

class Circle extends Shape {
  turns = 0;

  override area() {
    const inner = () => super.area();
    while (this.turns < this.scale) this.turns++;
    return this.turns > 1 ? inner() * 3 : -1;
  }
}

const FIXTURES: ((x: number) => unknown)[] = [
  function accessorsAndPrivateFields(x) {
    const shape = new Shape(x);
    const before = shape.scale;
    if (x !== 2) shape.scale = x - 1;
    return [before, shape.area(), shape.isDerived];
  },
  function inheritanceAndSuper(x) {
    const circle = new Circle(x);
    return [circle.area(), circle.turns, circle.isDerived, Shape.larger(circle, new Shape(2))];
  },
  function aClassDeclaredInStagedCode(x) {
    class Clamp {
      static LIMIT = x > 1 ? 2 : 1;
      value = x > Clamp.LIMIT ? Clamp.LIMIT : x;
    }
    return new Clamp().value;
  },
  function boundFunctionsCallAndApply(x) {
    function above(this: { limit: number }, a: number, b: number) {
      return a > this.limit ? a : b;
    }
    return [
      above.bind({ limit: 1 }, x)(7),
      above.call({ limit: 2 }, x, 8),
      above.apply({ limit: x }, [2, 9]),
    ];
  },
  function objectMethodsAndThisInArrows(x) {
    const counter = {
      count: 0,
      upTo(limit: number) {
        const bump = () => this.count++;
        while (this.count < limit) bump();
        return this;
      },
    };
    return counter.upTo(x).count;
  },
  function theArgumentsObject(x) {
    function pick(..._: number[]) {
      // eslint-disable-next-line prefer-rest-params
      return x > 1 ? arguments[0] + arguments.length : arguments[1];
    }
    return pick(x, 10, 20);
  },
  function directEval(x) {
    const factor = 3;
    return (eval("factor + 1") as number) * (x > 1 ? x : factor);
  },
  function namesThatGeneratedCodeMightUse(x) {
    const [_weft, $weft, weft, _frame, _temp, $, _] = [1, 2, 3, 4, 5, 6, 7];
    return x > 1 ? _weft + $weft + weft : _frame + _temp + $ + _;
  },
  function callbacksOfMapForEachAndReduce(x) {
    let total = 0;
    [1, 2, 3].forEach((k) => {
      if (x > k) total += k;
    });
    const clipped = [1, 2, 3].map((k) => (x > k ? k : x));
    return [total, clipped, clipped.reduce((best, k) => (k > best ? k : best), 0)];
  },
  function callbacksWhoseResultIsTested(x) {
    const items = [1, 2, 3];
    return [
      items.filter((k) => k < x),
      items.some((k) => k === x),
      items.every((k) => k < x),
      items.find((k) => k > x),
      items.findIndex((k) => k > x),
      items.includes(x),
    ];
  },
  function aGeneratorOfPlainValues(x) {
    function* steps() {
      yield* [1, 2, 3];
    }
    let y = x;
    for (const step of steps()) y = y > step ? y - step : y * 2;
    return y;
  },
  function numberAndBooleanAsFunctions(x) {
    return [Number(x > 1), Boolean(x), Number.isNaN(x / x), Number.isInteger(x), Math.hypot(x, 0)];
  },
];

test.each(FIXTURES.map((fn) => ({ name: fn.name, fn })))("$name", ({ fn }) => {
  agree(fn, ...each(-3, 0, 0.5, 1, 2, 3, 6));
});
