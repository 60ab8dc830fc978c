// Converted code over symbols. A function that is run on plain numbers is its own oracle.
import { convert, enumerate, range, zip } from "@weft/autograph";
import { initializeParams, sym } from "@weft/mxnet";
import { grad, runEagerly, sum, tensor, useBackend } from "@weft/sdk";
import { asSymbol, buildSymbol, fromJSON, nameScope, stackSymbols, variable } from "@weft/symbol";
import { beforeAll, describe, expect, test } from "vitest";

beforeAll(() => useBackend("reference"));

const [x, xs] = [variable("x"), variable("xs")];
const exact = (value) => tensor(value, { dtype: "float64" });
const stack = (items) => (typeof items[0] === "number" ? items : stackSymbols(items));

function collatz(n) {
  let steps = 0;
  while (n !== 1) {
    n = n % 2 === 0 ? n / 2 : 3 * n + 1;
    steps++;
  }
  return steps;
}

const OF_A_NUMBER = {
  operators: (x) => (100 * x - 3 / x + (x % 4) ** 2 + -x) * Number(x > 2) + (x & 3) + (x << 1),
  math: (x) =>
    Math.max(Math.round(x / 2), Math.sin(x), 0.5) + Math.hypot(x, 2) + Math.abs(x) + Math.atan2(x, 2),
  logic: (x) => ((x > 2 && x < 7) || !(x - 1) ? x - 6 || 9 : -1),
  "an early return": (x) => {
    if (x < 2) return 0;
    if (x > 6) return x * 2;
    return x;
  },
  "a loop with a branch": collatz,
  "a helper that changes an object": (x) => {
    const state = { total: 0 };
    const add = (amount) => (state.total += amount);
    if (x > 2) add(x);
    else add(1);
    return state.total;
  },
  "nested loops with jumps": (x) => {
    let total = 0;
    for (let i = 0; i < x; i++) {
      if (i === 1) continue;
      for (let j = 0; ; j++) {
        if (j > i) break;
        total += i * j;
      }
      if (total > 100) return -total;
    }
    return total;
  },
  "a switch": (x) => {
    switch (x) {
      case 1:
        return 10;
      case 6:
        x += 1;
      // falls through
      default:
        return x * 2;
    }
  },
  "a range": (x) => {
    let total = 0;
    for (const i of range(x)) total += i * i;
    return total;
  },
  "a list that grows and shrinks": (x) => {
    const items = [1];
    while (items.length < x + 1) items.push(items[items.length - 1] * 2);
    items.pop();
    return stack(items);
  },
};

const OF_ROWS = {
  "a sum": (xs) => {
    let total = 0;
    for (const row of xs) total = total * 0.5 + row;
    return total;
  },
  "a search": (xs) => {
    for (const [at, row] of enumerate(xs)) if (row < 0) return at;
    return -1;
  },
  "running totals": (xs) => {
    const totals = [0];
    let total = 0;
    for (const row of xs) totals.push((total += row));
    return stack(totals);
  },
  "a value that starts out missing": (xs) => {
    let best;
    for (const row of xs) if (best === undefined || row > best) best = row;
    return best;
  },
  "a filter": (xs) => {
    const kept = [];
    for (const row of xs) if (row > 0) kept.push(row);
    return stack(kept);
  },
  "indexing and zip": (xs) => {
    let total = xs[0];
    for (let at = 1; at < xs.length; at++) total += xs[at] * xs[at - 1];
    for (const [a, b] of zip(xs, xs)) total += a * b;
    return total;
  },
};

describe.each([
  ["x", OF_A_NUMBER, [1, 3, 6, 7]],
  ["xs", OF_ROWS, [[1, 2, 3], [4, -1, 2, -5], [2]]],
])("a function of %s, saved and loaded, does what it does on numbers", (name, functions, inputs) => {
  test.each(Object.entries(functions))("%s", (_, fn) => {
    const json = JSON.stringify(buildSymbol(() => fn(variable(name))));
    const symbol = fromJSON(json);
    expect(JSON.stringify(symbol)).toBe(json);
    for (const isEager of [false, true]) {
      runEagerly(isEager);
      using executor = symbol.bind();
      for (const input of inputs) {
        const [output] = executor.forward({ [name]: exact(input) });
        const wanted = [fn(input)].flat();
        expect([output.toArray()].flat()).toEqual(wanted.map((value) => expect.closeTo(value, 6)));
        const [shape] = symbol.inferShape({ [name]: exact(input).shape }).outputs;
        expect(shape.map((size, axis) => (size < 0 ? output.shape[axis] : size))).toEqual(output.shape);
        expect(symbol.inferDType({ [name]: "float64" }).outputs).toEqual([output.dtype]);
      }
    }
    runEagerly(false);
  });
});

test("a loop is one node, also through convert", () => {
  const ops = asSymbol(convert(collatz)(x))
    .listNodes()
    .map(({ op }) => op);
  expect(ops.filter((op) => op === "js.loop")).toHaveLength(1);
  expect(ops.length).toBeLessThan(10);
});

test("a layer in a loop has one set of weights, whose shapes are inferred", () => {
  const rnn = nameScope("", () =>
    buildSymbol(() => {
      let h = variable("h0");
      const states = [];
      for (const row of xs) {
        h = sym.tanh(
          sym.FullyConnected(row, { num_hidden: 3 }) + sym.FullyConnected(h, { name: "h", num_hidden: 3 }),
        );
        states.push(h);
      }
      return [sym.FullyConnected(stackSymbols(states), { name: "out", num_hidden: 1 }), h];
    }),
  );
  const shapes = { xs: [4, 2, 5], h0: [2, 3] };
  const { args, outputs } = rnn.inferShape(shapes);
  expect(args).toMatchObject({ fullyconnected0_weight: [3, 5], h_weight: [3, 3], out_weight: [1, 6] });
  expect(outputs).toEqual([
    [4, 1],
    [2, 3],
  ]);
  const inputs = {
    xs: tensor(
      Float32Array.from({ length: 40 }, (_, at) => Math.sin(at)),
      { shape: shapes.xs },
    ),
    h0: tensor([
      [0, 0, 0],
      [1, 1, 1],
    ]),
  };
  const { gradients } = rnn.bind(initializeParams(rnn, shapes)).forwardBackward(inputs);
  expect(sum(Math.abs(gradients.h_weight)).item()).toBeGreaterThan(0);
});

test("so has one in a loop that tests at its end, and state outside is written once", () => {
  const log = [];
  const net = nameScope("", () =>
    buildSymbol(() => {
      let y = x;
      log.push("built");
      do y = sym.FullyConnected(y, { num_hidden: 2, no_bias: true });
      while (sym.sum(y) > 1);
      return y;
    }),
  );
  expect([net.listArguments(), log]).toEqual([["x", "fullyconnected0_weight"], ["built"]]);
});

test("in a loop over sin(data + w), the gradient of w does not depend on asking for that of data", () => {
  const net = buildSymbol(() => {
    const sines = [];
    for (const row of variable("data")) sines.push(Math.sin(row + variable("w")));
    return sines;
  });
  const values = {
    data: tensor([
      [1, 2],
      [3, 4],
      [5, 6],
    ]),
    w: tensor([0.5, -1]),
  };
  const wanted = [[1, 3, 5].map((d) => d + 0.5), [2, 4, 6].map((d) => d - 1)].map((angles) =>
    expect.closeTo(
      angles.reduce((total, angle) => total + Math.cos(angle), 0),
      5,
    ),
  );
  for (const data of ["write", "null"]) {
    const executor = net.bind(values, { gradients: { data, w: "write" } });
    executor.forward();
    const gradients = executor.backward();
    expect(gradients.w.toArray()).toEqual(wanted);
    expect("data" in gradients).toBe(data === "write");
  }
});

test("only the branch taken has a gradient, or updates a state", () => {
  const root = buildSymbol(() => (x > 0.5 ? Math.sqrt(x) : 1)).bind();
  expect([0, 4].map((at) => grad((x) => root.forward({ x })[0])(tensor(at)).item())).toEqual([0, 0.25]);

  const net = buildSymbol(() => (sym.sum(xs) > 0 ? sym.BatchNorm(xs, { name: "bn", momentum: 0 }) : xs));
  expect(net.listAuxiliaryStates()).toEqual(["bn_moving_mean", "bn_moving_var"]);
  const executor = net.bind(initializeParams(net, { xs: [2, 1] }), { training: true });
  executor.forward({ xs: tensor([[2], [4]]) });
  executor.forward({ xs: tensor([[-2], [-4]]) });
  expect(executor.params.bn_moving_mean.toArray()).toEqual([3]);
});

test.each([
  ["different strings", () => variable(x > 0 ? "a" : "b"), /on a path that a symbol decides/],
  ["a tensor operand", () => x + tensor([1]), /a tensor float32\[1\], and not a symbol/],
  ["no result", () => undefined, /returned undefined/],
])("%s is refused", (_, body, message) => expect(() => buildSymbol(body)).toThrow(message));

test("a throw happens when the symbol runs, on its own path only", () => {
  const checked = () => {
    let total = 0;
    for (const row of xs) {
      if (row < 0) throw new RangeError("negative");
      total += row;
    }
    return total;
  };
  const executor = fromJSON(buildSymbol(checked).toJSON()).bind();
  expect(executor.forward({ xs: tensor([1, 2]) })[0].item()).toBe(3);
  expect(() => executor.forward({ xs: tensor([1, -2]) })).toThrow(new RangeError("negative"));
  expect(() => convert(checked)()).toThrow(/inside buildSymbol/);
});
