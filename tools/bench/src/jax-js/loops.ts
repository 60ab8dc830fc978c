// The workloads with control flow. jax-js compiles none, so JavaScript loops around a compiled body.
import { jit, numpy as np, tree } from "@jax-js/jax";
import { tabulated } from "../workloads/draws.ts";
import { arrayOf, readNow, type Workload } from "./arrays.ts";

const SIDE = 256;

type Orbits = Record<"real" | "imaginary" | "counts" | "bounded", np.Array>;

function iterate({ real, imaginary, counts, bounded }: Orbits, x: np.Array, y: np.Array): [Orbits, np.Array] {
  const squared = np.square(real.ref).sub(np.square(imaginary.ref)).add(x);
  const crossed = real.ref.mul(2).mul(imaginary.ref).add(y);
  const next = {
    real: np.where(bounded.ref, squared, real),
    imaginary: np.where(bounded.ref, crossed, imaginary),
  };
  const still = np.square(next.real.ref).add(np.square(next.imaginary.ref)).lessEqual(4);
  return [{ ...next, counts: counts.add(bounded.astype(np.int32)), bounded: still.ref }, np.any(still)];
}

export const mandelbrot: Workload = (read) => {
  const shape = [SIDE, SIDE];
  const x = arrayOf(
    tabulated(shape, (at) => 3 * ((at % SIDE) / (SIDE - 1)) - 2),
    shape,
  );
  const y = arrayOf(
    tabulated(shape, (at) => 3 * (Math.floor(at / SIDE) / (SIDE - 1)) - 1.5),
    shape,
  );
  const step = jit(iterate);
  return async () => {
    let orbits: Orbits = {
      real: np.zeros(shape),
      imaginary: np.zeros(shape),
      counts: np.zeros(shape, { dtype: np.int32 }),
      bounded: np.ones(shape, { dtype: np.bool }),
    };
    for (let iteration = 0; iteration < 100; iteration++) {
      const [next, anyBounded] = step(orbits, x.ref, y.ref);
      orbits = next;
      if (!(await read(anyBounded))[0]) break;
    }
    const { counts, ...rest } = orbits;
    tree.dispose(rest);
    return read(counts);
  };
};

/** The branch is a `where`, which saves a read in each step. */
export const collatz: Workload = () => {
  const whole = (value: number): np.Array => arrayOf(Int32Array.of(value), []);
  const advance = jit((n: np.Array, steps: np.Array) => {
    const isEven = np.remainder(n.ref, 2).equal(0);
    const next = np.where(isEven, np.floorDivide(n.ref, 2), n.mul(3).add(1));
    return { n: next.ref, steps: steps.add(1), goesOn: next.notEqual(1) };
  });
  return () => {
    let total = whole(0);
    for (let start = 1; start <= 1000; start++) {
      const first = whole(start);
      let walk = { n: first.ref, steps: total, goesOn: first.notEqual(1) };
      while (readNow(walk.goesOn)[0]) walk = advance(walk.n, walk.steps);
      walk.n.dispose();
      total = walk.steps;
    }
    return readNow(total);
  };
};
