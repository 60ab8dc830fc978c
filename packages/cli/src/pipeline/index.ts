// `weft pipeline`: its commands and their options. Each loads its code only when it runs.
import { type Command, InvalidArgumentError, Option } from "commander";
import { pluginOption } from "../plugins.ts";
import type { BundleFlags } from "./bundle.ts";
import type { CompileFlags } from "./compile.ts";
import type { LogsFlags, ReportFlags, RunsFlags } from "./history.ts";
import type { RunFlags } from "./run.ts";
import type { WorkerFlags } from "./temporal.ts";

export function addPipelineCommands(weft: Command): void {
  const pipeline = weft.command("pipeline").description("run, inspect and compile pipelines");

  const run = pipeline
    .command("run")
    .description("run a pipeline, on this machine or on a Temporal cluster")
    .argument("[file]", "a module that exports it (FILE or FILE#export), or a KFP YAML file")
    .option(
      "--arg <name=value>",
      "an argument: text for a string, a path for an artifact, else JSON",
      collect,
    )
    .addOption(
      new Option("--engine <name>", "where tasks run (default: local)").choices(["local", "temporal"]),
    )
    .addOption(storeOption())
    .option("--parallelism <n>", "tasks at once (default: the cores; on Temporal, 200)", count)
    .option("--no-cache", "take nothing from the cache")
    .option("--resume [run]", "go on with a run, and keep its finished tasks (default: the newest)")
    .option("--max-depth <n>", "how deep a graph may call itself (default: 100)", count)
    .option("--max-iterations <n>", "how often a sequential loop may run (default: 10000)", count)
    .option("--bundle <dir>", "a folder from `weft pipeline bundle`, in place of the YAML's image")
    .addOption(pluginOption())
    .option("--html <file>", "write the run's report")
    .option("--json", "print the result as JSON")
    .option("--quiet", "show no progress");
  withCluster(run)
    .option(
      "--lost-after <seconds>",
      "Temporal: give a silent worker's tasks to another (default: 15)",
      count,
    )
    .action(async (file: string | undefined, flags: RunFlags) => (await import("./run.ts")).run(file, flags));

  pipeline
    .command("runs")
    .description("list the runs in a store, or the tasks of one")
    .argument("[run]", 'a run\'s id, its start or end, or "last"')
    .addOption(storeOption())
    .option("--limit <n>", "list only the newest (default: 20; with --json, all)", count)
    .option("--json", "print JSON")
    .action(async (id: string | undefined, flags: RunsFlags) =>
      (await import("./history.ts")).runs(id, flags),
    );

  pipeline
    .command("logs")
    .description("print what a run's tasks printed")
    .argument("[run]", "the run", "last")
    .argument("[task]", "a task's name or path (default: all)")
    .addOption(storeOption())
    .option("--stdout", "only the standard output of container commands")
    .option("-f, --follow", "go on printing until the run ends")
    .action(async (id: string, task: string | undefined, flags: LogsFlags) => {
      await (await import("./history.ts")).logs(id, task, flags);
    });

  pipeline
    .command("report")
    .description("draw a run's graph, with status, times and metrics, as one HTML file")
    .argument("[run]", "the run", "last")
    .addOption(storeOption())
    .option("--html <file>", "where to write it (default: ID.html)")
    .action(async (id: string, flags: ReportFlags) => (await import("./history.ts")).report(id, flags));

  pipeline
    .command("compile")
    .description("print a pipeline as YAML for Kubeflow or Argo")
    .argument("<file>", "a module that exports it or a component (FILE or FILE#export), or a KFP YAML file")
    .addOption(
      new Option("--target <name>", "what to compile for").choices(["kfp", "argo"]).makeOptionMandatory(),
    )
    .option("--image <image>", "the image that is built from `weft pipeline bundle`")
    .option("--secret <name>", "the Kubernetes secret that holds the pipeline's secrets (default: weft)")
    .option("--volume-claim <name>", "Argo: a ReadWriteMany claim for artifacts (default: one for each run)")
    .addOption(pluginOption())
    .option("--out <file>", "write to a file, and not to standard output")
    .action(async (file: string, flags: CompileFlags) => (await import("./compile.ts")).compile(file, flags));

  pipeline
    .command("bundle")
    .description("write the code and the Dockerfile of the image that compiled YAML runs")
    .argument("<file>", "a module that exports the pipeline (FILE or FILE#export), or a KFP YAML file")
    .option("--out <dir>", "a new folder, or an earlier bundle", "bundle")
    .addOption(pluginOption())
    .option("--base <image>", "an image with Node to build on (default: Node's own)")
    .option("--external <package>", "have the image install a package, and do not bundle it", collect)
    .action(async (file: string, flags: BundleFlags) => (await import("./bundle.ts")).bundle(file, flags));

  const worker = pipeline
    .command("worker")
    .description("run tasks for a Temporal cluster, until Ctrl-C")
    .argument("[files...]", "the pipeline modules to serve (default: whichever a run names)")
    .addOption(storeOption())
    .option("--parallelism <n>", "tasks at once (default: the cores)", count)
    .addOption(pluginOption())
    .option("--quiet", "print no line for each task");
  withCluster(worker).action(async (files: string[], flags: WorkerFlags) => {
    await (await import("./temporal.ts")).worker(files, flags);
  });
}

function storeOption(): Option {
  return new Option(
    "--store <dir>",
    "runs, artifacts and the cache (default: $WEFT_STORE or .weft/pipelines)",
  );
}

function withCluster(command: Command): Command {
  return command
    .option("--address <host:port>", "Temporal: the server (default: $TEMPORAL_ADDRESS or 127.0.0.1:7233)")
    .option("--namespace <name>", "Temporal: the namespace (default: $TEMPORAL_NAMESPACE or default)")
    .option("--queue <name>", "Temporal: the task queue (default: weft)")
    .option("--tls", "Temporal: connect with TLS");
}

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function count(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number above 0.");
}
