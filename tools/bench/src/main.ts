// `npm run bench`: times Weft beside its peers, and fails if a result is wrong.
import { availableParallelism, cpus } from "node:os";
import { Argument, Command, InvalidArgumentError } from "commander";
import { install, PEER_NAMES, type PeerName, whyMissing } from "./peers.ts";
import { type Contender, run } from "./run.ts";
import { summarise, TOLERANCE, type Trial } from "./summary.ts";
import { formatMs, formatSummary } from "./tables.ts";
import { WORKLOAD_NAMES, type WorkloadName } from "./workloads/index.ts";

function parsePeers(text: string): readonly PeerName[] {
  if (text === "none") return [];
  const names = text.split(",").map((name) => name.trim());
  if (names.some((name) => !PEER_NAMES.includes(name as PeerName))) {
    throw new InvalidArgumentError(`Give "none", or some of ${PEER_NAMES.join(",")}.`);
  }
  return PEER_NAMES.filter((name) => names.includes(name));
}

function parseRounds(text: string): number {
  if (!/^[1-9]\d{0,2}$/.test(text)) throw new InvalidArgumentError("Give a whole number from 1 to 999.");
  return Number(text);
}

const command = new Command("npm run bench --")
  .description("Times Weft beside JAX, PyTorch and TensorFlow, and checks that their results agree.")
  .addArgument(new Argument("[workloads...]", "the workloads to run; all if none").choices(WORKLOAD_NAMES))
  .option("--peers <names>", 'the peers, with commas between them, or "none"', parsePeers, PEER_NAMES)
  .option("--rounds <count>", "how many interleaved rounds to take the medians of", parseRounds, 1)
  .option("--install", "install missing peers with micromamba, in $PEERS_HOME or ~/.cache/weft-peers")
  .option("--json", "print one line of JSON instead of tables")
  .parse();
const options = command.opts<{ peers: PeerName[]; rounds: number; install?: true; json?: true }>();
const workloads = command.args.length > 0 ? [...new Set(command.args as WorkloadName[])] : WORKLOAD_NAMES;

const contenders: Contender[] = ["weft"];
const skipped: Partial<Record<PeerName, string>> = {};
for (const peer of options.peers) {
  const failure = options.install && install(peer);
  if (failure) command.error(`error: cannot install ${peer}: ${failure}.`);
  skipped[peer] = whyMissing(peer);
  if (skipped[peer] === undefined) contenders.push(peer);
  else console.error(`Skipping ${peer}: ${skipped[peer]}.`);
}

const trials: Trial[] = [];
for (let round = 1; round <= options.rounds; round++) {
  for (const workload of workloads) {
    for (const contender of contenders) {
      const outcome = run(contender, workload);
      trials.push({ workload, contender, round, outcome });
      const result = "failure" in outcome ? "failed" : `${formatMs(outcome.ms)} ms`;
      console.error(
        `round ${round}/${options.rounds}  ${workload.padEnd(11)}${contender.padEnd(15)}${result}`,
      );
    }
  }
}

const summary = summarise(trials);
const machine = { cpu: cpus().at(0)?.model.trim(), cores: availableParallelism(), node: process.version };
if (options.json) {
  console.log(JSON.stringify({ version: 1, machine, rounds: options.rounds, skipped, ...summary }));
} else {
  console.log(`\n${machine.cpu}, ${machine.cores} cores, Node ${machine.node}`);
  console.log(`Weft's backend: ${summary.backend ?? "unknown"}. Rounds: ${options.rounds}.\n`);
  console.log(formatSummary(summary, contenders));
  if (summary.problems.length === 0) console.log(`\nAll results agree to ${TOLERANCE}.`);
}
for (const problem of summary.problems) console.error(problem);
if (summary.problems.length > 0) process.exitCode = 1;
