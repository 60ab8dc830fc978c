// Checks that converted code is still JavaScript: each strict-mode test of test262's statements and expressions
// that passes as written must pass through the staged bodies, and again through the guarded host bodies.
"use no graph";
import { InvalidArgumentError, Option, program } from "commander";
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { type Baseline, readRecord, writeRecord } from "./record.ts";
import { FOLDERS, listTests } from "./suite.ts";
import { BODIES, type Body } from "./variants.ts";
import { Runner } from "./workers.ts";

/** These use a function's source text as a property key, and expect two functions to have the same. */
const OF_SOURCE_TEXT = /computed-property-name-from-(?:(?:async-)?arrow-)?function-expression\.js$/;

function readCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a positive integer.");
  return Number(text);
}

program
  .name("test262")
  .argument("<checkout>", "a checkout of github.com/tc39/test262")
  .addOption(new Option("--bodies <kinds...>", "which to run").choices(BODIES).default(BODIES))
  .option("--match <text...>", "only the tests whose path has one of these in it")
  .option("--from <path>", "only the tests from this path on, to resume a run", "")
  .option("--every <n>", "only every nth test", readCount, 1)
  .option("--jobs <n>", "how many tests to run at once", readCount, 1)
  .option("--failed", "only the tests that failed last time")
  .option("--plant", "plant a bug in each kind of body; the run fails unless tests catch it")
  .option(
    "--record <file>",
    "where results are kept",
    join(import.meta.dirname, "../../../node_modules/.cache/test262.json"),
  )
  .parse();

const options = program.opts<{
  bodies: Body[];
  match?: string[];
  from: string;
  every: number;
  jobs: number;
  failed?: true;
  plant?: true;
  record: string;
}>();
const checkout = resolve(program.args[0]);
const lacking = ["harness", ...FOLDERS].find((folder) => !existsSync(join(checkout, folder)));
if (lacking) program.error(`${checkout} is no checkout of test262: it has no ${lacking}.`);

const record = readRecord(options.record, checkout);
const runs = options.bodies.map((body) => ({
  body,

  earlier: (record.failures[body] ??= {}),
  failures: new Map<string, string>(),
  count: 0,
  excused: 0,
}));
const names = listTests(checkout)
  .filter((name) => name >= options.from)
  .filter((name) => options.match?.some((text) => name.includes(text)) ?? true)
  .filter((name) => !options.failed || runs.some(({ earlier }) => earlier[name] !== undefined))
  .filter((_, at) => at % options.every === 0);
const tally: Record<Baseline, number> = { "not strict": 0, fails: 0, passes: 0, "passes in a function": 0 };

async function check(runner: Runner, at: number, name: string): Promise<void> {
  const due = runs.filter((run) => !options.failed || run.earlier[name] !== undefined);
  const { baseline, failures } = await runner.run({
    checkout,
    name,
    baseline: record.baseline[name],
    bodies: due.map(({ body }) => body),
    isPlanted: options.plant ?? false,
  });
  record.baseline[name] = baseline;
  tally[baseline]++;
  if (at % 500 === 499) {
    console.error(
      `${at + 1} of ${names.length}, ${runs.map(({ failures }) => failures.size).join(" + ")} failed`,
    );
    writeRecord(options.record, record);
  }
  if (baseline === "not strict" || baseline === "fails") return;
  for (const run of due) {
    const failure = failures[run.body];
    run.count++;
    if (failure !== undefined && OF_SOURCE_TEXT.test(name)) run.excused++;
    else if (failure !== undefined) run.failures.set(name, failure);
    if (!options.plant) run.earlier[name] = failure;
  }
}

const queue = names.entries();
await Promise.all(
  Array.from({ length: options.jobs }, async () => {
    const runner = new Runner();
    for (const [at, name] of queue) await check(runner, at, name);
    runner.stop();
  }),
);
writeRecord(options.record, record);

for (const { body, failures } of options.plant ? [] : runs) {
  const groups = new Map<string, string[]>();
  for (const [name, message] of failures) groups.set(message, [...(groups.get(message) ?? []), name]);
  for (const [message, tests] of [...groups].sort((a, b) => b[1].length - a[1].length)) {
    console.log(`${body}, ${tests.length}: ${message.slice(0, 200)}`);
    for (const name of tests.slice(0, 3)) console.log(`    ${name}`);
  }
}
console.log(
  `${names.length - tally["not strict"]} strict-mode tests. As written, ${tally.fails} fail; ` +
    `${tally["passes in a function"]} pass also in a function, which stages their top-level code, ` +
    `and ${tally.passes} only on their own.`,
);
for (const { body, count, failures, excused } of runs) {
  console.log(
    `${body} bodies${options.plant ? " with a planted bug" : ""}: ${failures.size} of ${count} fail, besides ${excused} tests of source text.`,
  );
  if (options.plant ? failures.size === 0 : failures.size > 0) process.exitCode = 1;
}
if (names.length === 0 && !options.failed) program.error("No test matches.");
