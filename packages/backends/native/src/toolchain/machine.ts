// What the operating system says about this computer. Nothing here starts a process.
import { closeSync, openSync, readFileSync, readSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { dirname, join } from "node:path";
import { MAX_THREADS } from "../runtime/source.ts";
import { countSetting } from "./settings.ts";

/** The lines of /proc/cpuinfo that tell one kind of processor from another. */
const IDENTIFYING =
  /^(vendor_id|cpu family|model|model name|flags|Features|CPU implementer|CPU part|isa)\s*:/;

/** A text that differs between processors that may need different code. */
export function processorIdentity(): string {
  const lines = readStart("/proc/cpuinfo")
    .split("\n\n")[0]
    .split("\n")
    .filter((line) => IDENTIFYING.test(line));
  return [process.platform, process.arch, ...(lines.length > 0 ? lines : [cpus().at(0)?.model])].join("\n");
}

/** The size of one core's data cache at a level, where the system tells. */
export function cacheBytes(level: 1 | 2): number | undefined {
  for (let index = 0; index < 4; index++) {
    const read = (name: string): string =>
      readText(`/sys/devices/system/cpu/cpu0/cache/index${index}/${name}`);
    if (read("level") !== String(level) || read("type") === "Instruction") continue;
    const size = /^([1-9]\d*)([KM])$/.exec(read("size"));
    if (size) return Number(size[1]) * (size[2] === "K" ? 2 ** 10 : 2 ** 20);
  }
  return undefined;
}

/** `WEFT_THREADS`, or else the cores that this process may run on and has the quota for. */
export function threadCount(): number {
  const asked = countSetting("WEFT_THREADS", MAX_THREADS);
  return asked ?? Math.max(1, Math.min(availableParallelism(), Math.round(coreQuota()), MAX_THREADS));
}

/** The cores' worth of time that Linux's control groups allow: the least on the way up from this process's. */
export function coreQuota(root = "/"): number {
  let least = Infinity;
  for (const line of readText(join(root, "proc/self/cgroup")).split("\n")) {
    const [, controllers, path] = /^\d+:([^:]*):(\/.*)$/.exec(line) ?? [];
    if (path === undefined || (controllers !== "" && !controllers.split(",").includes("cpu"))) continue;
    for (let group = path; ; group = dirname(group)) {
      const read = (name: string): string => readText(join(root, "sys/fs/cgroup", controllers, group, name));
      const [quota, period] =
        controllers === ""
          ? read("cpu.max").split(" ")
          : [read("cpu.cfs_quota_us"), read("cpu.cfs_period_us")];
      const cores = Number(quota) / Number(period);
      if (cores > 0) least = Math.min(least, cores);
      if (group === dirname(group)) break;
    }
  }
  return least;
}

function readText(path: string): string {
  try {
    return readFileSync(path, "utf8").trim();
  } catch {
    return "";
  }
}

/** Linux writes /proc/cpuinfo as it is read, which is slow with many cores. */
function readStart(path: string): string {
  try {
    const file = openSync(path, "r");
    const bytes = Buffer.alloc(8192);
    const length = readSync(file, bytes);
    closeSync(file);
    return bytes.toString("utf8", 0, length);
  } catch {
    return "";
  }
}
