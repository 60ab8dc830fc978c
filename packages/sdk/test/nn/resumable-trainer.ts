// Trains with dropout, batch norm, a schedule, accumulation and a rate that the host changes, and saves after
// every step. It goes on from its checkpoint if there is one. resume.test.ts kills it.
import { existsSync } from "node:fs";
import {
  adamw,
  BatchNorm,
  buffer,
  cosineDecay,
  Dropout,
  jit,
  Linear,
  loadCheckpoint,
  meanSquaredError,
  randn,
  saveCheckpoint,
  Sequential,
  setSeed,
  sin,
  tanh,
  zeros,
} from "@weft/sdk";

const STEPS = 60;
const path = process.argv[2];

setSeed(7);
const head = new Linear(16, 4);
const model = new Sequential([new Linear(4, 16), new BatchNorm(16), tanh, new Dropout({ rate: 0.1 }), head]);
const optimizer = adamw({
  lr: cosineDecay({ lr: 0.02, steps: STEPS / 2, warmup: 3 }),
  groups: [{ parameters: head, lr: 0.01 }],
  accumulate: 2,
});
// It makes a save long enough for a kill to land inside one.
const ballast = buffer(zeros([250_000]));
const target = { model, optimizer, ballast };

const step = jit(() => {
  const x = randn([8, 4]);
  return optimizer.minimize(() => meanSquaredError(model.forward(x), sin(x)), model);
});

let done = existsSync(path) ? Number((await loadCheckpoint(path, target)).metadata.done) : 0;
while (done < STEPS) {
  const [group] = optimizer.groups;
  if (step().item() < 0.5) group.lr = Number(group.lr) * 0.97;
  await saveCheckpoint(path, target, { metadata: { done: ++done } });
  console.log(done);
}
