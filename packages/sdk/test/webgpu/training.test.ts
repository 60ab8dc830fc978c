// Training on the device: the same losses as on a processor, for no more work or memory as it goes on.
import { gpuInfo } from "@weft/backend-webgpu";
import {
  adam,
  Conv2d,
  crossEntropy,
  dropout,
  jit,
  LayerNorm,
  Linear,
  maxPool2d,
  mean,
  ones,
  randint,
  randn,
  relu,
  reshape,
  Sequential,
  setSeed,
  sgd,
  type Tensor,
  tensor,
  useBackend,
  variable,
  zeros,
} from "@weft/sdk";
import { expect, test } from "vitest";
import { numbersIn } from "../capabilities/mocks.ts";
import { countCalls, eachTestOn } from "./device.ts";

eachTestOn("webgpu");

async function trainer() {
  // Both backends start from the same weights and batches.
  await useBackend("cpu");
  setSeed(3);
  const model = new Sequential([
    new Conv2d(4, 4, { size: 3, padding: "same" }),
    (x) => reshape(maxPool2d(relu(x), { size: 2 }), [16, -1]),
    new LayerNorm(64),
    (x) => dropout(x, { rate: 0.1 }),
    new Linear(64, 4),
  ]);
  const batches = [0, 1].map(() => [randn([16, 8, 8, 4]), randint([16], { max: 4 })]);
  const optimizer = adam({ lr: 0.01 });
  const step = jit((x: Tensor, labels: Tensor) =>
    optimizer.minimize(() => crossEntropy(model.forward(x), labels), model),
  );
  const fresh = (t: Tensor) => tensor(t.dataSync(), { shape: t.shape });
  return (at: number) => step(fresh(batches[at % 2][0]), fresh(batches[at % 2][1]));
}

test("losses follow the cpu backend's, and a warm step is one submission that builds nothing", async () => {
  const steps = Array.from({ length: 30 }, (_, at) => at);
  const expected = await numbersIn(steps.map(await trainer()));
  const step = await trainer();
  await useBackend("webgpu");
  expect(await numbersIn(steps.map(step))).toEqual(
    expected.map((loss) => expect.closeTo(loss, 3) as unknown),
  );
  expect(expected[29]).toBeLessThan(expected[0] / 2);

  const counted = countCalls();
  for (const at of [0, 1, 2]) await step(at).data();
  const { dispatches, ...others } = counted();
  expect(others).toEqual({ submissions: 3, reads: 3, bindGroups: 0, pipelines: 0 });
  expect(dispatches / 3).toBeLessThan(45);
});

test("memory stays flat over 10,000 steps with no dispose", async () => {
  const w = variable(zeros([64]));
  const optimizer = sgd({ lr: 0.01 });
  const step = jit((x: Tensor) => optimizer.minimize(() => mean((x * w - 1) ** 2), [w]));
  const sizes: number[] = [];
  let loss = NaN;
  for (let at = 1; at <= 10_000; at++) {
    // An eager op makes each batch, so that it needs a buffer of its own.
    const result = step(
      tensor(Math.abs(tensor(new Float32Array(256).fill(at % 2 ? 2 : -2), { shape: [4, 64] }))),
    );
    if (at % 100 > 0) continue;
    [loss] = await result.data();
    sizes.push(gpuInfo().pooledBytes);
  }
  expect(loss).toBeLessThan(1e-3);
  // Without any freeing, the last 8,000 steps would add 8 MB.
  expect(sizes[99] - sizes[19]).toBeLessThan(2 ** 20);
});

test("large results are freed too, and at once with dispose", async () => {
  const x = ones([2 ** 19]);
  const before = gpuInfo().pooledBytes;
  for (let at = 0; at < 200; at++) await tensor(x * 2)[0].data();
  expect(gpuInfo().pooledBytes - before).toBeLessThan(200 * 2 ** 20);

  const y = relu(x);
  await y.data();
  const used = gpuInfo().usedBytes;
  y.dispose();
  expect(gpuInfo().usedBytes).toBe(used - 2 ** 21);
});
