// What the platform says about this computer's cores and caches. A browser tells only the number of cores.
import { builtinModule, countSetting } from "@weft/core/internal";

export const MAX_THREADS = 256;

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

/** `WEFT_THREADS`, or else the cores that this process may run on and has the quota for, up to `most`. */
export function threadCount(most = MAX_THREADS): number {
  const { navigator } = globalThis as { navigator?: { hardwareConcurrency?: number } };
  const cores = builtinModule?.("node:os").availableParallelism() ?? navigator?.hardwareConcurrency ?? 1;
  const asked = countSetting("WEFT_THREADS", MAX_THREADS);
  return asked ?? Math.max(1, Math.min(cores, Math.round(coreQuota()), most));
}

/** The cores' worth of time that Linux's control groups allow: the least on the way up from this process's. */
export function coreQuota(root = ""): number {
  let least = Infinity;
  for (const line of readText(`${root}/proc/self/cgroup`).split("\n")) {
    const [, controllers, path] = /^\d+:([^:]*):(\/.*)$/.exec(line) ?? [];
    if (path === undefined || (controllers !== "" && !controllers.split(",").includes("cpu"))) continue;
    for (const groups = path.split("/"); groups.length > 0; groups.pop()) {
      const read = (name: string): string =>
        readText(`${root}/sys/fs/cgroup/${controllers}${groups.join("/")}/${name}`);
      const [quota, period] =
        controllers === ""
          ? read("cpu.max").split(" ")
          : [read("cpu.cfs_quota_us"), read("cpu.cfs_period_us")];
      const cores = Number(quota) / Number(period);
      if (cores > 0) least = Math.min(least, cores);
    }
  }
  return least;
}

function readText(path: string): string {
  try {
    return builtinModule?.("node:fs").readFileSync(path, "utf8").trim() ?? "";
  } catch {
    return "";
  }
}
