// Stacks of transformations over ordinary control flow. The oracle is the same function on plain numbers.
import {
  grad,
  jacobian,
  jit,
  jvp,
  type Operand,
  stack,
  sum,
  tensor,
  type Tensor,
  useBackend,
  vjp,
  vmap,
} from "@weft/sdk";
import { describe, expect, test } from "vitest";

type Scalar = (x: Operand) => Operand;

const PROGRAMS: Record<string, Scalar> = {
  newton(a) {
    let x = a;
    while (Math.abs(x * x - a) > 1e-9 * a) x = (x + a / x) / 2;
    return x;
  },
  jumps(x) {
    let total: Operand = 0;
    for (let i = 1; i < 8; i++) {
      if (i * x > 5) break;
      if (Math.sin(i * x) < 0) continue;
      total += Math.cos(total * x);
      if (total > 1.5) return total * x;
    }
    return Math.exp(total * x);
  },
  nested(x) {
    let y = x;
    for (let i = 0; i < 2 * x; i++) {
      let z = y;
      do z = z * 0.6 + Math.sin(x) * 0.1;
      while (z > 0.4);
      y = Math.tanh(y + z * x);
    }
    return y;
  },
  list(x) {
    const terms = [x];
    while (terms[terms.length - 1] < 9) terms.push(terms[terms.length - 1] * (1 + x));
    terms.pop();
    let total: Operand = 0;
    for (const term of terms) total = Math.sin(total) + term * terms[0];
    return total;
  },
};

/** Each leaves a scalar function as it is (order 0), or gives its derivative (order 1). */
const STEPS: Record<string, { order: number; apply: (f: Scalar) => Scalar }> = {
  jit: { order: 0, apply: (f) => jit(f) },
  vmap: { order: 0, apply: (f) => (x) => sum(vmap(f)(stack([x * 1.7, x])) * tensor([0, 1])) },
  grad: { order: 1, apply: (f) => grad(f) },
  jvp: { order: 1, apply: (f) => (x) => jvp(f, [x], [1])[1] },
};

function derivative(f: Scalar, order: number, x: number): number {
  const step = order === 1 ? 1e-6 : 1e-4;
  const [before, here, after] = [x - step, x, x + step].map((at) => f(at));
  return [here, (after - before) / (2 * step), (after - 2 * here + before) / step ** 2][order];
}

function check(f: Scalar, names: readonly string[]): void {
  const order = names.reduce((total, name) => total + STEPS[name].order, 0);
  const composed = names.reduceRight((inner, name) => STEPS[name].apply(inner), f);
  for (const x of [0.7, 1.9]) {
    const expected = derivative(f, order, x);
    const actual = (composed(tensor(x, { dtype: "float64" })) as Tensor).item();
    expect(Math.abs(actual - expected), `${names.join(" of ")} at ${x}`).toBeLessThan(
      1e-4 * (1 + Math.abs(expected)),
    );
  }
}

const NAMES = Object.keys(STEPS);
const TRIPLES = NAMES.flatMap((a) => NAMES.flatMap((b) => NAMES.map((c) => [a, b, c]))).filter((names) =>
  names.some((name) => STEPS[name].order === 0),
);

describe.each(Object.entries(PROGRAMS))("%s", (_, f) => {
  test("under any three transformations, in any order", async () => {
    await useBackend("reference");
    for (const names of TRIPLES) check(f, names);
  });

  test("under vjp and jacobian", async () => {
    await useBackend("reference");
    const xs = [0.7, 1.9];
    const slopes = xs.map((x) => derivative(f, 1, x)).map((slope) => expect.closeTo(slope, 4));
    const batch = tensor(xs, { dtype: "float64" });
    expect(vjp(vmap(f), [batch])[1](1)[0].toArray()).toEqual(slopes);
    for (const mode of ["forward", "reverse"] as const) {
      expect(sum(jacobian(vmap(f), { mode })(batch), { axis: 0 }).toArray()).toEqual(slopes);
    }
  });
});
