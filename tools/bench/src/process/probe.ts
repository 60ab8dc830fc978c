// Takes one step of a transformer with some number of blocks, and then rests. It prints a line of JSON.
import { setTimeout } from "node:timers/promises";
import { prepare } from "../workloads/gpt.ts";

export interface Probe {
  readonly firstCallMs: number;
  /** The processor time of a resting second, in all threads. */
  readonly idleMs: number;
}

const call = prepare(Number(process.argv[2]));
const started = performance.now();
call();
const firstCallMs = performance.now() - started;

// The engine goes on optimising and collecting for a moment.
await setTimeout(500);
const before = process.cpuUsage();
await setTimeout(1000);
const { user, system } = process.cpuUsage(before);
console.log(JSON.stringify({ firstCallMs, idleMs: (user + system) / 1000 } satisfies Probe));
