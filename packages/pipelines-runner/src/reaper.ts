// A small program that outlives a runner by a moment. The runner tells it of each process group that it starts and
// ends. When the runner dies, by SIGKILL even, this input closes, and the groups that are left are killed.
import { createInterface } from "node:readline";
import { signalGroup } from "./processes/signals.ts";

const groups = new Set<number>();
for await (const line of createInterface({ input: process.stdin })) {
  if (line.startsWith("+")) groups.add(Number(line.slice(1)));
  else groups.delete(Number(line.slice(1)));
}
for (const group of groups) signalGroup(group, "SIGKILL");
