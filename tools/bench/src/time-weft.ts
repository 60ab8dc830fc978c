// Times one workload in Weft and prints the measurement as a line of JSON, as each Python peer does.
import { currentBackend } from "@weft/sdk";
import { measure } from "./timing.ts";
import { WORKLOAD_NAMES, WORKLOADS } from "./workloads/index.ts";

const name = WORKLOAD_NAMES.find((known) => known === process.argv[2]);
if (name === undefined) {
  console.error(`Name one workload: ${WORKLOAD_NAMES.join(", ")}.`);
  process.exit(2);
}
const { prepare } = await WORKLOADS[name].load();
console.log(JSON.stringify({ ...measure(prepare()), backend: currentBackend().name }));
