// `npm run bench`: times Weft beside its peers, and fails if a result is wrong.
import { availableParallelism, cpus } from "node:os";
import { wholeNumber } from "@weft/terminal";
import { Argument, Command, Option } from "commander";
import {
  type Contender,
  type ContenderName,
  CONTENDERS,
  type Suite,
  type SuiteName,
  SUITES,
} from "./contenders.ts";
import { install, whyMissing } from "./environments.ts";
import { type Session, start } from "./run.ts";
import { summarise, TOLERANCE, type Trial } from "./summary.ts";
import { formatMs, formatSummary } from "./tables.ts";
import type { Measurement } from "./timing.ts";
import { WORKLOAD_NAMES, type WorkloadName } from "./workloads/index.ts";

const command = new Command("npm run bench --")
  .description("Times Weft beside its peers, and checks that their results agree.")
  .addArgument(new Argument("[workloads...]", "if none, all of the suite's").choices(WORKLOAD_NAMES))
  .addOption(new Option("--suite <name>", "what to compare").choices(Object.keys(SUITES)).default("native"))
  .option("--peers <names>", 'some of the suite\'s peers, with commas between them, or "none"')
  .option("--rounds <count>", "how many interleaved rounds to take the medians of", wholeNumber(1, 999), 1)
  .option("--install", "install missing peers with micromamba, in $PEERS_HOME or ~/.cache/weft-peers")
  .option("--json", "print one line of JSON instead of tables")
  .parse();
const options = command.opts<{
  suite: SuiteName;
  peers?: string;
  rounds: number;
  install?: true;
  json?: true;
}>();
const suite: Suite = SUITES[options.suite];
const workloads = command.args.length > 0 ? [...new Set(command.args as WorkloadName[])] : suite.workloads;

function chosenPeers(text: string | undefined): readonly ContenderName[] {
  if (text === undefined) return suite.peers;
  const names = text === "none" ? [] : text.split(",").map((name) => name.trim());
  if (names.some((name) => !suite.peers.includes(name as ContenderName)))
    command.error(`error: --peers takes "none", or some of ${suite.peers.join(",")}.`);
  return suite.peers.filter((name) => names.includes(name));
}

const skipped: Partial<Record<ContenderName, string>> = {};
const names = [...suite.subjects, ...chosenPeers(options.peers)].filter((name) => {
  const { environment }: Contender = CONTENDERS[name];
  const failure = environment && options.install && install(environment);
  if (failure) command.error(`error: cannot install ${name}: ${failure}.`);
  skipped[name] = environment && whyMissing(environment);
  if (skipped[name] !== undefined) console.error(`Skipping ${name}: ${skipped[name]}.`);
  return skipped[name] === undefined;
});

const trials: Trial[] = [];
for (const workload of workloads) {
  const sessions = new Map<ContenderName, Session<Measurement>>();
  for (let round = 1; round <= options.rounds; round++) {
    for (const name of names) {
      const contender: Contender = CONTENDERS[name];
      if (contender.lacks?.includes(workload)) continue;
      const session =
        sessions.get(name) ?? start([...contender.command(), workload], "ms", contender.variables);
      sessions.set(name, session);
      const outcome = await session.measure();
      trials.push({ workload, contender: name, round, outcome });
      const result = "failure" in outcome ? "failed" : `${formatMs(outcome.ms)} ms`;
      console.error(`${workload.padEnd(16)}round ${round}/${options.rounds}  ${name.padEnd(15)}${result}`);
    }
  }
  for (const session of sessions.values()) await session.close();
}

const summary = summarise(trials, suite);
const machine = { cpu: cpus().at(0)?.model.trim(), cores: availableParallelism(), node: process.version };
if (options.json) {
  console.log(JSON.stringify({ version: 1, machine, rounds: options.rounds, skipped, ...summary }));
} else {
  console.log(`\n${machine.cpu}, ${machine.cores} cores, Node ${machine.node}. Rounds: ${options.rounds}.\n`);
  console.log(formatSummary(summary));
  if (summary.problems.length === 0) console.log(`\nAll results agree to ${TOLERANCE}.`);
}
for (const problem of summary.problems) console.error(problem);
if (summary.problems.length > 0) process.exitCode = 1;
