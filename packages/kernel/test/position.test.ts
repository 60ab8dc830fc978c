import fc from "fast-check";
import { expect, test } from "vitest";
import { blocksOf, locate } from "../src/indexing/axes.ts";
import { Position } from "../src/indexing/position.ts";
import { variable } from "../src/loops/expressions.ts";

function valueOf(expression, bindings) {
  if (expression.kind === "literal") return expression.value;
  if (expression.kind === "variable") return bindings.get(expression);
  const [a, b] = [valueOf(expression.left, bindings), valueOf(expression.right, bindings)];
  if (expression.op === "div" || expression.op === "rem") expect(a).toBeGreaterThanOrEqual(0);
  return { add: a + b, sub: a - b, mul: a * b, div: Math.trunc(a / b), rem: a % b }[expression.op];
}

test("dividing a position twice agrees with plain arithmetic", () => {
  const counter = fc.record({ factor: fc.integer({ min: -12, max: 48 }), max: fc.nat(9), value: fc.nat(9) });
  const divisor = fc.integer({ min: 1, max: 24 });
  const property = fc.property(
    fc.array(counter, { maxLength: 4 }),
    fc.nat(30),
    divisor,
    divisor,
    fc.nat(3),
    (counters, constant, first, second, lane) => {
      const bindings = new Map();
      let [position, plain] = [Position.lanes(4).plus(constant), lane + constant];
      for (const { factor, max, value } of counters) {
        const name = variable("i");
        bindings.set(name, Math.min(value, max));
        // A backwards counter starts at its far end, as in a reversed slice.
        const start = Math.max(0, -factor * max);
        position = position.plus(Position.of(name, max).times(factor)).plus(start);
        plain += bindings.get(name) * factor + start;
      }
      const [outer, low] = position.divide(first);
      const parts = [...outer.divide(second), low].map((part) => valueOf(part.spell(lane), bindings) + 0);
      expect(parts).toEqual([
        Math.floor(plain / first / second),
        Math.floor(plain / first) % second,
        plain % first,
      ]);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

test("lanes stay side by side through a reshape that does not cut a vector", () => {
  const position = Position.of(variable("j"), 999).times(8).plus(Position.lanes(8));
  const rowsOf = (width) => [
    { size: 100, stride: 1000 },
    { size: width, stride: 1 },
  ];
  expect(locate(rowsOf(64), position).laneStride).toBe(1);
  expect(locate(rowsOf(60), position).laneStride).toBeUndefined();
});

test("a view falls into blocks along the leading axes that it leaves alone", () => {
  const axes = (...pairs) => pairs.map(([size, stride]) => ({ size, stride }));
  expect(blocksOf(axes([6, 20], [5, 1], [4, 5]), 120)).toBe(6);
  expect(blocksOf(axes([20, 1], [6, 20]), 120)).toBe(1);
  expect(blocksOf(axes([6, 1], [20, 0]), 6)).toBe(6);
});
