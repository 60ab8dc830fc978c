// Datasets on a backend whose tensors must be waited for.
import { Dataset, preprocess, setSeed, tensor, useBackend } from "@weft/sdk";
import { expect, test } from "vitest";
import { QUEUED } from "../../capabilities/mocks.ts";
import { noise } from "../preprocess/pictures.ts";

const isNotThree = ({ label }) => tensor(label).sub(3);

async function pipeline() {
  setSeed(5);
  const examples = Dataset.from([1, 2, 3, 4, 5].map((label) => ({ label, image: noise(20 + label, 30) })))
    .shuffle()
    .filter(isNotThree)
    .map(preprocess("random_crop(18)|resize(56)|value_range(0, 255)"), { parallel: 3 });
  const [{ image, label }] = await examples.batch(4).toArray();
  return { labels: [...(await label.data())], pixels: (await image.data()).join() };
}

const wanted = await pipeline();

test.each(QUEUED)("on %s, seeds, conditions and images are what they are elsewhere", async (name) => {
  await useBackend(name);
  expect(await pipeline()).toEqual(wanted);
  expect(wanted.labels.toSorted()).toEqual([1, 2, 4, 5]);
});
