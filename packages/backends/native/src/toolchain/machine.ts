// What the operating system says about this computer. Nothing here starts a process.
import { closeSync, openSync, readSync } from "node:fs";
import { cpus } from "node:os";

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
