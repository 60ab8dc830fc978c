// A bad index or a huge allocation is an error that the program catches, and after which it goes on.
import {
  add,
  broadcastTo,
  crossEntropy,
  cumsum,
  Embedding,
  grad,
  jit,
  matmul,
  ones,
  type Operand,
  set,
  sum,
  take,
  tensor,
  type Tensor,
  variable,
  zeros,
  arange,
} from "@weft/sdk";
import { describe, expect, test } from "vitest";
import { onEachBackend, thisLine, thrownBy } from "./backends.ts";

const index = (i: number) => tensor(i, { dtype: "int32" });

const table = new Embedding(3, 2);

onEachBackend(() => {
  describe.each([
    ["eager", <F>(f: F) => f],
    ["compiled", jit as <F>(f: F) => F],
  ])("%s", (_, prepare) => {
    test("an index out of range names its line", () => {
      const line = thisLine();
      const read = prepare((x: Tensor, i: Tensor) => take(x, i));
      const write = prepare((x: Tensor, i: Tensor) => set(x, i, 9));
      const x = tensor([1, 2, 3]);
      for (const bad of [3, -4, 2 ** 31 - 1, -(2 ** 31)]) {
        expect(thrownBy(() => read(x, index(bad)))).toMatchObject({
          name: "IndexError",
          site: { line: line + 1 },
        });
        expect(thrownBy(() => write(x, index(bad)))).toMatchObject({
          name: "IndexError",
          site: { line: line + 2 },
        });
      }
      expect(write(x, index(2)).toArray()).toEqual([1, 2, 9]);
    });

    test.each<[string, (x: Tensor, i: Tensor) => Operand]>([
      ["take", (x, i) => take(x, i)],
      ["set", (x, i) => set(x, i, 9)],
      ["index", (x, i) => x[i]],
      ["crossEntropy", (x, i) => crossEntropy(x, i)],
      ["Embedding", (x, i) => x[0] * table.forward(i)],
    ])("an index out of range names %s, also in a gradient", (name, f) => {
      const loss = (x: Tensor, i: Tensor) => sum(f(x, i));
      for (const run of [prepare(loss), prepare(grad(loss))]) {
        expect(() => run(ones([3]), index(3))).toThrow(`${name}: index 3 is out of range`);
      }
    });

    test("a loop that runs off the end leaves the variable that it was about to assign", () => {
      const total = variable(zeros([]));
      const addFirst = prepare((x: Tensor, count: Tensor) => {
        let sumSoFar: Operand = total;
        for (let i = index(0); i < count; i = add(i, 1)) sumSoFar = sumSoFar + take(x, i);
        total.assign(sumSoFar);
      });
      addFirst(ones([3]), index(3));
      expect(thrownBy(() => addFirst(ones([3]), index(4)))).toMatchObject({ name: "IndexError" });
      addFirst(ones([3]), index(1));
      expect(total.item()).toBe(4);
    });

    test.each<[string, (x: Tensor) => unknown]>([
      ["a new tensor", () => zeros([2 ** 20, 2 ** 20])],
      ["a broadcast", (x) => broadcastTo(x, [2 ** 17, 2 ** 17])],
      ["an outer sum", (x) => add(x, x.reshape([-1, 1]))],
      ["an intermediate", (x) => sum(cumsum(add(x, x.reshape([-1, 1])), { axis: 0 }))],
      ["a matmul", (x) => matmul(x.reshape([-1, 1]), x.reshape([1, -1]))],
    ])("too large: %s", (_, f) => {
      const x = arange(2 ** 17);
      expect(thrownBy(() => prepare(f)(x))).toMatchObject({ name: "OutOfMemoryError" });
      expect(sum(ones([3])).item()).toBe(3);
    });
  });
});
