// Runs a container component's command on this machine, with no container and no shell of the runner's own: each
// word goes to the program as it is.
import {
  commandResult,
  commandWords,
  type ContainerImplementation,
  type Exchange,
  own,
  PipelineError,
} from "@weft/core/internal/pipeline";
import { mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { Child, stoppable } from "../processes/child.ts";
import { readIfThere } from "../store/files.ts";
import { fileNameOf, type Job, type Product } from "./job.ts";
import { localPath } from "./run-function.ts";

export interface Host {
  /** What the command's own environment is added to. */
  readonly env: NodeJS.ProcessEnv;
  runFact(name: string): string;
}

/** Of a file that holds output parameters. */
const MAX_PARAMETER_BYTES = 64 * 2 ** 20;

export async function runCommand(job: Job, container: ContainerImplementation, host: Host): Promise<Product> {
  if (container.command.length === 0) {
    throw new PipelineError("It runs its image's entry point, and there is no image on this machine.", {
      fix: "Give the component a command.",
      site: null,
    });
  }
  const exchange = exchangeOf(job, host);
  const [program, ...args] = commandWords([...container.command, ...container.args], exchange);
  mkdirSync(job.scratch, { recursive: true });
  const child = start(program, args, { ...host.env, ...container.env, ...job.secrets });
  child.process.stdout?.on("data", (chunk: Buffer) => job.output(chunk, 0));
  child.process.stderr?.on("data", (chunk: Buffer) => job.output(chunk, 1));
  const problem = await stoppable(child, job.begin(), child.ended);
  if (problem) throw new PipelineError(problem, { site: null });
  return commandResult(job.component.outputs, exchange, readText);
}

function start(program: string, args: readonly string[], env: NodeJS.ProcessEnv): Child {
  const fix = "Pass that value as an artifact instead.";
  if (args.some((word) => word.includes("\0"))) {
    throw new PipelineError("A command line cannot hold the character U+0000.", { fix, site: null });
  }
  try {
    return new Child(program, args, { env, stdio: ["ignore", "pipe", "pipe"] });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "E2BIG") throw error;
    throw new PipelineError("Its command line is longer than the system allows.", { fix, site: null });
  }
}

function exchangeOf(job: Job, { runFact }: Host): Exchange {
  const { component, parameters, inputs, outputs, scratch } = job;
  const parameterNames = Object.keys(component.outputs).filter((name) => !Object.hasOwn(outputs, name));
  return {
    component,
    parameters,
    artifacts: inputs,
    outputFile: (name) => own(outputs, name) ?? join(scratch, fileNameOf(name, parameterNames.indexOf(name))),
    resultFile: join(scratch, "executor-output.json"),
    pathOf: localPath,
    runFact,
  };
}

function readText(file: string): string | undefined {
  const found = statSync(file, { throwIfNoEntry: false });
  if (found && (!found.isFile() || found.size > MAX_PARAMETER_BYTES)) {
    throw new PipelineError(
      `An output parameter must be a file of at most ${MAX_PARAMETER_BYTES / 2 ** 20} MiB.`,
      {
        fix: "Declare that output as an artifact.",
        site: null,
      },
    );
  }
  return readIfThere(file)?.toString();
}
