// `npm run bench:webgpu`: times Weft beside TensorFlow.js and jax-js on one WebGPU adapter.
import { Argument, Command, Option } from "commander";
import { besideSource, WEFT } from "../contenders.ts";
import { install, programOf, whyMissing } from "../environments.ts";
import { start } from "../run.ts";
import { TOLERANCE } from "../summary.ts";
import { formatMs, formatTable } from "../tables.ts";
import { WORKLOADS } from "../workloads/index.ts";
import type { GpuMeasurement } from "./contender.ts";

const USUAL = ["mlp", "cnn", "gpt", "lstm", "norm"] as const;
const CHOICES = [...USUAL, "matmul", "mandelbrot"] as const;
const PEERS = ["tfjs", "jaxjs"] as const;

type Name = (typeof CHOICES)[number];

const command = new Command("npm run bench:webgpu --")
  .description("Times Weft beside TensorFlow.js and jax-js on WebGPU, and checks that their results agree.")
  .addArgument(new Argument("[workloads...]", `if none, ${USUAL.join(", ")}`).choices(CHOICES))
  .addOption(new Option("--peers <names...>", "some of the peers").choices([...PEERS, "none"]).default(PEERS))
  .option("--install", "install the Node that jax-js needs, with micromamba")
  .option("--json", "print one line of JSON instead of tables")
  .parse();
const options = command.opts<{ peers: readonly string[]; install?: true; json?: true }>();
const workloads = command.args.length > 0 ? [...new Set(command.args as Name[])] : USUAL;

const runners = new Map<string, readonly string[]>([["weft", WEFT]]);
if (options.peers.includes("tfjs")) runners.set("tfjs", WEFT);
if (options.peers.includes("jaxjs")) {
  const problem = options.install ? install("env-node24") : whyMissing("env-node24");
  if (problem) console.error(`Skipping jaxjs: ${problem}.`);
  else runners.set("jaxjs", [programOf("env-node24")]);
}

const results: Record<string, Partial<Record<Name, GpuMeasurement>>> = {};
const problems: string[] = [];
for (const workload of workloads) {
  for (const [name, runner] of runners) {
    const session = start<GpuMeasurement>(
      [...runner, besideSource("webgpu/contender.ts"), name, workload],
      "ms",
    );
    const outcome = await session.measure();
    await session.close();
    console.error(
      `${workload.padEnd(12)}${name.padEnd(8)}${"failure" in outcome ? "failed" : `${formatMs(outcome.ms)} ms`}`,
    );
    if ("failure" in outcome) problems.push(`${name} failed on ${workload}: ${outcome.failure}`);
    else {
      (results[name] ??= {})[workload] = outcome;
      const expected = WORKLOADS[workload].recordedCheck;
      if (!(Math.abs(outcome.check / expected - 1) <= TOLERANCE))
        problems.push(`${name} gives ${outcome.check} on ${workload}, where ${expected} is right.`);
    }
  }
}
const adapters = new Set(
  Object.values(results).flatMap((row) => Object.values(row).map(({ adapter }) => adapter)),
);
if (adapters.size > 1) problems.push(`They did not all get the same adapter: ${[...adapters].join("; ")}.`);

/** Each one's figures, and then each peer's as a multiple of Weft's. */
function section(title: string, key: Exclude<keyof GpuMeasurement, "adapter">, format = formatMs): string {
  const row = (label: string, cell: (workload: Name) => number, show: typeof format): string[] => [
    label,
    ...workloads.map(cell).map((value) => (Number.isNaN(value) ? "" : show(value))),
  ];
  const figure = (name: string, workload: Name): number => results[name]?.[workload]?.[key] ?? NaN;
  const names = [...runners.keys()];
  const ratios = names.slice(1).map((name) =>
    row(
      `${name} ÷ weft`,
      (it) => figure(name, it) / figure("weft", it),
      (ratio) => `${ratio.toFixed(2)}×`,
    ),
  );
  const figures = names.map((name) => row(name, (it) => figure(name, it), format));
  return `${title}\n\n${formatTable([["", ...workloads], ...figures, ...ratios])}`;
}

const [adapter] = adapters;
if (options.json) console.log(JSON.stringify({ version: 1, adapter, results }));
else {
  const sections = [
    `\nAdapter: ${adapter}.`,
    section("Median ms a step", "ms"),
    section("Dispatches a step", "dispatches", String),
    section("Submissions a step", "submissions", String),
    section("JavaScript ms a step", "javascriptMs"),
    section("First call, ms", "firstCallMs"),
  ];
  console.log(sections.join("\n\n"));
  if (problems.length === 0) console.log(`\nAll results agree to ${TOLERANCE}.`);
}
for (const problem of problems) console.error(problem);
if (problems.length > 0) process.exitCode = 1;
