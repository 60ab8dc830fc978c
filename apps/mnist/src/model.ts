import { Conv2d, flatten, Linear, maxPool2d, Module, relu, reshape, type Tensor } from "@weft/sdk";

/** Two convolutions and two linear layers, from the bytes of 28×28 images to the logits of ten digits. */
export class DigitNet extends Module {
  readonly conv1 = new Conv2d(1, 16, { size: 5 });
  readonly conv2 = new Conv2d(16, 32, { size: 5 });
  readonly hidden = new Linear(4 * 4 * 32, 128);
  readonly output = new Linear(128, 10);

  forward(images: Tensor): Tensor {
    let x = reshape(images / 255, [-1, 28, 28, 1]);
    for (const conv of [this.conv1, this.conv2]) x = relu(maxPool2d(conv.forward(x), { size: 2 }));
    x = relu(this.hidden.forward(flatten(x, { startAxis: 1 })));
    return this.output.forward(x);
  }
}
