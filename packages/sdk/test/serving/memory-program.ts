// Run by memory.test.ts in a process of its own: `node … SCENARIO COUNT` prints the resident megabytes after each
// tenth of the work. Nothing is disposed of, and only "functions" ever yields to the event loop.
import { setImmediate } from "node:timers/promises";
import { adam, jit, Linear, mean, ones, sum, tanh, tensor, type Tensor } from "@weft/sdk";

const [scenario, count] = [process.argv[2], Number(process.argv[3])];

const model = new Linear(64, 8);
const optimizer = adam({ lr: 1e-3 });
const train = (x: Tensor): Tensor =>
  optimizer.minimize(() => mean(tanh(model.forward(x)) ** 2), model.parameters());
const compiled = jit(train);

const batchOf = (i: number): Tensor =>
  tensor(new Float32Array(128 * 64).fill(Math.sin(i)), { shape: [128, 64] });

/** Each has code of its own, and holds 8 megabytes. */
function makeAndDrop(i: number): Tensor {
  const captured = ones([2048, 1024]);
  return jit((x: Tensor) => sum(captured * x) + i)(ones([]));
}

const resident: number[] = [];
for (let i = 1; i <= count; i++) {
  if (scenario === "functions") {
    if (makeAndDrop(i).item() !== 2048 * 1024 + i) throw new Error(`Function ${i} is wrong.`);
    if (i % 2 === 0) await setImmediate();
  } else (scenario === "compiled" ? compiled : train)(batchOf(i)).item();
  if (i % (count / 10) === 0) resident.push(Math.round(process.memoryUsage.rss() / 2 ** 20));
}
console.log(JSON.stringify(resident));
