export { runOnTemporal, type TemporalRunOptions } from "./client.ts";
export type { ClusterOptions } from "./cluster.ts";
export { runWorker, type WorkerOptions } from "./worker.ts";
