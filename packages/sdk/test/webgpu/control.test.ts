// Control flow, logs and errors on a device that cannot be waited for at each step.
import { BackendError, IndexError } from "@weft/core";
import {
  any,
  arange,
  cast,
  grad,
  jit,
  type Operand,
  onesLike,
  stack,
  sum,
  take,
  type Tensor,
  tensor,
  useBackend,
  variable,
  where,
  zeros,
} from "@weft/sdk";
import { afterEach, expect, test, vi } from "vitest";
import { numbersIn } from "../capabilities/mocks.ts";
import { AS_HARDWARE, countCalls, eachTestOn } from "./device.ts";

eachTestOn("webgpu");
afterEach(() => vi.restoreAllMocks());

const int = (value: number) => tensor(value, { dtype: "int32" });
const logs = () => vi.spyOn(console, "log").mockImplementation(() => {}).mock.calls;

function collatz(limit: Operand, one: Operand) {
  let steps = 0;
  for (let start = one; start <= limit; start++) {
    for (let n = start; n !== 1; steps++) n = n % 2 === 0 ? n >> 1 : 3 * n + 1;
  }
  return steps;
}

test("a loop over scalars stays on the device, however long it is", async () => {
  const f = jit((limit: Tensor) => collatz(limit, onesLike(limit)));
  const counted = countCalls();
  expect(await numbersIn(f(int(3000)))).toEqual([collatz(3000, 1)]);
  const { dispatches, reads } = counted();
  expect(collatz(3000, 1)).toBeGreaterThan(200_000);
  expect(Math.max(dispatches, reads)).toBeLessThan(20);
});

test("on hardware it is one dispatch, and no wait", async () => {
  await useBackend(AS_HARDWARE);
  const f = jit((limit: Tensor) => collatz(limit, onesLike(limit)));
  const counted = countCalls();
  expect(await numbersIn(f(int(100)))).toEqual([collatz(100, 1)]);
  expect(counted()).toMatchObject({ dispatches: 1, reads: 1 });
});

test("the gradient of such a loop stays there too, with a tape that outgrows its first room", async () => {
  const decay = (a: Tensor) => {
    let x: Operand = a;
    while (x > 1) x *= 0.998;
    return x;
  };
  const counted = countCalls();
  const [slope] = await numbersIn(jit(grad(decay))(tensor(20)));
  expect(slope).toBeCloseTo(0.998 ** Math.ceil(Math.log(20) / -Math.log(0.998)), 4);
  expect(counted().reads).toBeLessThan(10);
});

test("a loop over tensors reads back its test, and later calls wait their turn", async () => {
  const w = variable(cast(arange(100), "float32"));
  const halve = jit(() => {
    let x: Tensor = tensor(w);
    while (any(x > 1)) x = where(x > 1, x / 2, x);
    w.assign(x);
  });
  const double = jit(() => w.assign(w * 2));
  const counted = countCalls();
  halve();
  const halved = w.data();
  double();
  const expected = Array.from({ length: 100 }, (_, x) => (x > 1 ? x / 2 ** Math.ceil(Math.log2(x)) : x));
  expect([...(await w.data())]).toEqual(expected.map((x) => 2 * x));
  expect([...(await halved)]).toEqual(expected);
  // Eight tests, and the two results.
  expect(counted().reads).toBe(10);
});

test("a counted loop over tensors is one submission, with no wait", async () => {
  const f = jit((rows: Tensor) => {
    let total: Operand = zeros([64]);
    for (const row of rows) total = total * 0.5 + row;
    return total;
  });
  const rows = zeros([40, 64]) + 1;
  await f(rows as Tensor).data();
  const counted = countCalls();
  expect((await f(rows as Tensor).data())[7]).toBe(2);
  expect(counted()).toMatchObject({ submissions: 1, reads: 1, bindGroups: 0 });
});

test("more prints than the device's log holds arrive in order, before a large one", async () => {
  const calls = logs();
  const f = jit((n: Tensor, x: Tensor) => {
    for (let i: Operand = n * 0; i < n; i++) console.log(i);
    console.log("large", x);
    return n;
  });
  await f(int(7000), arange(500)).data();
  expect(calls.slice(0, -1).flat()).toEqual(Array.from({ length: 7000 }, (_, i) => i));
  expect(calls[7000][0]).toBe("large");
  expect((calls[7000][1] as Tensor).dataSync()[499]).toBe(499);
});

test("a log needs no read", async () => {
  const calls = logs();
  jit((x: Tensor) => console.log("total", sum(x)))(arange(100));
  await vi.waitFor(() => expect(calls).toEqual([["total", 4950]]), 30_000);
});

test("a failure leaves variables as they were before it, and skips the calls that follow", async () => {
  const calls = logs();
  const [w, count] = [variable(zeros([100])), variable(0)];
  const table = arange(100);
  const step = jit((at: Tensor) => {
    w.assign(w + take(table, at));
    count.assign(count + 1);
    console.log("step", at);
    return sum(w);
  });
  const results = [1, 2, 100, 3].map((at) => step(int(at)));
  const [unrelated, derived] = [sum(table), tensor(results[3] + 1)];
  await expect(w.data()).rejects.toThrow(/index 100 is out of range.*\n.*control.test.ts/);
  expect(await numbersIn([w[99], count, results[1], unrelated])).toEqual([3, 2, 300, 4950]);
  for (const lost of [results[2], results[3], derived]) await expect(lost.data()).rejects.toThrow(IndexError);
  expect(await numbersIn(step(int(4)))).toEqual([700]);
  expect(calls.map(([, at]) => at)).toEqual([1, 2, 4]);
});

test("a throw after an assignment does not make the call wait", async () => {
  const w = variable(zeros([1000]));
  const step = jit((x: Tensor) => {
    w.assign(w + x);
    if (sum(w) > 2500) throw new RangeError(`the total is ${sum(w)}`);
  });
  const one = tensor(1);
  step(one);
  await w.data();
  const counted = countCalls();
  step(one);
  step(one);
  await expect(w.data()).rejects.toThrow(new RangeError("the total is 3000"));
  expect(counted().reads).toBe(1);
  expect((await w.data())[0]).toBe(2);
});

test("a throw ends a long counted loop", async () => {
  const f = jit((x: Tensor) => {
    let y: Operand = x;
    for (let i = 0; i < 1e9; i++) {
      y += 1;
      if (sum(y) > 1000) throw new Error("enough");
    }
  });
  f(zeros([100]));
  await expect(sum(arange(3)).data()).rejects.toThrow("enough");
});

test("a list's length is known once it has been read", async () => {
  const positive = jit((x: Tensor) => {
    const found: Tensor[] = [];
    for (const item of x) if (item > 0) found.push(item);
    return stack(found);
  })(tensor([1, -2, 3]));
  expect(() => sum(positive)).toThrow(/length of this tensor.*\n.*control.test.ts.*\n.*await tensor.data/);
  expect(await numbersIn(positive)).toEqual([1, 3]);
  expect([positive.shape, await numbersIn(sum(positive))]).toEqual([[2], [4]]);
});

test("variables follow to another backend, and other tensors say why they cannot", async () => {
  const w = variable(arange(3));
  const double = jit(() => w.assign(w * 2));
  double();
  const total = sum(w);
  await useBackend("cpu");
  double();
  expect(w.toArray()).toEqual([0, 4, 8]);
  expect(() => total + 1).toThrow(BackendError);
  expect(await numbersIn(total)).toEqual([6]);
});
