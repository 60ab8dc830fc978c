// Graph files: one with every part of the header, and one with every primitive.
import * as w from "@weft/sdk";
import { type Operand, saveFunction, sum, tensor, type Tensor, variable } from "@weft/sdk";

export async function writeFunction(path: string): Promise<void> {
  const weights = tensor([1, 2]);
  const calls = variable(tensor(10, { dtype: "int32" }));
  function grow({ x, mode }: { x: Tensor; mode: string }, limit: number): unknown {
    if (limit < 0) throw new RangeError(`The limit ${limit} is negative.`);
    calls.assign(calls + 1);
    const totals: Operand[] = [];
    let y: Operand = x * weights;
    while (sum(y) < limit) {
      totals.push(sum(y));
      y = y * 2;
    }
    console.log(`doubled ${totals.length} times`);
    return { y, totals: w.stack(totals), more: [calls, new Map([[mode, w.randomBits([1])]])] };
  }
  w.setSeed(7);
  await saveFunction(path, grow, [{ x: tensor([0, 0]), mode: "double" }, 10]);
}

/** `x` is a float32[4], and `n` an int32[2]. The primitives of control flow and effects are in `grow`. */
function primitives(x: Tensor, n: Tensor): unknown {
  const [a, b] = [x.at(0), x.at(1)];
  const [square, image] = [x.reshape([2, 2]), x.reshape([1, 2, 2, 1])];
  const filter = x.slice(0, 2).reshape([1, 2, 1, 1]);
  const convolved = (both: Tensor[]): Tensor => sum(w.conv2d(both[0], both[1]));
  const rounded = w.customGradient(
    (value: Tensor) => w.floor(value),
    (cotangent) => [cotangent],
  );
  const large = w.compress(x, x > 1);
  return {
    unary: [w.neg, w.abs, w.floor, w.sqrt, w.exp, w.expm1, w.log, w.log1p, w.sin, w.cos, w.tanh, w.erf].map(
      (op) => op(a),
    ),
    binary: [w.add, w.sub, w.mul, w.div, w.fmod, w.pow, w.atan2, w.minimum, w.maximum].map((op) => op(a, b)),
    bits: [w.bitwiseAnd, w.bitwiseOr, w.bitwiseXor, w.leftShift, w.rightShift].map((op) =>
      op(n.at(0), n.at(1)),
    ),
    not: w.bitwiseNot(n),
    compare: [w.equal, w.less, w.lessEqual].map((op) => op(a, b)),
    select: w.where(x > 1, x, 0),
    casts: [w.cast(x, "int32"), w.bitcast(b, "uint32")],
    layout: [w.broadcastTo(a, [2]), square.T, w.flip(x), w.pad(n, [[1, 0]]), w.concat([n, n])],
    lengths: [large, w.shape(large)[0], w.arange(n.at(1))],
    products: [w.matmul(square, square), w.conv2d(image, filter), ...w.grad(convolved)([image, filter])],
    reductions: [w.sum(x), w.prod(x), w.min(x), w.max(x), w.cumsum(x), w.argsort(x)],
    indexing: [x.take(n % 4), w.set(x, n.at(1), 9), w.addAt(x, n.at(1), 9)],
    markers: [w.stopGradient(a), rounded(a)],
  };
}

export async function writePrimitives(path: string): Promise<void> {
  await saveFunction(path, primitives, [w.zeros([4]), w.zeros([2], { dtype: "int32" })]);
}
