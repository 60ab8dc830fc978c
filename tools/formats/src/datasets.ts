// A position in each kind of source and stage, and the numbers that tokenizers give.
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { csvRows, Dataset, idxRows, imageFolder, jsonLines, npyRows } from "@weft/sdk";
import { tensor, textLines, tokenizer } from "@weft/sdk";

const NUMBERS = [0, 1, 2, 3, 4, 5];
const NPY_HEADER = "{'descr': '|u1', 'fortran_order': False, 'shape': (4,), }".padEnd(117) + "\n";

/** A position knows its source by its contents, so these are kept beside the positions. */
const SOURCES: Readonly<Record<string, string>> = {
  "lines.txt": "one\ntwo\nthree\nfour\n",
  "rows.jsonl": '{"n":1}\n{"n":2}\n{"n":3}\n{"n":4}\n',
  "rows.csv": "n,name\n1,a\n2,b\n3,c\n4,d\n",
  "rows.idx": "\0\0\x08\x01\0\0\0\x04\x0a\x14\x1e\x28",
  "rows.npy": `\x93NUMPY\x01\0\x76\0${NPY_HEADER}\x0b\x16\x21\x2c`,
  // Nothing here decodes an image.
  ...{ "images/cat/1.png": "a", "images/cat/2.png": "b", "images/dog/1.png": "c", "images/dog/2.png": "d" },
};

export async function datasetsOver(folder: string): Promise<Record<string, Dataset<unknown>>> {
  const numbers = Dataset.from(NUMBERS);
  const stream = Dataset.from(function* () {
    yield* NUMBERS;
  });
  return {
    array: numbers,
    columns: Dataset.from({ x: tensor([1, 2, 3]), name: ["a", "b", "c"] }),
    generator: stream,
    textLines: textLines(join(folder, "lines.txt")),
    jsonLines: jsonLines(join(folder, "rows.jsonl")),
    csvRows: csvRows(join(folder, "rows.csv")),
    idxRows: await idxRows(join(folder, "rows.idx")),
    npyRows: await npyRows(join(folder, "rows.npy")),
    imageFolder: imageFolder(join(folder, "images")).map(({ label }) => label),
    map: numbers.map((_, { seed }) => seed % 1000),
    filter: numbers.filter((n) => n !== 3),
    shuffle: numbers.shuffle(),
    shuffleBuffer: stream.shuffle({ buffer: 3 }),
    batch: numbers.batch(2),
    batchStream: stream.batch(2),
    repeat: numbers.take(3).shuffle({ seed: 5 }).repeat(3),
    shard: numbers.shard(2, 1),
    slices: numbers.skip(1).take(4).select([3, 2, 1, 0]),
    slicesOfStream: stream.skip(1).take(4).shard(1, 0),
    cache: stream.cache().prefetch(2).skipInvalid(),
    zip: Dataset.zip([numbers, stream]).take(4).enumerate(10),
  };
}

/** Each is taken after two examples. */
export async function writeDatasetPositions(folder: string): Promise<void> {
  for (const [name, text] of Object.entries(SOURCES)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), text, "latin1");
  }
  const positions: Record<string, unknown> = {};
  for (const [name, dataset] of Object.entries(await datasetsOver(folder))) {
    using iterator = dataset.iterator({ seed: 3 });
    await iterator.nextAsync();
    await iterator.nextAsync();
    positions[name] = iterator.getState();
  }
  await writeFile(join(folder, "positions.json"), JSON.stringify(positions));
}

/** A tokenizer is stored as its call string, and an embedding's rows depend on its numbers. */
export async function writeTokens(path: string): Promise<void> {
  const calls = ["bytes", "chars", "chars('éfac', unknown='?')"];
  await writeFile(path, JSON.stringify(calls.map((call) => [call, [...tokenizer(call).encode("café")]])));
}
