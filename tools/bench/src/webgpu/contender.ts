// Times one workload on WebGPU, in Weft, TensorFlow.js or jax-js. Each gets Dawn's high-performance adapter.
import { createInterface } from "node:readline";
import { euclideanNorm, median } from "../timing.ts";
import type { MAIN_WORKLOADS } from "../workloads/index.ts";
import { Meter, type Reading } from "./meter.ts";

export interface GpuMeasurement extends Reading {
  readonly firstCallMs: number;
  readonly check: number;
  readonly adapter: string;
}

type Name = (typeof MAIN_WORKLOADS)[number];
type Step = () => Promise<ArrayLike<number>>;

const LEAST_SAMPLES = 3;
const SAMPLING_MS = 1500;

const PREPARE: Record<string, (name: Name) => Promise<Step>> = {
  async weft(name) {
    await import("@weft/backend-webgpu");
    const { useBackend } = await import("@weft/sdk");
    const { WORKLOADS } = await import("../workloads/index.ts");
    await useBackend("webgpu");
    const call = (await WORKLOADS[name].load()).prepare();
    return () => (call() as unknown as { data: Step }).data();
  },
  async tfjs(name) {
    const tf = await import("@tensorflow/tfjs");
    await import("@tensorflow/tfjs-backend-webgpu");
    const { callLater, TFJS_WORKLOADS } = await import("../tfjs/index.ts");
    tf.enableProdMode();
    if (!(await tf.setBackend("webgpu"))) throw new Error("TensorFlow.js's WebGPU backend did not start.");
    const workload = TFJS_WORKLOADS[name]();
    return () => callLater(workload);
  },
  async jaxjs(name) {
    const { defaultDevice, init } = await import("@jax-js/jax");
    if (!(await init("webgpu")).includes("webgpu")) throw new Error("jax-js's WebGPU backend did not start.");
    defaultDevice("webgpu");
    const workloads = { ...(await import("../jax-js/networks.ts")), ...(await import("../jax-js/loops.ts")) };
    return workloads[name]((array) => array.data()) as Step;
  },
};

const meter = await Meter.start();
const step = await PREPARE[process.argv[2]](process.argv[3] as Name);
const { ms: firstCallMs } = await meter.read(step);
await step();
const check = euclideanNorm(await step());
for await (const _ of createInterface({ input: process.stdin })) {
  const readings: Reading[] = [];
  const end = performance.now() + SAMPLING_MS;
  while (readings.length < LEAST_SAMPLES || performance.now() < end) readings.push(await meter.read(step));
  const [ms, javascriptMs, dispatches, submissions] = (
    ["ms", "javascriptMs", "dispatches", "submissions"] as const
  ).map((key) => median(readings.map((reading) => reading[key])));
  const { adapter } = meter;
  const measurement: GpuMeasurement = {
    ms,
    javascriptMs,
    dispatches,
    submissions,
    firstCallMs,
    check,
    adapter,
  };
  console.log(JSON.stringify(measurement));
}
process.exit();
