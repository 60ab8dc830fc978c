// A user's page, for browser.test.ts: it learns which of two numbers is the larger.
import {
  adam,
  cast,
  crossEntropy,
  currentBackend,
  jit,
  Linear,
  randn,
  relu,
  Sequential,
  split,
  squeeze,
} from "@weft/sdk";

const model = new Sequential([new Linear(2, 64), relu, new Linear(64, 2)]);
const optimizer = adam({ lr: 0.02 });
const step = jit(() => {
  const x = randn([2048, 2]);
  const [left, right] = split(x, 2, { axis: 1 });
  const labels = cast(squeeze(left < right), "int32");
  return optimizer.minimize(() => crossEntropy(model.forward(x), labels), model.parameters());
});
const losses = Array.from({ length: 60 }, () => step().item());
Object.assign(globalThis, {
  report: { backend: currentBackend().name, first: losses[0], last: losses.at(-1) },
});
