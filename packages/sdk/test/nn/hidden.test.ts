// Variables that a module uses but does not show.
import { freeze, gradients, jit, Linear, Module, ones, sgd, sum, type Tensor, variable } from "@weft/sdk";
import { expect, test } from "vitest";
import { on } from "../staging/backends.ts";
import { watchMessages } from "../staging/watch.ts";

on("reference");

class Secretive extends Module {
  shown = new Linear(2, 2);
  readonly #layer: Linear;

  constructor(layer: Linear) {
    super();
    this.#layer = layer;
  }

  forward(x: Tensor) {
    return this.#layer.forward(this.shown.forward(x));
  }
}

class Plain extends Module {
  layer = new Linear(2, 2);

  forward(x: Tensor, other?: Plain): Tensor {
    return other ? other.forward(this.layer.forward(x)) : this.layer.forward(x);
  }
}

const x = () => ones([1, 2]);

test("a layer in a private field gets one warning, with its line", () => {
  const messages = watchMessages();
  const model = new Secretive(new Linear(2, 3));
  const optimizer = sgd({ lr: 0.1 });
  const step = () => optimizer.minimize(() => sum(model.forward(x())), model);
  jit(step)();
  step();
  expect(messages).toEqual([
    expect.stringMatching(/Secretive uses variables .*\[3\]\.\n {2}at .*hidden\.test\.ts/),
  ]);
});

test("so does a variable in a closure", () => {
  const messages = watchMessages();
  const gain = variable(ones([2]));
  const model = new (class Scaled extends Plain {
    override forward(input: Tensor) {
      return super.forward(input).multiply(gain);
    }
  })();
  gradients(() => sum(model.forward(x())), model.parameters());
  expect(messages).toEqual([expect.stringMatching(/Scaled uses variables/)]);
});

test("training a part on purpose gets none", () => {
  const messages = watchMessages();
  const [first, second] = [new Plain(), new Plain()];
  gradients(() => sum(second.forward(first.forward(x()))), first);
  gradients(() => sum(first.forward(x(), second)), first);
  gradients(() => sum(first.forward(x())), first.layer.weight);
  const layer = new Linear(2, 4);
  const model = new Secretive(layer);
  gradients(() => sum(model.forward(x())), [model, layer]);
  gradients(() => sum(model.forward(first.forward(x()))), first);
  freeze(layer);
  gradients(() => sum(model.forward(x())), model);
  expect(messages).toEqual([]);
});
