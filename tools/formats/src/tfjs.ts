// A model folder, as the `file://` handler of @weft/tfjs writes it.
import * as tf from "@tensorflow/tfjs";
import { fileSystem } from "@weft/tfjs";

export async function writeTfjsModel(folder: string): Promise<void> {
  const weights = [tf.tensor2d([[2], [3]]), tf.tensor1d([1])];
  const model = tf.sequential({
    layers: [tf.layers.dense({ name: "line", units: 1, inputShape: [2], weights })],
  });
  await model.save(fileSystem(folder));
}
