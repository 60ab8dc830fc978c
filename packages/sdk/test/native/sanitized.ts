"use no graph";
// The program that sanitizers.test.ts runs. Usage: sanitized.ts GRAPHS, or sanitized.ts overrun
import { runConformance } from "@weft/backend-kit/testing";
import { NativeBackend } from "@weft/backend-native";
import { Memory, NativeBuffer, NativeExecutable, Runtime } from "@weft/backend-native/internal";
import { bytesOf, Logger, sizeOf } from "@weft/core";
import { buildGraph } from "@weft/graph";
import { lower } from "@weft/kernel";
import koffi from "koffi";
import { KINDS, mistakeOf } from "./tiled-programs.ts";

// Slabs and alignment would hide a small overrun, so each tensor and each arena is an allocation of its own size.
Memory.prototype.workspace = (bytes) => {
  const view = new Uint8Array(new ArrayBuffer(Math.max(1, bytes)));
  return { memory: view.buffer, offset: 0, address: Number(koffi.address(view)) };
};
Memory.prototype.allocate = function (type) {
  const { memory, address } = this.workspace(sizeOf(type.shape) * bytesOf(type.dtype));
  return new NativeBuffer(type, memory, 0, address);
};

const runtime = new Runtime(new Logger());
if (process.argv[2] === "overrun") {
  const type = { dtype: "float32", shape: [65] };
  const graph = buildGraph("negate", [], (b) => [b.emit({ op: "neg" }, [b.param(type)])]);
  new NativeExecutable(runtime, lower(graph, runtime.target)).run([
    runtime.memory.allocate({ ...type, shape: [64] }),
  ]);
}

const graphs = Number(process.argv[2]);
const backend = new NativeBackend(new Logger());
backend.start();
const options = { graphs, seed: 1000, modes: ["compiled"], only: /^random/ };
const { passed, failed } = await runConformance(() => backend, options);
for (let seed = 0; seed < graphs / 8; seed++)
  failed.push(...KINDS.flatMap((kind) => mistakeOf(runtime, kind, 100 + seed) ?? []));
console.log(JSON.stringify({ passed: passed.length, failed }));
