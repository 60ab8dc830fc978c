// A user's page, for browser.test.ts: a small convolutional network learns how bright an image is.
import {
  adamw,
  Conv2d,
  crossEntropy,
  currentBackend,
  jit,
  Linear,
  maxPool2d,
  Module,
  randint,
  randn,
  type Tensor,
} from "@weft/sdk";

class Net extends Module {
  filters = new Conv2d(1, 8, { size: 3, padding: "same" });
  output = new Linear(8 * 4 * 4, 4);

  forward(images: Tensor) {
    const features = maxPool2d(this.filters.forward(images).relu(), { size: 2 });
    return this.output.forward(features.reshape([images.shape[0], -1]));
  }
}

const model = new Net();
const optimizer = adamw({ lr: 0.02 });
const step = jit((labels: Tensor) => {
  const images = randn([64, 8, 8, 1]) * 0.2 + labels.reshape([-1, 1, 1, 1]) - 1.5;
  return optimizer.minimize(() => crossEntropy(model.forward(images as Tensor), labels), model);
});

function train(steps: number) {
  const losses: number[] = [];
  for (let done = 0; done < steps; done++) {
    const loss = step(randint([64], { min: 0, max: 4 })).item();
    if (done % 20 === 0) document.title = `Step ${done}: ${loss.toFixed(3)}`;
    losses.push(loss);
  }
  return { first: losses[0], last: losses[steps - 1] };
}

Object.assign(globalThis, { report: { backend: currentBackend().name, ...train(60) } });
