// The pipeline behind the fixtures: a fan-out, a branch, an artifact, a log and an exit handler.
// Its components are commands, so its spec runs without this module.
import { artifact, component, exitStatus, pipeline } from "@weft/pipelines-dsl";
import * as z from "zod";

const SCRIPT = 'echo "writing $0"; printf %s "$0" > "$1"; wc -c < "$1" > "$2"';

const write = component({
  name: "write",
  image: "alpine",
  inputs: { word: z.string() },
  outputs: { file: artifact("Text"), size: z.int() },
  retries: 1,
  command: ["sh", "-c", SCRIPT, { input: "word" }, { output: "file" }, { output: "size" }],
});

const check = component({
  name: "check",
  image: "alpine",
  inputs: { size: z.int(), limit: z.int() },
  command: ["sh", "-c", 'test "$0" -le "$1"', { input: "size" }, { input: "limit" }],
});

const report = component({
  name: "report",
  image: "alpine",
  inputs: { state: z.string() },
  command: ["echo", { input: "state" }],
});

const inputs = { words: z.array(z.string()), limit: z.int().default(10) };

export default pipeline({ name: "words", inputs }, ({ words, limit }) => {
  try {
    const sizes = [];
    for (const word of words) sizes.push(write({ word }).outputs.size);
    const { file, size } = write({ word: words.join("+") }).outputs;
    if (size > 5) check({ size, limit });
    return { sizes, file };
  } finally {
    report({ state: exitStatus().state });
  }
});
