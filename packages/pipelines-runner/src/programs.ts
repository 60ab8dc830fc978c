// Node runs these as programs of their own, so they are always the built files.
import { fileURLToPath } from "node:url";

export const TASK_PROCESS = fileURLToPath(new URL("../dist/task-process.js", import.meta.url));
export const REAPER = fileURLToPath(new URL("../dist/reaper.js", import.meta.url));
