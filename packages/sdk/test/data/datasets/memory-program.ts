// Streams a file through a pipeline, and prints the count of examples and the most megabytes that were alive.
import { csvRows, type Dataset, idxRows, jsonLines } from "@weft/sdk";

const [kind, path] = process.argv.slice(2);
const source: Dataset<unknown> = await { csv: csvRows, jsonl: jsonLines, idx: idxRows }[kind]?.(path);
let [count, most] = [0, 0];
for await (const example of source.shuffle({ buffer: 100 }).prefetch(8)) {
  if (example === undefined || ++count % 1000 > 0) continue;
  globalThis.gc?.();
  const { heapUsed, external } = process.memoryUsage();
  most = Math.max(most, (heapUsed + external) / 2 ** 20);
}
console.log(JSON.stringify({ count, most }));
