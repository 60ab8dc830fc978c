import {
  adam,
  jit,
  Linear,
  meanSquaredError,
  relu,
  sum,
  take,
  tensor,
  type Tensor,
  useBackend,
} from "@weft/sdk";
import { beforeAll, expect, test } from "vitest";
import "../src/index.ts";

beforeAll(() => useBackend("onnxruntime"));

test("a small model trains", async () => {
  const [x, y] = [tensor([[-1], [0], [1], [2]]), tensor([[1], [0], [1], [2]])];
  const [hidden, output] = [new Linear(1, 16), new Linear(16, 1)];
  const optimizer = adam({ lr: 0.03 });
  const step = jit(() =>
    optimizer.minimize(() => meanSquaredError(output.forward(relu(hidden.forward(x))), y), [hidden, output]),
  );
  const losses = Array.from({ length: 200 }, () => step());
  expect((await losses[0].data())[0]).toBeGreaterThan(0.1);
  expect((await losses[199].data())[0]).toBeLessThan(0.01);
});

test("errors are Weft's own, and a log is refused at its line", async () => {
  const pick = jit((x: Tensor, i: Tensor) => take(x, i));
  await expect(pick(tensor([1, 2]), tensor(5, { dtype: "int32" })).data()).rejects.toThrow(
    /take: index 5 is out of range.*\n {2}at .*training.test.ts/,
  );
  expect([...(await sum(tensor([1, 2])).data())]).toEqual([3]);
  expect(() => jit((x: Tensor) => console.log(x))(tensor(1))).toThrow(
    /lacks print.*\n {2}at .*training.test.ts/,
  );
});
