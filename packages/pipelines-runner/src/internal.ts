// The parts that another engine, and the command line, are built from.
export { digestOf } from "./digest.ts";
export { resultOf } from "./history.ts";
export * from "./options.ts";
export { addressOf, type PreparedRun, prepareRun } from "./prepare.ts";
export { findExport } from "./processes/exports.ts";
export { ModulePool } from "./processes/module-pool.ts";
export type { ModuleAddress } from "./processes/protocol.ts";
export { readFrom } from "./store/files.ts";
export { planOf, type RunRecord } from "./store/run-folder.ts";
export { Store } from "./store/store.ts";
export { Executor } from "./tasks/executor.ts";
