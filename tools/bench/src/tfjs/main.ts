// Times one TensorFlow.js workload: on "wasm", on "weft", or "compiled".
import * as tf from "@tensorflow/tfjs";
import { serve } from "../timing.ts";
import { requestedWorkload } from "../workloads/index.ts";
import { callNow, TFJS_WORKLOADS } from "./index.ts";

const way = process.argv[2];
const name = requestedWorkload() as keyof typeof TFJS_WORKLOADS;

// The peer runs with nothing of Weft's in its engine.
const weft = way === "wasm" ? undefined : await import("./compiled.ts");
if (!weft) await import("@tensorflow/tfjs-backend-wasm");
tf.enableProdMode();
if (!(await tf.setBackend(weft ? "weft" : "wasm"))) throw new Error(`The backend for ${way} did not start.`);

const written = TFJS_WORKLOADS[name]();
const workload = weft && way === "compiled" ? weft.compiled(name, written) : written;
await serve(() => callNow(workload));
